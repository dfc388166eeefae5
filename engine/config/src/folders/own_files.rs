//! The hub's own files, which no poller may send away and no writer may write among.

use std::path::{Path, PathBuf};

use super::resolve::{RealDirectory, real_path};
use crate::keys::UPLOAD_DIRECTORY;
use crate::model::SourceSettings;
use crate::read::Reader;
use crate::texts::path_of;

/// What a hub keeps directly in its data directory, by which a poller's pattern is judged.
const DATA_FILES: &[&str] = &[
    "ballast",
    "control.sqlite",
    "control.sqlite-shm",
    "control.sqlite-wal",
    "lock",
    "log-0.ends",
    "manifest.json",
];
/// Besides `log-N`.
const DATA_SUBDIRECTORIES: &[&str] = &["blobs", "catalog", "certificates"];

/// All paths have their links followed.
#[derive(Debug, Default)]
pub(crate) struct OwnFiles {
    /// The configuration's files, then the keys, certificates and secrets that it names.
    files: Vec<PathBuf>,
    /// It is the data directory too, unless `--config` names another place.
    config_directory: PathBuf,
    uploads: PathBuf,
    /// Where `include` looks, each with how many levels below it count too.
    included: Vec<(PathBuf, usize)>,
}

impl OwnFiles {
    pub(super) fn new(reader: &Reader) -> Self {
        // On a node of a cluster it need not be in `reader.directory`.
        let config_file = std::path::absolute(&reader.file).unwrap_or_else(|_| reader.file.clone());
        let named = reader.files_read.borrow();
        let texts = reader.file_names.iter().map(|name| path_of(&config_file, name));
        let beside = |directory| real_path(&config_file.with_file_name(".").join(directory));
        let included = reader.includes.directories().into_iter();
        Self {
            files: texts.chain(named.iter().cloned()).map(|it| real_path(&it)).collect(),
            included: included.map(|(directory, depth)| (beside(directory), depth)).collect(),
            config_directory: real_path(&reader.directory),
            uploads: real_path(&reader.directory.join(UPLOAD_DIRECTORY)),
        }
    }

    pub(super) fn danger_of_polling(
        &self,
        poller: &dyn SourceSettings,
        place: &RealDirectory,
    ) -> Option<String> {
        if poller.has_partner_folders() {
            return self.danger_of_partner_folders(place);
        }
        let in_directory = self.files.iter().filter(|file| file.parent() == Some(&place.path));
        let named = in_directory.filter_map(|file| file.file_name()).map(Path::new);
        let is_data_directory = place.data_directory.as_ref() == Some(&place.path);
        let data = DATA_FILES.iter().filter(|_| is_data_directory).map(Path::new);
        match named.chain(data).find(|name| poller.takes_file(&name.to_string_lossy())) {
            Some(name) => Some(format!(
                "holds the hub's own file {}, which would be sent away and deleted; poll a \
                 directory of its own",
                place.path.join(name).display()
            )),
            None if poller.takes_file("new.toml") && self.is_included(place, false) => Some(
                "is where `include` looks, so a new file of the configuration would be sent away \
                 and deleted; poll a directory of its own"
                    .into(),
            ),
            None => self.own_directory(place).map(|what| {
                format!(
                    "is {what}, which would be sent away and deleted; poll a directory of its own"
                )
            }),
        }
    }

    /// It holds whatever the partners are called, so that a new partner brings no new danger.
    fn danger_of_partner_folders(&self, place: &RealDirectory) -> Option<String> {
        let is_within_reach = |file: &&PathBuf| file.ancestors().take(3).any(|it| it == place.path);
        let is_data_directory = place.data_directory.as_ref() == Some(&place.path);
        let what = match self.files.iter().find(is_within_reach) {
            Some(file) => format!("holds the hub's own file {}", file.display()),
            None if is_data_directory => "is the data directory".to_owned(),
            None if self.is_included(place, false) || self.is_included(place, true) => {
                "has a directory where `include` looks".to_owned()
            }
            None => format!("is {}", self.own_directory(place)?),
        };
        Some(format!(
            "{what}, so files of the hub could be sent away; keep the partners' folders in a \
             directory of their own"
        ))
    }

    /// Partners choose the names of written files, and could choose one that the hub reads.
    pub(super) fn danger_of_writing(
        &self,
        place: &RealDirectory,
        adds_directory: bool,
    ) -> Option<String> {
        let is_data_directory = place.data_directory.as_ref() == Some(&place.path);
        let what = match is_data_directory && !adds_directory {
            true => "the data directory itself",
            false if self.is_included(place, adds_directory) => "where `include` looks",
            false => self.own_directory(place)?,
        };
        Some(format!(
            "is {what}, where a partner's file could pass for one of the hub's; write to a \
             directory of its own, such as \"inbox\""
        ))
    }

    /// Whether `include` could take in a file there or, with `or_below`, in a directory below.
    fn is_included(&self, place: &RealDirectory, or_below: bool) -> bool {
        self.included.iter().any(|(directory, depth)| match place.path.strip_prefix(directory) {
            Ok(rest) => rest.iter().count() + usize::from(or_below) <= *depth,
            Err(_) => or_below && directory.starts_with(&place.path),
        })
    }

    fn own_directory(&self, place: &RealDirectory) -> Option<&'static str> {
        if place.path == self.uploads {
            return Some("where the hub keeps uploaded keys");
        }
        // Before the first start, nothing shows yet that this will be the data directory.
        let data_directory = place.data_directory.as_ref().unwrap_or(&self.config_directory);
        let first = place.path.strip_prefix(data_directory).ok()?.iter().next()?.to_str()?;
        is_data(first).then_some("where the hub keeps its data")
    }
}

/// Whether a hub keeps data under this name in its data directory.
pub(crate) fn is_data(name: &str) -> bool {
    let log = name.strip_prefix("log-").map(|rest| rest.trim_end_matches(".ends"));
    log.is_some_and(|number| number.parse::<u32>().is_ok())
        || DATA_SUBDIRECTORIES.contains(&name)
        || DATA_FILES.contains(&name)
}
