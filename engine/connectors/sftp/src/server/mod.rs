//! The `sftp-server` source: partners upload to `/in`, and fetch their deliveries from `/out`.
//!
//! The folders are not real. It runs on the `remote` threads, and reaches the hub as the API does.
//! A `listener` accepts each `connection`, whose `login` names a partner. Each SFTP channel of it is a
//! `session`, which `packets` feeds.

mod client_address;
mod connection;
mod connection_table;
mod connection_test;
mod download;
mod host_keys;
mod inbox;
mod intake;
mod listener;
mod listing;
mod login;
mod outbox;
mod packets;
mod path;
mod pickup;
mod refusal;
mod session;
mod settings;
mod state;
mod temporary_files;
mod upload;

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use consign_connector::{Shard, SourceConnector};
use consign_connector_remote::{Task, spawn};
use consign_model::SmolStr;

pub use self::settings::SftpServer;
use self::state::ServerState;

/// Every shard starts a source that listens. The first runs the server, and the others hold nothing.
pub struct SftpServerSource(Option<(Arc<ServerState>, Task<()>)>);

impl SourceConnector for SftpServerSource {
    const TYPE: &'static str = "sftp-server";
    type Settings = SftpServer;

    async fn start(shard: Rc<Shard>, name: SmolStr, settings: &SftpServer) -> Result<Self, String> {
        if shard.number() != 0 {
            return Ok(SftpServerSource(None));
        }
        let server = Arc::new(ServerState::new(shard.hub().clone(), name, settings.clone()));
        let listener = spawn(listener::Listener::open(server.clone())).await?;
        Ok(SftpServerSource(Some((server, spawn(listener.run())))))
    }

    fn reconfigure(&self, name: &SmolStr, settings: &SftpServer) -> bool {
        self.0.as_ref().is_none_or(|(server, _)| server.reconfigure(name, settings))
    }

    async fn stop(self, grace: Duration) {
        if let Some((server, listener)) = self.0 {
            server.begin_stop(grace);
            listener.await;
        }
    }
}
