//! Keeps enough of the disk free that deliveries and retention can always write.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use consign_hub::DiskSpace;

#[derive(Default)]
pub(crate) struct Space {
    /// As last measured, less what has been written since.
    free: AtomicU64,
    total: AtomicU64,
    reserve: AtomicU64,
}

impl Space {
    pub fn measure(&self, directory: &Path, min_free_space: u64) {
        let Some(space) = DiskSpace::measure(directory, min_free_space) else { return };
        self.free.store(space.free, Relaxed);
        self.total.store(space.total, Relaxed);
        self.reserve.store(space.reserve, Relaxed);
    }

    pub fn get(&self) -> DiskSpace {
        DiskSpace {
            free: self.free.load(Relaxed),
            total: self.total.load(Relaxed),
            reserve: self.reserve.load(Relaxed),
        }
    }

    pub fn note_written(&self, bytes: u64) {
        self.free.update(Relaxed, Relaxed, |free| free.saturating_sub(bytes));
    }

    /// Says whether a blob may grow. Deliveries may use half of the reserve; the rest is the log's.
    pub fn take(&self, bytes: u64, is_intake: bool) -> bool {
        let DiskSpace { free, reserve, .. } = self.get();
        let floor = if is_intake { reserve } else { (reserve / 2).min(DiskSpace::RESERVE_DEFAULT) };
        let may_grow = free.saturating_sub(bytes) >= floor;
        if may_grow {
            self.note_written(bytes);
        }
        may_grow
    }
}
