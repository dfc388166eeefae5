//! Taken files, kept aside for a while in case their producer goes on writing. All of this blocks.
//!
//! A producer on another machine cannot be seen to have a file open, and its writes follow the file
//! wherever that is moved. So the files of each claim go to `.consign-kept/SOURCE-TOKEN`, with a
//! record of what was sent, and are removed only if they still match it. Nothing here is ever
//! submitted unless a person releases it.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use consign_model::Time;
use consign_reactor::pool;
use serde::{Deserialize, Serialize};

use super::claim::Claim;
use super::inspect;
use super::open_files::OpenFiles;
use super::scan::{self, ListedFile, Modified};
use crate::folder::FileError;

const DIRECTORY: &str = ".consign-kept";
/// No taken file's name starts with a dot.
const RECORD: &str = ".record";
const RECORD_BYTES_MAX: u64 = 1 << 20;
/// Beyond either of these the oldest files go early, but not before `KEEP_MIN`.
const FILES_MAX: usize = 100_000;
const BYTES_MAX: u64 = 1 << 30;
const KEEP_MIN: Duration = Duration::from_mins(1);
/// A batch is checked again after half its age, within these bounds.
const CHECK_INTERVAL_MIN: Duration = Duration::from_secs(1);
const CHECK_INTERVAL_MAX: Duration = Duration::from_mins(1);
const HASHED_BYTES: u64 = 4 << 20;

/// What the hub has of a file.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Sent {
    pub message: String,
    pub size: u64,
    pub digest: [u8; 16],
    /// While the file has this time, it need not be read to know that it matches.
    pub modified: Option<Modified>,
}

#[derive(Default, Serialize, Deserialize)]
struct BatchRecord {
    taken_at: u64,
    /// By name, with all but printable ASCII escaped.
    files: std::collections::BTreeMap<String, Sent>,
}

/// A file that no longer matches what was sent.
pub struct Changed {
    /// Below the outbox.
    pub directory: PathBuf,
    pub file: ListedFile,
    /// `None` if its record is lost.
    pub sent: Option<Sent>,
    pub since: Time,
}

impl Changed {
    /// The one that it was taken from, below the outbox.
    pub fn folder(&self) -> &Path {
        self.directory.ancestors().nth(2).unwrap_or(Path::new(""))
    }
}

struct KeptBatch {
    /// Below the outbox.
    directory: PathBuf,
    /// It was `age` old at this instant.
    seen: Instant,
    age: Duration,
    files: usize,
    bytes: u64,
    next_check: Instant,
    changed: Vec<Changed>,
    /// What its last check ran into.
    fault: Option<FileError>,
}

/// Oldest first.
#[derive(Default)]
pub struct Kept(VecDeque<KeptBatch>);

fn record_key(file: &ListedFile) -> String {
    file.name.as_encoded_bytes().escape_ascii().to_string()
}

impl Kept {
    /// Finds the batches in one `folder` below the outbox, of the sources that `is_ours` accepts.
    pub fn find(
        &mut self,
        outbox: &Path,
        folder: &Path,
        is_ours: impl Fn(&str) -> bool,
    ) -> Result<(), FileError> {
        let below = folder.join(DIRECTORY);
        let parent = outbox.join(&below);
        self.0.retain(|batch| !batch.directory.starts_with(&below));
        let entries = match fs::read_dir(&parent) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            entries => entries.map_err(FileError::of("list", &parent))?,
        };
        let mut batches = Vec::new();
        for entry in entries {
            pool::note_progress();
            let entry = entry.map_err(FileError::of("list", &parent))?;
            let name = entry.file_name();
            let source = name.to_str().and_then(|name| name.rsplit_once('-'));
            if source.is_some_and(|(source, _)| is_ours(source))
                && entry.file_type().is_ok_and(|it| it.is_dir())
            {
                batches.push(KeptBatch::new(below.join(name), &read_record(&entry.path())?));
            }
        }
        if batches.is_empty() {
            // A crash may have left it empty. This fails while another poller keeps files here.
            let _ = fs::remove_dir(&parent);
        }
        self.0.extend(batches);
        let now = Instant::now();
        self.0.make_contiguous().sort_by_key(|batch| std::cmp::Reverse(batch.age_at(now)));
        Ok(())
    }

    /// Moves accepted files out of their claim. One that a crash leaves there is found to be a repeat.
    pub fn add(
        &mut self,
        source: &str,
        folder: &Path,
        claim: &Claim,
        accepted: Vec<(ListedFile, Sent)>,
    ) -> Result<(), FileError> {
        let files = accepted.iter().map(|(file, sent)| (record_key(file), sent.clone())).collect();
        let record = BatchRecord { taken_at: consign_model::Time::now().0, files };
        let directory =
            Path::new(DIRECTORY).join(format!("{source}-{}", consign_connector::random_token()));
        let path = claim.outbox.join(&directory);
        // The outbox itself must not be created here: it may have been unmounted.
        let _ = fs::create_dir(claim.outbox.join(DIRECTORY));
        fs::create_dir(&path).map_err(FileError::of("create the directory", &path))?;
        let mut batch = KeptBatch::new(folder.join(directory), &record);
        batch.next_check += CHECK_INTERVAL_MIN;
        self.0.push_back(batch);
        write_record(&path.join(RECORD), &record).map_err(FileError::of("write to", &path))?;
        for (file, _) in accepted {
            pool::note_progress();
            let (from, to) = (claim.path(&file), path.join(&file.name));
            match fs::rename(&from, &to) {
                Err(error) if to.symlink_metadata().is_err() => {
                    return Err(FileError::of("move", &from)(error));
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub fn changed(&self) -> impl Iterator<Item = &Changed> {
        self.0.iter().flat_map(|batch| &batch.changed)
    }

    pub fn fault(&self) -> Option<&FileError> {
        self.0.iter().find_map(|batch| batch.fault.as_ref())
    }

    pub fn is_due(&self) -> bool {
        let now = Instant::now();
        self.0.iter().any(|batch| batch.next_check <= now)
    }

    /// Checks the batches that are due, and removes the unchanged files whose time is up.
    pub fn check(&mut self, outbox: &Path, keep_for: Duration, is_remote: bool) {
        let now = Instant::now();
        let mut files: usize = self.0.iter().map(|batch| batch.files).sum();
        let mut bytes: u64 = self.0.iter().map(|batch| batch.bytes).sum();
        let mut open_files = OpenFiles::new(is_remote);
        self.0.retain_mut(|batch| {
            let is_over_limit = files > FILES_MAX || bytes > BYTES_MAX;
            files -= batch.files;
            bytes -= batch.bytes;
            if now < batch.next_check {
                return true;
            }
            let age = batch.age_at(now);
            let left =
                if is_over_limit { keep_for.min(KEEP_MIN) } else { keep_for }.saturating_sub(age);
            let checked = batch.check(outbox, left.is_zero().then_some(&mut open_files));
            let mut interval = (age / 2).min(CHECK_INTERVAL_MAX);
            if !batch.changed.is_empty() {
                interval = CHECK_INTERVAL_MIN;
            } else if !left.is_zero() {
                interval = interval.min(left);
            }
            batch.next_check = now + interval.max(CHECK_INTERVAL_MIN);
            batch.fault = checked.clone().err();
            let is_there = checked.unwrap_or(true);
            if let Some(parent) = batch.directory.parent().filter(|_| !is_there) {
                // This fails while other batches are kept there.
                let _ = fs::remove_dir(outbox.join(parent));
            }
            is_there
        });
    }

    /// For a changed file that has been moved out of its batch.
    pub fn forget(&mut self, directory: &Path, file: &ListedFile) {
        for batch in self.0.iter_mut().filter(|batch| batch.directory == directory) {
            batch.changed.retain(|changed| changed.file.name != file.name);
        }
    }
}

impl KeptBatch {
    fn new(directory: PathBuf, record: &BatchRecord) -> Self {
        let now = Instant::now();
        Self {
            directory,
            seen: now,
            age: consign_model::Time::now().since(Time(record.taken_at)),
            files: record.files.len(),
            bytes: record.files.values().fold(0, |sum, sent| sum + sent.size.min(BYTES_MAX + 1)),
            next_check: now,
            changed: Vec::new(),
            fault: None,
        }
    }

    fn age_at(&self, now: Instant) -> Duration {
        self.age + now.duration_since(self.seen)
    }

    /// With `removal`, removes the files that match and that nobody has open for writing. Says
    /// whether the batch is still there.
    fn check(
        &mut self,
        outbox: &Path,
        mut removal: Option<&mut OpenFiles>,
    ) -> Result<bool, FileError> {
        let directory = outbox.join(&self.directory);
        let files = match scan::list(&directory, |_| true) {
            Err(error) if error.kind == io::ErrorKind::NotFound => return Ok(false),
            listing => listing?.files,
        };
        let (record, mut changed, mut remaining) = (read_record(&directory)?, Vec::new(), 0);
        for file in files {
            let (path, sent) = (directory.join(&file.name), record.files.get(&record_key(&file)));
            let known = self.changed.iter().find(|it| it.file.name == file.name);
            let is_known = known.is_some_and(|it| it.file.version == file.version);
            if is_known || !matches(&path, &file, sent).map_err(FileError::of("read", &path))? {
                let since = known.map_or_else(consign_model::Time::now, |it| it.since);
                let sent = sent.cloned();
                changed.push(Changed { directory: self.directory.clone(), file, sent, since });
            } else if let Some(open_files) = &mut removal
                && remove(&path, &file, open_files).map_err(FileError::of("remove", &path))?
            {
                continue;
            }
            remaining += 1;
        }
        self.changed = changed;
        if removal.is_some() {
            (self.files, self.bytes) = (0, 0);
        }
        if remaining > 0 {
            return Ok(true);
        }
        let _ = fs::remove_file(directory.join(RECORD));
        // An NFS client keeps a removed file under a hidden name for as long as it is open.
        Ok(fs::remove_dir(&directory).is_err())
    }
}

fn matches(path: &Path, file: &ListedFile, sent: Option<&Sent>) -> io::Result<bool> {
    let Some(sent) = sent.filter(|sent| sent.size == file.version.size) else { return Ok(false) };
    if sent.modified == Some(file.version.modified) {
        return Ok(true);
    }
    // Many upload programs set the time last, which changes nothing that matters.
    let (opened, mut hasher) = (inspect::open(path)?, blake3::Hasher::new());
    while io::copy(&mut (&opened).take(HASHED_BYTES), &mut hasher)? > 0 {
        pool::note_progress();
    }
    Ok(hasher.finalize().as_bytes().starts_with(&sent.digest))
}

/// Says whether it did.
fn remove(path: &Path, file: &ListedFile, open_files: &mut OpenFiles) -> io::Result<bool> {
    pool::note_progress();
    if open_files.is_written(&inspect::open(path)?) || !file.version.still_fits(path) {
        return Ok(false);
    }
    fs::remove_file(path).map(|()| true)
}

fn write_record(path: &Path, record: &BatchRecord) -> io::Result<()> {
    let mut file = File::create_new(path)?;
    file.write_all(&serde_json::to_vec(record)?)?;
    file.sync_all()
}

/// A record that is lost or damaged is empty, so that its files count as changed and are kept.
fn read_record(directory: &Path) -> Result<BatchRecord, FileError> {
    let (path, mut bytes) = (directory.join(RECORD), Vec::new());
    match inspect::open(&path).and_then(|file| file.take(RECORD_BYTES_MAX).read_to_end(&mut bytes))
    {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(FileError::of("read", &path)(error))
        }
        _ => Ok(serde_json::from_slice(&bytes).unwrap_or_default()),
    }
}
