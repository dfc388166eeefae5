//! Blobs in a real directory. The cluster suite has the same over S3.
#![allow(clippy::unwrap_used)]

use std::sync::Arc;

use consign_model::{Blob, MessageId};
use consign_objects::{BlobError, BlobReader, BlobSpool, BlobStore};

async fn store_blob(store: &Arc<BlobStore>, content: &[u8]) -> Blob {
    let mut spool = BlobSpool::new(store.clone(), MessageId { stamp: 1, hash: 2 });
    let (chunks, last) = content.as_chunks::<100_000>();
    for chunk in chunks {
        spool.write(chunk.to_vec()).await.unwrap();
    }
    spool.finish(last.to_vec()).await.unwrap()
}

async fn read(store: &Arc<BlobStore>, blob: Blob) -> (Vec<u8>, Result<(), BlobError>) {
    let (mut reader, mut whole) = (BlobReader::new(store.clone(), blob), Vec::new());
    loop {
        match reader.next().await {
            Ok(Some(chunk)) => whole.extend_from_slice(&chunk),
            end => return (whole, end.map(drop)),
        }
    }
}

#[tokio::test]
async fn a_blob_comes_back_whole_or_ends_in_an_error_before_its_last_bytes() {
    let directory = tempfile::tempdir().unwrap();
    let url = format!("file://{}", directory.path().display());
    let store = BlobStore::open(&url, directory.path().into()).unwrap();
    for len in [1, 100_000, 300_001, (8 << 20) + 1] {
        let mut content = vec![0; len];
        fastrand::Rng::with_seed(1).fill(&mut content);
        let blob = store_blob(&store, &content).await;
        assert!(matches!(read(&store, blob).await, (whole, Ok(())) if whole == content));

        content[0] ^= 1;
        std::fs::write(directory.path().join("blobs").join(blob.file_name()), &content).unwrap();
        let (start, end) = read(&store, blob).await;
        assert!(start.len() < len && matches!(end, Err(BlobError::Damaged { .. })), "{end:?}");

        store.remove(&blob.file_name()).await.unwrap();
        assert!(matches!(read(&store, blob).await.1, Err(BlobError::Missing { .. })));
    }
}
