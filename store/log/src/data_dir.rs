//! The data directory: its lock, its manifest, and where things are in it.

use std::fs::{self, File, TryLockError};
use std::io;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::{FORMAT_VERSION, FsDisk, Segments};

pub const SHARDS_MAX: usize = 256;
pub const MANIFEST: &str = "manifest.json";
/// Marks data that a cluster has taken over.
const MOVED: &str = "moved-to-cluster";
/// After `kill -9` the kernel may release the lock a little late.
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
pub enum DataDirError {
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },

    #[error("{} is in use by another Consign process; stop that, or choose another --data", .0.display())]
    Locked(PathBuf),

    #[error("{} holds no hub's data, for it has no {MANIFEST}; check --data", .0.display())]
    NotAHub(PathBuf),

    #[error("{} is missing from the data directory; put it back, or restore a backup", .0.display())]
    Missing(PathBuf),

    #[error(
        "the log in {} is missing; put it back, restore a backup, or keep the other shards' \
         messages with `consign verify --salvage`", .0.display()
    )]
    MissingLog(PathBuf),

    #[error(
        "{} has been edited or damaged; undo that, or restore a backup. To change the number of \
         shards, use `consign reshard`", .0.display()
    )]
    Altered(PathBuf),

    #[error(
        "this hub has been imported into a cluster, and would deliver its messages a second time; \
         run a node with --cluster and another --data, or remove {} if no node has run", .0.display()
    )]
    Moved(PathBuf),

    #[error("the data has format version {0}, which needs a newer release of Consign")]
    Newer(u8),

    #[error("{0} shards are out of range; choose from 1 to {SHARDS_MAX}")]
    ShardCount(usize),

    #[error(
        "the data is laid out for {stored} shards, not {asked}; leave out --shards, or change the \
         count first with `consign reshard --shards {asked}`"
    )]
    OtherShardCount { stored: usize, asked: usize },
}

fn failed(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> DataDirError {
    let path = path.to_owned();
    move |cause| DataDirError::Io { action, path, cause }
}

/// Fixed for as long as a hub runs.
#[derive(Clone, Serialize, Deserialize)]
pub struct Manifest {
    pub format: u8,
    pub shards: usize,
    /// Names the logs' directory, so that an offline rewrite switches over in one step.
    pub generation: u32,
    /// Changes whenever sequence numbers lose their meaning: with a rewrite or a restore.
    pub epoch: u32,
    /// Keys the hash of repeat keys, so that nobody can aim at a shard or at another's key.
    pub hash_key: [u32; 4],
    pub salt: u32,
    /// With a changed salt a log would look torn, and with a changed key no repeat would be known.
    checksum: u32,
}

impl Manifest {
    fn new(shards: usize) -> io::Result<Manifest> {
        let mut bytes = [0; 24];
        getrandom::fill(&mut bytes)?;
        let word = |at: usize| u32::from_le_bytes(bytes.as_chunks().0[at]);
        let hash_key = [word(0), word(1), word(2), word(3)];
        Ok(Manifest {
            format: FORMAT_VERSION,
            shards,
            generation: 1,
            epoch: word(4),
            hash_key,
            salt: word(5),
            checksum: 0,
        }
        .with_checksum())
    }

    /// For a rewrite of the logs.
    pub fn next_generation(&self, shards: usize) -> Manifest {
        let (generation, epoch) =
            (self.generation + 1, self.epoch.wrapping_add(fastrand::u32(1..)));
        Manifest { format: FORMAT_VERSION, shards, generation, epoch, ..self.clone() }
            .with_checksum()
    }

    /// `file` is where it was read from.
    pub fn check(&self, file: &Path) -> Result<(), DataDirError> {
        if self.format > FORMAT_VERSION {
            return Err(DataDirError::Newer(self.format));
        }
        let is_whole = self.checksum == self.clone().with_checksum().checksum
            && (1..=SHARDS_MAX).contains(&self.shards);
        if is_whole { Ok(()) } else { Err(DataDirError::Altered(file.to_owned())) }
    }

    fn with_checksum(self) -> Manifest {
        let words =
            [self.format.into(), self.shards as u32, self.generation, self.epoch, self.salt];
        let bytes: Vec<u8> =
            words.into_iter().chain(self.hash_key).flat_map(u32::to_le_bytes).collect();
        let checksum = u32::from_le_bytes(blake3::hash(&bytes).as_bytes().as_chunks().0[0]);
        Manifest { checksum, ..self }
    }

    pub fn id_hash_key(&self) -> (u64, u64) {
        let [a, b, c, d] = self.hash_key.map(u64::from);
        (a << 32 | b, c << 32 | d)
    }

    /// Blocks until it is durable.
    pub fn save(&self, file: &Path) -> io::Result<()> {
        consign_durable::replace_file(file, &serde_json::to_vec_pretty(self)?)
    }

    pub fn shard_salt(&self, shard: usize) -> u64 {
        u64::from(self.salt) << 32 | u64::from(self.generation) << 16 | shard as u64
    }

    /// Relative to the data directory.
    pub fn log_directory(&self) -> PathBuf {
        format!("log-{}", self.generation).into()
    }

    /// Relative to the data directory.
    pub fn shard_directory(&self, shard: usize) -> PathBuf {
        self.log_directory().join(format!("{shard:03}"))
    }
}

/// A data directory that this process has to itself.
pub struct DataDir {
    path: PathBuf,
    manifest: Manifest,
    _lock: File,
}

impl DataDir {
    /// For a hub: an empty or missing directory is set up, with a shard per core unless told.
    pub fn open_or_create(path: &Path, shards: Option<usize>) -> Result<DataDir, DataDirError> {
        if let Some(count) = shards.filter(|count| !(1..=SHARDS_MAX).contains(count)) {
            return Err(DataDirError::ShardCount(count));
        }
        create_directory(path)?;
        let (path, lock) = lock(path)?;
        if !path.join(MANIFEST).exists() {
            let cores = std::thread::available_parallelism().map_or(1, usize::from);
            set_up(&path, shards.unwrap_or(cores.min(SHARDS_MAX)))?;
        }
        let data = DataDir::read(path, lock)?;
        data.check_is_not_moved()?;
        let manifest = &data.manifest;
        let mut directories = (0..manifest.shards).map(|shard| data.shard_path(shard));
        match (shards, directories.find(|directory| !directory.is_dir())) {
            (Some(asked), _) if asked != manifest.shards => {
                Err(DataDirError::OtherShardCount { stored: manifest.shards, asked })
            }
            (_, Some(missing)) => Err(DataDirError::MissingLog(missing)),
            _ => create_directory(&data.blobs_path()).and_then(|()| data.with_current_format()),
        }
    }

    /// Done before anything of this format is written, so that an older release refuses the data.
    fn with_current_format(mut self) -> Result<DataDir, DataDirError> {
        if self.manifest.format < FORMAT_VERSION {
            self.manifest = Manifest { format: FORMAT_VERSION, ..self.manifest }.with_checksum();
            let file = self.path.join(MANIFEST);
            self.manifest.save(&file).map_err(failed("upgrade", &file))?;
        }
        Ok(self)
    }

    /// For the offline tools.
    pub fn open(path: &Path) -> Result<DataDir, DataDirError> {
        if !path.join(MANIFEST).exists() {
            return Err(DataDirError::NotAHub(path.to_owned()));
        }
        let (path, lock) = lock(path)?;
        DataDir::read(path, lock)
    }

    fn read(path: PathBuf, lock: File) -> Result<DataDir, DataDirError> {
        let file = path.join(MANIFEST);
        let manifest = fs::read(&file).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?));
        let manifest: Manifest = manifest.map_err(failed("read", &file))?;
        manifest.check(&file).map(|()| DataDir { path, manifest, _lock: lock })
    }

    pub fn check_is_not_moved(&self) -> Result<(), DataDirError> {
        let file = self.path.join(MOVED);
        if file.exists() { Err(DataDirError::Moved(file)) } else { Ok(()) }
    }

    /// From then on no hub starts on it.
    pub fn mark_as_moved(&self) -> Result<(), DataDirError> {
        let file = self.path.join(MOVED);
        let text = b"A cluster has imported this hub, so it must not run again.\n";
        consign_durable::replace_file(&file, text).map_err(failed("create", &file))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    pub fn manifest_path(&self) -> PathBuf {
        self.path.join(MANIFEST)
    }

    pub fn shard_path(&self, shard: usize) -> PathBuf {
        self.path.join(self.manifest.shard_directory(shard))
    }

    pub fn blobs_path(&self) -> PathBuf {
        self.path.join("blobs")
    }

    pub fn certificates_path(&self) -> PathBuf {
        self.path.join("certificates")
    }

    /// Each certificate that has ever been configured is kept, as DER, for evidence.
    pub fn certificate_path(&self, fingerprint_hex: &str) -> PathBuf {
        let digits: String = fingerprint_hex.chars().filter(char::is_ascii_hexdigit).collect();
        self.certificates_path().join(digits.to_ascii_lowercase()).with_extension("der")
    }

    /// A shard's log for a thread that may block, and only reads.
    pub fn segments(&self, shard: usize) -> Segments<FsDisk> {
        Segments::new(FsDisk::read_only(self.shard_path(shard)), self.manifest.shard_salt(shard))
    }
}

fn create_directory(path: &Path) -> Result<(), DataDirError> {
    consign_durable::create_directory(path, 0o750).map_err(failed("create", path))
}

fn lock(path: &Path) -> Result<(PathBuf, File), DataDirError> {
    let path = std::path::absolute(path).map_err(failed("find", path))?;
    let name = path.join("lock");
    let file = File::create(&name).map_err(failed("create", &name))?;
    let started = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok((path, file)),
            Err(TryLockError::Error(cause)) => return Err(failed("lock", &name)(cause)),
            Err(_) if started.elapsed() > LOCK_TIMEOUT => return Err(DataDirError::Locked(path)),
            Err(_) => std::thread::sleep(Duration::from_millis(20)),
        }
    }
}

fn set_up(path: &Path, shards: usize) -> Result<(), DataDirError> {
    let file = path.join(MANIFEST);
    let has_log = |entry: io::Result<fs::DirEntry>| {
        let first_shard = entry.map(|entry| entry.path().join("000"));
        let files = first_shard.and_then(fs::read_dir).into_iter().flatten().flatten();
        files.map(|file| file.path()).any(|file| file.extension().is_some_and(|it| it == "log"))
    };
    // A new manifest has a new salt, by which every stored batch would look torn.
    if fs::read_dir(path).map_err(failed("list", path))?.any(has_log) {
        return Err(DataDirError::Missing(file));
    }
    let manifest = Manifest::new(shards).map_err(failed("create", &file))?;
    (0..shards)
        .try_for_each(|shard| create_directory(&path.join(manifest.shard_directory(shard))))?;
    manifest.save(&file).map_err(failed("create", &file))
}
