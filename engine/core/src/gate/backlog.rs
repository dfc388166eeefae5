//! The deliveries of one queue, in order, and which of them could go now.

use std::collections::{BTreeMap, BTreeSet};

use consign_model::SmolStr;

use crate::QueuePosition;
use crate::shard_message::Phase;
use consign_model::DEFAULT_GROUP;

/// A group's name in 8 bytes, since most deliveries have the default one.
#[derive(Clone)]
pub(super) struct Group(Option<Box<SmolStr>>);

impl Group {
    pub fn new(name: SmolStr) -> Group {
        Group((name != DEFAULT_GROUP).then(|| Box::new(name)))
    }

    pub fn name(&self) -> &SmolStr {
        static DEFAULT: SmolStr = SmolStr::new_static(DEFAULT_GROUP);
        self.0.as_deref().unwrap_or(&DEFAULT)
    }
}

#[derive(Clone)]
pub(super) struct Member {
    pub group: Group,
    pub index: u16,
    pub phase: Phase,
    /// It holds a credit.
    pub is_granted: bool,
    /// It is or was held on purpose, and is sent `Resume` when that ends.
    pub is_asleep: bool,
    /// See [`Rules::is_local`](crate::Rules::is_local).
    pub is_local: bool,
}

#[derive(Default)]
pub(super) struct Backlog {
    pub entries: BTreeMap<QueuePosition, Member>,
    /// Ready, not granted, and not behind another of its group.
    pub eligible: BTreeSet<QueuePosition>,
    /// Those that would be eligible if they were not another node's.
    pub eligible_elsewhere: BTreeSet<QueuePosition>,
    /// The eligible ones that are asleep.
    pub sleepers: BTreeSet<QueuePosition>,
    /// Present in a sequential queue.
    groups: Option<BTreeMap<SmolStr, BTreeSet<QueuePosition>>>,
    counts: [u64; Phase::Failed as usize + 1],
}

impl Backlog {
    pub fn count(&self, phase: Phase) -> u64 {
        self.counts[phase as usize]
    }

    /// What is still to be sent or confirmed.
    pub fn depth(&self) -> u64 {
        self.entries.len() as u64 - self.count(Phase::Failed)
    }

    pub fn is_sequential(&self) -> bool {
        self.groups.is_some()
    }

    pub fn set_sequential(&mut self, is_sequential: bool) {
        if is_sequential != self.is_sequential() {
            let groups = is_sequential.then(BTreeMap::new);
            let old = std::mem::replace(self, Backlog { groups, ..Backlog::default() });
            old.entries.into_iter().for_each(|(position, entry)| self.put(position, entry));
        }
    }

    /// The first of this group, in a sequential queue.
    pub fn head(&self, group: &str) -> Option<QueuePosition> {
        self.groups.as_ref()?.get(group)?.first().copied()
    }

    pub fn put(&mut self, position: QueuePosition, entry: Member) {
        self.remove(position);
        let old_head = self.head(entry.group.name());
        if let Some(groups) = &mut self.groups {
            groups.entry(entry.group.name().clone()).or_default().insert(position);
        }
        self.counts[entry.phase as usize] += 1;
        self.entries.insert(position, entry);
        old_head.into_iter().chain([position]).for_each(|position| self.reconsider(position));
    }

    pub fn remove(&mut self, position: QueuePosition) {
        let Some(entry) = self.entries.remove(&position) else { return };
        self.counts[entry.phase as usize] -= 1;
        self.eligible.remove(&position);
        self.eligible_elsewhere.remove(&position);
        self.sleepers.remove(&position);
        if let Some(groups) = &mut self.groups
            && let Some(members) = groups.get_mut(entry.group.name())
        {
            members.remove(&position);
            match members.first().copied() {
                Some(head) => self.reconsider(head),
                None => drop(groups.remove(entry.group.name())),
            }
        }
    }

    /// Changes the flags of an entry, if it is there.
    pub fn flag(&mut self, position: QueuePosition, change: impl FnOnce(&mut Member)) {
        if let Some(entry) = self.entries.get_mut(&position) {
            change(entry);
            self.reconsider(position);
        }
    }

    pub fn reassign(&mut self, is_local: impl Fn(QueuePosition) -> bool) {
        let moved = self.entries.iter().filter(|&(&at, entry)| entry.is_local != is_local(at));
        let moved: Vec<_> = moved.map(|(&position, _)| position).collect();
        for position in moved {
            self.flag(position, |entry| entry.is_local = !entry.is_local);
        }
    }

    fn reconsider(&mut self, position: QueuePosition) {
        let Some(entry) = self.entries.get_mut(&position) else { return };
        let head = self.groups.as_ref().and_then(|groups| groups.get(entry.group.name())?.first());
        let is_behind = head.is_some_and(|&head| head != position);
        let is_waiting = entry.phase == Phase::Ready && !entry.is_granted;
        entry.is_asleep |= is_waiting && is_behind;
        let is_next = is_waiting && !is_behind;
        let is_eligible = is_next && entry.is_local;
        for (set, belongs) in [
            (&mut self.eligible, is_eligible),
            (&mut self.eligible_elsewhere, is_next && !entry.is_local),
            (&mut self.sleepers, is_eligible && entry.is_asleep),
        ] {
            if belongs {
                set.insert(position);
            } else {
                set.remove(&position);
            }
        }
    }
}
