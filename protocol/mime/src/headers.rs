//! A block of header fields, of an HTTP message or a MIME part.

use std::ops::Range;

use smol_str::SmolStr;

use crate::Parameterized;
use crate::words::decode_unlabelled;

/// Header fields in their order, unfolded. No value holds a line break.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Headers {
    /// A line `name: value` with a CRLF for each field.
    text: String,
    /// Where each name is, and where its value ends.
    fields: Vec<(Range<usize>, usize)>,
    /// The values that were not UTF-8, as they came, each with its field's number.
    undecoded: Vec<(usize, Vec<u8>)>,
}

const SEPARATOR: &str = ": ";
/// Most blocks that are written fit into this.
const TEXT_BYTES_USUAL: usize = 512;
const FIELDS_USUAL: usize = 16;

/// Without an early exit, the compiler checks many bytes at once.
fn has_any(bytes: &[u8], is_it: impl Fn(u8) -> bool) -> bool {
    bytes.iter().fold(false, |found, &byte| found | is_it(byte))
}

impl Headers {
    /// No fields.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads fields up to the first empty line. Lines may end in CRLF or LF.
    ///
    /// A line that is not a field, such as an HTTP request line, is skipped.
    pub fn parse(block: &[u8]) -> Self {
        let mut headers = Self::new();
        let (mut start, mut line_start) = (0, 0);
        for end in memchr::memchr_iter(b'\n', block).chain([block.len()]) {
            if matches!(&block[line_start..end], b"" | b"\r") {
                break;
            }
            line_start = end + 1;
            if !matches!(block.get(line_start), Some(b' ' | b'\t')) {
                headers.read_field(&block[start..end]);
                start = line_start;
            }
        }
        headers
    }

    /// `field` has its folds, and lacks its last LF.
    fn read_field(&mut self, field: &[u8]) {
        let field = field.strip_suffix(b"\r").unwrap_or(field);
        let is_dropped = |byte: u8| byte.is_ascii_control() && byte != b'\t';
        if has_any(field, is_dropped) {
            let kept: Vec<u8> = field.iter().copied().filter(|&byte| !is_dropped(byte)).collect();
            return self.read_field(&kept);
        }
        let is_token =
            |byte: &u8| byte.is_ascii_alphanumeric() || b"-!#$%&'*+.^_`|~".contains(byte);
        let (name, rest) = field.split_at(field.iter().take_while(|byte| is_token(byte)).count());
        if let (Ok(name), [b':', value @ ..]) = (str::from_utf8(name), rest)
            && !name.is_empty()
        {
            let value = value.trim_ascii();
            let text = decode_unlabelled(value);
            if text.len() != value.len() {
                self.undecoded.push((self.fields.len(), value.to_vec()));
            }
            self.add(name, &text);
        }
    }

    fn add(&mut self, name: &str, value: &str) {
        if self.fields.is_empty() {
            self.text.reserve(TEXT_BYTES_USUAL);
            self.fields.reserve(FIELDS_USUAL);
        }
        let start = self.text.len();
        self.text.extend([name, SEPARATOR, value]);
        self.fields.push((start..start + name.len(), self.text.len()));
        self.text.push_str("\r\n");
    }

    /// Adds a field. Control characters become spaces, so that no text can start a field of its own.
    pub fn push(&mut self, name: impl AsRef<str>, value: impl AsRef<str>) {
        let (name, value) = (name.as_ref(), value.as_ref());
        match has_any(value.as_bytes(), |byte| !matches!(byte, b' '..=b'~')) {
            true => self.add(name, &value.replace(char::is_control, " ")),
            false => self.add(name, value),
        }
    }

    /// Adds all the fields of `other`.
    pub fn append(&mut self, other: Self) {
        other.iter().for_each(|(name, value)| self.add(name, value));
    }

    /// The first field of that name, in any letter case.
    pub fn get(&self, name: &str) -> Option<&str> {
        let is_it = |key: &Range<usize>| {
            key.len() == name.len() && self.text[key.clone()].eq_ignore_ascii_case(name)
        };
        let (key, end) = self.fields.iter().find(|(key, _)| is_it(key))?;
        Some(&self.text[key.end + SEPARATOR.len()..*end])
    }

    /// As [`get`](Self::get), but in the character set in which it came.
    pub fn get_bytes(&self, name: &str) -> Option<&[u8]> {
        let (number, (_, text)) =
            self.iter().enumerate().find(|(_, (key, _))| key.eq_ignore_ascii_case(name))?;
        let undecoded = self.undecoded.iter().find(|(field, _)| *field == number);
        Some(undecoded.map_or(text.as_bytes(), |(_, bytes)| bytes))
    }

    /// Names and values, in order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.fields.iter().map(|(name, end)| {
            (&self.text[name.clone()], &self.text[name.end + SEPARATOR.len()..*end])
        })
    }

    /// One CRLF-ended line per field, never folded, without the empty line that ends a block.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.text.as_bytes().to_vec()
    }

    /// The `Content-Type`; its value is empty if there is none.
    pub fn content_type(&self) -> Parameterized {
        Parameterized::parse(self.get("Content-Type").unwrap_or_default())
    }

    /// The `Content-Transfer-Encoding` in lower case; empty if there is none.
    pub fn transfer_encoding(&self) -> SmolStr {
        let field = self.get("Content-Transfer-Encoding").unwrap_or_default();
        Parameterized::parse(field).value().into()
    }

    /// The decoded file name from `Content-Disposition`, else from the type's `name`. It is
    /// whatever the sender wrote: see [`safe_file_name`](crate::safe_file_name).
    pub fn file_name(&self) -> Option<String> {
        let disposition = self.get("Content-Disposition").map(Parameterized::parse);
        disposition
            .and_then(|disposition| disposition.text("filename"))
            .or_else(|| self.content_type().text("name"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_are_unfolded_and_found_in_any_case() {
        let headers = Headers::parse(
            b"POST http://hub:4080/as2 HTTP/1.1\r\nas2-to:  B \nContent-Type: a/b;\r\n\tx=1\r\n\r\nC: d",
        );
        assert_eq!(
            headers.iter().collect::<Vec<_>>(),
            [("as2-to", "B"), ("Content-Type", "a/b;\tx=1")]
        );
        assert_eq!(headers.get("AS2-To"), Some("B"));
    }

    #[test]
    fn raw_names_are_read_as_utf8_or_else_latin1() {
        for name in [&b"M\xc3\xbcller.edi"[..], b"M\xfcller.edi"] {
            let block = [b"Content-Disposition: attachment; filename=", name].concat();
            let headers = Headers::parse(&[b"A: \xe4\r\n", &block[..]].concat());
            assert_eq!(headers.file_name().as_deref(), Some("Müller.edi"));
            assert!(headers.get_bytes("content-disposition").unwrap().ends_with(name));
        }
    }

    #[test]
    fn the_types_name_serves_when_the_disposition_has_none() {
        let block =
            b"Content-Type: a/b; name=x.edi\nContent-Disposition: attachment; filename=\"\"";
        assert_eq!(Headers::parse(block).file_name().as_deref(), Some("x.edi"));
    }

    #[test]
    fn a_value_cannot_start_another_field() {
        let mut headers = Headers::new();
        headers.push("Subject", "a\r\nAS2-To: X");
        assert_eq!(headers.to_bytes(), b"Subject: a  AS2-To: X\r\n");
    }
}
