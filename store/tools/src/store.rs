//! The logs and blobs of a stopped hub or of a backup, for reading.

use std::collections::BTreeMap;
use std::path::PathBuf;

use consign_log::{
    BlobReader, DataDir, FsDisk, LogEnd, LogError, Manifest, Position, Segments, log_ends_path,
    read_log_ends,
};
use consign_model::Blob;
use futures_lite::future::block_on;

use crate::ToolError;
use crate::error::failed;

#[derive(Clone)]
pub(crate) struct Store {
    pub manifest: Manifest,
    /// Has a directory for each shard.
    pub logs: PathBuf,
    pub blobs: PathBuf,
    /// For a backup: each shard's segments and their lengths. An interrupted backup may have added
    /// more, which does not count.
    pub counted: Option<Vec<BTreeMap<u32, u32>>>,
    /// For a hub: how far each shard's log is known to have gone. Empty if that is not known.
    pub known_ends: Vec<LogEnd>,
}

impl Store {
    pub fn of(data: &DataDir) -> Result<Store, ToolError> {
        let manifest = data.manifest().clone();
        let logs = data.path().join(manifest.log_directory());
        let known_ends = read_log_ends(data.path(), &manifest)
            .map_err(failed("read", &log_ends_path(data.path(), &manifest)))?
            .unwrap_or_default();
        Ok(Store { manifest, logs, blobs: data.blobs_path(), counted: None, known_ends })
    }

    pub fn known_end(&self, shard: usize) -> LogEnd {
        self.known_ends.get(shard).copied().unwrap_or_default()
    }

    pub fn shard_path(&self, shard: usize) -> PathBuf {
        let directory = self.manifest.shard_directory(shard);
        self.logs.join(directory.file_name().unwrap_or_default())
    }

    pub fn segments(&self, shard: usize) -> Segments<FsDisk> {
        Segments::new(FsDisk::stopped(self.shard_path(shard)), self.manifest.shard_salt(shard))
    }

    /// The shard's segments that count and exist, each with the most bytes that count.
    pub fn list(&self, shard: usize) -> Result<Vec<(u32, u32)>, LogError> {
        let numbers = block_on(self.segments(shard).list())?.into_iter();
        Ok(numbers
            .filter_map(|number| match &self.counted {
                Some(counted) => Some((number, *counted.get(shard)?.get(&number)?)),
                None => Some((number, u32::MAX)),
            })
            .collect())
    }

    /// For a backup, where the shard's log must start and end.
    pub fn bounds(&self, shard: usize) -> Option<(u32, Position)> {
        let lengths = self.counted.as_ref()?.get(shard)?;
        let (&segment, &offset) = lengths.last_key_value()?;
        Some((*lengths.first_key_value()?.0, Position { segment, offset }))
    }

    /// The chunks are good only if this then returns `Ok`.
    pub fn read_blob(
        &self,
        blob: Blob,
        mut take: impl FnMut(&[u8]) -> Result<(), LogError>,
    ) -> Result<(), LogError> {
        let mut reader = block_on(BlobReader::open(&FsDisk::stopped(&self.blobs), blob))?;
        while let Some(chunk) = block_on(reader.next())? {
            take(&chunk)?;
        }
        Ok(())
    }

    pub fn check_blob(&self, blob: Blob) -> Result<(), LogError> {
        self.read_blob(blob, |_| Ok(()))
    }
}

pub(crate) fn segment_name(segment: u32) -> String {
    Segments::<FsDisk>::file_name(segment)
}
