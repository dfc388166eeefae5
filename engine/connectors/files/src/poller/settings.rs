//! The settings of a `file-poller`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use consign_config::{Polling, Setting, SourceSettings, formats};

/// As the last part of `directory`.
const PARTNER_FOLDER: &str = "{to}";

/// Takes the files that appear in a directory.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
pub struct FilePoller {
    /// A relative path starts at the configuration file. One that ends in `/{to}` has a folder for each
    /// partner.
    #[serde(with = "formats::Path")]
    #[schemars(example = &"outbox", extend("x-group" = "Poller"))]
    pub directory: PathBuf,
    /// `directory` was written with `/{to}`, and is without it here.
    #[serde(skip)]
    pub has_partner_folders: bool,
    #[schemars(flatten)]
    pub polling: Polling,
    /// In case their producer goes on writing.
    #[serde(with = "formats::Duration")]
    #[schemars(title = "Keep taken files for", extend("default" = "10m"))]
    pub keep_for: Duration,
}

impl SourceSettings for FilePoller {
    fn complete(&mut self, table: &Setting) {
        self.polling.complete(table);
        self.has_partner_folders = self.directory.ends_with(PARTNER_FOLDER) && self.directory.pop();
        if self.directory.to_string_lossy().to_ascii_lowercase().contains(PARTNER_FOLDER) {
            table.at("directory").error(
                "can have {to} only as its whole last part, in lower case, as in \"outbox/{to}\"",
            );
        } else if !self.has_partner_folders {
            table.require("to", "\"PARTNER\"");
        } else if let Some(to) = table.child("to") {
            to.error("is given by each file's folder, since `directory` ends in {to}; remove it");
        }
    }

    fn has_partner_folders(&self) -> bool {
        self.has_partner_folders
    }

    fn directory(&self) -> Option<&Path> {
        Some(&self.directory)
    }

    fn shared_directory(&self) -> Option<&Path> {
        Some(&self.directory)
    }

    fn polling(&self) -> Option<&Polling> {
        Some(&self.polling)
    }
}
