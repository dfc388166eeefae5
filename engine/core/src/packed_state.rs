//! A state in one small allocation, for the many that wait in memory. It is never stored.
//!
//! Most bytes of an encoded state are zero, so each eight become a mask and those that are not.

use consign_model::State;
use rkyv::rancor::{Failure, Panic, ResultExt};
use rkyv::util::AlignedVec;

const GROUP_BYTES: usize = u8::BITS as usize;

/// The first byte says how many bytes the last group lacks.
pub struct PackedState(Box<[u8]>);

impl PackedState {
    pub fn new(state: &State) -> PackedState {
        PackedState(without_zeros(&encode(state)))
    }

    pub fn unpack(&self) -> State {
        let state = rkyv::from_bytes::<State, Failure>(&with_zeros(&self.0));
        state.expect("these bytes are a state that was encoded here")
    }
}

fn encode(state: &State) -> AlignedVec {
    rkyv::api::high::to_bytes_in::<_, Panic>(state, AlignedVec::with_capacity(1024)).always_ok()
}

fn without_zeros(bytes: &[u8]) -> Box<[u8]> {
    let groups = bytes.len().div_ceil(GROUP_BYTES);
    let mut packed = vec![0; 1 + groups + bytes.len()];
    packed[0] = (groups * GROUP_BYTES - bytes.len()) as u8;
    let mut end = 1;
    for group in bytes.chunks(GROUP_BYTES) {
        let (mask_at, mut mask) = (end, 0);
        end += 1;
        for (bit, &byte) in group.iter().enumerate() {
            // No branch, since zeros are hard to predict.
            packed[end] = byte;
            mask |= u8::from(byte != 0) << bit;
            end += usize::from(byte != 0);
        }
        packed[mask_at] = mask;
    }
    packed[..end].into()
}

fn with_zeros(packed: &[u8]) -> AlignedVec {
    let mut bytes = AlignedVec::with_capacity(packed.len() * 4);
    let mut rest = packed[1..].iter();
    while let Some(&(mut mask)) = rest.next() {
        let mut group = [0; GROUP_BYTES];
        for &byte in rest.by_ref().take(mask.count_ones() as usize) {
            group[mask.trailing_zeros() as usize] = byte;
            mask &= mask - 1;
        }
        bytes.extend_from_slice(&group);
    }
    bytes.resize(bytes.len() - usize::from(packed[0]), 0);
    bytes
}

#[cfg(test)]
mod tests {
    use consign_model::{Delivery, QueueKey, Time};

    use super::*;

    #[test]
    fn every_pattern_of_zeros_comes_back_at_every_length() {
        for pattern in 0..=u8::MAX {
            for len in 0..=3 * GROUP_BYTES {
                let byte = |at: usize| (pattern.rotate_left(at as u32) & 1) * (at as u8 + 1);
                let bytes: Vec<u8> = (0..len).map(byte).collect();
                assert_eq!(with_zeros(&without_zeros(&bytes)).as_slice(), bytes);
            }
        }
    }

    #[test]
    fn a_state_comes_back_from_half_its_encoded_size() {
        let mut state = State::new("default".into());
        let queue = QueueKey::Target { target: "inbox".into(), partner: None };
        state.deliveries.push(Delivery::new(queue, Time(1_700_000_000_000)));
        let packed = PackedState::new(&state);
        assert_eq!(packed.unpack(), state);
        assert!(packed.0.len() <= encode(&state).len() / 2, "{} bytes", packed.0.len());
    }
}
