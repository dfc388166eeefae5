//! Opens an SSH connection, up to the point where the server has proved who it is.

use std::net::Shutdown;
use std::sync::{Arc, OnceLock};

use russh::client::{Config, DisconnectReason, GexParams, Handle, Handler, RemoteDisconnectInfo};
use russh::keys::ssh_key::Fingerprint;
use russh::keys::{Algorithm, HashAlg, PublicKey, PublicKeyOrCertificate};
use russh::{Preferred, SshId, kex, mac};
use tokio::net::{TcpStream, lookup_host};
use tokio::time::timeout;

use super::error::quote;
use super::{Cause, Server, SftpError};
use crate::ssh::{CIPHERS, SOFTWARE_ID, describe_key};

/// The kinds of host key: Ed25519, three curves of ECDSA, and RSA.
const KEY_KINDS: usize = 5;
/// How many of a name's addresses are tried.
const ADDRESSES_MAX: usize = 4;

/// OpenSSH offers these by default and the library does not. Some servers have no others.
const FURTHER_KEY_EXCHANGES: &[kex::Name] = &[
    kex::ECDH_SHA2_NISTP256,
    kex::ECDH_SHA2_NISTP384,
    kex::ECDH_SHA2_NISTP521,
    kex::DH_G16_SHA512,
];
const FURTHER_MACS: &[mac::Name] = &[mac::HMAC_SHA1_ETM, mac::HMAC_SHA1];

/// A connection to a server whose host key is pinned. Dropping it closes the connection.
pub struct Transport {
    pub ssh: Handle<Observer>,
    pub host_key: PublicKey,
    observed: Arc<Observed>,
    pub(super) socket: Socket,
}

impl Transport {
    /// What the server said as it closed the connection, if anything.
    pub fn farewell(&self) -> Option<&RemoteDisconnectInfo> {
        self.observed.farewell.get()
    }
}

/// The library's task for a connection cannot be cancelled, and would wait for a hung server for
/// ever. This second handle to the socket ends it.
pub(super) struct Socket(std::net::TcpStream);

impl Socket {
    pub fn close(&self) {
        let _ = self.0.shutdown(Shutdown::Both);
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        self.close();
    }
}

#[derive(Default)]
struct Observed {
    host_key: OnceLock<PublicKey>,
    farewell: OnceLock<RemoteDisconnectInfo>,
}

pub struct Observer {
    pinned: Vec<Fingerprint>,
    observed: Arc<Observed>,
}

impl Handler for Observer {
    type Error = russh::Error;

    async fn check_server_key(
        &mut self,
        key: &PublicKeyOrCertificate,
    ) -> Result<bool, Self::Error> {
        let PublicKeyOrCertificate::PublicKey { key, .. } = key else { return Ok(false) };
        let _ = self.observed.host_key.set(key.clone());
        Ok(self.pinned.contains(&key.fingerprint(HashAlg::Sha256)))
    }

    async fn disconnected(
        &mut self,
        why: DisconnectReason<Self::Error>,
    ) -> Result<(), Self::Error> {
        if let DisconnectReason::ReceivedDisconnect(farewell) = why {
            let _ = self.observed.farewell.set(farewell);
        }
        Ok(())
    }
}

pub enum Handshake {
    Trusted(Box<Transport>),
    /// The server's host keys, of which none is pinned. There is at least one.
    Untrusted(Vec<PublicKey>),
}

/// A server has several host keys, and shows the one whose kind we ask for first. A fingerprint
/// does not tell its kind, so this asks for one after the other, starting with `likely`.
pub async fn connect(server: &Server, likely: Option<&Algorithm>) -> Result<Handshake, SftpError> {
    let is_kind = |a: &Algorithm, b: &Algorithm| a == b || a.clone().is_rsa() && b.clone().is_rsa();
    let mut shown: Vec<PublicKey> = Vec::new();
    for _ in 0..KEY_KINDS {
        let mut order = Preferred::DEFAULT.key.to_vec();
        order.sort_by_key(|kind| {
            let was_shown = shown.iter().any(|key| is_kind(&key.algorithm(), kind));
            (was_shown, !likely.is_some_and(|likely| is_kind(likely, kind)))
        });
        match connect_once(server, order).await? {
            Ok(transport) => return Ok(Handshake::Trusted(Box::new(transport))),
            Err(key) if shown.contains(&key) => break,
            Err(key) => shown.push(key),
        }
        if server.host_key.is_empty() {
            break;
        }
    }
    Ok(Handshake::Untrusted(shown))
}

/// The error for [`Handshake::Untrusted`].
pub fn untrusted(server: &Server, shown: &[PublicKey]) -> SftpError {
    let shown = shown.iter().map(describe_key).collect::<Vec<_>>().join(" and ");
    let pinned: Vec<_> = server.host_key.iter().map(Fingerprint::to_string).collect();
    let (name, pinned) = (server.name(), pinned.join(" and "));
    if pinned.is_empty() {
        let text = format!(
            "the host key of {name} is not known: it shows {shown}; confirm that fingerprint with \
             the server's operator, and set `host_key` to it"
        );
        return SftpError::new(Cause::HostKeyUnknown, text);
    }
    let text = format!(
        "the host key of {name} has changed: `host_key` is {pinned}, and it shows {shown}. Someone \
         may be posing as the server, so no login was sent; confirm the new fingerprint with its \
         operator, and set `host_key` to it"
    );
    SftpError::new(Cause::HostKeyChanged, text)
}

/// The inner error is a host key that is not pinned.
async fn connect_once(
    server: &Server,
    key_order: Vec<Algorithm>,
) -> Result<Result<Transport, PublicKey>, SftpError> {
    let observed = Arc::new(Observed::default());
    let observer = Observer { pinned: server.host_key.clone(), observed: observed.clone() };
    let steps = async {
        let (stream, socket) = open_socket(server).await?;
        let ssh = russh::client::connect_stream(config(key_order), stream, observer).await;
        match (ssh, observed.host_key.get().cloned()) {
            (Ok(ssh), Some(host_key)) => Ok(Ok(Transport { ssh, host_key, observed, socket })),
            (_, Some(key)) if !server.host_key.contains(&key.fingerprint(HashAlg::Sha256)) => {
                Ok(Err(key))
            }
            (ssh, _) => Err(handshake_failed(server, ssh.err())),
        }
    };
    timeout(server.connect_timeout, steps).await.map_err(|_| timed_out(server, "connect to"))?
}

fn config(key_order: Vec<Algorithm>) -> Arc<Config> {
    let default = Preferred::DEFAULT;
    let mut config = Config::default();
    config.client_id = SshId::Standard(SOFTWARE_ID.into());
    config.preferred = Preferred {
        key: key_order.into(),
        cipher: CIPHERS.into(),
        kex: [&default.kex, FURTHER_KEY_EXCHANGES].concat().into(),
        mac: [&default.mac, FURTHER_MACS].concat().into(),
        ..default
    };
    // Many servers have no group above 2,048 bits, which the library's default would refuse.
    config.gex = GexParams::new(2048, 3072, 8192).unwrap_or_default();
    Arc::new(config)
}

async fn open_socket(server: &Server) -> Result<(TcpStream, Socket), SftpError> {
    let name = server.name();
    let unresolved = |error| {
        let text = format!("cannot look up {}: {error}; check the host in `url`", server.url.host);
        SftpError::new(Cause::NameNotResolved, text)
    };
    let found = lookup_host(format!("{}:{}", server.url.host, server.url.port)).await;
    let addresses: Vec<_> = found.map_err(unresolved)?.take(ADDRESSES_MAX).collect();
    let open = async |address| {
        let stream = TcpStream::connect(address).await?.into_std()?;
        stream.set_nodelay(true)?;
        let socket = Socket(stream.try_clone()?);
        Ok::<_, std::io::Error>((TcpStream::from_std(stream)?, socket))
    };
    let mut error = timed_out(server, "connect to");
    for &address in &addresses {
        // An address that swallows packets must leave time for the next.
        match timeout(server.connect_timeout / addresses.len() as u32, open(address)).await {
            Ok(Ok(opened)) => return Ok(opened),
            Ok(Err(why)) => {
                let text = format!("cannot connect to {name}: {why}; check `url` and the firewall");
                error = SftpError::new(Cause::ConnectFailed, text);
            }
            Err(_) => {}
        }
    }
    Err(error)
}

pub(super) fn timed_out(server: &Server, action: &str) -> SftpError {
    let text = format!(
        "cannot {action} {} within {}; check `url` and the firewall, or raise `connect_timeout`",
        server.name(),
        humantime::format_duration(server.connect_timeout)
    );
    SftpError::new(Cause::ConnectTimeout, text)
}

fn handshake_failed(server: &Server, error: Option<russh::Error>) -> SftpError {
    let why = match error {
        Some(russh::Error::NoCommonAlgo { theirs, .. }) => format!(
            "it offers only {}; ask its operator to allow a current algorithm",
            quote(&theirs.join(", "))
        ),
        error => format!(
            "{}; check that `url` names an SFTP server, and that it allows our address",
            quote(&error.unwrap_or(russh::Error::Disconnect).to_string())
        ),
    };
    SftpError::new(Cause::HandshakeFailed, format!("no SSH with {}: {why}", server.name()))
}
