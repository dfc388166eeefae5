//! A hierarchical timer wheel with a tick of one millisecond.
//!
//! Each level has 64 slots, and a slot of one level spans the whole level below it. A timer lies at
//! the level of the highest digit in which its deadline differs from the wheel's time, and moves
//! down as that time comes closer. Setting, cancelling and firing take constant time.

use consign_model::Time;

const DIGIT_BITS: u32 = 6;
const SLOTS: usize = 1 << DIGIT_BITS;
const LEVELS: usize = u64::BITS.div_ceil(DIGIT_BITS) as usize;

/// Cancels its timer. It is void once that has fired.
#[derive(Debug, PartialEq, Eq)]
pub struct Timer(u32);

#[derive(Clone, Copy)]
struct TimerEntry<T> {
    value: T,
    deadline: u64,
    slot: u16,
    index_in_slot: u32,
}

pub struct Wheel<T> {
    time: u64,
    entries: Vec<TimerEntry<T>>,
    free: Vec<u32>,
    slots: Vec<Vec<u32>>,
    /// A bit for each slot that is not empty.
    occupied: [u64; LEVELS],
}

impl<T: Copy> Wheel<T> {
    pub fn new(now: Time) -> Wheel<T> {
        let slots = vec![Vec::new(); LEVELS * SLOTS];
        Wheel { time: now.0, entries: Vec::new(), free: Vec::new(), slots, occupied: [0; LEVELS] }
    }

    pub fn set(&mut self, deadline: Time, value: T) -> Timer {
        let entry = TimerEntry { value, deadline: deadline.0, slot: 0, index_in_slot: 0 };
        let key = self.free.pop().unwrap_or_else(|| {
            self.entries.push(entry);
            self.entries.len() as u32 - 1
        });
        self.entries[key as usize] = entry;
        self.position(key);
        Timer(key)
    }

    pub fn cancel(&mut self, Timer(key): Timer) {
        let TimerEntry { slot, index_in_slot, .. } = self.entries[key as usize];
        let keys = &mut self.slots[usize::from(slot)];
        keys.swap_remove(index_in_slot as usize);
        if let Some(&moved) = keys.get(index_in_slot as usize) {
            self.entries[moved as usize].index_in_slot = index_in_slot;
        } else if keys.is_empty() {
            *keys = Vec::new();
            self.occupied[usize::from(slot) / SLOTS] &= !(1 << (usize::from(slot) % SLOTS));
        }
        self.free.push(key);
    }

    /// When [`Wheel::pop_due`] next has something to do. No timer is due before.
    pub fn next_wake(&self) -> Option<Time> {
        self.first_slot().map(|(_, start)| Time(start))
    }

    pub fn pop_due(&mut self, now: Time) -> Option<T> {
        if now.0 < self.time {
            self.rewind(now);
        }
        while let Some((slot, start)) = self.first_slot().filter(|&(_, start)| start <= now.0) {
            self.time = start;
            if slot < SLOTS {
                let key = *self.slots[slot].last()?;
                self.cancel(Timer(key));
                return Some(self.entries[key as usize].value);
            }
            self.occupied[slot / SLOTS] &= !(1 << (slot % SLOTS));
            std::mem::take(&mut self.slots[slot]).into_iter().for_each(|key| self.position(key));
        }
        self.time = now.0;
        None
    }

    /// The clock has been set back.
    fn rewind(&mut self, now: Time) {
        let keys: Vec<u32> = self.slots.iter_mut().flat_map(std::mem::take).collect();
        (self.time, self.occupied) = (now.0, [0; LEVELS]);
        keys.into_iter().for_each(|key| self.position(key));
    }

    fn position(&mut self, key: u32) {
        let entry = &mut self.entries[key as usize];
        let deadline = entry.deadline.max(self.time);
        let level = ((deadline ^ self.time) | 1).ilog2() / DIGIT_BITS;
        let digit = (deadline >> (level * DIGIT_BITS)) as usize % SLOTS;
        let slot = level as usize * SLOTS + digit;
        (entry.slot, entry.index_in_slot) = (slot as u16, self.slots[slot].len() as u32);
        self.slots[slot].push(key);
        self.occupied[level as usize] |= 1 << digit;
    }

    /// The earliest slot that holds a timer, and the time at which it starts.
    fn first_slot(&self) -> Option<(usize, u64)> {
        let level = self.occupied.iter().position(|&bits| bits != 0)?;
        let digit = self.occupied[level].trailing_zeros();
        let shift = level as u32 * DIGIT_BITS;
        let higher_digits = self.time & u64::MAX.checked_shl(shift + DIGIT_BITS).unwrap_or(0);
        Some((level * SLOTS + digit as usize, higher_digits | u64::from(digit) << shift))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn fires_exactly_what_a_sorted_list_would_even_when_the_clock_jumps() {
        for seed in 0..50 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut now = 1_700_000_000_000;
            let mut wheel = Wheel::new(Time(now));
            let mut model = BTreeMap::new();
            for value in 0..2000 {
                let span = 1 << random.u32(0..36);
                match random.u32(0..10) {
                    0..5 => {
                        let deadline = now - 10 + random.u64(0..span);
                        model.insert(value, (deadline, wheel.set(Time(deadline), value)));
                        continue;
                    }
                    5 => model
                        .pop_first()
                        .into_iter()
                        .for_each(|(_, (_, timer))| wheel.cancel(timer)),
                    6 => now -= random.u64(0..span.min(1 << 30)),
                    _ => now += random.u64(0..span),
                }
                let mut fired: Vec<_> = std::iter::from_fn(|| wheel.pop_due(Time(now))).collect();
                fired.sort_unstable();
                let due = model.extract_if(.., |_, (deadline, _)| *deadline <= now);
                assert_eq!(fired, due.map(|(value, _)| value).collect::<Vec<_>>(), "seed {seed}");
                let earliest = model.values().map(|&(deadline, _)| Time(deadline)).min();
                assert_eq!(wheel.next_wake().is_some(), earliest.is_some(), "seed {seed}");
                assert!(wheel.next_wake() <= earliest, "seed {seed}");
            }
        }
    }
}
