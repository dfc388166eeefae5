//! The hub's side of a backup: one moment of its logs, and its small files.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use consign_control::SqliteStore;
use consign_log::{DataDir, Disk, DiskFile, FsDisk, MANIFEST, Manifest, Position};
use consign_model::{Blob, Time};
use futures_lite::future::block_on;
use serde::{Deserialize, Serialize};

use super::keys;
use crate::error::failed;
use crate::store::segment_name;
use crate::{ToolError, files};

/// The most that one request can read.
pub const PIECE_BYTES_MAX: u64 = 4 << 20;
/// The name that the configuration has in a restored data directory.
pub(super) const CONFIG_FILE: &str = "consign.toml";
const CERTIFICATES: &str = "certificates";

/// What a backup needs to know to fetch the rest. It holds private keys.
#[derive(Clone, Serialize, Deserialize)]
pub struct BackupListing {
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

/// The parts of a hub's logs and blobs that one backup may fetch.
pub struct Snapshot {
    data: Arc<DataDir>,
    segments: Vec<BTreeMap<u32, u32>>,
}

impl Snapshot {
    /// Takes each shard's log up to the position that `ends` gives. Retention must remove nothing
    /// until the backup ends. `named_files` are those that the configuration names.
    pub fn take(
        data: Arc<DataDir>,
        ends: impl FnOnce() -> Vec<Position>,
        control: &SqliteStore,
        config_path: &Path,
        named_files: &[PathBuf],
    ) -> Result<(Snapshot, BackupListing), ToolError> {
        let taken_at = Time::now().0;
        let mut segments = Vec::new();
        for (shard, end) in ends().into_iter().enumerate() {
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
        let mut listing = BackupListing {
            taken_at,
            manifest: data.manifest().clone(),
            segments: segments.clone(),
            files: BTreeMap::new(),
            config_directory: config_path.parent().unwrap_or(config_path).to_owned(),
            keys: BTreeMap::new(),
        };
        listing
            .files
            .insert(consign_control::FILE_NAME.into(), BASE64_STANDARD.encode(control.export()?));
        listing.add_certificates(data.path())?;
        listing.add_configuration(config_path, named_files)?;
        Ok((Snapshot { data, segments }, listing))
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
        let (data, (first, second)) = (&self.data, name.split_once('-')?);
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

impl BackupListing {
    fn add(&mut self, name: &Path, path: &Path) -> Result<(), ToolError> {
        self.files.insert(name.to_owned(), BASE64_STANDARD.encode(files::read(path)?));
        Ok(())
    }

    fn add_certificates(&mut self, data: &Path) -> Result<(), ToolError> {
        for name in
            files::names(&data.join(CERTIFICATES))?.iter().filter(|name| name.ends_with(".der"))
        {
            let name = Path::new(CERTIFICATES).join(name);
            self.add(&name, &data.join(&name))?;
        }
        Ok(())
    }

    fn add_configuration(&mut self, path: &Path, named_files: &[PathBuf]) -> Result<(), ToolError> {
        self.add(Path::new(CONFIG_FILE), path)?;
        let needed: BTreeSet<_> = named_files.iter().collect();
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
