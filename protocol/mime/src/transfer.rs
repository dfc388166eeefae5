//! Undoes an entity's `Content-Transfer-Encoding`.

use crate::base64::Base64Decoder;
use crate::quoted_printable::QuotedPrintableDecoder;
use crate::{Error, Headers};

/// Decodes a body. The default leaves it untouched.
#[derive(Debug, Default)]
pub struct TransferDecoder {
    encoding: Encoding,
    decoded: Vec<u8>,
}

#[derive(Debug, Default)]
enum Encoding {
    #[default]
    Untouched,
    Base64(Base64Decoder),
    QuotedPrintable(QuotedPrintableDecoder),
}

impl TransferDecoder {
    /// The decoder that `headers` call for. No declared encoding means untouched bytes.
    pub fn new(headers: &Headers) -> Result<Self, Error> {
        let encoding = match headers.transfer_encoding().as_str() {
            "" | "binary" | "8bit" | "7bit" | "8-bit" | "7-bit" => Encoding::Untouched,
            "base64" => Encoding::Base64(Base64Decoder::default()),
            "quoted-printable" => Encoding::QuotedPrintable(QuotedPrintableDecoder::default()),
            other => return Err(Error::UnknownEncoding(other.chars().take(40).collect())),
        };
        Ok(Self { encoding, decoded: Vec::new() })
    }

    /// A base64 decoder, whatever is declared.
    pub fn base64() -> Self {
        Self { encoding: Encoding::Base64(Base64Decoder::default()), decoded: Vec::new() }
    }

    /// The bytes that `input` completes.
    pub fn push<'a>(&'a mut self, input: &'a [u8]) -> Result<&'a [u8], Error> {
        self.decoded.clear();
        match &mut self.encoding {
            Encoding::Untouched => return Ok(input),
            Encoding::Base64(decoder) => decoder.push(input, &mut self.decoded)?,
            Encoding::QuotedPrintable(decoder) => decoder.push(input, &mut self.decoded),
        }
        Ok(&self.decoded)
    }

    /// The bytes that were held back.
    pub fn finish(&mut self) -> Result<&[u8], Error> {
        self.decoded.clear();
        match &mut self.encoding {
            Encoding::Untouched => {}
            Encoding::Base64(decoder) => decoder.finish(&mut self.decoded)?,
            Encoding::QuotedPrintable(decoder) => decoder.finish(&mut self.decoded),
        }
        Ok(&self.decoded)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Base64Encoder;

    fn decode(encoding: &str, body: &[u8], piece: usize) -> Result<Vec<u8>, Error> {
        let mut headers = Headers::new();
        headers.push("Content-Transfer-Encoding", encoding);
        let mut decoder = TransferDecoder::new(&headers)?;
        let mut decoded = Vec::new();
        for piece in body.chunks(piece) {
            decoded.extend_from_slice(decoder.push(piece)?);
        }
        decoded.extend_from_slice(decoder.finish()?);
        Ok(decoded)
    }

    #[test]
    fn bodies_decode_in_pieces_of_any_size() {
        for (encoding, body, expected) in [
            ("Base64", "SVNB\r\nKj A\rw\nfg==\r\n", "ISA*00~"),
            ("base64", "SVNBKjAwfg", "ISA*00~"),
            ("base64", "SQ==\r\nU0E=", "ISA"),
            ("quoted-printable", "a=3Db=\r\nc=0d=0A \t\r\nd= \ne \n", "a=bc\r\n\r\nde\n"),
            ("quoted-printable", "1=2 =x a\rb==41=4\nz=", "1=2 =x a\rb=A=4\nz"),
            ("8bit", "a\nb=41\r", "a\nb=41\r"),
        ] {
            for piece in 1..=body.len() {
                let decoded = decode(encoding, body.as_bytes(), piece);
                assert_eq!(decoded.as_deref(), Ok(expected.as_bytes()), "{body:?} by {piece}");
            }
        }
    }

    #[test]
    fn a_body_that_is_not_as_declared_is_refused() {
        assert_eq!(decode("base64", b"ISA*00*~", 3), Err(Error::Base64));
        assert_eq!(decode("base64", b"SVNBK", 3), Err(Error::Base64));
        assert_eq!(decode("x-uue", b"", 1), Err(Error::UnknownEncoding("x-uue".into())));
    }

    #[test]
    fn base64_is_written_in_full_lines_whatever_the_pieces() {
        let expected = format!("{0}\r\n{0}\r\nAA==\r\n", "A".repeat(76));
        for piece in 1..=115 {
            let (mut encoder, mut out) = (Base64Encoder::default(), Vec::new());
            [0; 115].chunks(piece).for_each(|piece| encoder.push(piece, &mut out));
            encoder.finish(&mut out);
            assert_eq!(out, expected.as_bytes(), "by {piece}");
        }
    }
}
