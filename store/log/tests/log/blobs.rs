//! Content of every size comes back as it went in, or not at all.

use consign_log::{BlobReader, Spool};
use consign_model::{Blob, INLINE_BYTES_MAX};

use super::*;

const CHUNK_BYTES: usize = 256 << 10;

fn spool(shard: &Shard, len: usize) -> (Spool<FsDisk>, Vec<u8>) {
    let mut bytes = b"seventeen bytes..".repeat(len / 17 + 1);
    bytes.truncate(len);
    let mut spool = Spool::new(shard.disk(), id(1), len as u64);
    bytes.chunks(100_003).for_each(|piece| block_on(spool.write(piece)).unwrap());
    (spool, bytes)
}

/// What was handed out, and how the reading ended.
fn read(shard: &Shard, blob: Blob) -> (Vec<u8>, Result<(), LogError>) {
    let (mut reader, mut bytes) =
        (block_on(BlobReader::open(&shard.disk(), blob)).unwrap(), vec![]);
    loop {
        match block_on(reader.next()) {
            Ok(Some(chunk)) => bytes.extend_from_slice(&chunk),
            end => return (bytes, end.map(drop)),
        }
    }
}

#[test]
fn small_content_is_held_and_the_rest_is_a_plain_file() {
    let shard = Shard::new();
    let edges = [1, INLINE_BYTES_MAX, CHUNK_BYTES, 2 * CHUNK_BYTES];
    for len in edges.into_iter().flat_map(|edge| edge - 1..=edge + 1) {
        let (spool, bytes) = spool(&shard, len);
        match block_on(spool.finish()).unwrap() {
            Content::Blob(blob) if len > INLINE_BYTES_MAX => {
                assert!(fs::read(shard.path(&blob.file_name())).unwrap() == bytes, "{len} bytes");
                assert!(
                    matches!(read(&shard, blob), (read, Ok(())) if read == bytes),
                    "{len} bytes"
                );
                assert_eq!(Blob::owner(&blob.file_name()), Some(id(1)));
            }
            held => {
                assert!(len <= INLINE_BYTES_MAX && held == Content::InMemory(bytes), "{len} bytes")
            }
        }
    }
}

#[test]
fn a_damaged_or_shortened_blob_is_never_handed_out_whole() {
    let (shard, len) = (Shard::new(), CHUNK_BYTES as u64 + 1000);
    let blob = block_on(spool(&shard, len as usize).0.finish()).unwrap().blob().unwrap();
    let is_refused = || {
        let (bytes, end) = read(&shard, blob);
        bytes.len() < len as usize && matches!(end, Err(LogError::Damaged { .. }))
    };
    for offset in [0, 4095, CHUNK_BYTES as u64, len - 1] {
        shard.flip(&blob.file_name(), offset);
        assert!(is_refused(), "byte {offset}");
        shard.flip(&blob.file_name(), offset);
    }
    for shorter in [len - 1, CHUNK_BYTES as u64, 0] {
        shard.file(&blob.file_name()).set_len(shorter).unwrap();
        assert!(is_refused(), "{shorter} bytes");
    }
}

#[test]
fn a_spool_that_is_dropped_leaves_no_file() {
    let shard = Shard::new();
    let unfinished = spool(&shard, CHUNK_BYTES + 1);
    assert_eq!(shard.names().len(), 1);
    drop(unfinished);
    assert_eq!(shard.names(), [""; 0]);
}
