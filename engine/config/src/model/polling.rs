//! The settings that every kind of poller has.

use std::time::Duration;

use consign_model::UNKNOWN_TYPE;
use schemars::JsonSchema;
use serde::Deserialize;
use smol_str::SmolStr;

use super::conditions::{Direction, RouteInput};
use crate::formats;
use crate::read::Setting;
use crate::values::Globs;

// A kind's settings hold it with `#[schemars(flatten)]`, and give it in `SourceSettings::polling`.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
pub struct Polling {
    /// The sender, usually a station.
    #[serde(with = "formats::PartyName")]
    #[schemars(example = &"STATION", extend("x-group" = "Files"))]
    pub from: SmolStr,
    /// The receiver, usually a partner. `{edi_receiver}` gives each interchange of a file to the partner
    /// that has its EDI ID. A file poller needs none if its directory ends in `/{to}`.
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

impl Polling {
    /// For the kind's `complete`. It leaves to the kind whether `to` is required.
    pub fn complete(&mut self, table: &Setting) {
        if table.child("direction").is_none() && formats::is_station(table, &self.from) {
            self.direction = Direction::Outbound;
        }
    }

    /// The type of its messages.
    pub fn content_type(&self) -> &str {
        self.content_type.as_deref().unwrap_or(UNKNOWN_TYPE)
    }

    /// Leaves out hidden and temporary names, whatever the patterns say.
    pub fn takes_file(&self, name: &str) -> bool {
        let lower = name.to_ascii_lowercase();
        let is_skipped = is_unfinished_name(name)
            || LITTER_ENDINGS.iter().any(|end| lower.ends_with(end))
            || LITTER_NAMES.contains(&lower.as_str());
        !is_skipped && self.file_name.as_ref().is_none_or(|patterns| patterns.is_match(name))
    }

    pub(super) fn route_input(&self) -> RouteInput<'_> {
        RouteInput {
            direction: self.direction,
            from: &self.from,
            to: self.to.as_deref().unwrap_or_default(),
            content_type: Some(self.content_type()),
            group: self.group.as_deref(),
            ..RouteInput::default()
        }
    }
}

/// Whether the name is hidden, or one that programs give a file until it is whole.
pub fn is_unfinished_name(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    SKIPPED_STARTS.iter().any(|start| lower.starts_with(start))
        || UNFINISHED_ENDINGS.iter().any(|end| lower.ends_with(end))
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
