//! The server's connection test: it connects as a partner would, and tells the host keys.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, OnceLock};

use consign_config::{CONNECTION_TEST_WAIT_MAX, ConnectionReport, ConnectionTest};
use consign_connector_remote::spawn;
use russh::Preferred;
use russh::client::{Config, Handler, connect_stream};
use russh::keys::{Algorithm, PublicKey, PublicKeyOrCertificate};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::host_keys::describe;

pub(super) fn test_connection(listen: SocketAddr) -> ConnectionTest {
    let address = match listen {
        _ if !listen.ip().is_unspecified() => listen,
        SocketAddr::V4(_) => (Ipv4Addr::LOCALHOST, listen.port()).into(),
        SocketAddr::V6(_) => (Ipv6Addr::LOCALHOST, listen.port()).into(),
    };
    let test = async move {
        let mut report = ConnectionReport::default();
        let keys = timeout(CONNECTION_TEST_WAIT_MAX, host_keys(address)).await.unwrap_or_default();
        match keys.is_empty() {
            true => report.fail(
                "connection",
                format!("no SFTP server answers on {address}; save the source, and start it"),
            ),
            false => report.pass("connection", format!("{address} speaks SSH")),
        }
        for key in &keys {
            report.pass("host_key", format!("partners may be shown {}", describe(key)));
        }
        report
    };
    Box::pin(async move { spawn(test).await })
}

/// A server shows one key to each connection, so this asks for each kind in turn.
async fn host_keys(address: SocketAddr) -> Vec<PublicKey> {
    let mut keys = Vec::new();
    for kind in Preferred::DEFAULT.key.iter() {
        let shown = host_key(address, kind.clone()).await;
        keys.extend(shown.filter(|key| !keys.contains(key)));
    }
    keys
}

async fn host_key(address: SocketAddr, kind: Algorithm) -> Option<PublicKey> {
    let (mut config, shown) = (Config::default(), Arc::new(OnceLock::new()));
    config.preferred.key = vec![kind].into();
    let stream = TcpStream::connect(address).await.ok()?;
    let _ = connect_stream(Arc::new(config), stream, KeyReader(shown.clone())).await;
    shown.get().cloned()
}

/// Ends the connection once it has seen the host key.
struct KeyReader(Arc<OnceLock<PublicKey>>);

impl Handler for KeyReader {
    type Error = russh::Error;

    async fn check_server_key(
        &mut self,
        key: &PublicKeyOrCertificate,
    ) -> Result<bool, russh::Error> {
        if let PublicKeyOrCertificate::PublicKey { key, .. } = key {
            let _ = self.0.set(key.clone());
        }
        Ok(false)
    }
}
