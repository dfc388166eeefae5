//! The settings of a `file-poller`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use consign_model::SmolStr;
use schemars::JsonSchema;
use serde::Deserialize;

use consign_config::{Direction, Globs, RouteInput, Setting, SourceSettings, formats};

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
    /// The sender, usually a station.
    #[serde(with = "formats::PartyName")]
    #[schemars(example = &"STATION")]
    pub from: SmolStr,
    /// The receiver, usually a partner. `{edi_receiver}` gives each interchange of a file to the partner
    /// that has its EDI ID. Leave it out if `directory` ends in `/{to}`.
    #[serde(default, with = "formats::ReceiverName")]
    #[schemars(example = &"PARTNER")]
    pub to: Option<SmolStr>,
    /// The time between looks.
    #[serde(with = "formats::Duration")]
    #[schemars(extend("default" = "1s"))]
    pub interval: Duration,
    /// How long a file must stay unchanged before it is taken.
    #[serde(with = "formats::DurationOrZero")]
    #[schemars(title = "Least age", extend("default" = "1s"))]
    pub min_age: Duration,
    /// In case their producer goes on writing.
    #[serde(with = "formats::Duration")]
    #[schemars(title = "Keep taken files for", extend("default" = "10m"))]
    pub keep_for: Duration,
    /// Other files are left alone.
    #[serde(default, with = "formats::Patterns")]
    #[schemars(title = "File names", example = &["*.edi", "*.x12"])]
    pub file_name: Option<Globs>,
    /// Outbound if it is from a station.
    #[serde(default)]
    pub direction: Direction,
    /// Without one, a route sets it, or it is `default`.
    #[serde(default, with = "formats::GroupName")]
    pub group: Option<SmolStr>,
    /// That of its messages.
    #[serde(default, with = "formats::ContentType")]
    pub content_type: Option<SmolStr>,
}

impl SourceSettings for FilePoller {
    fn complete(&mut self, table: &Setting) {
        if table.child("direction").is_none() && formats::is_station(table, &self.from) {
            self.direction = Direction::Outbound;
        }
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

    fn file_patterns(&self) -> Option<&Globs> {
        self.file_name.as_ref()
    }

    fn takes_file(&self, name: &str) -> bool {
        let lower = name.to_ascii_lowercase();
        let is_skipped = SKIPPED_STARTS.iter().any(|start| lower.starts_with(start))
            || UNFINISHED_ENDINGS.iter().chain(LITTER_ENDINGS).any(|end| lower.ends_with(end))
            || LITTER_NAMES.contains(&lower.as_str());
        !is_skipped && self.file_name.as_ref().is_none_or(|patterns| patterns.is_match(name))
    }

    fn route_input(&self) -> RouteInput<'_> {
        RouteInput {
            direction: self.direction,
            from: &self.from,
            to: self.to.as_deref().unwrap_or_default(),
            content_type: self.content_type.as_deref().or(Some("application/octet-stream")),
            group: self.group.as_deref(),
            ..RouteInput::default()
        }
    }
}

/// What programs add to the name of a file that they are still writing.
const UNFINISHED_ENDINGS: &[&str] = &[
    ".tmp",
    ".temp",
    ".part",
    ".partial",
    ".filepart",
    ".crdownload",
    ".opdownload",
    ".download",
    ".uploading",
    ".inprogress",
    "._copying_",
];
/// Editors' backups and swap files, and what Windows leaves beside a download.
const LITTER_ENDINGS: &[&str] = &["~", ".swp", ":zone.identifier"];
const LITTER_NAMES: &[&str] = &["thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r"];
/// Hidden files, and the lock files of Microsoft Office.
const SKIPPED_STARTS: &[&str] = &[".", "~$"];
