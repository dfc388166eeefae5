//! A cluster's selections in the control store. Everything here blocks.
//!
//! Each has a record under its ID. One more record lists them all, so that the bounds can be kept
//! without reading their items.

use std::collections::BTreeMap;

use consign_answers::{BulkAction, BulkCounts};
use consign_control::{Collection, Control, ControlError, ONLY, Write};
use consign_model::Time;
use serde::{Deserialize, Serialize};

use super::selection::{AGE_MAX, Selection, excess};
use super::storage;
use super::work::JobSettings;

const COLLECTION: Collection = Collection::Selections;

pub(crate) struct StoredSelections(pub Control);

#[derive(Serialize, Deserialize)]
struct Listed {
    id: String,
    /// In milliseconds since the Unix epoch.
    made_at: u64,
    items: usize,
}

impl Listed {
    fn has_expired(&self) -> bool {
        Time::now().since(Time(self.made_at)) >= AGE_MAX
    }
}

/// The first line of a selection's record. A plan with all its items follows.
#[derive(Serialize, Deserialize)]
struct Head {
    action: BulkAction,
    partners: Option<Vec<String>>,
    parameters: BTreeMap<String, String>,
    settings: JobSettings,
    counts: BulkCounts,
    /// The items after this many are the unconfirmed ones.
    counted: usize,
}

impl StoredSelections {
    /// A record is listed before it is written and until it is removed, so that a node that dies
    /// between the steps leaves none behind for good.
    pub fn keep(&self, selection: Selection) -> Result<(), ControlError> {
        let id = selection.id.clone();
        let listed = Listed { id: id.clone(), made_at: Time::now().0, items: selection.len() };
        let outdated = self.0.update(COLLECTION, ONLY, |list: &mut Vec<Listed>| {
            list.push(listed);
            let expired = list.iter().take_while(|it| it.has_expired()).count();
            let count = expired.max(excess(list.iter().map(|it| it.items)));
            Ok::<Vec<_>, ControlError>(list.iter().take(count).map(|it| it.id.clone()).collect())
        })?;
        let write = |key, value| Write { collection: COLLECTION, key, value };
        let mut writes = vec![write(&id, Some(encode(selection)?))];
        writes.extend(outdated.iter().map(|id| write(id, None)));
        self.0.store().write(&writes)?;
        if outdated.is_empty() {
            return Ok(());
        }
        self.0.update(COLLECTION, ONLY, |list: &mut Vec<Listed>| {
            list.retain(|it| !outdated.contains(&it.id));
            Ok(())
        })
    }

    pub fn get(&self, id: &str) -> Result<Option<Selection>, ControlError> {
        let list: Vec<Listed> = self.0.get(COLLECTION, ONLY)?.unwrap_or_default();
        if !list.iter().any(|it| it.id == id && !it.has_expired()) {
            return Ok(None);
        }
        Ok(self.0.store().get(COLLECTION, id)?.and_then(|bytes| decode(id, &bytes)))
    }
}

fn encode(selection: Selection) -> Result<Vec<u8>, ControlError> {
    let Selection {
        action,
        partners,
        parameters,
        settings,
        counts,
        counted: mut plan,
        unconfirmed,
        ..
    } = selection;
    let head = Head { action, partners, parameters, settings, counts, counted: plan.items.len() };
    plan.items.extend(unconfirmed);
    let mut bytes = consign_control::encode(&head)?;
    bytes.push(b'\n');
    bytes.extend(storage::encode(&plan)?);
    Ok(bytes)
}

fn decode(id: &str, bytes: &[u8]) -> Option<Selection> {
    let (head, plan) = bytes.split_at(bytes.iter().position(|&byte| byte == b'\n')? + 1);
    let Head { action, partners, parameters, settings, counts, counted } =
        serde_json::from_slice(head).ok()?;
    let mut plan = storage::decode(plan).filter(|plan| counted <= plan.items.len())?;
    let unconfirmed = plan.items.split_off(counted);
    Some(Selection {
        id: id.into(),
        action,
        partners,
        parameters,
        settings,
        counted: plan,
        unconfirmed,
        counts,
    })
}
