//! Reads a CMS structure as a stream, in BER or DER.
//!
//! The four kinds share one shape, so one reader serves them all. It passes the content on and
//! keeps the other fields:
//!
//! ```text
//! SEQUENCE { kind, [0] { SEQUENCE { before.., SEQUENCE { beside.., [0] content }, after.. } } }
//! ```

use crate::ber::{
    CONSTRUCTED, END_OF_CONTENTS, Elements, Header, IMPLICIT_0, OCTET_STRING, OID, SEQUENCE,
    context,
};
use crate::limits::{BER_DEPTH_MAX, FRAME_BYTES_MAX};
use crate::{Error, oid};

/// What a structure does to its content.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Signed,
    Enveloped,
    AuthEnveloped,
    Compressed,
}

/// A structure's fields without its content.
#[derive(Debug, Clone, Default)]
pub struct Frame {
    kind: Vec<u8>,
    pub(crate) before: Vec<u8>,
    pub(crate) beside: Vec<u8>,
    pub(crate) after: Vec<u8>,
}

impl Frame {
    /// The structure's own content type, which is trusted over any MIME label.
    pub fn kind(&self) -> Result<Kind, Error> {
        match Elements(&self.kind).expect(OID)?.content {
            oid::SIGNED_DATA => Ok(Kind::Signed),
            oid::ENVELOPED_DATA => Ok(Kind::Enveloped),
            oid::AUTH_ENVELOPED_DATA => Ok(Kind::AuthEnveloped),
            oid::COMPRESSED_DATA => Ok(Kind::Compressed),
            other => Err(oid::unsupported("CMS content type", other)),
        }
    }
}

/// What a [`Reader`] has found.
#[derive(Debug, PartialEq, Eq)]
pub enum Event<'a> {
    /// The content begins, and the [`Frame`] holds all that comes before it.
    ContentStart,
    /// More of the content.
    Content(&'a [u8]),
}

/// The containers on the way to the content, and the two fates of everything else.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Role {
    ContentInfo,
    Explicit,
    Structure,
    Encapsulation,
    Content,
    Kept(Field),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Field {
    Kind,
    Before,
    Beside,
    After,
}

#[derive(Debug)]
struct Open {
    role: Role,
    /// Where it ends, if its length is definite.
    end: Option<u64>,
    /// Whether its bytes are taken as they are rather than read as elements.
    is_opaque: bool,
}

/// A streaming reader: call [`next`](Self::next) until the input is used up, then `finish`.
#[derive(Debug, Default)]
pub struct Reader {
    frame: Frame,
    open: Vec<Open>,
    header: Vec<u8>,
    position: u64,
    kept_bytes: usize,
    sequences_seen: u8,
    encapsulation_seen: bool,
    content_seen: bool,
}

impl Reader {
    /// The fields read so far.
    pub fn frame(&self) -> &Frame {
        &self.frame
    }

    /// Takes bytes off `input` until there is something to report or none are left.
    pub fn next<'a>(&mut self, input: &mut &'a [u8]) -> Result<Option<Event<'a>>, Error> {
        while let Some((&byte, rest)) = input.split_first() {
            self.close_finished();
            let event = match self.open.last() {
                Some(&Open { role, end: Some(end), is_opaque: true }) => {
                    self.read_opaque(role, end, input)?
                }
                // Peers add a line end. Anything more could be blocks appended to a ciphertext.
                None if self.has_begun() => {
                    *input = rest;
                    if !byte.is_ascii_whitespace() && byte != 0 {
                        return Err(Error::Malformed("other data follows it"));
                    }
                    None
                }
                _ => {
                    *input = rest;
                    self.read_header_byte(byte)?
                }
            };
            if event.is_some() {
                return Ok(event);
            }
        }
        Ok(None)
    }

    /// Checks that the structure is complete, and gives its fields.
    pub fn finish(mut self) -> Result<Frame, Error> {
        self.close_finished();
        if !self.has_begun() || !self.open.is_empty() {
            return Err(Error::Truncated);
        }
        Ok(self.frame)
    }

    /// The position moves by whole headers, so it leaves zero when the first element opens.
    fn has_begun(&self) -> bool {
        self.position > 0
    }

    fn close_finished(&mut self) {
        while self.open.last().is_some_and(|open| open.end == Some(self.position)) {
            self.open.pop();
        }
    }

    fn read_opaque<'a>(
        &mut self,
        role: Role,
        end: u64,
        input: &mut &'a [u8],
    ) -> Result<Option<Event<'a>>, Error> {
        let wanted = usize::try_from(end - self.position).unwrap_or(usize::MAX);
        let (bytes, rest) = input.split_at(wanted.min(input.len()));
        *input = rest;
        self.position += bytes.len() as u64;
        self.keep(role, bytes)?;
        Ok((role == Role::Content).then_some(Event::Content(bytes)))
    }

    fn read_header_byte(&mut self, byte: u8) -> Result<Option<Event<'static>>, Error> {
        self.header.push(byte);
        if !self.has_begun() && self.header[0] != SEQUENCE {
            return Err(Error::Malformed("it does not start as CMS does"));
        }
        let Some(header) = Header::parse(&self.header)? else { return Ok(None) };
        self.position += header.size as u64;
        let end = header.length.map(|length| self.position.saturating_add(length));
        let container_end = self.open.iter().rev().find_map(|open| open.end);
        if container_end.is_some_and(|limit| end.unwrap_or(self.position) > limit) {
            return Err(Error::Malformed("an element is longer than its container"));
        }

        let had_content = self.content_seen;
        let role = match header.tag {
            END_OF_CONTENTS => self.close_indefinite(header)?,
            tag => self.open_element(tag, end)?,
        };
        let mut raw = std::mem::take(&mut self.header);
        self.keep(role, &raw)?;
        raw.clear();
        self.header = raw;
        Ok((self.content_seen && !had_content).then_some(Event::ContentStart))
    }

    fn close_indefinite(&mut self, header: Header) -> Result<Role, Error> {
        match (self.open.pop(), header.length) {
            (Some(Open { role, end: None, .. }), Some(0)) => Ok(role),
            _ => Err(Error::Malformed("an end marker closes nothing")),
        }
    }

    fn open_element(&mut self, tag: u8, end: Option<u64>) -> Result<Role, Error> {
        if self.open.len() == BER_DEPTH_MAX {
            return Err(Error::TooDeep);
        }
        let role = self.role_of(tag)?;
        let is_opaque = tag & CONSTRUCTED == 0 || (matches!(role, Role::Kept(_)) && end.is_some());
        self.open.push(Open { role, end, is_opaque });
        Ok(role)
    }

    fn role_of(&mut self, tag: u8) -> Result<Role, Error> {
        let Some(parent) = self.open.last() else { return Ok(Role::ContentInfo) };
        let is_fresh = self.frame.before.is_empty() && !self.encapsulation_seen;
        Ok(match parent.role {
            Role::ContentInfo if tag == OID && self.frame.kind.is_empty() => {
                Role::Kept(Field::Kind)
            }
            Role::ContentInfo if tag == context(0) && is_fresh => {
                self.frame.kind()?;
                Role::Explicit
            }
            Role::Explicit if tag == SEQUENCE && is_fresh => Role::Structure,
            Role::Structure => self.role_in_structure(tag)?,
            Role::Encapsulation if !self.content_seen => {
                self.content_seen = tag & !CONSTRUCTED == IMPLICIT_0;
                if self.content_seen { Role::Content } else { Role::Kept(Field::Beside) }
            }
            Role::Content if tag & !CONSTRUCTED == OCTET_STRING => Role::Content,
            Role::Kept(field) => Role::Kept(field),
            _ => return Err(Error::Malformed("an element is out of place")),
        })
    }

    fn role_in_structure(&mut self, tag: u8) -> Result<Role, Error> {
        if self.encapsulation_seen {
            return Ok(Role::Kept(Field::After));
        }
        // The content is in the first SEQUENCE, unless that names a compression algorithm.
        self.sequences_seen += u8::from(tag == SEQUENCE);
        let wanted = if self.frame.kind()? == Kind::Compressed { 2 } else { 1 };
        self.encapsulation_seen = self.sequences_seen == wanted;
        Ok(if self.encapsulation_seen { Role::Encapsulation } else { Role::Kept(Field::Before) })
    }

    fn keep(&mut self, role: Role, bytes: &[u8]) -> Result<(), Error> {
        let Role::Kept(field) = role else { return Ok(()) };
        self.kept_bytes += bytes.len();
        if self.kept_bytes > FRAME_BYTES_MAX {
            return Err(Error::FrameTooLarge);
        }
        let frame = &mut self.frame;
        let kept = match field {
            Field::Kind => &mut frame.kind,
            Field::Before => &mut frame.before,
            Field::Beside => &mut frame.beside,
            Field::After => &mut frame.after,
        };
        kept.extend_from_slice(bytes);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::der;

    /// A SignedData up to and including the opening of its `[0]` content, all indefinite.
    fn opening() -> Vec<u8> {
        let kind = der::object(oid::SIGNED_DATA);
        [b"\x30\x80", &kind[..], b"\xa0\x80\x30\x80\x31\x80\x05\x00\0\0\x30\x80\xa0\x80"].concat()
    }

    fn read(rest: &[u8], piece: usize) -> Result<(Vec<u8>, Frame), Error> {
        let (mut reader, mut content) = (Reader::default(), Vec::new());
        for mut piece in [&opening(), rest].concat().chunks(piece) {
            while let Some(event) = reader.next(&mut piece)? {
                if let Event::Content(bytes) = event {
                    content.extend_from_slice(bytes);
                }
            }
        }
        Ok((content, reader.finish()?))
    }

    #[test]
    fn nested_strings_of_any_length_form_are_joined() {
        let rest =
            b"\x24\x80\x04\x02ab\x04\x00\x24\x05\x04\x81\x02cd\0\0\0\0\0\0\x31\x00\0\0\0\0\0\0\r\n";
        for piece in 1..64 {
            let (content, frame) = read(rest, piece).unwrap();
            assert_eq!(content, b"abcd");
            assert_eq!(frame.before, b"\x31\x80\x05\x00\0\0");
            assert_eq!(frame.after, b"\x31\x00");
        }
    }

    #[test]
    fn bad_structures_are_refused() {
        let huge = [b"\0\0\0\0\x31\x84\x7f\0\0\0", &vec![0; FRAME_BYTES_MAX][..]].concat();
        for (rest, expected) in [
            (&b"\x04\x05ab"[..], "ends early"),
            (b"\x04\x88\xff\xff\xff\xff\xff\xff\xff\xffab", "ends early"),
            (b"\x24\x03\x04\x02ab", "longer than its container"),
            (b"\x24\x02\0\0", "closes nothing"),
            (b"\x04\x80", "impossible length"),
            (b"\0\0\xa0\x00", "out of place"),
            (b"\0\0\0\0\0\0\0\0\0\0x", "other data follows"),
            (&b"\x24\x80".repeat(BER_DEPTH_MAX), "nests deeper"),
            (&huge, "pass the limit"),
        ] {
            let error = read(rest, 4096).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
