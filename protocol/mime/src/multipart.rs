//! Splits a multipart body at its boundaries without changing a byte of the parts.

use memchr::memmem::Finder;

use crate::{Error, Parameterized};

/// RFC 2046 allows 70 characters; some peers use more.
const BOUNDARY_BYTES_MAX: usize = 200;
/// White space between a boundary and the end of its line.
const PADDING_BYTES_MAX: usize = 64;

/// What a [`Splitter`] has found. Text before the first boundary is dropped.
#[derive(Debug, PartialEq, Eq)]
pub enum Event<'a> {
    /// A part begins.
    PartStart,
    /// More of the part: its headers, then its body.
    Data(&'a [u8]),
    /// The part is complete. With `doubtful_cr`, a CR was left off its end that may be content,
    /// because the multipart's own lines end in a bare LF.
    PartEnd { doubtful_cr: bool },
    /// Bytes after the closing boundary.
    Epilogue(&'a [u8]),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Section {
    Preamble,
    Part,
    Epilogue,
}

/// What follows something that starts like a delimiter.
enum Suffix {
    Incomplete,
    Content,
    Next { len: usize, bare_lf: bool },
    Close,
}

/// A streaming multipart reader. It takes CRLF or bare LF framing.
#[derive(Debug)]
pub struct Splitter {
    /// Finds LF, two dashes and the boundary.
    delimiter: Finder<'static>,
    section: Section,
    bare_lf: bool,
    /// The end of the input so far, if it may be the start of a delimiter.
    held: Vec<u8>,
}

impl Splitter {
    /// A reader for the boundary that `content_type` names.
    pub fn new(content_type: &Parameterized) -> Result<Self, Error> {
        let boundary = content_type.get("boundary").unwrap_or_default();
        if !(1..=BOUNDARY_BYTES_MAX).contains(&boundary.len()) {
            return Err(Error::NoBoundary);
        }
        Ok(Self {
            delimiter: Finder::new(&format!("\n--{boundary}")).into_owned(),
            section: Section::Preamble,
            bare_lf: false,
            // The first boundary needs no line break before it.
            held: b"\n".to_vec(),
        })
    }

    /// Reports what `input` completes.
    pub fn push<E>(
        &mut self,
        mut input: &[u8],
        mut emit: impl FnMut(Event<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        // Only enough is copied to settle what was held; the rest is read where it lies.
        while !self.held.is_empty() && !input.is_empty() {
            let line_max = self.delimiter.needle().len() + PADDING_BYTES_MAX + 3;
            let (joined, rest) = input.split_at(input.len().min(line_max));
            let mut held = std::mem::take(&mut self.held);
            held.extend_from_slice(joined);
            let unsettled = self.scan(&held, &mut emit)?;
            if unsettled <= joined.len() {
                input = &input[joined.len() - unsettled..];
                held.clear();
            } else {
                input = rest;
                held.drain(..held.len() - unsettled);
            }
            self.held = held;
        }
        let unsettled = self.scan(input, &mut emit)?;
        self.held.extend_from_slice(&input[input.len() - unsettled..]);
        Ok(())
    }

    /// Checks that the closing boundary has come.
    pub fn finish(&self) -> Result<(), Error> {
        match self.section {
            Section::Preamble => Err(Error::BoundaryNotFound),
            Section::Part => Err(Error::Truncated),
            Section::Epilogue => Ok(()),
        }
    }

    /// Returns how many bytes at the end of `data` cannot be judged yet.
    fn scan<E>(
        &mut self,
        mut data: &[u8],
        emit: &mut impl FnMut(Event<'_>) -> Result<(), E>,
    ) -> Result<usize, E> {
        let mut from = 0;
        while self.section != Section::Epilogue {
            let Some(at) = self.delimiter.find(&data[from..]).map(|at| from + at) else {
                return self.hold_from(self.partial_delimiter(data), data, emit);
            };
            let end = at + self.delimiter.needle().len();
            let (len, next) = match suffix(&data[end..]) {
                Suffix::Incomplete => return self.hold_from(at, data, emit),
                Suffix::Content => {
                    from = end;
                    continue;
                }
                Suffix::Next { len, bare_lf } => (len, Some(bare_lf)),
                Suffix::Close => (2, None),
            };
            self.end_part(&data[..at], emit)?;
            (data, from) = (&data[end + len..], 0);
            self.section = Section::Epilogue;
            if let Some(bare_lf) = next {
                (self.section, self.bare_lf) = (Section::Part, bare_lf);
                emit(Event::PartStart)?;
            }
        }
        if !data.is_empty() {
            emit(Event::Epilogue(data))?;
        }
        Ok(0)
    }

    /// Where the start of a delimiter ends `data`, or else its length.
    fn partial_delimiter(&self, data: &[u8]) -> usize {
        let needle = self.delimiter.needle();
        let tail = data.len().saturating_sub(needle.len());
        let line_break = memchr::memrchr(b'\n', &data[tail..]).map(|at| tail + at);
        line_break.filter(|&at| needle.starts_with(&data[at..])).unwrap_or(data.len())
    }

    fn hold_from<E>(
        &self,
        at: usize,
        data: &[u8],
        emit: &mut impl FnMut(Event<'_>) -> Result<(), E>,
    ) -> Result<usize, E> {
        let settled = data[..at].strip_suffix(b"\r").unwrap_or(&data[..at]);
        if self.section == Section::Part && !settled.is_empty() {
            emit(Event::Data(settled))?;
        }
        Ok(data.len() - settled.len())
    }

    fn end_part<E>(
        &self,
        last: &[u8],
        emit: &mut impl FnMut(Event<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        if self.section == Section::Part {
            let has_cr = self.hold_from(last.len(), last, emit)? > 0;
            emit(Event::PartEnd { doubtful_cr: has_cr && self.bare_lf })?;
        }
        Ok(())
    }
}

fn suffix(after: &[u8]) -> Suffix {
    let is_padding = |byte: &&u8| matches!(byte, b' ' | b'\t');
    let padding = after.iter().take(PADDING_BYTES_MAX).take_while(is_padding).count();
    match (padding, &after[padding..]) {
        (0, [b'-', b'-', ..]) => Suffix::Close,
        (0, [b'-']) | (_, [] | [b'\r']) => Suffix::Incomplete,
        (_, [b'\n', ..]) => Suffix::Next { len: padding + 1, bare_lf: true },
        (_, [b'\r', b'\n', ..]) => Suffix::Next { len: padding + 2, bare_lf: false },
        _ => Suffix::Content,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Parts in brackets, `?` for a doubtful CR, then the epilogue.
    fn split(body: &str, piece: usize) -> Result<String, Error> {
        let mut splitter = Splitter::new(&Parameterized::parse("multipart/mixed; boundary=b"))?;
        let mut seen = Vec::new();
        for piece in body.as_bytes().chunks(piece) {
            splitter.push(piece, |event| {
                seen.extend_from_slice(match event {
                    Event::PartStart => b"[",
                    Event::Data(bytes) | Event::Epilogue(bytes) => bytes,
                    Event::PartEnd { doubtful_cr: false } => b"]",
                    Event::PartEnd { doubtful_cr: true } => b"?]",
                });
                Ok(())
            })?;
        }
        splitter.finish()?;
        Ok(String::from_utf8(seen).unwrap())
    }

    #[test]
    fn parts_keep_every_byte_between_the_delimiters() {
        for (body, expected) in [
            ("--b\r\none\r\n\r\n--b \t\r\n\ntwo\r\r\n--b--\r\n", Ok("[one\r\n][\ntwo\r]\r\n")),
            ("Date: x\r\n\r\n--b\r\n\r\n--b--", Ok("[]")),
            ("--b\none\r\n--b\ntwo\n--b--", Ok("[one?][two]")),
            ("--b\r\nx--b\r\n--bb\r\n--b-\r\n--b--", Ok("[x--b\r\n--bb\r\n--b-]")),
            ("--b\r\none\r\n--b", Err(Error::Truncated)),
            ("--c\r\none\r\n--c--", Err(Error::BoundaryNotFound)),
        ] {
            for piece in 1..=body.len() {
                assert_eq!(
                    split(body, piece),
                    expected.clone().map(String::from),
                    "{body:?} by {piece}"
                );
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn splitting_the_input_changes_nothing(
            middle in "(\r|\n|\r\n|-|\n--b|x| {1,70}){0,40}",
            piece in 1..200_usize,
        ) {
            let body = format!("--b\r\n{middle}\r\n--b--");
            prop_assert_eq!(split(&body, piece), split(&body, body.len()));
        }
    }
}
