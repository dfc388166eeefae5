//! Jobs on disk: `ID.json` is the record, and `ID.plan` is there until the job ends.
//!
//! A backup leaves this directory out on purpose. The original hub may have finished or cancelled a
//! job since, so a restored one must not go on with it. Everything here blocks.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use consign_log::MessageId;
use consign_runtime::replace_file;
use openssl::sha::sha256;

use super::job::{JobState, Record};
use super::plan::{Item, Plan};

const DIRECTORY: &str = "bulk-jobs";
const RECORD: &str = "json";
const PLAN: &str = "plan";
/// A message ID, a revision and an index.
const ITEM_BYTES: usize = 24;

pub(super) struct Files {
    data: PathBuf,
}

impl Files {
    pub fn new(data: &Path) -> Files {
        Files { data: data.to_owned() }
    }

    fn path(&self, id: &str, extension: &str) -> PathBuf {
        self.data.join(DIRECTORY).join(id).with_extension(extension)
    }

    /// The record comes last, so that a job exists only with its whole plan.
    pub fn create(&self, record: &Record, plan: &Plan) -> io::Result<()> {
        fs::create_dir_all(self.data.join(DIRECTORY))?;
        File::open(&self.data)?.sync_all()?;
        let id = &record.job.id;
        let created = replace_file(&self.path(id, PLAN), &encode(plan)?)
            .and_then(|()| self.write_record(record));
        created.inspect_err(|_| self.remove(id))
    }

    pub fn write_record(&self, record: &Record) -> io::Result<()> {
        replace_file(&self.path(&record.job.id, RECORD), &serde_json::to_vec(record)?)
    }

    pub fn read_plan(&self, id: &str) -> io::Result<Plan> {
        decode(&fs::read(self.path(id, PLAN))?)
            .ok_or_else(|| io::Error::other("the file is damaged"))
    }

    /// If this fails, the next start removes it.
    pub fn remove_plan(&self, id: &str) {
        let _ = fs::remove_file(self.path(id, PLAN));
    }

    pub fn remove(&self, id: &str) {
        let _ = fs::remove_file(self.path(id, RECORD));
        self.remove_plan(id);
    }

    /// Reads every record, and removes what a crash has left half done.
    pub fn recover(&self) -> io::Result<Vec<Record>> {
        let paths = match fs::read_dir(self.data.join(DIRECTORY)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?,
        };
        let with_extension = |wanted: &'static str| {
            paths.iter().filter(move |path| path.extension().is_some_and(|it| it == wanted))
        };
        let mut records = Vec::new();
        for path in with_extension(RECORD) {
            match fs::read(path).and_then(|bytes| Ok(serde_json::from_slice::<Record>(&bytes)?)) {
                Ok(record) => records.push(record),
                Err(error) => tracing::error!(
                    "the job in {} cannot be read and does not go on ({error}); remove the file, \
                     and repeat the action if it is still needed",
                    path.display()
                ),
            }
        }
        for record in records.iter().filter(|record| record.job.state != JobState::Running) {
            self.remove_plan(&record.job.id);
        }
        let unused = with_extension(PLAN).filter(|path| !path.with_extension(RECORD).exists());
        for path in unused.chain(with_extension("new")) {
            let _ = fs::remove_file(path);
        }
        Ok(records)
    }
}

/// The lists of steps as one line of JSON, the items, and the SHA-256 of both.
fn encode(plan: &Plan) -> io::Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec(&plan.step_lists)?;
    bytes.push(b'\n');
    for item in &plan.items {
        bytes.extend(item.id.to_bytes());
        bytes.extend(item.revision.to_le_bytes());
        bytes.extend(item.steps.to_le_bytes());
    }
    bytes.extend(sha256(&bytes));
    Ok(bytes)
}

fn decode(bytes: &[u8]) -> Option<Plan> {
    let (content, _) =
        bytes.split_last_chunk().filter(|(content, digest)| sha256(content) == **digest)?;
    let (step_lists, items) = content.split_at(content.iter().position(|&byte| byte == b'\n')? + 1);
    let item = |bytes: &[u8; ITEM_BYTES]| {
        let (id, rest) = bytes.split_first_chunk()?;
        Some(Item {
            id: MessageId::from_bytes(*id),
            revision: u32::from_le_bytes(*rest.first_chunk()?),
            steps: u32::from_le_bytes(*rest.last_chunk()?),
            status: None,
        })
    };
    Some(Plan {
        step_lists: serde_json::from_slice(step_lists).ok()?,
        items: items.as_chunks().0.iter().map(item).collect::<Option<_>>()?,
    })
}
