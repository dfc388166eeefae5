//! What must be true. The model hears of each change at the moment it is durable, and of each
//! promise at the moment it is made.

mod copies;
mod deliveries;
mod status;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use consign_core::{ReceiptReport, ReceiptVerdict};
use consign_log::{LogError, Logged, Position};
use consign_model::{
    Change, ChangeKind, Content, Delivery, DeliveryId, Facts, MessageId, State, Time, Verdict,
};

use super::Tally;
use super::targets::Remote;
use crate::harness::Config;
use copies::Copies;
pub use copies::{BULK, CONFIRMING, NAMING};
use deliveries::Course;
pub use status::is_finished;

/// A message as its source handed it in.
pub struct Sent {
    pub bytes: Rc<[u8]>,
    after: Option<MessageId>,
    /// The model's count of events when it was handed in.
    turn: u64,
    /// How many lines of history it has had.
    pub lines: usize,
}

impl Sent {
    pub fn new(bytes: Rc<[u8]>, after: Option<MessageId>) -> Sent {
        Sent { bytes, after, turn: 0, lines: 0 }
    }
}

#[derive(Clone, Copy)]
pub struct Entry {
    pub id: MessageId,
    pub at: Position,
    kind: ChangeKind,
}

#[derive(Default)]
pub struct Model {
    /// As at the start. Nothing that the model looks at changes later.
    config: Config,
    pub sent: BTreeMap<MessageId, Sent>,
    pub acknowledged: Vec<MessageId>,
    /// The durable state of each message that retention has not removed.
    pub states: BTreeMap<MessageId, State>,
    /// Where each message's chain of records starts.
    origins: BTreeMap<MessageId, Position>,
    pub logs: Vec<Vec<Entry>>,
    pub updates: u64,
    /// The deliveries with an attempt under way.
    pub workers: BTreeSet<DeliveryId>,
    /// Each call under way holds a clone.
    pub calls: Rc<()>,
    pub tally: Tally,
    copies: Copies,
    /// Every ID that has been durable.
    stored: BTreeSet<MessageId>,
    courses: BTreeMap<DeliveryId, Course>,
    /// The messages that were accepted with each repeat key.
    holders: BTreeMap<String, Vec<MessageId>>,
    /// Those that have been delivered or given up, so that none need wait for them.
    settled: BTreeSet<MessageId>,
    /// The furthest that the clock has been. What has expired by then need not come back.
    latest: Time,
    turn: u64,
}

impl Model {
    pub fn new(config: Config, shards: usize) -> Model {
        Model { config, logs: vec![Vec::new(); shards], ..Model::default() }
    }

    pub fn count(&mut self, what: &'static str) {
        *self.tally.entry(what).or_default() += 1;
    }

    pub fn see(&mut self, now: Time) -> Time {
        self.latest = self.latest.max(now);
        self.latest
    }

    pub fn send(&mut self, id: MessageId, sent: Sent) {
        assert!(!self.stored.contains(&id), "the ID {id} was given out a second time");
        self.turn += 1;
        self.sent.insert(id, Sent { turn: self.turn, ..sent });
    }

    pub fn acknowledge(&mut self, id: MessageId) {
        let is_durable = self.states.get(&id).is_some_and(|it| it.verdict != Verdict::Pending);
        assert!(
            is_durable || self.settled.contains(&id),
            "{id} was acknowledged before it was durable"
        );
        self.acknowledged.push(id);
        self.count("message acknowledged");
    }

    /// For a message that was stored: retention has taken it, or all of it but its key.
    pub fn is_gone(&self, id: MessageId) -> bool {
        self.states.get(&id).is_none_or(|state| state.verdict == Verdict::Expired)
    }

    pub fn is_at_rest(&self) -> bool {
        self.workers.is_empty() && Rc::strong_count(&self.calls) == 1
    }

    pub fn is_retiring(&self, shard: usize) -> bool {
        self.logs[shard].last().is_some_and(|entry| entry.kind != ChangeKind::Update)
    }

    pub fn delivery(&self, id: DeliveryId) -> Option<&Delivery> {
        self.states.get(&id.message)?.deliveries.get(usize::from(id.index))
    }

    pub fn check_original(&self, original: MessageId, repeat: &Facts) {
        let holders = repeat.repeat_key.as_ref().and_then(|key| self.holders.get(key));
        let is_durable = holders.is_some_and(|holders| holders.contains(&original));
        assert!(is_durable, "a repeat of {original}, which is not durable or has another key");
    }

    /// Content may fail to be read only because retention has moved or removed it meanwhile.
    pub fn check_moved(&self, id: MessageId, content: &Content, error: &LogError) {
        let has_moved = |at: Position| self.origins[&id].segment > at.segment;
        let is_excused = self.is_gone(id)
            || matches!(*content, Content::Inline { key, .. } if has_moved(key.into()));
        assert!(is_excused && error.is_not_found(), "the content of {id} is lost: {error}");
    }

    pub fn check_receipt(&self, id: DeliveryId, report: &ReceiptReport) {
        let Some(delivery) = self.delivery(id) else { return };
        let request = delivery.requests().iter().find(|it| it.message_id == report.request_id);
        let is_stored = request.unwrap().receipt.is_some();
        assert!(
            is_stored || report.verdict == ReceiptVerdict::Untrusted,
            "{id} has lost its receipt"
        );
    }

    pub fn record(&mut self, shard: usize, logged: Logged, remote: &Remote, now: Time) {
        let Logged { sequence, location, change, .. } = logged;
        let at = location.head;
        self.origins.insert(change.id, location.origin);
        let (id, kind) = (change.id, change.kind);
        assert_eq!(sequence, self.logs[shard].len() as u64, "the log has a gap");
        self.logs[shard].push(Entry { id, at, kind });
        self.turn += 1;
        self.see(now);
        self.stored.insert(id);
        let old = self.states.remove(&id);
        match kind {
            ChangeKind::Update => self.update(old.as_ref(), &change, remote),
            _ => self.retire(&old.unwrap(), &change),
        }
        if kind == ChangeKind::Removal || status::is_settled(&change.state) {
            self.settled.insert(id);
        }
        if kind != ChangeKind::Removal {
            self.states.insert(id, change.state);
        }
    }

    fn update(&mut self, old: Option<&State>, change: &Change, remote: &Remote) {
        let Change { id, state, .. } = change;
        self.updates += 1;
        self.sent.get_mut(id).unwrap().lines += change.lines.len();
        assert_eq!(state.revision, old.map_or(0, |old| old.revision) + 1, "{id} lost a change");
        status::check(*id, state);
        if state.verdict == Verdict::Accepted && old.is_none_or(|old| old.verdict != state.verdict)
        {
            self.take_key(*id, change.facts.as_ref().unwrap());
        }
        self.follow_deliveries(old, change, remote);
        self.follow_actions(old, change);
    }

    fn take_key(&mut self, id: MessageId, facts: &Facts) {
        let Some(key) = &facts.repeat_key else { return };
        let holders = self.holders.entry(key.clone()).or_default();
        for first in holders.iter() {
            let has_lapsed = first.time() + self.config.repeat_window < self.latest;
            assert!(has_lapsed, "{id} was accepted, and is a repeat of {first}");
        }
        holders.push(id);
    }

    fn retire(&mut self, old: &State, change: &Change) {
        let Change { id, kind, state, lines, .. } = change;
        if *kind == ChangeKind::Copy && state.verdict != Verdict::Expired {
            let essence =
                |state: &State| (state.revision, state.status(), state.contents().count());
            assert_eq!(essence(state), essence(old), "copying has changed {id}");
            assert_eq!(lines.len(), self.sent[id].lines, "copying has changed the history of {id}");
            return self.count("message copied forward");
        }
        if old.verdict == Verdict::Pending && !lines.is_empty() {
            return self.count("message purged");
        }
        assert!(is_finished(old), "retention has removed {id}, which is unfinished");
        assert!(old.modified_at + self.config.retention <= self.latest, "{id} was removed early");
        if *kind == ChangeKind::Copy {
            return self.count("message reduced to its key");
        }
        let guards_key = old.holds_key && id.time() + self.config.repeat_window >= self.latest;
        assert!(!guards_key, "the key of {id} was removed within the repeat window");
        self.count("message removed");
    }
}
