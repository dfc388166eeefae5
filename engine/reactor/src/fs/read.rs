//! Reads any range of a file by reads of whole blocks, which can come back short.

use std::io;

use super::BLOCK_BYTES;

/// A read that brings nothing before the end of the file is made this often. One such read is no
/// fault, since the file may just have grown.
const TRIES_MAX: u32 = 3;

pub(super) trait ReadBlocks {
    /// Makes one read, and hands `take` what it has brought.
    async fn read_blocks(
        &self,
        offset: u64,
        len: usize,
        take: impl FnOnce(&[u8]),
    ) -> io::Result<()>;
    async fn size(&self) -> io::Result<u64>;
}

/// Recovery takes a short result for the end of the log, so only the file's size may cut it short.
pub(super) async fn read_range(
    file: &impl ReadBlocks,
    offset: u64,
    len: usize,
) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut fruitless = 0;
    while bytes.len() < len {
        let (at, wanted) = (offset + bytes.len() as u64, len - bytes.len());
        let lead = at as usize % BLOCK_BYTES;
        let take = |blocks: &[u8]| {
            bytes.extend_from_slice(
                blocks.get(lead..blocks.len().min(lead + wanted)).unwrap_or_default(),
            )
        };
        file.read_blocks(at - lead as u64, (lead + wanted).next_multiple_of(BLOCK_BYTES), take)
            .await?;
        let end = offset + bytes.len() as u64;
        if bytes.len() < len && end >= file.size().await? {
            break;
        }
        fruitless = if end == at { fruitless + 1 } else { 0 };
        if fruitless == TRIES_MAX {
            return Err(io::Error::other(format!("the disk gives no bytes at offset {at}")));
        }
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use futures_lite::future::block_on;

    use super::*;

    struct Stingy {
        content: Vec<u8>,
        bytes_max: usize,
    }

    impl ReadBlocks for Stingy {
        async fn read_blocks(
            &self,
            offset: u64,
            len: usize,
            take: impl FnOnce(&[u8]),
        ) -> io::Result<()> {
            assert_eq!((offset as usize % BLOCK_BYTES, len % BLOCK_BYTES), (0, 0));
            let rest = self.content.get(offset as usize..).unwrap_or_default();
            take(&rest[..rest.len().min(len).min(self.bytes_max)]);
            Ok(())
        }

        async fn size(&self) -> io::Result<u64> {
            Ok(self.content.len() as u64)
        }
    }

    #[test]
    fn only_the_end_of_the_file_cuts_a_read_short() {
        let content: Vec<u8> = (0..20_000).map(|n| (n % 251) as u8).collect();
        for bytes_max in [BLOCK_BYTES, BLOCK_BYTES + 512, usize::MAX] {
            let file = Stingy { content: content.clone(), bytes_max };
            for (offset, len) in [(0, 0), (0, 20_000), (4095, 9000), (100, 30_000), (25_000, 1)] {
                let expected =
                    content.get(offset..content.len().min(offset + len)).unwrap_or_default();
                assert_eq!(block_on(read_range(&file, offset as u64, len)).unwrap(), expected);
            }
        }
        let error = block_on(read_range(&Stingy { content, bytes_max: 512 }, 0, 1000)).unwrap_err();
        assert!(error.to_string().contains("no bytes at offset 512"), "{error}");
    }
}
