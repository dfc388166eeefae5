//! Which repeat keys are taken, in 17 bytes and some slack for each.
//!
//! A message's ID is its time and the hash of its key, so a map from hash to time is a map from key
//! to message. A hit is confirmed against the stored key.

use std::collections::HashMap;
use std::f32::consts::LOG2_E;
use std::hash::{BuildHasherDefault, Hasher};
use std::time::Duration;

use consign_model::{MessageId, Time};

/// Enough that growing or pruning one is a short pause. More would leave more holes in the heap.
const TABLES: usize = 64;
/// Pruning reads a whole table, so it waits until a key is past the window by this fraction of it.
const OVERDUE_FRACTION: u32 = 128;

/// The hashes are keyed already.
#[derive(Default)]
struct Unhashed(u64);

impl Hasher for Unhashed {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.iter().fold(self.0, |hash, &byte| hash << 8 | u64::from(byte));
    }

    fn write_u64(&mut self, hash: u64) {
        self.0 = hash;
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

#[derive(Default, Clone)]
struct Table {
    stamps: HashMap<u64, u64, BuildHasherDefault<Unhashed>>,
    /// No key here is older.
    oldest: Option<Time>,
}

pub struct RepeatKeys {
    tables: Vec<Table>,
    next_to_prune: usize,
}

/// The tables' shares of the keys rise evenly from one to two. With equal shares all would double
/// at the same moment, and be more than half empty together.
fn table_of(hash: u64) -> usize {
    let fraction = f32::from((hash >> 32) as u16) / 65536.0;
    (fraction.ln_1p() * LOG2_E * TABLES as f32) as usize
}

impl Default for RepeatKeys {
    fn default() -> RepeatKeys {
        RepeatKeys { tables: vec![Table::default(); TABLES], next_to_prune: 0 }
    }
}

impl RepeatKeys {
    /// Of two holders of one key, the later one took it after the window of the earlier had ended.
    pub fn insert(&mut self, id: MessageId) {
        let table = &mut self.tables[table_of(id.hash)];
        let stamp = table.stamps.entry(id.hash).or_default();
        *stamp = id.stamp.max(*stamp);
        table.oldest = Some(table.oldest.map_or(id.time(), |oldest| oldest.min(id.time())));
    }

    pub fn remove(&mut self, id: MessageId) {
        let stamps = &mut self.tables[table_of(id.hash)].stamps;
        if stamps.get(&id.hash) == Some(&id.stamp) {
            stamps.remove(&id.hash);
        }
    }

    /// The message that took this key at `window_start` or later.
    pub fn holder(&self, hash: u64, window_start: Time) -> Option<MessageId> {
        let stamp = *self.tables[table_of(hash)].stamps.get(&hash)?;
        Some(MessageId { stamp, hash }).filter(|id| id.time() >= window_start)
    }

    /// Forgets the old keys of one table; each call takes the next.
    pub fn prune(&mut self, now: Time, window: Duration) {
        let table = &mut self.tables[self.next_to_prune];
        self.next_to_prune = (self.next_to_prune + 1) % TABLES;
        let start = now - window;
        if table.oldest.is_some_and(|oldest| oldest < start - window / OVERDUE_FRACTION) {
            table.stamps.retain(|&hash, &mut stamp| MessageId { stamp, hash }.time() >= start);
            table.stamps.shrink_to_fit();
            table.oldest = (!table.stamps.is_empty()).then_some(start);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_hash_has_a_table_and_every_table_is_used() {
        let mut tables: Vec<_> = (0..=0xffff).map(|bits| table_of(bits << 32)).collect();
        tables.dedup();
        assert_eq!(tables, Vec::from_iter(0..TABLES));
    }

    #[test]
    fn the_tables_together_are_never_half_empty() {
        let (mut keys, mut random) = (RepeatKeys::default(), fastrand::Rng::with_seed(1));
        for round in 1..=40 {
            (0..5000).for_each(|stamp| keys.insert(MessageId { stamp, hash: random.u64(..) }));
            let room: usize = keys.tables.iter().map(|table| table.stamps.capacity()).sum();
            assert!(room <= round * 5000 * 3 / 2, "room for {room} after round {round}");
        }
    }

    #[test]
    fn keys_leave_memory_soon_after_the_window_and_never_before() {
        const WINDOW_SECONDS: u64 = 1280;
        let (mut keys, mut random) = (RepeatKeys::default(), fastrand::Rng::with_seed(1));
        let (window, mut ids) = (Duration::from_secs(WINDOW_SECONDS), Vec::new());
        for second in 0..4 * WINDOW_SECONDS {
            let now = Time((1_000_000 + second) * 1000);
            if second < 2 * WINDOW_SECONDS {
                let id = MessageId { stamp: now.0 * 1000, hash: random.u64(..) };
                keys.insert(id);
                ids.push(id);
            }
            (0..TABLES).for_each(|_| keys.prune(now, window));
            let of_age = |age| second.checked_sub(age).and_then(|at| ids.get(at as usize));
            if let Some(&id) = of_age(WINDOW_SECONDS) {
                assert_eq!(keys.holder(id.hash, now - window), Some(id));
            }
            if let Some(id) = of_age(WINDOW_SECONDS + 11) {
                assert_eq!(keys.holder(id.hash, Time(0)), None);
            }
        }
        assert!(keys.tables.iter().all(|table| table.stamps.capacity() == 0));
    }
}
