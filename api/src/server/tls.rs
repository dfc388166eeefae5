//! The API's TLS settings.

use consign_config::ServerTls;
use openssl::error::ErrorStack;
use openssl::ssl::{SslAcceptor, SslMethod, SslVerifyMode};
use openssl::x509::store::X509StoreBuilder;
use openssl::x509::verify::X509VerifyFlags;

/// Follows the configuration, so that a renewed certificate needs no restart.
pub(crate) struct Tls {
    settings: Option<ServerTls>,
    pub acceptor: Option<SslAcceptor>,
}

impl Tls {
    pub fn new(settings: Option<ServerTls>) -> Result<Tls, ErrorStack> {
        Ok(Tls { acceptor: settings.as_ref().map(acceptor).transpose()?, settings })
    }

    pub fn follow(&mut self, settings: &Option<ServerTls>) {
        if self.settings != *settings {
            self.settings.clone_from(settings);
            match Tls::new(settings.clone()) {
                Ok(new) => *self = new,
                Err(error) => tracing::error!(
                    "the API keeps its old TLS settings, as OpenSSL refuses the new: {error}"
                ),
            }
        }
    }
}

fn acceptor(ServerTls { identity, client_ca }: &ServerTls) -> Result<SslAcceptor, ErrorStack> {
    let mut builder = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls_server())?;
    builder.set_certificate(&identity.certificate)?;
    builder.set_private_key(&identity.private_key)?;
    identity.chain.iter().try_for_each(|link| builder.add_extra_chain_cert(link.clone()))?;
    builder.set_session_id_context(b"consign-api")?;
    if !client_ca.is_empty() {
        let mut store = X509StoreBuilder::new()?;
        store.set_flags(X509VerifyFlags::PARTIAL_CHAIN)?;
        for authority in client_ca {
            store.add_cert(authority.clone())?;
            builder.add_client_ca(authority)?;
        }
        builder.set_verify_cert_store(store.build())?;
        builder.set_verify(SslVerifyMode::PEER | SslVerifyMode::FAIL_IF_NO_PEER_CERT);
    }
    Ok(builder.build())
}
