//! The free space of the data directory's disk, and the alert about it.

use std::collections::VecDeque;
use std::path::Path;
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

use crate::state::{AlertCause, SystemAlertKind};

/// The default reserve would be too much of a small file system, so there it is this share.
const RESERVE_SHARE: u64 = 8;
/// The rate at which the disk fills is taken over so many checks.
const SAMPLES_MAX: usize = 600;

#[derive(Debug, Clone, Copy, Default)]
pub struct DiskSpace {
    pub free: u64,
    pub total: u64,
    /// New messages are refused while less than this is free.
    pub reserve: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum DiskShortage {
    /// Under twice the reserve.
    Filling,
    /// Under the reserve.
    Full,
}

impl DiskSpace {
    pub const RESERVE_DEFAULT: u64 = 1 << 30;

    /// It blocks.
    pub fn measure(directory: &Path, min_free_space: u64) -> Option<DiskSpace> {
        let stat = rustix::fs::statvfs(directory).ok()?;
        let total = stat.f_blocks.saturating_mul(stat.f_frsize);
        let is_default = min_free_space == Self::RESERVE_DEFAULT;
        let reserve =
            if is_default { min_free_space.min(total / RESERVE_SHARE) } else { min_free_space };
        Some(DiskSpace { free: stat.f_bavail.saturating_mul(stat.f_frsize), total, reserve })
    }

    pub fn is_low(&self) -> bool {
        self.free < self.reserve
    }

    pub(crate) fn shortage(&self) -> Option<DiskShortage> {
        match self.is_low() {
            true => Some(DiskShortage::Full),
            false => (self.free / 2 < self.reserve).then_some(DiskShortage::Filling),
        }
    }
}

impl DiskShortage {
    pub(crate) fn cause_on_node(self, node: &str) -> AlertCause {
        let (subject, state) = match self {
            DiskShortage::Filling => ("filling", "less than twice `min_free_space`"),
            DiskShortage::Full => ("full", "less than `min_free_space`, so it answers 503"),
        };
        let text = format!("the disk of node {node} has {state}; free some space there");
        AlertCause::new(SystemAlertKind::DiskLow, format!("{subject} on {node}"), text)
    }
}

/// Watches a single hub's disk.
#[derive(Default)]
pub(crate) struct DiskWatch {
    samples: VecDeque<(Instant, u64)>,
}

impl DiskWatch {
    pub fn cause(&mut self, space: DiskSpace) -> Option<AlertCause> {
        self.samples.truncate(SAMPLES_MAX);
        self.samples.push_front((Instant::now(), space.free));
        let (free, reserve) = (ByteSize(space.free), ByteSize(space.reserve));
        let (subject, text) = match space.shortage()? {
            DiskShortage::Full => (
                "full",
                format!(
                    "only {free} of the disk is free, less than the reserve of {reserve}, so new \
                     messages are refused with 503"
                ),
            ),
            DiskShortage::Filling => {
                let left = self.time_left(space).map(humantime::format_duration);
                let when = left.map_or(String::new(), |left| format!(", at this rate in {left}"));
                (
                    "filling",
                    format!("{free} of the disk is free, and intake stops at {reserve}{when}"),
                )
            }
        };
        let text = format!("{text}; free some space, or shorten the retention");
        Some(AlertCause::new(SystemAlertKind::DiskLow, subject, text))
    }

    /// Until the reserve is reached, in whole seconds.
    fn time_left(&self, space: DiskSpace) -> Option<Duration> {
        let &(then, free_then) = self.samples.back()?;
        let rate = free_then.saturating_sub(space.free) as f64 / then.elapsed().as_secs_f64();
        Duration::try_from_secs_f64(((space.free - space.reserve) as f64 / rate).floor()).ok()
    }
}
