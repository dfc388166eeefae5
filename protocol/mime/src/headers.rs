//! A block of header fields, of an HTTP message or a MIME part.

use std::borrow::Cow;

use crate::Parameterized;
use crate::words::decode_unlabelled;

/// Header fields in their order, unfolded. No value holds a line break.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Headers(Vec<(Cow<'static, str>, String)>);

impl Headers {
    /// No fields.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads fields up to the first empty line. Lines may end in CRLF or LF.
    ///
    /// A line that is not a field, such as an HTTP request line, is skipped.
    pub fn parse(block: &[u8]) -> Self {
        let mut headers = Self(Vec::with_capacity(16));
        let mut field = Vec::with_capacity(256);
        for line in block.split(|&byte| byte == b'\n') {
            let line = line.strip_suffix(b"\r").unwrap_or(line);
            match line.first() {
                None => break,
                Some(b' ' | b'\t') => {}
                Some(_) => headers.take_field(&mut field),
            }
            for piece in line.split(|&byte| byte.is_ascii_control() && byte != b'\t') {
                field.extend_from_slice(piece);
            }
        }
        headers.take_field(&mut field);
        headers
    }

    fn take_field(&mut self, field: &mut Vec<u8>) {
        field.extend_from_slice(b"\r\n\r\n");
        let mut slot = [httparse::EMPTY_HEADER];
        if let Ok(httparse::Status::Complete((_, [header]))) =
            httparse::parse_headers(field, &mut slot)
        {
            let value = decode_unlabelled(header.value.trim_ascii()).into_owned();
            self.0.push((header.name.to_owned().into(), value));
        }
        field.clear();
    }

    /// Adds a field. Control characters become spaces, so that no text can start a field of its own.
    pub fn push(&mut self, name: impl Into<Cow<'static, str>>, value: impl Into<String>) {
        let mut value = value.into();
        if value.contains(char::is_control) {
            value = value.replace(char::is_control, " ");
        }
        self.0.push((name.into(), value));
    }

    /// Adds all the fields of `other`.
    pub fn append(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// The first field of that name, in any letter case.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    /// Names and values, in order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (&**name, &**value))
    }

    /// One CRLF-ended line per field, never folded, without the empty line that ends a block.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut block = Vec::with_capacity(256);
        for (name, value) in self.iter() {
            for piece in [name, ": ", value, "\r\n"] {
                block.extend_from_slice(piece.as_bytes());
            }
        }
        block
    }

    /// The `Content-Type`; its value is empty if there is none.
    pub fn content_type(&self) -> Parameterized {
        Parameterized::parse(self.get("Content-Type").unwrap_or_default())
    }

    /// The `Content-Transfer-Encoding` in lower case; empty if there is none.
    pub fn transfer_encoding(&self) -> String {
        let field = self.get("Content-Transfer-Encoding").unwrap_or_default();
        Parameterized::parse(field).value().to_owned()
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
            assert_eq!(Headers::parse(&block).file_name().as_deref(), Some("Müller.edi"));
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
