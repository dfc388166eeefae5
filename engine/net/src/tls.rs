//! TLS settings for servers and clients: version 1.2 or later, with OpenSSL.

use std::sync::atomic::{AtomicU64, Ordering};

use openssl::error::ErrorStack;
use openssl::pkey::{PKey, Private};
use openssl::ssl::{
    Ssl, SslAcceptor, SslConnector, SslContextBuilder, SslMethod, SslOptions, SslVerifyMode,
    SslVersion,
};
use openssl::x509::X509;

pub use crate::trust::Trust;
use crate::trust::store;

/// A certificate with its key, and the intermediate certificates to send along.
#[derive(Clone, Copy)]
pub struct Identity<'a> {
    pub certificate: &'a X509,
    pub chain: &'a [X509],
    pub private_key: &'a PKey<Private>,
}

#[derive(Clone, Copy)]
pub enum ClientCertificates<'a> {
    Ignored,
    /// A client may show any certificate whose key it holds. The handler judges it.
    Optional,
    /// Each client must show one that chains to one of these.
    IssuedBy(&'a [X509]),
}

#[derive(Debug, thiserror::Error)]
#[error("OpenSSL refuses the TLS settings ({}); check the certificates and the key", reason(.0))]
pub struct TlsError(#[from] pub ErrorStack);

fn reason(stack: &ErrorStack) -> &str {
    stack.errors().first().and_then(|error| error.reason()).unwrap_or("no reason given")
}

#[derive(Clone)]
pub struct ServerTls(SslAcceptor);

impl ServerTls {
    pub fn new(identity: Identity<'_>, clients: ClientCertificates<'_>) -> Result<Self, TlsError> {
        let mut builder = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls_server())?;
        prepare(&mut builder, Some(identity))?;
        // Without one, OpenSSL fails a client that resumes a session with a certificate.
        builder.set_session_id_context(b"consign")?;
        match clients {
            ClientCertificates::Ignored => {}
            ClientCertificates::Optional => {
                builder.set_verify_callback(SslVerifyMode::PEER, |_, _| true);
            }
            ClientCertificates::IssuedBy(authorities) => {
                builder.set_verify(SslVerifyMode::PEER | SslVerifyMode::FAIL_IF_NO_PEER_CERT);
                builder.set_verify_cert_store(store(authorities)?)?;
                authorities.iter().try_for_each(|authority| builder.add_client_ca(authority))?;
            }
        }
        Ok(Self(builder.build()))
    }

    /// The server's side of one new connection.
    pub fn session(&self) -> Result<Ssl, TlsError> {
        let mut ssl = Ssl::new(self.0.context())?;
        ssl.set_accept_state();
        Ok(ssl)
    }
}

/// Clones share their kept-alive connections; separately built values never do.
#[derive(Clone)]
pub struct ClientTls {
    connector: SslConnector,
    pub(crate) id: u64,
}

impl ClientTls {
    /// Reads files, so it blocks.
    pub fn new(trust: Trust<'_>, identity: Option<Identity<'_>>) -> Result<Self, TlsError> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let mut builder = SslConnector::builder(SslMethod::tls_client())?;
        prepare(&mut builder, identity)?;
        trust.apply(&mut builder)?;
        allow_late_certificate_requests(&mut builder);
        Ok(Self { connector: builder.build(), id: NEXT_ID.fetch_add(1, Ordering::Relaxed) })
    }

    /// Names `host` to the server, and checks that its certificate does too, unless it is pinned.
    pub fn session(&self, host: &str) -> Result<Ssl, TlsError> {
        let mut ssl = self.connector.configure()?.into_ssl(host)?;
        ssl.set_connect_state();
        Ok(ssl)
    }
}

/// A server that wants a client certificate only for some paths asks once it has read the request's
/// head. In TLS 1.3 it may do so only if the client has offered that (RFC 8446, section 4.6.2). In
/// TLS 1.2 it renegotiates, which OpenSSL's clients allow by default.
#[expect(unsafe_code, reason = "the openssl crate has no wrapper for this call")]
fn allow_late_certificate_requests(builder: &mut SslContextBuilder) {
    // SAFETY: the pointer is that of a live context, which nothing else uses yet.
    unsafe { openssl_sys::SSL_CTX_set_post_handshake_auth(builder.as_ptr(), 1) }
}

fn prepare(
    builder: &mut SslContextBuilder,
    identity: Option<Identity<'_>>,
) -> Result<(), ErrorStack> {
    builder.set_min_proto_version(Some(SslVersion::TLS1_2))?;
    // Many peers just close. HTTP's own framing tells a cut message from a whole one.
    builder.set_options(SslOptions::IGNORE_UNEXPECTED_EOF);
    builder.set_read_ahead(true);
    let Some(identity) = identity else { return Ok(()) };
    builder.set_certificate(identity.certificate)?;
    builder.set_private_key(identity.private_key)?;
    identity.chain.iter().try_for_each(|link| builder.add_extra_chain_cert(link.clone()))
}
