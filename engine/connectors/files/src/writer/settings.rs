//! The settings of a `file-writer`.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;

use consign_config::{DeliveredStage, Stage, TargetSettings, Template, formats};

/// Writes each message as a file.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
pub struct FileWriter {
    /// A relative path starts at the configuration file.
    #[serde(with = "formats::Path")]
    #[schemars(example = &"inbox", extend("x-group" = "Files"))]
    pub directory: PathBuf,
    /// Also {id}, {from}, {to}, {date}, {group}, {as2_message_id}, and / for folders.
    // Its own text stays inside `directory`. The values put into it are untrusted: make each safe
    // as a single path component.
    #[serde(with = "formats::FileName")]
    #[schemars(extend("default" = "{file_name}"))]
    pub file_name: Template,
    #[serde(with = "DeliveredStage")]
    pub stage: Stage,
}

impl TargetSettings for FileWriter {
    fn directory(&self) -> Option<&Path> {
        Some(&self.directory)
    }

    fn shared_directory(&self) -> Option<&Path> {
        Some(&self.directory)
    }

    fn file_name(&self) -> Option<&Template> {
        Some(&self.file_name)
    }

    fn stage(&self) -> Stage {
        self.stage
    }
}
