//! A follower gets each durable change once, in order.

use consign_log::{Follower, Watermark};

use super::*;

/// Twelve changes, three to a segment.
fn four_segments() -> (Shard, Journal<FsDisk>, Watermark) {
    let (shard, durable) = (Shard::new(), Watermark::default());
    let journal = shard.open();
    (0..12).for_each(|_| durable.advance(commit(&journal, 10_000)));
    assert_eq!(shard.names().len(), 4);
    (shard, journal, durable)
}

fn read_all(shard: &Shard, follower: &mut Follower, durable: &Watermark) -> Vec<u64> {
    let mut sequences = Vec::new();
    loop {
        let changes = block_on(follower.read(&shard.segments(), durable, 2)).unwrap();
        if changes.is_empty() {
            return sequences;
        }
        assert!(changes.iter().all(|logged| logged.change.id == id(logged.sequence)));
        sequences.extend(changes.iter().map(|logged| logged.sequence));
    }
}

#[test]
fn it_starts_at_any_sequence_number() {
    let (shard, _, durable) = four_segments();
    for first in 0..14 {
        let read = read_all(&shard, &mut Follower::from_sequence(first), &durable);
        assert_eq!(read, Vec::from_iter(first..12));
    }
}

#[test]
fn it_stops_at_the_watermark_and_goes_on_across_restarts() {
    let (shard, journal, durable) = four_segments();
    let mut follower = Follower::from_now(&durable);
    durable.advance(commit(&journal, 10));
    commit(&journal, 10);
    assert_eq!(read_all(&shard, &mut follower, &durable), [12]);
    block_on(shard.open().commit(Time(2))).unwrap();
    durable.advance(commit(&shard.open(), 10));
    assert_eq!(read_all(&shard, &mut follower, &durable), [13, 14]);
}

#[test]
fn overtaken_by_retention_it_goes_on_with_the_oldest_change() {
    let (shard, journal, durable) = four_segments();
    let mut follower = Follower::from_sequence(0);
    block_on(follower.read(&shard.segments(), &durable, 1)).unwrap();
    (1..=2).for_each(|number| block_on(journal.segments().remove(number)).unwrap());
    assert_eq!(read_all(&shard, &mut follower, &durable), Vec::from_iter(6..12));
}

#[test]
fn it_reports_damage_and_a_missing_segment_rather_than_skip_them() {
    let (shard, _, durable) = four_segments();
    let read =
        |first| block_on(Follower::from_sequence(first).read(&shard.segments(), &durable, 9));
    shard.flip(&segment(1), 13_000);
    assert!(matches!(read(1), Err(LogError::Damaged { offset: 12288, .. })));
    fs::remove_file(shard.path(&segment(3))).unwrap();
    assert!(read(6).unwrap_err().is_not_found());
}
