//! Writes the messages and control records of a stopped hub into an empty cluster.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use consign_control::Control;
use consign_model::{Content, Message, Time};
use consign_objects::BlobStore;
use consign_postgres::{
    Batch, Connection, ContentNumbers, Database, Outcome, PostgresControl, Record, Write,
};

use crate::blob_check;
use crate::error::StartError;
use crate::settings::ClusterSettings;
use crate::start::open_database;

const NAME: &str = "import";
const BATCH_MESSAGES_MAX: usize = 512;
const BATCH_BYTES_MAX: usize = 4 << 20;

/// No node joins the cluster until [`Import::finish`]. All its methods block.
pub struct Import {
    database: Arc<Database>,
    blobs: Arc<BlobStore>,
    connection: Connection,
    session: u64,
    numbers: ContentNumbers,
    batch: Vec<Write>,
    batch_bytes: usize,
    /// The messages so far, which also numbers the batches.
    count: u64,
    last_ticket: u64,
}

impl Import {
    /// `hash_key` is the hub's, so that the revisions of its configuration stay valid.
    pub fn begin(
        settings: &ClusterSettings,
        blobs_url: &str,
        hash_key: [u32; 4],
    ) -> Result<Import, StartError> {
        let blobs = BlobStore::open(blobs_url, std::env::temp_dir())?;
        let ((database, _), numbers) =
            (open_database(settings, NAME, 1)?, ContentNumbers::default());
        let (connection, session) = database.block_on(async {
            let mut connection = database.connect().await?;
            blob_check::at_start(&blobs, database.identity()).await?;
            connection.begin_import(hash_key).await?;
            numbers.renew(&mut connection).await?;
            let session = connection.join(NAME, NAME, NAME).await?.unwrap_or_default();
            Ok::<_, StartError>((connection, session))
        })?;
        let batch = Vec::new();
        Ok(Import {
            database,
            blobs,
            connection,
            session,
            numbers,
            batch,
            batch_bytes: 0,
            count: 0,
            last_ticket: 0,
        })
    }

    pub fn control(&self) -> Control {
        Control::new(Arc::new(PostgresControl::new(self.database.clone(), NAME)))
    }

    /// In the order of their IDs. Its small contents are held in memory, and its blobs are files in
    /// `blob_directory`.
    pub fn add(&mut self, message: Message, blob_directory: &Path) -> Result<(), StartError> {
        let mut uploaded = BTreeSet::new();
        for blob in
            message.contents().filter_map(Content::blob).filter(|it| uploaded.insert(it.number))
        {
            let path = blob_directory.join(blob.file_name());
            let file = File::open(&path).map_err(|cause| StartError::Scratch { path, cause })?;
            self.database.block_on(self.blobs.upload(blob, Arc::new(file)))?;
        }
        let tickets = message.state.deliveries.iter().filter_map(|delivery| delivery.ticket);
        self.last_ticket = tickets.map(u64::from).fold(self.last_ticket, u64::max);
        self.count += 1;
        let facts = Arc::new(message.facts.clone());
        let record = Record {
            change: message.into_copy(),
            bucket: Record::bucket_at(self.count),
            attempts: Vec::new(),
            receiver: None,
            queues_to_try: Vec::new(),
            other_side: None,
        };
        let write = Write::new(record, None, facts, &self.numbers)?;
        self.batch_bytes += write.size();
        self.batch.push(write);
        if self.batch.len() >= BATCH_MESSAGES_MAX || self.batch_bytes >= BATCH_BYTES_MAX {
            self.commit()?;
        }
        Ok(())
    }

    fn commit(&mut self) -> Result<(), StartError> {
        // Of two messages with one repeat key, the later one keeps it, and neither is refused.
        let window_start = Time(u64::MAX);
        let batch = Batch {
            session: self.session,
            number: self.count,
            window_start,
            writes: self.batch.iter().collect(),
        };
        let (outcome, _) = self.database.block_on(batch.commit(&mut self.connection))?;
        if !matches!(outcome, Outcome::Stored(_)) {
            let text = "the database changed during the import; stop what uses it, and run the import again";
            return Err(StartError::Refused(text.into()));
        }
        self.batch.clear();
        self.batch_bytes = 0;
        if self.numbers.are_few() {
            self.database.block_on(self.numbers.renew(&mut self.connection))?;
        }
        Ok(())
    }

    /// Stores what is left. After this only [`Import::finish`] can fail.
    pub fn flush(&mut self) -> Result<(), StartError> {
        if self.batch.is_empty() { Ok(()) } else { self.commit() }
    }

    /// Lets nodes join.
    pub fn finish(mut self) -> Result<(), StartError> {
        self.flush()?;
        Ok(self.database.block_on(self.connection.end_import(self.last_ticket))?)
    }
}
