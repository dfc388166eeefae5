//! Keeps enough of the disk free that deliveries and retention can always write.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use consign_hub::DiskSpace;

/// The default reserve would be too much of a small file system, so there it is this share.
const RESERVE_DEFAULT: u64 = 1 << 30;
const RESERVE_SHARE: u64 = 8;

#[derive(Default)]
pub(crate) struct Space {
    /// As last measured, less what has been written since.
    free: AtomicU64,
    total: AtomicU64,
    reserve: AtomicU64,
}

impl Space {
    pub fn measure(&self, directory: &Path, min_free_space: u64) {
        let Ok(stat) = rustix::fs::statvfs(directory) else { return };
        let total = stat.f_blocks.saturating_mul(stat.f_frsize);
        let is_default = min_free_space == RESERVE_DEFAULT;
        let reserve =
            if is_default { min_free_space.min(total / RESERVE_SHARE) } else { min_free_space };
        self.free.store(stat.f_bavail.saturating_mul(stat.f_frsize), Relaxed);
        self.total.store(total, Relaxed);
        self.reserve.store(reserve, Relaxed);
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
        let floor = if is_intake { reserve } else { (reserve / 2).min(RESERVE_DEFAULT) };
        let may_grow = free.saturating_sub(bytes) >= floor;
        if may_grow {
            self.note_written(bytes);
        }
        may_grow
    }
}
