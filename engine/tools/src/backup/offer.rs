//! The hub's side of a backup: one moment of its logs, and its small files.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use consign_config::Config;
use consign_log::{Blob, Disk, DiskFile, FsDisk};
use consign_runtime::{Hub, MANIFEST, Manifest, RemovalPause};
use futures_lite::future::block_on;
use serde::{Deserialize, Serialize};

use super::keys;
use crate::error::failed;
use crate::store::segment_name;
use crate::{ToolError, files};

/// The most that one request can read.
pub const PIECE_BYTES_MAX: u64 = 4 << 20;
/// The hub's own small files. The data directory may also hold inboxes, logs and other people's files.
const STATE_EXTENSIONS: &[&str] = &[".json", ".jsonl"];
const STATE_FILE_BYTES_MAX: u64 = 64 << 20;
const STATE_DIRECTORIES: &[&str] = &["certificates"];

/// What a backup needs to know to fetch the rest. It holds private keys.
#[derive(Clone, Serialize, Deserialize)]
pub struct Offer {
    /// Milliseconds since the Unix epoch.
    pub(super) taken_at: u64,
    pub(super) manifest: Manifest,
    /// For each shard, the numbers of its segments and how many bytes of each count.
    pub(super) segments: Vec<BTreeMap<u32, u32>>,
    /// Base64, by the name each has in a restored data directory.
    pub(super) files: BTreeMap<PathBuf, String>,
    /// Where the configuration's relative paths started.
    pub(super) config_directory: PathBuf,
    /// The files that the configuration names: where each was, and its name in `files`.
    pub(super) keys: BTreeMap<PathBuf, PathBuf>,
}

/// While it exists, retention removes nothing.
pub struct Snapshot {
    hub: Hub,
    segments: Vec<BTreeMap<u32, u32>>,
    _pause: RemovalPause,
}

impl Snapshot {
    /// Has every change that was answered before this call.
    pub fn take(hub: &Hub, config_path: &Path) -> Result<(Snapshot, Offer), ToolError> {
        let (pause, data) = (hub.pause_removals(), hub.data());
        let taken_at = consign_runtime::now().0;
        let ends: Vec<_> = (0..hub.shards()).map(|shard| hub.durable(shard).mark().at).collect();
        let mut segments = Vec::new();
        for (shard, end) in ends.into_iter().enumerate() {
            let mut lengths = BTreeMap::from([(end.segment, end.offset)]);
            let numbers = block_on(data.segments(shard).list())?;
            for number in numbers.into_iter().filter(|&number| number < end.segment) {
                let path = data.shard_path(shard).join(segment_name(number));
                match fs::metadata(&path) {
                    // Retention had done with it before the pause.
                    Err(error) if error.kind() == ErrorKind::NotFound => {}
                    file => {
                        _ = lengths
                            .insert(number, file.map_err(failed("read", &path))?.len() as u32)
                    }
                }
            }
            segments.push(lengths);
        }
        let mut offer = Offer {
            taken_at,
            manifest: data.manifest().clone(),
            segments: segments.clone(),
            files: BTreeMap::new(),
            config_directory: config_path.parent().unwrap_or(config_path).to_owned(),
            keys: BTreeMap::new(),
        };
        offer.add_state(data.path())?;
        offer.add_configuration(config_path, &hub.config())?;
        Ok((Snapshot { hub: hub.clone(), segments, _pause: pause }, offer))
    }

    /// `name` is `{shard}-{segment}`, or that of a blob. `None` if there is no such file.
    pub fn read(&self, name: &str, offset: u64, len: u64) -> Result<Option<Vec<u8>>, ToolError> {
        let Some((directory, name, end)) = self.locate(name) else { return Ok(None) };
        let len = len.min(PIECE_BYTES_MAX).min(end.saturating_sub(offset)) as usize;
        let disk = FsDisk::read_only(&directory);
        match block_on(async { disk.open(&name).await?.read(offset.min(end), len).await }) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => read.map(Some).map_err(failed("read", &directory.join(name))),
        }
    }

    fn locate(&self, name: &str) -> Option<(PathBuf, String, u64)> {
        let (data, (first, second)) = (self.hub.data(), name.split_once('-')?);
        if let Some(message) = Blob::owner(name) {
            let blob =
                Blob { message, number: u64::from_str_radix(second, 16).ok()?, len: 0, crc: 0 };
            return Some((data.blobs_path(), blob.file_name(), 1 << 62));
        }
        let (shard, segment) = (first.parse().ok()?, second.parse().ok()?);
        let lengths: &BTreeMap<u32, u32> = self.segments.get::<usize>(shard)?;
        Some((data.shard_path(shard), segment_name(segment), (*lengths.get(&segment)?).into()))
    }
}

impl Offer {
    fn add(&mut self, name: &Path, path: &Path) -> Result<(), ToolError> {
        self.files.insert(name.to_owned(), BASE64_STANDARD.encode(files::read(path)?));
        Ok(())
    }

    fn add_state(&mut self, data: &Path) -> Result<(), ToolError> {
        let is_state = |name: &String| {
            name != MANIFEST && STATE_EXTENSIONS.iter().any(|it| name.ends_with(it))
        };
        let mut names: Vec<_> =
            files::names(data)?.into_iter().filter(is_state).map(PathBuf::from).collect();
        for directory in STATE_DIRECTORIES {
            let kept = files::names(&data.join(directory))?;
            let kept = kept.into_iter().filter(|name| !name.ends_with(".new"));
            names.extend(kept.map(|name| Path::new(directory).join(name)));
        }
        let is_small = |file: fs::Metadata| file.is_file() && file.len() <= STATE_FILE_BYTES_MAX;
        names.retain(|name| fs::metadata(data.join(name)).is_ok_and(is_small));
        names.iter().try_for_each(|name| self.add(name, &data.join(name)))
    }

    fn add_configuration(&mut self, path: &Path, in_force: &Config) -> Result<(), ToolError> {
        self.add(Path::new(consign_config::FILE_NAME), path)?;
        // The file may have been edited since it was put in force.
        let written = Config::load(path).ok();
        let needed: BTreeSet<_> = written.as_ref().unwrap_or(in_force).files.iter().collect();
        for (number, path) in (1..).zip(needed) {
            let is_taken =
                |name: &Path| self.files.contains_key(name) || name == Path::new(MANIFEST);
            let name = keys::restored_name(path, &self.config_directory, number, is_taken);
            self.add(&name, path)?;
            self.keys.insert(path.clone(), name);
        }
        Ok(())
    }
}
