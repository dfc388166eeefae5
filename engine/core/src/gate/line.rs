//! The deliveries of one queue, in order, and which of them could go now.

use std::collections::{BTreeMap, BTreeSet};

use consign_log::SmolStr;

use crate::Place;
use crate::decide::DEFAULT_GROUP;
use crate::note::Phase;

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
pub(super) struct Entry {
    pub group: Group,
    pub index: u16,
    pub phase: Phase,
    /// It holds a credit.
    pub is_granted: bool,
    /// Its reminders are suspended until it is sent `Resume`.
    pub is_asleep: bool,
}

#[derive(Default)]
pub(super) struct Line {
    pub entries: BTreeMap<Place, Entry>,
    /// Ready, not granted, and not behind another of its group.
    pub eligible: BTreeSet<Place>,
    /// The eligible ones that are asleep.
    pub sleepers: BTreeSet<Place>,
    /// Present in a sequential queue.
    groups: Option<BTreeMap<SmolStr, BTreeSet<Place>>>,
    counts: [u64; Phase::Failed as usize + 1],
}

impl Line {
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
            let old = std::mem::replace(self, Line { groups, ..Line::default() });
            old.entries.into_iter().for_each(|(place, entry)| self.put(place, entry));
        }
    }

    /// The first of this group, in a sequential queue.
    pub fn head(&self, group: &str) -> Option<Place> {
        self.groups.as_ref()?.get(group)?.first().copied()
    }

    pub fn put(&mut self, place: Place, entry: Entry) {
        self.remove(place);
        let old_head = self.head(entry.group.name());
        if let Some(groups) = &mut self.groups {
            groups.entry(entry.group.name().clone()).or_default().insert(place);
        }
        self.counts[entry.phase as usize] += 1;
        self.entries.insert(place, entry);
        old_head.into_iter().chain([place]).for_each(|place| self.reconsider(place));
    }

    pub fn remove(&mut self, place: Place) {
        let Some(entry) = self.entries.remove(&place) else { return };
        self.counts[entry.phase as usize] -= 1;
        self.eligible.remove(&place);
        self.sleepers.remove(&place);
        if let Some(groups) = &mut self.groups
            && let Some(members) = groups.get_mut(entry.group.name())
        {
            members.remove(&place);
            match members.first().copied() {
                Some(head) => self.reconsider(head),
                None => drop(groups.remove(entry.group.name())),
            }
        }
    }

    /// Changes the flags of an entry, if it is there.
    pub fn flag(&mut self, place: Place, change: impl FnOnce(&mut Entry)) {
        if let Some(entry) = self.entries.get_mut(&place) {
            change(entry);
            self.reconsider(place);
        }
    }

    fn reconsider(&mut self, place: Place) {
        let Some(entry) = self.entries.get(&place) else { return };
        let is_eligible = entry.phase == Phase::Ready
            && !entry.is_granted
            && self.head(entry.group.name()).is_none_or(|head| head == place);
        let is_sleeper = is_eligible && entry.is_asleep;
        for (set, belongs) in [(&mut self.eligible, is_eligible), (&mut self.sleepers, is_sleeper)]
        {
            if belongs {
                set.insert(place);
            } else {
                set.remove(&place);
            }
        }
    }
}
