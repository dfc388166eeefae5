//! Which servers a client trusts.
//!
//! A certificate that we are given serves in two ways. It is **pinned**: a server that shows exactly
//! it is trusted, whatever it is called and whoever issued it, since only the key's owner can finish
//! the handshake. And it is an authority: a certificate that chains to it must name the host.

use openssl::error::ErrorStack;
use openssl::ssl::{SslContextBuilder, SslVerifyMode};
use openssl::x509::store::{X509Store, X509StoreBuilder};
use openssl::x509::verify::X509VerifyFlags;
use openssl::x509::{X509, X509StoreContextRef, X509VerifyResult};
use openssl_sys::{
    X509_V_ERR_CERT_HAS_EXPIRED, X509_V_ERR_CERT_NOT_YET_VALID, X509_V_ERR_EE_KEY_TOO_SMALL,
};

#[derive(Clone, Copy, Default)]
pub struct Trust<'a> {
    /// Without any, the system's authorities are trusted.
    pub certificates: &'a [X509],
    /// A pinned certificate stays trusted after its end.
    pub allows_expired: bool,
}

impl<'a> Trust<'a> {
    pub fn of(certificates: &'a [X509]) -> Self {
        Self { certificates, allows_expired: false }
    }

    /// Reads files, so it blocks.
    pub(crate) fn apply(self, builder: &mut SslContextBuilder) -> Result<(), ErrorStack> {
        if self.certificates.is_empty() {
            return trust_the_system(builder);
        }
        builder.set_cert_store(store(self.certificates)?);
        let pinned = self.certificates.to_vec();
        let allows_expired = self.allows_expired;
        builder.set_verify_callback(SslVerifyMode::PEER, move |is_good, check| {
            if is_good {
                return true;
            }
            let is_waived = shows_one_of(&pinned, check) && pinning_waives(check, allows_expired);
            if is_waived {
                // Or a later failure of the handshake would be blamed on the certificate.
                check.set_error(X509VerifyResult::OK);
            }
            is_waived
        });
        Ok(())
    }
}

fn shows_one_of(pinned: &[X509], check: &X509StoreContextRef) -> bool {
    let shown = check.chain().and_then(|chain| chain.get(0));
    shown.is_some_and(|shown| pinned.iter().any(|it| **it == *shown))
}

/// Of all that OpenSSL can object to, only the pinned certificate's own dates and key still count.
fn pinning_waives(check: &X509StoreContextRef, allows_expired: bool) -> bool {
    if check.error_depth() > 0 {
        return true;
    }
    match check.error().as_raw() {
        X509_V_ERR_CERT_HAS_EXPIRED => allows_expired,
        X509_V_ERR_CERT_NOT_YET_VALID | X509_V_ERR_EE_KEY_TOO_SMALL => false,
        _ => true,
    }
}

fn trust_the_system(builder: &mut SslContextBuilder) -> Result<(), ErrorStack> {
    let system = openssl_probe::probe();
    if let Some(file) = &system.cert_file {
        builder.load_verify_locations(Some(file), None)?;
    }
    for directory in &system.cert_dir {
        builder.load_verify_locations(None, Some(directory))?;
    }
    Ok(())
}

pub(crate) fn store(authorities: &[X509]) -> Result<X509Store, ErrorStack> {
    let mut store = X509StoreBuilder::new()?;
    // Partners often hand over an intermediate, and not its root.
    store.set_flags(X509VerifyFlags::PARTIAL_CHAIN)?;
    authorities.iter().try_for_each(|authority| store.add_cert(authority.clone()))?;
    Ok(store.build())
}
