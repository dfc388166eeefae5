//! The settings of an `sftp-poller`.

use std::path::PathBuf;

use consign_config::{ConnectionTest, Polling, Setting, SourceSettings};
use schemars::{JsonSchema, Schema};
use serde::Deserialize;

use crate::client::{Purpose, Server, test_connection};

/// Takes the files that appear in a folder of an SFTP server.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[schemars(extend("x-connection-test" = true), transform = longer_min_age)]
pub struct SftpPoller {
    #[schemars(flatten)]
    pub server: Server,
    #[schemars(flatten)]
    pub polling: Polling,
    /// Turn it off only for a server that fails each rename, or hides names that start with a dot.
    #[schemars(title = "Claim each file by a rename", extend("default" = true))]
    pub rename: bool,
}

/// SFTP does not show that a file is still open, and an upload over a slow line pauses for seconds.
fn longer_min_age(schema: &mut Schema) {
    if let Some(default) = schema.pointer_mut("/properties/min_age/default") {
        *default = "10s".into();
    }
}

impl SourceSettings for SftpPoller {
    fn complete(&mut self, table: &Setting) {
        self.server.complete(table);
        self.polling.complete(table);
        table.require("to", "\"PARTNER\"");
    }

    fn remote_folder(&self) -> Option<PathBuf> {
        Some(self.server.remote_folder())
    }

    fn test_connection(&self) -> Option<ConnectionTest> {
        Some(test_connection(&self.server, Purpose::Poll))
    }

    fn polling(&self) -> Option<&Polling> {
        Some(&self.polling)
    }
}
