//! Checkpoints, and the index that they write.

use std::collections::BTreeMap;

use consign_log::{
    Checkpoint, CheckpointWriter, Index, IndexEntry, Location, Position, Unfinished,
};

use super::*;

fn entry(number: u64, offset: u32) -> IndexEntry {
    IndexEntry { id: id(number), head: Position { segment: 1, offset }, holds_key: true }
}

fn begin(shard: &Shard, index: &Index<FsDisk>, mark: Mark) -> CheckpointWriter<FsDisk> {
    let mut writer = block_on(CheckpointWriter::begin(&shard.segments(), index, mark)).unwrap();
    for number in 0..2 {
        let piece = Unfinished {
            id: id(number),
            location: Location { head: mark.at, origin: mark.at, facts_at: mark.at },
            state: change(0, 0).state,
        };
        block_on(writer.add(vec![piece])).unwrap();
    }
    writer
}

fn newest(shard: &Shard) -> Checkpoint<FsDisk> {
    block_on(Checkpoint::newest(&shard.segments())).unwrap()
}

#[test]
fn the_index_agrees_with_a_map_through_splits_removals_and_restarts() {
    let (shard, mut model) = (Shard::new(), BTreeMap::new());
    // Each round writes or removes every so-manyth number of a range.
    for (round, numbers, step, is_removal) in [
        (1, 100..20_000, 1, false),
        (2, 0..9000, 7, false),
        (3, 8000..17_000, 1, true),
        (4, 12_000..21_000, 50, false),
        (5, 0..21_000, 1, true),
    ] {
        let index = newest(&shard).index;
        for number in numbers.step_by(step) {
            if is_removal {
                index.remove(id(number));
                model.remove(&number);
            } else {
                index.insert(entry(number, round));
                model.insert(number, entry(number, round));
            }
        }
        let check = |index: &Index<FsDisk>| {
            for number in (0..21_100).step_by(25) {
                let expected = model.get(&number).map(|entry| entry.head);
                assert_eq!(block_on(index.get(id(number))).unwrap(), expected, "round {round}");
            }
        };
        check(&index);
        block_on(begin(&shard, &index, Mark::default()).finish(&index)).unwrap();
        let (index, mut visited) = (newest(&shard).index, Vec::new());
        check(&index);
        block_on(index.visit_stored(id(5000), |entry| visited.push(*entry))).unwrap();
        assert!(visited.iter().eq(model.range(5000..).map(|(_, entry)| entry)), "round {round}");
    }
    assert_eq!(shard.names(), ["0000000005.checkpoint"]);
}

#[test]
fn a_checkpoint_that_was_cut_short_leaves_the_one_before_in_force() {
    let shard = Shard::new();
    let (journal, index) = (shard.open(), newest(&shard).index);
    let first = commit(&journal, 10);
    index.insert(entry(1, 16));
    block_on(begin(&shard, &index, first).finish(&index)).unwrap();
    index.insert(entry(1, 32));
    drop(begin(&shard, &index, commit(&journal, 10)));

    let Checkpoint { mark, unfinished, index } = newest(&shard);
    assert_eq!((mark, unfinished.len()), (Some(first), 2));
    assert_eq!(block_on(index.get(id(1))).unwrap(), Some(entry(1, 16).head));
    let mut replay = block_on(Replay::start(shard.segments(), mark)).unwrap();
    assert_eq!(block_on(replay.next()).unwrap().unwrap().changes[0].sequence, 1);
}

#[test]
fn a_damaged_checkpoint_is_passed_over_and_a_damaged_leaf_gives_no_answer() {
    let shard = Shard::new();
    let index = newest(&shard).index;
    index.insert(entry(1, 16));
    block_on(begin(&shard, &index, Mark::default()).finish(&index)).unwrap();
    for offset in [0, 4096, 8192].into_iter().flat_map(|frame| frame..frame + 48) {
        shard.flip("0000000001.checkpoint", offset);
        assert_eq!(newest(&shard).mark, None, "byte {offset}");
        shard.flip("0000000001.checkpoint", offset);
    }
    shard.flip("0000000001.index", 20);
    assert!(matches!(block_on(newest(&shard).index.get(id(1))), Err(LogError::Damaged { .. })));
    fs::remove_file(shard.path("0000000001.index")).unwrap();
    assert_eq!(newest(&shard).mark, None);
}
