//! Jobs in the control store. Each has a record, and until it ends a plan. Everything here blocks.

use consign_answers::JobState;
use consign_control::{Collection, Control, ControlError, Write};
use consign_model::MessageId;
use openssl::sha::sha256;

use super::plan::{Plan, PlanItem};
use super::record::JobRecord;

/// A message ID, a revision and an index.
const ITEM_BYTES: usize = 24;

pub(crate) struct JobStorage(pub Control);

impl JobStorage {
    pub fn create(&self, record: &JobRecord, plan: &Plan) -> Result<(), ControlError> {
        self.write_with_plan(record, Some(encode(plan)?))
    }

    pub fn write_record(&self, record: &JobRecord) -> Result<(), ControlError> {
        match record.job.state {
            JobState::Running => self.0.put(Collection::Jobs, &record.job.id, record),
            _ => self.write_with_plan(record, None),
        }
    }

    fn write_with_plan(
        &self,
        record: &JobRecord,
        plan: Option<Vec<u8>>,
    ) -> Result<(), ControlError> {
        let key = &record.job.id;
        self.0.store().write(&[
            Write {
                collection: Collection::Jobs,
                key,
                value: Some(consign_control::encode(record)?),
            },
            Write { collection: Collection::JobPlans, key, value: plan },
        ])
    }

    pub fn read_plan(&self, id: &str) -> Result<Plan, ControlError> {
        let bytes = self.0.store().get(Collection::JobPlans, id)?;
        bytes.and_then(|bytes| decode(&bytes)).ok_or_else(|| ControlError("it is damaged".into()))
    }

    /// If this fails, the job is removed after the next start.
    pub fn remove(&self, id: &str) {
        let _ = self.0.remove(Collection::Jobs, id);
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

/// The lists of steps as one line of JSON, the items, and the SHA-256 of both.
fn encode(plan: &Plan) -> Result<Vec<u8>, ControlError> {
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

fn decode(bytes: &[u8]) -> Option<Plan> {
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
