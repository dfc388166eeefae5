//! A torn tail is cut off and kept aside; damage before it stops the start.

use super::*;

/// How many changes a replay gives, or the file and offset that it calls damaged.
fn outcome(shard: &Shard) -> Result<usize, (String, u64)> {
    match shard.replay() {
        Ok((_, changes)) => Ok(changes.len()),
        Err(LogError::Damaged { file, offset, .. }) => {
            Err((file.rsplit('/').next().unwrap().into(), offset))
        }
        Err(error) => panic!("{error}"),
    }
}

/// Batches at 0, 4096 and 12288; the second has two blocks.
fn three_batches() -> (Shard, Journal<FsDisk>) {
    let shard = Shard::new();
    let journal = shard.open();
    let ends = [10, 5000, 3000].map(|bytes| commit(&journal, bytes).at.offset);
    assert_eq!(ends, [4096, 12288, 16384]);
    (shard, journal)
}

#[test]
fn a_flipped_bit_is_damage_before_the_last_batch_and_a_torn_write_in_it() {
    let (shard, _) = three_batches();
    shard.file(&segment(1)).set_len(20480).unwrap();
    for offset in 0..16384 + 64 {
        shard.flip(&segment(1), offset);
        let expected = match offset {
            0..4096 => Err((segment(1), 0)),
            4096..12288 => Err((segment(1), 4096)),
            12288..16384 => Ok(2),
            _ => Ok(3),
        };
        assert_eq!(outcome(&shard), expected, "byte {offset}");
        shard.flip(&segment(1), offset);
    }
}

#[test]
fn after_a_seal_the_last_data_cannot_pass_for_a_torn_write() {
    for is_in_next_segment in [false, true] {
        let (shard, journal) = three_batches();
        let journal = if is_in_next_segment { shard.open() } else { journal };
        block_on(journal.commit(Time(2))).unwrap();
        for offset in (12288..16384).step_by(13) {
            shard.flip(&segment(1), offset);
            assert_eq!(outcome(&shard), Err((segment(1), 12288)), "byte {offset}");
            shard.flip(&segment(1), offset);
        }
    }
}

#[test]
fn a_last_batch_cut_at_any_byte_is_left_out_whole() {
    let (shard, _) = three_batches();
    for len in (12288..16384).rev() {
        shard.file(&segment(1)).set_len(len).unwrap();
        assert_eq!(outcome(&shard), Ok(2), "{len} bytes");
    }
}

#[test]
fn a_last_batch_with_any_of_its_sectors_missing_is_left_out_whole() {
    let (shard, _) = three_batches();
    let whole = fs::read(shard.path(&segment(1))).unwrap()[12288..16384].to_vec();
    for kept in 0..=u8::MAX {
        let mut torn = whole.clone();
        let lost = torn.chunks_mut(512).enumerate().filter(|(sector, _)| kept >> sector & 1 == 0);
        lost.for_each(|(_, sector)| sector.fill(0));
        shard.file(&segment(1)).write_all_at(&torn, 12288).unwrap();
        assert_eq!(outcome(&shard), Ok(if torn == whole { 3 } else { 2 }), "sectors {kept:08b}");
    }
}

#[test]
fn a_torn_tail_is_kept_aside_and_the_log_goes_on_without_it() {
    let (shard, _) = three_batches();
    shard.flip(&segment(1), 13000);
    let tail = fs::read(shard.path(&segment(1))).unwrap()[12288..16384].to_vec();
    let (journal, torn) = block_on(shard.replay().unwrap().0.finish(SEGMENT_BYTES)).unwrap();
    assert_eq!(
        torn.iter().map(|torn| fs::read(&torn.kept_in).unwrap()).collect::<Vec<_>>(),
        [tail]
    );
    assert_eq!(commit(&journal, 10).sequence, 3);
    assert_eq!(outcome(&shard), Ok(3));
}

#[test]
fn a_zeroed_or_misplaced_batch_is_damage() {
    let (shard, _) = three_batches();
    let bytes = fs::read(shard.path(&segment(1))).unwrap();
    for wrong in [&[0; 8192], &bytes[..4096]] {
        shard.file(&segment(1)).write_all_at(wrong, 4096).unwrap();
        assert_eq!(outcome(&shard), Err((segment(1), 4096)));
    }
}

#[test]
fn a_missing_emptied_or_shortened_segment_is_damage() {
    let shard = Shard::new();
    for _ in 0..3 {
        let journal = shard.open();
        commit(&journal, 10);
        commit(&journal, 10);
    }
    assert_eq!(outcome(&shard), Ok(6));
    for len in [4096, 0] {
        shard.file(&segment(2)).set_len(len).unwrap();
        assert_eq!(outcome(&shard), Err((segment(2), len)));
    }
    fs::remove_file(shard.path(&segment(2))).unwrap();
    assert_eq!(outcome(&shard), Err((segment(2), 0)));
}
