//! Gives each shard a core, where that helps.

use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

/// With fewer shards than cores, as under a CPU quota, every hub on the host would crowd the first
/// cores. With more, some cores would have more shards than others. The kernel places both better.
fn core_for(shard: usize, shards: usize, allowed: &[usize]) -> Option<usize> {
    allowed.get(shard).copied().filter(|_| shards == allowed.len())
}

/// Pins the calling thread. Failing that, it runs unpinned.
pub fn pin(shard: usize, shards: usize) {
    let Ok(allowed) = sched_getaffinity(None) else { return };
    let allowed: Vec<usize> = (0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core)).collect();
    if let Some(core) = core_for(shard, shards, &allowed) {
        let mut only = CpuSet::new();
        only.set(core);
        let _ = sched_setaffinity(None, &only);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_are_pinned_only_if_they_fill_the_allowed_cores() {
        let cores = |shards| {
            (0..shards).map(|shard| core_for(shard, shards, &[2, 5, 7])).collect::<Vec<_>>()
        };
        assert_eq!(cores(3), [Some(2), Some(5), Some(7)]);
        assert_eq!(cores(2), [None; 2]);
        assert_eq!(cores(4), [None; 4]);
    }
}
