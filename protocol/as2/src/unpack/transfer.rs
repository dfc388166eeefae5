//! Undoes a transfer encoding, also where peers are known to declare the wrong one.

use consign_mime::{Error, Headers, TransferDecoder};

use crate::media_type::Structure;

/// A multipart that has shown no boundary within so many bytes is decoded as declared.
const PREAMBLE_BYTES_MAX: usize = 16 << 10;

/// A document is decoded as declared. A CMS structure or a multipart shows by its start whether it
/// is base64, so for them that counts.
pub(super) struct BodyDecoder {
    decoder: TransferDecoder,
    doubt: Doubt,
    /// What was held back while there was doubt.
    held: Vec<u8>,
}

enum Doubt {
    None,
    /// Nothing but white space has come.
    Cms,
    Multipart(Box<Preamble>),
}

impl BodyDecoder {
    /// `boundary` is that of a multipart.
    pub(super) fn new(
        headers: &Headers,
        structure: Structure,
        boundary: Option<&str>,
    ) -> Result<Self, Error> {
        let doubt = match structure {
            _ if headers.transfer_encoding() == "quoted-printable" => Doubt::None,
            Structure::Cms => Doubt::Cms,
            Structure::Signed | Structure::Attachments | Structure::Report => {
                Doubt::Multipart(Box::new(Preamble::new(boundary.unwrap_or_default())))
            }
            Structure::Notification | Structure::Document => Doubt::None,
        };
        let decoder = match doubt {
            Doubt::None => TransferDecoder::new(headers)?,
            // An unknown encoding is only another wrong claim.
            Doubt::Cms | Doubt::Multipart(_) => TransferDecoder::new(headers).unwrap_or_default(),
        };
        Ok(Self { decoder, doubt, held: Vec::new() })
    }

    pub(super) fn push<'a>(&'a mut self, mut input: &'a [u8]) -> Result<&'a [u8], Error> {
        let start = match &mut self.doubt {
            Doubt::None => return self.decoder.push(input),
            Doubt::Cms => {
                input = input.trim_ascii_start();
                input.first().map(|first| match first {
                    b'M' => Start::Base64,
                    0x30 => Start::Plain,
                    _ => Start::Unclear,
                })
            }
            Doubt::Multipart(preamble) => preamble.read(input)?,
        };
        match start {
            None => {
                self.held.extend_from_slice(input);
                return Ok(&[]);
            }
            Some(Start::Base64) => self.decoder = TransferDecoder::base64(),
            Some(Start::Plain) => self.decoder = TransferDecoder::default(),
            Some(Start::Unclear) => {}
        }
        self.doubt = Doubt::None;
        if self.held.is_empty() {
            return self.decoder.push(input);
        }
        self.held.extend_from_slice(input);
        self.decoder.push(&self.held)
    }

    /// What is still held then has no boundary in either reading, and so is no loss.
    pub(super) fn finish(&mut self) -> Result<&[u8], Error> {
        self.decoder.finish()
    }
}

/// What the start of a body shows of its encoding.
enum Start {
    Base64,
    Plain,
    Unclear,
}

/// The text before a multipart's first boundary can look like base64, as in "This is an S/MIME
/// signed message". The boundary tells: base64 has no hyphen, and a plain boundary starts with two.
struct Preamble {
    delimiter: Vec<u8>,
    decoder: TransferDecoder,
    decoded: Vec<u8>,
    bytes_read: usize,
}

impl Preamble {
    fn new(boundary: &str) -> Self {
        let delimiter = [b"--", boundary.as_bytes()].concat();
        Self { delimiter, decoder: TransferDecoder::base64(), decoded: Vec::new(), bytes_read: 0 }
    }

    /// `None` until it can tell. The answer does not depend on how the body is cut into pieces.
    fn read(&mut self, input: &[u8]) -> Result<Option<Start>, Error> {
        let input = &input[..input.len().min(PREAMBLE_BYTES_MAX - self.bytes_read)];
        let may_be_base64 =
            |byte: &&u8| byte.is_ascii_alphanumeric() || b"+/ \t\r\n".contains(byte);
        let run = input.iter().take_while(may_be_base64).count();
        self.bytes_read += run;
        let searched = self.decoded.len().saturating_sub(self.delimiter.len());
        self.decoded.extend_from_slice(self.decoder.push(&input[..run])?);
        Ok(if memchr::memmem::find(&self.decoded[searched..], &self.delimiter).is_some() {
            Some(Start::Base64)
        } else if run < input.len() {
            Some(Start::Plain)
        } else {
            (self.bytes_read == PREAMBLE_BYTES_MAX).then_some(Start::Unclear)
        })
    }
}
