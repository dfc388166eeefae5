//! Damages a real log and recovers it.
//!
//! The first byte says whether the checksums are forged afterwards. Each further five are one edit.

#![no_main]

use std::sync::LazyLock;

use consign_fuzz::memory_disk::{Files, MemoryDisk};
use consign_fuzz::sample_log::{SALT, SEGMENT_BYTES, SampleLog, block_mut, file_name, used_bytes};
use consign_log::{BLOCK_BYTES, Journal, LogError, Logged, Replay, Segments};
use consign_model::{Change, Time};
use futures_lite::future::block_on;

static LOG: LazyLock<SampleLog> = LazyLock::new(|| {
    let log = SampleLog::write();
    let mut forged = log.files.clone();
    log.forge_checksums(&mut forged);
    assert!(forged == log.files, "the format has changed, so forged checksums would not pass");
    log
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((mode, edits)) = input.split_first() else { return };
    let (is_forged, mut files) = (mode & 1 == 1, LOG.files.clone());
    edits.as_chunks().0.iter().for_each(|&edit| apply(edit, &mut files));
    if is_forged {
        LOG.forge_checksums(&mut files);
    }
    block_on(check(files, is_forged));
});

fn apply([kind, batch, low, high, value]: [u8; 5], files: &mut Files) {
    let pick = |number: u8| LOG.batches[usize::from(number) % LOG.batches.len()];
    let original = |number| {
        let at = pick(number);
        &LOG.files[&file_name(at)][at.offset as usize..][..BLOCK_BYTES]
    };
    let (at, offset) = (pick(batch), usize::from(u16::from_le_bytes([low, high])));
    let used_offset = offset % used_bytes(original(batch));
    match (kind, block_mut(files, at)) {
        (0, _) => drop(files.remove(&file_name(at))),
        (1, _) => files.entry(file_name(at)).or_default().resize(offset, 0),
        (2, Some(block)) => block[offset % BLOCK_BYTES..].fill(value),
        (3, Some(block)) => block.copy_from_slice(original(value)),
        (4..32, Some(block)) => block[used_offset..][..usize::from(kind)].fill(value),
        (_, Some(block)) => block[used_offset] = value,
        (_, None) => {}
    }
}

async fn check(mut files: Files, is_forged: bool) {
    let seal = *LOG.batches.last().unwrap();
    let has_seal = block_mut(&mut files, seal).is_some_and(|block| {
        *block == LOG.files[&file_name(seal)][seal.offset as usize..][..BLOCK_BYTES]
    });
    let disk = MemoryDisk::holding(files);
    let Ok((journal, logged)) = recover(&disk).await else { return };
    if !is_forged {
        for Logged { sequence, change, .. } in &logged {
            assert_eq!(*change, LOG.changes[*sequence as usize], "damage passed as a record");
        }
        assert!(logged.windows(2).all(|pair| pair[0].sequence + 1 == pair[1].sequence));
        let is_cut = journal.next_sequence() != LOG.changes.len() as u64;
        assert!(!(has_seal && is_cut), "acknowledged changes were dropped without an error");
    }
    for Logged { location, change, .. } in &logged {
        let _ = (change.state.status(), change.state.is_finished());
        let _ = journal.read_message(location.head).await;
        let _ = journal.detach(&mut change.clone()).await;
    }
    journal.commit(Time(2)).await.unwrap();
    let (_, again) = recover(&disk).await.expect("a recovered log opens again");
    assert_eq!(changes(&again), changes(&logged));
}

async fn recover(disk: &MemoryDisk) -> Result<(Journal<MemoryDisk>, Vec<Logged>), LogError> {
    let mut replay = Replay::start(Segments::new(disk.clone(), SALT), None).await?;
    let mut logged = Vec::new();
    while let Some(batch) = replay.next().await? {
        logged.extend(batch.changes);
    }
    Ok((replay.finish(SEGMENT_BYTES).await?.0, logged))
}

fn changes(logged: &[Logged]) -> Vec<&Change> {
    logged.iter().map(|logged| &logged.change).collect()
}
