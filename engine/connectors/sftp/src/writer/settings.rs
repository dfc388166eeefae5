//! The settings of an `sftp-writer`.

use std::path::PathBuf;

use consign_config::{
    ConnectionTest, DeliveredStage, Setting, Stage, TargetSettings, Template, formats,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::client::{Purpose, Server, test_connection};

/// Writes each message as a file on an SFTP server.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[schemars(extend("x-connection-test" = true))]
pub struct SftpWriter {
    #[schemars(flatten)]
    pub server: Server,
    /// Also {id}, {from}, {to}, {date}, {group}, {as2_message_id}, and / for folders.
    #[serde(with = "formats::FileName")]
    #[schemars(extend("default" = "{file_name}", "x-group" = "Files"))]
    pub file_name: Template,
    #[serde(with = "DeliveredStage")]
    pub stage: Stage,
    /// Turn it off only for a server that refuses temporary names, or takes such files too.
    #[schemars(title = "Write under a temporary name, then rename", extend("default" = true))]
    pub rename: bool,
}

impl TargetSettings for SftpWriter {
    fn complete(&mut self, table: &Setting) {
        self.server.complete(table);
    }

    fn reports_faults(&self) -> bool {
        true
    }

    fn remote_folder(&self) -> Option<PathBuf> {
        Some(self.server.remote_folder())
    }

    fn test_connection(&self) -> Option<ConnectionTest> {
        Some(test_connection(&self.server, Purpose::Write { rename: self.rename }))
    }

    fn file_name(&self) -> Option<&Template> {
        Some(&self.file_name)
    }

    fn stage(&self) -> Stage {
        self.stage
    }
}
