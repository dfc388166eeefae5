//! CompressedData (RFC 3274), in both directions.

use std::io::Write;

use flate2::write::ZlibEncoder;
use flate2::{Compression, Decompress, FlushDecompress, Status};

use crate::ber::{Elements, INTEGER};
use crate::writer::{Tagging, Writer};
use crate::{Error, Frame, der, oid};

const INFLATED_PIECE_BYTES: usize = 32 * 1024;

/// Compresses content as it comes.
pub struct Deflater {
    encoder: ZlibEncoder<Vec<u8>>,
    writer: Writer,
}

impl Default for Deflater {
    fn default() -> Self {
        let before = [&der::small_integer(0), &der::algorithm(oid::ZLIB, &[])[..]].concat();
        Self {
            encoder: ZlibEncoder::new(Vec::new(), Compression::default()),
            writer: Writer::new(oid::COMPRESSED_DATA, before, &[], Tagging::Explicit),
        }
    }
}

impl Deflater {
    /// Appends to `out` whatever is ready.
    pub fn push(&mut self, content: &[u8], out: &mut Vec<u8>) -> Result<(), Error> {
        self.encoder.write_all(content)?;
        self.writer.content.append(self.encoder.get_mut());
        self.writer.flush(out);
        Ok(())
    }

    /// Appends the rest of the structure.
    pub fn finish(mut self, out: &mut Vec<u8>) -> Result<(), Error> {
        self.writer.content.extend(self.encoder.finish()?);
        self.writer.finish(&[], out);
        Ok(())
    }
}

/// When to stop inflating.
#[derive(Debug, Clone, Copy)]
pub struct InflateLimits {
    /// The most bytes to give.
    pub bytes_max: u64,
    /// The most bytes to give for each one taken, once `ratio_free_bytes` have been given.
    pub ratio_max: u64,
    pub ratio_free_bytes: u64,
}

/// Inflates content as it comes, a piece at a time.
pub struct Inflater {
    zlib: Decompress,
    limits: InflateLimits,
    piece: Vec<u8>,
    has_ended: bool,
}

impl Inflater {
    /// Checks that the frame names zlib.
    pub fn new(frame: &Frame, limits: InflateLimits) -> Result<Self, Error> {
        let mut fields = Elements(&frame.before);
        fields.expect(INTEGER)?;
        match fields.algorithm()?.0 {
            oid::ZLIB => Ok(Self::zlib(limits)),
            other => Err(oid::unsupported("compression", other)),
        }
    }

    fn zlib(limits: InflateLimits) -> Self {
        Self {
            zlib: Decompress::new(true),
            limits,
            piece: vec![0; INFLATED_PIECE_BYTES],
            has_ended: false,
        }
    }

    /// Takes bytes off `input` and gives the next piece; `None` when it needs more input.
    pub fn next(&mut self, input: &mut &[u8]) -> Result<Option<&[u8]>, Error> {
        if self.has_ended {
            return if input.is_empty() { Ok(None) } else { Err(Error::NotZlib) };
        }
        let (taken, given) = (self.zlib.total_in(), self.zlib.total_out());
        let status = self.zlib.decompress(input, &mut self.piece, FlushDecompress::None);
        self.has_ended = status.map_err(|_| Error::NotZlib)? == Status::StreamEnd;
        let (taken, given) = (self.zlib.total_in() - taken, self.zlib.total_out() - given);
        *input = &input[taken as usize..];
        self.check_limits()?;
        Ok((taken + given > 0).then(|| &self.piece[..given as usize]))
    }

    /// Checks that the stream has ended.
    pub fn finish(&self) -> Result<(), Error> {
        if self.has_ended { Ok(()) } else { Err(Error::NotZlib) }
    }

    fn check_limits(&self) -> Result<(), Error> {
        let InflateLimits { bytes_max, ratio_max, ratio_free_bytes } = self.limits;
        let given = self.zlib.total_out();
        if given > bytes_max {
            return Err(Error::InflatedTooLarge(bytes_max));
        }
        if given > ratio_free_bytes.max(self.zlib.total_in().saturating_mul(ratio_max)) {
            return Err(Error::InflatedTooFar(ratio_max));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: u64 = 1 << 20;

    fn deflate(content: &[u8]) -> Vec<u8> {
        let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(content).unwrap();
        encoder.finish().unwrap()
    }

    fn inflated_bytes(mut stream: &[u8], bytes_max: u64) -> Result<u64, Error> {
        let mut inflater =
            Inflater::zlib(InflateLimits { bytes_max, ratio_max: 900, ratio_free_bytes: MIB });
        let mut total = 0;
        while let Some(piece) = inflater.next(&mut stream)? {
            total += piece.len() as u64;
        }
        inflater.finish().map(|()| total)
    }

    #[test]
    fn limits_stop_a_bomb_but_not_a_repetitive_document() {
        let document = deflate(&b"PO1*1*10*EA*9.9~".repeat(2 << 16));
        assert_eq!(inflated_bytes(&document, 2 * MIB).unwrap(), 2 * MIB);
        assert!(matches!(inflated_bytes(&document, 2 * MIB - 1), Err(Error::InflatedTooLarge(_))));
        assert_eq!(inflated_bytes(&deflate(&vec![0; 1 << 20]), u64::MAX).unwrap(), MIB);
        let bomb = deflate(&vec![0; 2 << 20]);
        assert!(matches!(inflated_bytes(&bomb, u64::MAX), Err(Error::InflatedTooFar(900))));
    }

    #[test]
    fn a_stream_that_is_cut_or_followed_by_more_is_refused() {
        let stream = deflate(b"ISA*00~");
        for bad in [&stream[..stream.len() - 1], &[&stream[..], b"x"].concat(), b"eJzzDHYE"] {
            assert!(matches!(inflated_bytes(bad, MIB), Err(Error::NotZlib)));
        }
    }
}
