//! Outgoing headers. Their names go out as they were spelled: some AS2 peers do not find
//! `AS2-From` under `as2-from` or `As2-From`.

/// Header lines, each with its CRLF.
#[derive(Default, Clone)]
pub struct Headers {
    lines: Vec<u8>,
    /// The name of a header that was left out, since HTTP does not allow it.
    invalid: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("the header {0:?} holds a character that HTTP does not allow")]
pub(crate) struct InvalidHeader(String);

fn is_named(line: &[u8], name: &str) -> bool {
    line.get(name.len()) == Some(&b':') && line[..name.len()].eq_ignore_ascii_case(name.as_bytes())
}

impl Headers {
    /// Takes header lines, each with its CRLF, that this hub has written before.
    pub fn from_lines(lines: &[u8]) -> Headers {
        let mut headers = Headers { lines: Vec::with_capacity(2 * lines.len()), invalid: None };
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', lines) {
            let line = &lines[start..end];
            let (name, value) = line.split_at(memchr::memchr(b':', line).unwrap_or(0));
            let value = value.get(1..).unwrap_or_default().trim_ascii();
            headers.add(&String::from_utf8_lossy(name), value);
            start = end + 1;
        }
        headers
    }

    /// A name without a capital has no spelling of its own, and gets the usual one.
    pub fn add(&mut self, name: &str, value: impl AsRef<[u8]>) {
        let value = value.as_ref();
        let is_token =
            |byte: u8| byte.is_ascii_alphanumeric() || b"-!#$%&'*+.^_`|~".contains(&byte);
        // Without an early exit, the compiler checks many bytes at once.
        let has_control = value
            .iter()
            .fold(false, |found, &byte| found | (byte.is_ascii_control() && byte != b'\t'));
        if name.is_empty() || !name.bytes().all(is_token) || has_control {
            self.invalid = Some(name.to_owned());
            return;
        }
        let start = self.lines.len();
        self.lines.extend_from_slice(name.as_bytes());
        if !name.bytes().any(|byte| byte.is_ascii_uppercase()) {
            let words = self.lines[start..].split_mut(|&byte| byte == b'-');
            words.filter_map(<[u8]>::first_mut).for_each(u8::make_ascii_uppercase);
        }
        [b": ", value, b"\r\n"].into_iter().for_each(|piece| self.lines.extend_from_slice(piece));
    }

    /// Replaces any earlier value.
    pub fn set(&mut self, name: &str, value: impl AsRef<[u8]>) {
        if self.has(name) {
            let lines = self.lines.split_inclusive(|&byte| byte == b'\n');
            self.lines = lines.filter(|line| !is_named(line, name)).flatten().copied().collect();
        }
        self.add(name, value);
    }

    /// Leaves any earlier value.
    pub fn set_default(&mut self, name: &str, value: impl AsRef<[u8]>) {
        if !self.has(name) {
            self.add(name, value);
        }
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        let starts = memchr::memchr_iter(b'\n', &self.lines).map(|end| end + 1);
        std::iter::once(0).chain(starts).any(|start| is_named(&self.lines[start..], name))
    }

    /// A whole message: `start_line`, which has its CRLF, these headers, and the start of the body.
    pub(crate) fn into_message(
        self,
        start_line: &str,
        body: &[u8],
    ) -> Result<Vec<u8>, InvalidHeader> {
        match self.invalid {
            Some(name) => Err(InvalidHeader(name)),
            None => Ok([start_line.as_bytes(), &self.lines, b"\r\n", body].concat()),
        }
    }
}

impl<N: AsRef<str>, V: AsRef<[u8]>> FromIterator<(N, V)> for Headers {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        let mut headers = Headers::default();
        pairs.into_iter().for_each(|(name, value)| headers.add(name.as_ref(), value));
        headers
    }
}
