//! The innermost entity: one document, or a `multipart/related` of several (RFC 6362).

use consign_mime::{Base64Encoder, Parameterized, attachment_disposition, quote};

use super::{PackError, header_block, random_boundary};
use crate::media_type::{OCTET_STREAM, Structure};
use crate::request::is_printable;
use crate::{Headers, PARTS_MAX, PartInfo};

/// These keep each field within MIME's line of 998 characters, even when it is percent-encoded.
const CONTENT_TYPE_BYTES_MAX: usize = 900;
const FILE_NAME_BYTES_MAX: usize = 300;

/// Gives the entity's body piece by piece.
pub(super) struct Documents {
    boundary: Option<String>,
    /// The headers of the documents that have not begun.
    waiting: std::vec::IntoIter<Headers>,
    base64: Option<Base64Encoder>,
    ready: Vec<u8>,
    ready_was_given: bool,
}

impl Documents {
    /// Also returns the entity's headers.
    pub(super) fn new(parts: &[PartInfo], base64: bool) -> Result<(Self, Headers), PackError> {
        if !(1..=PARTS_MAX).contains(&parts.len()) {
            return Err(PackError::PartCount(parts.len()));
        }
        let is_single = parts.len() == 1;
        let headers: Vec<_> =
            parts.iter().map(|part| part_headers(part, is_single, base64)).collect();
        let mut waiting = headers.into_iter();
        let mut headers = waiting.next().unwrap_or_default();
        let (mut boundary, mut ready) = (None, Vec::new());
        if !is_single {
            let boundary = boundary.insert(random_boundary()?);
            ready = [format!("--{boundary}\r\n").into_bytes(), header_block(&headers)].concat();
            headers = multipart_headers(&headers, boundary, base64);
        }
        let base64 = base64.then(Base64Encoder::default);
        Ok((Self { boundary, waiting, base64, ready, ready_was_given: false }, headers))
    }

    pub(super) fn encode<'a>(&'a mut self, content: &'a [u8]) -> &'a [u8] {
        self.drop_given();
        match &mut self.base64 {
            Some(encoder) => encoder.push(content, &mut self.ready),
            None if self.ready.is_empty() => return content,
            None => self.ready.extend_from_slice(content),
        }
        &self.ready
    }

    pub(super) fn next_part(&mut self) -> Result<&[u8], PackError> {
        let headers = self.waiting.next().ok_or(PackError::PartsMiscounted)?;
        self.end_part("\r\n");
        self.ready.extend(header_block(&headers));
        Ok(&self.ready)
    }

    pub(super) fn finish(&mut self) -> Result<&[u8], PackError> {
        if self.waiting.next().is_some() {
            return Err(PackError::PartsMiscounted);
        }
        self.end_part("--\r\n");
        Ok(&self.ready)
    }

    fn end_part(&mut self, after_boundary: &str) {
        self.drop_given();
        if let Some(encoder) = &mut self.base64 {
            encoder.finish(&mut self.ready);
        }
        if let Some(boundary) = &self.boundary {
            self.ready.extend(format!("\r\n--{boundary}{after_boundary}").into_bytes());
        }
    }

    /// The first call keeps the opening boundary that `new` left.
    fn drop_given(&mut self) {
        if std::mem::replace(&mut self.ready_was_given, true) {
            self.ready.clear();
        }
    }
}

fn part_headers(part: &PartInfo, is_single: bool, base64: bool) -> Headers {
    let mut headers = Headers::new();
    headers.push("Content-Type", content_type(part.content_type.trim(), is_single));
    headers.push("Content-Transfer-Encoding", if base64 { "base64" } else { "binary" });
    if let Some(name) = part.file_name.as_deref().filter(|name| !name.is_empty()) {
        let name = &name[..name.floor_char_boundary(FILE_NAME_BYTES_MAX)];
        headers.push("Content-Disposition", attachment_disposition(name));
    }
    headers
}

/// A lone document whose type looks like a layer would be taken apart by the receiver.
fn content_type(given: &str, is_single: bool) -> String {
    let parsed = Parameterized::parse(given);
    let looks_like_layer = is_single && Structure::of(parsed.value()) != Structure::Document;
    let is_usable = |text: &&str| {
        is_printable(text)
            && text.len() <= CONTENT_TYPE_BYTES_MAX
            && text.contains('/')
            && !looks_like_layer
    };
    [given, parsed.value()].into_iter().find(is_usable).unwrap_or(OCTET_STREAM).to_owned()
}

fn multipart_headers(first: &Headers, boundary: &str, base64: bool) -> Headers {
    let root_type = quote(first.content_type().value());
    let mut headers = Headers::new();
    headers.push(
        "Content-Type",
        format!("multipart/related; type={root_type}; boundary=\"{boundary}\""),
    );
    if !base64 {
        headers.push("Content-Transfer-Encoding", "binary");
    }
    headers
}
