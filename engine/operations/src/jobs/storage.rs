//! Jobs in the control store. Each has a record, and until it ends a plan. Everything here blocks.

use consign_answers::JobState;
use consign_control::{Collection, Control, ControlError, ONLY, Write};
use consign_model::MessageId;
use openssl::sha::sha256;

use super::plan::{Plan, PlanItem};
use super::record::JobRecord;

/// A message ID, a revision and an index.
const ITEM_BYTES: usize = 24;

pub(crate) struct JobStorage(pub Control);

impl JobStorage {
    pub fn create(&self, record: &JobRecord, plan: &Plan) -> Result<(), ControlError> {
        let mut writes = writes_with_plan(record, Some(encode(plan)?))?;
        if record.session.is_some() {
            // See `latest_start`.
            let value = Some(consign_control::encode(&record.job.id)?);
            writes.push(Write { collection: Collection::JobPlans, key: ONLY, value });
        }
        self.0.store().write(&writes)
    }

    /// Changes whenever a node of a cluster starts a job. It is cheap, so the others can look for
    /// new jobs without reading the finished ones.
    pub fn latest_start(&self) -> Result<Option<i64>, ControlError> {
        self.0.store().version(Collection::JobPlans, ONLY)
    }

    pub fn record(&self, id: &str) -> Result<Option<JobRecord>, ControlError> {
        self.0.get(Collection::Jobs, id)
    }

    /// Replaces a running job's record with what `change` makes of it, with no other write between.
    /// Returns what was stored: nothing if the job does not run, or if `change` gives `None`.
    pub fn update_running(
        &self,
        id: &str,
        change: impl Fn(JobRecord) -> Option<JobRecord>,
    ) -> Result<Option<JobRecord>, ControlError> {
        let changed = |bytes: Vec<u8>| {
            let stored: JobRecord = consign_control::decode(Collection::Jobs, &bytes)?;
            let record = Some(stored).filter(|it| it.job.state == JobState::Running);
            let Some(record) = record.and_then(&change) else { return Ok(None) };
            Ok(Some((consign_control::encode(&record)?, record)))
        };
        let mut outcome = Ok(None);
        self.0.store().update(Collection::Jobs, id, &mut |stored| {
            outcome = stored.map_or(Ok(None), changed);
            let (bytes, _) = outcome.as_ref().ok()?.as_ref()?;
            Some(bytes.clone())
        })?;
        outcome.map(|saved| saved.map(|(_, record)| record))
    }

    pub fn write_record(&self, record: &JobRecord) -> Result<(), ControlError> {
        match record.job.state {
            JobState::Running => self.0.put(Collection::Jobs, &record.job.id, record),
            _ => self.0.store().write(&writes_with_plan(record, None)?),
        }
    }

    /// `None` if it is missing or damaged.
    pub fn read_plan(&self, id: &str) -> Result<Option<Plan>, ControlError> {
        Ok(self.0.store().get(Collection::JobPlans, id)?.and_then(|bytes| decode(&bytes)))
    }

    /// If this fails, the plan is removed with the job.
    pub fn remove_plan(&self, id: &str) {
        let _ = self.0.remove(Collection::JobPlans, id);
    }

    /// If this fails, the job is removed after the next start.
    pub fn remove(&self, key: &str) {
        let removal = |collection| Write { collection, key, value: None };
        let _ = self.0.store().write(&[Collection::Jobs, Collection::JobPlans].map(removal));
    }

    pub fn records(&self) -> Result<Vec<JobRecord>, ControlError> {
        let read = |(id, bytes): (String, Vec<u8>)| {
            consign_control::decode(Collection::Jobs, &bytes)
                .inspect_err(|error| tracing::error!("job {id} does not go on: {error}"))
                .ok()
        };
        Ok(self.0.store().list(Collection::Jobs)?.into_iter().filter_map(read).collect())
    }
}

fn writes_with_plan(
    record: &JobRecord,
    plan: Option<Vec<u8>>,
) -> Result<Vec<Write<'_>>, ControlError> {
    let key = &record.job.id;
    Ok(vec![
        Write { collection: Collection::Jobs, key, value: Some(consign_control::encode(record)?) },
        Write { collection: Collection::JobPlans, key, value: plan },
    ])
}

/// The lists of steps as one line of JSON, the items, and the SHA-256 of both.
pub(super) fn encode(plan: &Plan) -> Result<Vec<u8>, ControlError> {
    let mut bytes = consign_control::encode(&plan.step_lists)?;
    bytes.push(b'\n');
    for item in &plan.items {
        bytes.extend(item.id.to_bytes());
        bytes.extend(item.revision.to_le_bytes());
        bytes.extend(item.steps.to_le_bytes());
    }
    bytes.extend(sha256(&bytes));
    Ok(bytes)
}

pub(super) fn decode(bytes: &[u8]) -> Option<Plan> {
    let (content, _) =
        bytes.split_last_chunk().filter(|(content, digest)| sha256(content) == **digest)?;
    let (step_lists, items) = content.split_at(content.iter().position(|&byte| byte == b'\n')? + 1);
    let item = |bytes: &[u8; ITEM_BYTES]| {
        let (id, rest) = bytes.split_first_chunk()?;
        Some(PlanItem {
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
