//! Reads BER elements that are wholly in memory.

use crate::{BER_DEPTH_MAX, Digest, Error, oid};

pub(crate) const END_OF_CONTENTS: u8 = 0x00;
pub(crate) const INTEGER: u8 = 0x02;
pub(crate) const BIT_STRING: u8 = 0x03;
pub(crate) const OCTET_STRING: u8 = 0x04;
pub(crate) const OID: u8 = 0x06;
pub(crate) const UTC_TIME: u8 = 0x17;
pub(crate) const GENERALIZED_TIME: u8 = 0x18;
pub(crate) const SEQUENCE: u8 = 0x30;
pub(crate) const SET: u8 = 0x31;
pub(crate) const CONSTRUCTED: u8 = 0x20;
/// `[0]`, primitive.
pub(crate) const IMPLICIT_0: u8 = 0x80;

/// `[number]`, constructed.
pub(crate) const fn context(number: u8) -> u8 {
    0xa0 | number
}

/// An element's tag and length.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Header {
    pub(crate) tag: u8,
    /// `None` is the indefinite length.
    pub(crate) length: Option<u64>,
    /// How many bytes the header itself takes.
    pub(crate) size: usize,
}

impl Header {
    /// `None` if `bytes` ends within the header.
    pub(crate) fn parse(bytes: &[u8]) -> Result<Option<Self>, Error> {
        let &[tag, first, ref rest @ ..] = bytes else { return Ok(None) };
        let (length, extra) = match (tag & 0x1f, first) {
            (0x1f, _) => return Err(Error::Malformed("a tag that CMS does not use")),
            (_, 0..=0x7f) => (Some(u64::from(first)), 0),
            (_, 0x80) if tag & CONSTRUCTED != 0 => (None, 0),
            (_, 0x81..=0x88) => {
                let Some(digits) = rest.get(..usize::from(first & 0x7f)) else { return Ok(None) };
                (Some(big_endian(digits)), digits.len())
            }
            _ => return Err(Error::Malformed("an impossible length")),
        };
        Ok(Some(Self { tag, length, size: 2 + extra }))
    }
}

fn big_endian(digits: &[u8]) -> u64 {
    digits.iter().fold(0, |value, &digit| value << 8 | u64::from(digit))
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Element<'a> {
    pub(crate) tag: u8,
    pub(crate) content: &'a [u8],
    /// The whole element as it came.
    pub(crate) raw: &'a [u8],
}

impl<'a> Element<'a> {
    fn parse(bytes: &'a [u8], depth: usize) -> Result<Self, Error> {
        if depth > BER_DEPTH_MAX {
            return Err(Error::TooDeep);
        }
        let missing = || Error::Malformed("an element is missing or longer than its container");
        let header = Header::parse(bytes)?.ok_or_else(missing)?;
        let body = &bytes[header.size..];
        let (content, trailer) = match header.length {
            Some(length) => (usize::try_from(length).ok().and_then(|length| body.get(..length)), 0),
            None => {
                let mut length = 0;
                while !body[length..].starts_with(&[END_OF_CONTENTS, 0]) {
                    length += Self::parse(&body[length..], depth + 1)?.raw.len();
                }
                (Some(&body[..length]), 2)
            }
        };
        let content = content.ok_or_else(missing)?;
        Ok(Self { tag: header.tag, content, raw: &bytes[..header.size + content.len() + trailer] })
    }

    pub(crate) fn children(self) -> Elements<'a> {
        Elements(self.content)
    }
}

/// The elements of a container, read from the front.
#[derive(Debug, Clone)]
pub(crate) struct Elements<'a>(pub(crate) &'a [u8]);

impl<'a> Elements<'a> {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn any(&mut self) -> Result<Element<'a>, Error> {
        let element = Element::parse(self.0, 0)?;
        self.0 = &self.0[element.raw.len()..];
        Ok(element)
    }

    pub(crate) fn optional(&mut self, tag: u8) -> Result<Option<Element<'a>>, Error> {
        if self.0.first() == Some(&tag) { self.any().map(Some) } else { Ok(None) }
    }

    pub(crate) fn expect(&mut self, tag: u8) -> Result<Element<'a>, Error> {
        self.optional(tag)?.ok_or(Error::Malformed("a required field is missing"))
    }

    pub(crate) fn enter(&mut self, tag: u8) -> Result<Self, Error> {
        Ok(self.expect(tag)?.children())
    }

    /// An OCTET STRING, whole or in pieces.
    pub(crate) fn octets(&mut self) -> Result<Vec<u8>, Error> {
        let Some(pieces) = self.optional(OCTET_STRING | CONSTRUCTED)? else {
            return Ok(self.expect(OCTET_STRING)?.content.to_vec());
        };
        let (mut pieces, mut octets) = (pieces.children(), Vec::new());
        while !pieces.is_empty() {
            octets.extend_from_slice(pieces.expect(OCTET_STRING)?.content);
        }
        Ok(octets)
    }

    /// An INTEGER that is a count or a version.
    pub(crate) fn small_integer(&mut self) -> Result<u16, Error> {
        let digits = self.expect(INTEGER)?.content;
        let value = (digits.len() <= 4).then(|| big_endian(digits));
        value
            .and_then(|value| value.try_into().ok())
            .ok_or(Error::Malformed("a number is too large"))
    }

    /// An AlgorithmIdentifier: its object identifier and whatever parameters follow.
    pub(crate) fn algorithm(&mut self) -> Result<(&'a [u8], Self), Error> {
        let mut fields = self.enter(SEQUENCE)?;
        Ok((fields.expect(OID)?.content, fields))
    }

    /// The digest and the mask's digest with which PSS and OAEP parameters start.
    pub(crate) fn rsa_digests(&mut self) -> Result<(Digest, Digest), Error> {
        let (mut digest, mut mask) = (Digest::Sha1, Digest::Sha1);
        if let Some(field) = self.optional(context(0))? {
            digest = oid::to_digest(field.children().algorithm()?.0)?;
        }
        if let Some(field) = self.optional(context(1))? {
            let (function, mut parameters) = field.children().algorithm()?;
            if function != oid::MGF1 {
                return Err(oid::unsupported("mask function", function));
            }
            mask = oid::to_digest(parameters.algorithm()?.0)?;
        }
        Ok((digest, mask))
    }

    /// The fields of a SEQUENCE of parameters; none if it is NULL or absent.
    pub(crate) fn parameters(&mut self) -> Result<Self, Error> {
        Ok(self.optional(SEQUENCE)?.map_or(Self(&[]), Element::children))
    }
}
