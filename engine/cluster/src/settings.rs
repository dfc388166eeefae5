//! What a node is told at its start. All else is in the database.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use consign_reactor::IoChoice;

use crate::error::StartError;

const SECRET_CHARACTERS_MIN: usize = 16;
/// PostgreSQL cuts a connection's name off after 63 bytes, and this one's starts with `consign `.
const NAME_BYTES_MAX: usize = 55;
const SHARDS_MAX: usize = 256;

/// The same on every node.
pub struct ClusterSettings {
    pub database_url: String,
    pub secret: String,
}

pub struct NodeSettings {
    pub blobs_url: String,
    /// `None` is the host's.
    pub name: Option<String>,
    pub bind: Option<IpAddr>,
    /// Scratch space.
    pub directory: PathBuf,
    /// `None` is one for each core.
    pub shards: Option<usize>,
    pub io: IoChoice,
}

impl ClusterSettings {
    /// Without the line break that a file or a shell may have added.
    pub(crate) fn secret(&self) -> Result<&str, StartError> {
        let secret = self.secret.trim();
        if secret.chars().count() < SECRET_CHARACTERS_MIN {
            return Err(StartError::Refused(format!(
                "set CONSIGN_CLUSTER_SECRET to at least {SECRET_CHARACTERS_MIN} random characters, \
                 the same on every node; it encrypts keys and passwords in the database"
            )));
        }
        Ok(secret)
    }
}

impl NodeSettings {
    pub(crate) fn name(&self) -> Result<String, StartError> {
        let host = || rustix::system::uname().nodename().to_string_lossy().into_owned();
        let name = self.name.clone().unwrap_or_else(host);
        let is_plain = name.bytes().all(|it| it.is_ascii_alphanumeric() || b"._-".contains(&it));
        if name.is_empty() || name.len() > NAME_BYTES_MAX || !is_plain {
            return Err(StartError::Refused(format!(
                "{name:?} cannot name a node; give --node up to {NAME_BYTES_MAX} letters, digits \
                 and . _ -"
            )));
        }
        Ok(name)
    }

    pub(crate) fn shards(&self) -> Result<usize, StartError> {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from).min(SHARDS_MAX);
        match self.shards.unwrap_or_else(cores) {
            count @ 1..=SHARDS_MAX => Ok(count),
            count => Err(StartError::Refused(format!(
                "{count} shards are out of range; choose from 1 to {SHARDS_MAX}"
            ))),
        }
    }
}

/// What listens on loopback stays there, since it may have been put there to keep others out.
pub(crate) fn listen_address(configured: SocketAddr, bind: Option<IpAddr>) -> SocketAddr {
    let host = match bind {
        Some(bind) if bind.is_loopback() || !configured.ip().is_loopback() => bind,
        _ => configured.ip(),
    };
    SocketAddr::new(host, configured.port())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bind_replaces_every_host_and_never_opens_what_is_on_loopback() {
        let at = |listen: &str, bind: &str| {
            listen_address(listen.parse().unwrap(), bind.parse().ok()).to_string()
        };
        assert_eq!(at("0.0.0.0:1", "192.0.2.1"), "192.0.2.1:1");
        assert_eq!(at("127.0.0.1:1", "192.0.2.1"), "127.0.0.1:1");
        assert_eq!(at("127.0.0.1:1", "0.0.0.0"), "127.0.0.1:1");
        assert_eq!(at("127.0.0.1:1", "127.0.0.2"), "127.0.0.2:1");
        assert_eq!(at("0.0.0.0:1", ""), "0.0.0.0:1");
    }
}
