//! The SFTP poller: the shared poller, on a folder of an SFTP server.

mod folder;
mod settings;

use std::rc::Rc;
use std::time::Duration;

use consign_connector::{Shard, SourceConnector};
use consign_connector_remote::poller::RemotePoller;
use consign_hub::ServiceRole;
use consign_model::SmolStr;

use self::folder::SftpFolder;
pub use self::settings::SftpPoller;

pub struct SftpPollerSource(RemotePoller);

impl SourceConnector for SftpPollerSource {
    const TYPE: &'static str = "sftp-poller";
    type Settings = SftpPoller;

    async fn start(shard: Rc<Shard>, name: SmolStr, settings: &SftpPoller) -> Result<Self, String> {
        let metrics = shard.hub().metrics().transfers(ServiceRole::Source, &name);
        let folder = SftpFolder::new(settings, metrics);
        Ok(Self(RemotePoller::start(shard, name, &settings.polling, folder)))
    }

    async fn stop(self, grace: Duration) {
        self.0.stop(grace).await;
    }
}
