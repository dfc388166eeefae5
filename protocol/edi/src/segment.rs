//! The separators in force, and the values of one segment.

use std::borrow::Cow;

use encoding_rs::{Encoding, WINDOWS_1252};

/// Twice the longest identifier that either standard allows.
const VALUE_BYTES_MAX: usize = 140;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standard {
    X12,
    Edifact,
}

#[derive(Debug, Clone)]
pub(crate) struct Syntax {
    pub standard: Standard,
    pub element: u8,
    /// None in X12, where no value that is read has components, and some hold that character.
    pub component: Option<u8>,
    pub release: Option<u8>,
    pub terminator: u8,
    /// What may stand before `terminator` and is no data, as when that ends a UTF-8 character.
    pub before_terminator: Vec<u8>,
    /// For values that are not UTF-8.
    pub encoding: &'static Encoding,
}

impl Syntax {
    pub fn x12(element: u8, terminator: u8, before_terminator: &[u8]) -> Syntax {
        Syntax {
            standard: Standard::X12,
            element,
            component: None,
            release: None,
            terminator,
            before_terminator: before_terminator.to_vec(),
            encoding: WINDOWS_1252,
        }
    }

    pub fn edifact(component: u8, element: u8, release: Option<u8>, terminator: u8) -> Syntax {
        let (standard, component) = (Standard::Edifact, Some(component));
        Syntax { standard, component, release, ..Syntax::x12(element, terminator, &[]) }
    }

    /// `is_released` says, from one piece of input to the next, that a release character has come
    /// and the byte that it protects has not.
    #[inline]
    pub fn find_terminator(&self, input: &[u8], is_released: &mut bool) -> Option<usize> {
        let Some(release) = self.release else { return memchr::memchr(self.terminator, input) };
        let mut at = 0;
        loop {
            if *is_released {
                let is_wrap = |byte: u8| is_line_end(byte) && byte != self.terminator;
                at += input[at..].iter().position(|&byte| !is_wrap(byte))? + 1;
                *is_released = false;
            }
            at += memchr::memchr2(self.terminator, release, &input[at..])?;
            if input[at] == self.terminator {
                return Some(at);
            }
            *is_released = true;
            at += 1;
        }
    }
}

pub(crate) fn is_line_end(byte: u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}

/// Without its terminator and without line ends, and with its tag in upper case.
#[derive(Clone, Copy)]
pub(crate) struct Segment<'a> {
    pub bytes: &'a [u8],
    pub syntax: &'a Syntax,
}

impl<'a> Segment<'a> {
    pub fn tag(self) -> &'a [u8] {
        self.raw(0, 0)
    }

    /// The element at `position`, counted from 1, or its first component.
    pub fn value(self, position: usize) -> Cow<'a, str> {
        self.component(position, 0)
    }

    /// As [`value`](Self::value), for one from a code list. All such codes are in upper case.
    pub fn code(self, position: usize) -> Cow<'a, str> {
        let mut code = self.value(position);
        if code.bytes().any(|byte| byte.is_ascii_lowercase()) {
            code.to_mut().make_ascii_uppercase();
        }
        code
    }

    /// Empty if it is missing, or is nothing that an identifier could be.
    pub fn component(self, position: usize, component: usize) -> Cow<'a, str> {
        let raw = self.raw(position, component).trim_ascii();
        if raw.len() > VALUE_BYTES_MAX || raw.iter().any(u8::is_ascii_control) {
            return Cow::Borrowed("");
        }
        match self.syntax.release.filter(|release| raw.contains(release)) {
            None => self.decode(raw),
            Some(release) => {
                let (mut plain, mut bytes) = (Vec::new(), raw.iter());
                while let Some(byte) = bytes.next() {
                    plain.extend(if *byte == release { bytes.next() } else { Some(byte) });
                }
                Cow::Owned(self.decode(&plain).into_owned())
            }
        }
    }

    fn decode(self, bytes: &[u8]) -> Cow<'_, str> {
        match str::from_utf8(bytes) {
            Ok(text) => Cow::Borrowed(text),
            Err(_) => self.syntax.encoding.decode_without_bom_handling(bytes).0,
        }
    }

    fn raw(self, position: usize, component: usize) -> &'a [u8] {
        let (mut here, mut start, mut at) = ((0, 0), 0, 0);
        while let Some(&byte) = self.bytes.get(at) {
            if byte == self.syntax.element || Some(byte) == self.syntax.component {
                if here == (position, component) {
                    return &self.bytes[start..at];
                }
                here = if byte == self.syntax.element {
                    (here.0 + 1, 0)
                } else {
                    (here.0, here.1 + 1)
                };
                start = at + 1;
            } else if Some(byte) == self.syntax.release {
                at += 1;
            }
            at += 1;
        }
        if here == (position, component) { &self.bytes[start..] } else { &[] }
    }
}
