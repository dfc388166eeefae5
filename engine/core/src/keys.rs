//! Which repeat keys are taken, in 17 bytes and some slack for each.
//!
//! A message's ID is its time and the hash of its key, so a map from hash to time is a map from key
//! to message. A hit is confirmed against the stored key.

use std::collections::HashMap;
use std::f32::consts::LOG2_E;
use std::hash::{BuildHasherDefault, Hasher};

use consign_log::{MessageId, Time};

/// Many small tables, so that growing or pruning one is never a long pause.
const TABLES: usize = 256;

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

pub(crate) struct Keys {
    tables: Vec<HashMap<u64, u64, BuildHasherDefault<Unhashed>>>,
    next_to_prune: usize,
}

/// The tables' shares of the keys rise evenly from one to two. With equal shares all would double
/// at the same moment, and be more than half empty together.
fn table_of(hash: u64) -> usize {
    let fraction = f32::from((hash >> 32) as u16) / 65536.0;
    (fraction.ln_1p() * LOG2_E * TABLES as f32) as usize
}

impl Keys {
    pub fn new() -> Keys {
        Keys { tables: vec![HashMap::default(); TABLES], next_to_prune: 0 }
    }

    /// Of two holders of one key, the later one took it after the window of the earlier had ended.
    pub fn insert(&mut self, id: MessageId) {
        let stamp = self.tables[table_of(id.hash)].entry(id.hash).or_default();
        *stamp = id.stamp.max(*stamp);
    }

    pub fn remove(&mut self, id: MessageId) {
        let table = &mut self.tables[table_of(id.hash)];
        if table.get(&id.hash) == Some(&id.stamp) {
            table.remove(&id.hash);
        }
    }

    /// The message that took this key at `window_start` or later.
    pub fn holder(&self, hash: u64, window_start: Time) -> Option<MessageId> {
        let stamp = *self.tables[table_of(hash)].get(&hash)?;
        Some(MessageId { stamp, hash }).filter(|id| id.time() >= window_start)
    }

    /// Forgets the old keys of one table; each call takes the next.
    pub fn prune(&mut self, window_start: Time) {
        let table = &mut self.tables[self.next_to_prune];
        table.retain(|&hash, &mut stamp| MessageId { stamp, hash }.time() >= window_start);
        table.shrink_to_fit();
        self.next_to_prune = (self.next_to_prune + 1) % TABLES;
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
        let (mut keys, mut random) = (Keys::new(), fastrand::Rng::with_seed(1));
        for round in 1..=40 {
            (0..5000).for_each(|stamp| keys.insert(MessageId { stamp, hash: random.u64(..) }));
            let room: usize = keys.tables.iter().map(HashMap::capacity).sum();
            assert!(room <= round * 5000 * 3 / 2, "room for {room} after round {round}");
        }
    }
}
