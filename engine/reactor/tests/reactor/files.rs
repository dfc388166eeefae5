use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;

use consign_reactor::{BLOCK_BYTES, Directory};
use futures_lite::future::zip;

use crate::on_each_backend;

/// A tmpfs would hide mistakes in direct I/O.
fn scratch() -> tempfile::TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

#[test]
fn any_range_reads_as_it_was_written_up_to_the_end_of_the_file() {
    on_each_backend(async || {
        let scratch = scratch();
        let directory = Directory::new(scratch.path());
        let content: Vec<u8> = (0..3 * BLOCK_BYTES).map(|n| (n % 251) as u8).collect();
        let file = directory.open("one", true).await.unwrap();
        file.allocate(4 * BLOCK_BYTES as u64).await.unwrap();
        assert_eq!(file.write(0, &content).await.unwrap(), content.len());
        file.sync().await.unwrap();
        directory.sync().await.unwrap();
        assert_eq!(file.read(content.len() as u64, 10).await.unwrap(), [0; 10]);

        file.truncate(10_000).await.unwrap();
        let file = directory.open("one", false).await.unwrap();
        assert_eq!(file.read(4095, 2).await.unwrap(), content[4095..4097]);
        assert_eq!(file.read(9_990, 5_000).await.unwrap(), content[9_990..10_000]);
        assert_eq!(file.read(20_000, 1).await.unwrap(), [0; 0]);
        let metadata = scratch.path().join("one").metadata().unwrap();
        assert_eq!(metadata.permissions().mode() & 0o777, 0o600);
    });
}

#[test]
fn errors_keep_their_kind() {
    on_each_backend(async || {
        let scratch = scratch();
        let directory = Directory::new(scratch.path());
        let kind = async |is_new| directory.open("one", is_new).await.err().map(|it| it.kind());
        assert_eq!(kind(false).await, Some(ErrorKind::NotFound));
        assert_eq!(kind(true).await, None);
        assert_eq!(kind(true).await, Some(ErrorKind::AlreadyExists));
        assert_eq!(directory.list().await.unwrap(), ["one"]);
    });
}

#[test]
fn a_file_may_be_removed_while_it_is_being_opened() {
    on_each_backend(async || {
        let scratch = scratch();
        let directory = Directory::new(scratch.path());
        for _ in 0..300 {
            std::fs::write(scratch.path().join("one"), "").unwrap();
            let (opened, removed) =
                zip(directory.open("one", false), directory.remove("one")).await;
            removed.unwrap();
            assert!(opened.err().is_none_or(|error| error.kind() == ErrorKind::NotFound));
        }
    });
}
