//! The API's TLS settings.

use consign_config::ServerTls as Settings;
use consign_net::tls::{ClientCertificates, Identity, ServerTls, TlsError};

/// Follows the configuration, so that a renewed certificate needs no restart.
pub(crate) struct Tls {
    settings: Option<Settings>,
    pub acceptor: Option<ServerTls>,
}

impl Tls {
    pub fn new(settings: Option<Settings>) -> Result<Tls, TlsError> {
        Ok(Tls { acceptor: settings.as_ref().map(acceptor).transpose()?, settings })
    }

    pub fn follow(&mut self, settings: &Option<Settings>) {
        if self.settings != *settings {
            self.settings.clone_from(settings);
            match Tls::new(settings.clone()) {
                Ok(new) => *self = new,
                Err(TlsError(error)) => tracing::error!(
                    "the API keeps its old TLS settings, as OpenSSL refuses the new: {error}"
                ),
            }
        }
    }
}

fn acceptor(Settings { identity, client_ca }: &Settings) -> Result<ServerTls, TlsError> {
    let identity = Identity {
        certificate: &identity.certificate,
        chain: &identity.chain,
        private_key: &identity.private_key,
    };
    let clients = match client_ca.is_empty() {
        true => ClientCertificates::Ignored,
        false => ClientCertificates::IssuedBy(client_ca),
    };
    ServerTls::new(identity, clients)
}
