//! An event's ID: how far a client has got in every shard's log.
//!
//! It is made of sequence numbers, which outlast restarts and retention, and of the epoch, which
//! tells when they have lost their meaning.

use std::fmt;
use std::str::FromStr;

use consign_runtime::Hub;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Cursor {
    epoch: u32,
    pub places: Vec<Place>,
}

/// The next line to send.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Place {
    pub sequence: u64,
    /// Within that change.
    pub line: usize,
}

impl Cursor {
    pub fn new(hub: &Hub, sequences: impl Iterator<Item = u64>) -> Cursor {
        let places = sequences.map(|sequence| Place { sequence, line: 0 }).collect();
        Cursor { epoch: hub.data().manifest().epoch, places }
    }

    /// Whether this hub's logs can have issued it.
    pub fn fits(&self, hub: &Hub) -> bool {
        let is_written = |(shard, place): (usize, &Place)| {
            (place.sequence, place.line) <= (hub.durable(shard).sequence(), 0)
        };
        self.epoch == hub.data().manifest().epoch
            && self.places.len() == hub.shards()
            && self.places.iter().enumerate().all(is_written)
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:08x}", self.epoch)?;
        self.places.iter().try_for_each(|place| write!(f, "-{}.{}", place.sequence, place.line))
    }
}

impl FromStr for Cursor {
    type Err = ();
    fn from_str(text: &str) -> Result<Cursor, ()> {
        let place = |text: &str| {
            let (sequence, line) = text.split_once('.')?;
            Some(Place { sequence: sequence.parse().ok()?, line: line.parse().ok()? })
        };
        let (epoch, places) = text.trim().split_once('-').ok_or(())?;
        let places = places.split('-').map(place).collect::<Option<_>>().ok_or(())?;
        Ok(Cursor { epoch: u32::from_str_radix(epoch, 16).map_err(drop)?, places })
    }
}
