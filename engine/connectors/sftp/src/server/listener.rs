//! Accepts connections until the server stops.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use russh::keys::PrivateKey;
use russh::server::Config;
use russh::{SshId, kex};
use tokio::net::TcpListener;
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::{interval, sleep, timeout};

use super::connection_test::Listening;
use super::state::ServerState;
use super::{connection, host_keys, intake};
use crate::ssh::{CIPHERS, SOFTWARE_ID, describe_key};

const CHANNELS_MAX: usize = 8;
/// On one connection. An agent may offer many keys before the right one.
const LOGIN_TRIES_MAX: usize = 12;
const PAUSE_AFTER_REFUSED_LOGIN: Duration = Duration::from_millis(250);
/// As when the process has no file descriptor left.
const PAUSE_AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(100);
const EXPIRY_CHECK_INTERVAL: Duration = Duration::from_secs(10);

/// Without group exchange, by which a stranger could ask for a second of computing.
const KEY_EXCHANGES: &[kex::Name] = &[
    kex::MLKEM768X25519_SHA256,
    kex::CURVE25519,
    kex::CURVE25519_PRE_RFC_8731,
    kex::ECDH_SHA2_NISTP256,
    kex::ECDH_SHA2_NISTP384,
    kex::DH_G14_SHA256,
    kex::EXTENSION_SUPPORT_AS_SERVER,
    kex::EXTENSION_OPENSSH_STRICT_KEX_AS_SERVER,
];

pub(super) struct Listener {
    server: Arc<ServerState>,
    socket: TcpListener,
    listening: Listening,
    ssh: Arc<Config>,
}

impl Listener {
    pub async fn open(server: Arc<ServerState>) -> Result<Listener, String> {
        let settings = server.settings();
        let address =
            server.hub.cluster().map_or(settings.listen, |it| it.listen_address(settings.listen));
        let socket = TcpListener::bind(address).await.map_err(|error| {
            format!("cannot listen on {address}: {error}; free that port, or change `listen`")
        })?;
        let mut keys = settings.host_keys.clone();
        if keys.is_empty() {
            let hub = server.hub.clone();
            let made = spawn_blocking(move || host_keys::own_keys(&hub)).await;
            keys = made.map_err(|error| error.to_string())?.map_err(|error| error.to_string())?;
        }
        let fingerprints = Vec::from_iter(keys.iter().map(|key| describe_key(key.public_key())));
        tracing::info!(source = %server.name, "SFTP on {address}, with the host keys {}", fingerprints.join(", "));
        let listening = Listening::new(settings.listen, address, &fingerprints);
        Ok(Listener { server, socket, listening, ssh: Arc::new(ssh_config(keys)) })
    }

    pub async fn run(self) {
        let Listener { server, socket, listening, ssh } = self;
        let (mut connections, mut expiry_check) = (JoinSet::new(), interval(EXPIRY_CHECK_INTERVAL));
        let grace = loop {
            tokio::select! {
                grace = server.stopping() => break grace,
                Some(_) = connections.join_next() => {}
                _ = expiry_check.tick() => {
                    let expired = server.temporary_files().take_expired();
                    connections.spawn(intake::refuse_unrenamed(server.clone(), expired));
                }
                accepted = socket.accept() => match accepted {
                    Ok((stream, from)) => {
                        let from = from.ip().to_canonical();
                        connections.spawn(connection::serve(server.clone(), ssh.clone(), stream, from));
                    }
                    Err(_) => sleep(PAUSE_AFTER_FAILED_ACCEPT).await,
                },
            }
        };
        drop((listening, socket));
        let _ = timeout(grace, async { while connections.join_next().await.is_some() {} }).await;
        connections.shutdown().await;
        let left = server.temporary_files().take_all();
        let _ = timeout(grace, intake::refuse_unrenamed(server, left)).await;
    }
}

fn ssh_config(keys: Vec<PrivateKey>) -> Config {
    let mut config = Config::default();
    config.server_id = SshId::Standard(SOFTWARE_ID.into());
    config.keys = keys;
    config.methods = connection::LOGIN_METHODS.into();
    config.auth_rejection_time = PAUSE_AFTER_REFUSED_LOGIN;
    // A client's first request only asks for the methods.
    config.auth_rejection_time_initial = Some(Duration::ZERO);
    config.max_auth_attempts = LOGIN_TRIES_MAX;
    config.max_channels = CHANNELS_MAX;
    // A client's keep-alives would hold this one off, so connections and sessions have their own.
    config.inactivity_timeout = None;
    config.preferred.kex = Cow::Borrowed(KEY_EXCHANGES);
    config.preferred.cipher = Cow::Borrowed(CIPHERS);
    config
}
