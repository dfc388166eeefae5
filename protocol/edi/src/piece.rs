//! What a file is cut into.

use std::fmt;
use std::ops::Range;

use crate::cutter::PIECES_MAX;

/// The most text between two interchanges that counts as a vendor's lines.
pub const VENDOR_BYTES_MAX: usize = 512;

/// One interchange with the blanks after it, or bytes that are none.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Piece {
    /// Where it lies in the file.
    pub range: Range<u64>,
    pub receiver: Result<Receiver, Flaw>,
    /// A vendor's lines just before it. They are in no piece's range.
    pub text_before: Option<String>,
    /// The same, at the end of the file.
    pub text_after: Option<String>,
}

impl Piece {
    pub(crate) fn new(range: Range<u64>, receiver: Result<Receiver, Flaw>) -> Piece {
        Piece { range, receiver, text_before: None, text_after: None }
    }

    /// True for a broken one too.
    pub fn is_interchange(&self) -> bool {
        !matches!(self.receiver, Err(Flaw::NotEdi | Flaw::TooMany | Flaw::OtherText))
    }
}

/// ISA07 and ISA08, or the recipient of a UNB, without padding.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Receiver {
    /// Empty if there is none.
    pub qualifier: String,
    pub id: String,
}

impl fmt::Display for Receiver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.qualifier.as_str() {
            "" => f.write_str(&self.id),
            qualifier => write!(f, "{qualifier}:{}", self.id),
        }
    }
}

/// Why a piece must go to nobody.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flaw {
    /// The piece is the whole file.
    NotEdi,
    /// The piece is the whole file.
    TooMany,
    OtherText,
    NoHeader,
    NoReceiver,
    /// With the tag of the closing segment.
    NoTrailer(&'static str),
    WrongTrailer,
    WrongLength,
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Flaw::NotEdi => f.write_str("the file holds no X12 or EDIFACT interchange"),
            Flaw::TooMany => write!(f, "the file holds more than {PIECES_MAX} interchanges"),
            Flaw::OtherText => {
                write!(f, "the text is in no interchange, and has over {VENDOR_BYTES_MAX} bytes")
            }
            Flaw::NoHeader => f.write_str("the interchange has no ISA or UNB that can be read"),
            Flaw::NoReceiver => f.write_str("the interchange names no receiver"),
            Flaw::NoTrailer(tag) => write!(f, "the interchange lacks its closing {tag} segment"),
            Flaw::WrongTrailer => f.write_str(
                "the interchange's closing segment does not repeat the control number of its header",
            ),
            Flaw::WrongLength => {
                f.write_str("the interchange has binary data of another length than it states")
            }
        }
    }
}
