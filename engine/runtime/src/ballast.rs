//! Space held in a file, and given up piece by piece when something else has filled the disk.
//!
//! The reserve keeps the hub's own intake from filling the disk, but cannot stop other programs.

use std::cell::Cell;
use std::fs::{File, OpenOptions};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

use crate::disk::WhenFull;
use rustix::fs::{FallocateFlags, fallocate};

use consign_hub::{DiskSpace, Hub};

use crate::shared::Shared;

const FILE: &str = "ballast";
const BYTES_MAX: u64 = 16 << 20;
const RESERVE_SHARE: u64 = 2;
/// Small, since whatever has filled the disk may take what the log does not use at once.
const PIECE_BYTES: u64 = 1 << 20;

/// The shards and the health monitor all change its length.
static CHANGING: Mutex<()> = Mutex::new(());

fn open(directory: &Path, may_create: bool) -> Option<(File, u64)> {
    let mut options = OpenOptions::new();
    let file =
        options.write(true).create(may_create).mode(0o600).open(directory.join(FILE)).ok()?;
    let len = file.metadata().ok()?.len();
    Some((file, len))
}

/// Brings it to its full size, if that leaves intake its space.
pub(crate) fn fill(directory: &Path, space: DiskSpace) {
    let _changing = CHANGING.lock();
    let size = (space.reserve / RESERVE_SHARE).min(BYTES_MAX);
    if space.free.saturating_sub(size) >= space.reserve
        && let Some((file, len)) = open(directory, true)
        && len < size
    {
        // A file system that cannot set space aside goes without.
        let _ = fallocate(file, FallocateFlags::empty(), 0, size);
    }
}

/// Says whether there was a piece to give up.
fn release(directory: &Path) -> bool {
    let _changing = CHANGING.lock();
    open(directory, false).is_some_and(|(file, len)| {
        // Some file systems reuse freed space only after a sync.
        len > 0
            && file.set_len(len.saturating_sub(PIECE_BYTES)).and_then(|()| file.sync_all()).is_ok()
    })
}

/// A start writes several small files before any log.
pub(crate) fn make_room_to_start(directory: &Path) {
    let is_full =
        |stat: rustix::fs::StatVfs| stat.f_bavail.saturating_mul(stat.f_frsize) < PIECE_BYTES;
    if rustix::fs::statvfs(directory).is_ok_and(is_full) {
        release(directory);
    }
}

/// What a shard's log does when a write finds no space. With the ballast gone it waits, unless
/// that would hold up a start or a stop.
pub(crate) fn when_full(
    hub: Hub,
    shared: Arc<Shared>,
    shard: usize,
    has_started: Rc<Cell<bool>>,
) -> Rc<dyn Fn() -> WhenFull> {
    const WAITS_PER_LOG_LINE: u32 = 300;
    let waits = Cell::new(0_u32);
    Rc::new(move || {
        shared.space.note_written(u64::MAX);
        if release(shared.data.path()) {
            tracing::warn!(
                shard,
                "the disk is full, so the log uses up its ballast; free some space"
            );
            return WhenFull::Retry;
        }
        if !has_started.get() || hub.is_draining() {
            return WhenFull::Fail;
        }
        if waits.replace(waits.get().wrapping_add(1)).is_multiple_of(WAITS_PER_LOG_LINE) {
            tracing::error!(shard, "the disk is full, and all work waits; free some space");
        }
        WhenFull::Wait
    })
}
