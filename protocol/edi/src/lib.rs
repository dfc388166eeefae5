//! Reads the envelopes of X12 and EDIFACT interchanges as they stream by, for search and routing.
//!
//! A [`Scanner`] validates nothing and never fails: what it cannot read yields no [`Identifiers`].
//! Its memory is bounded, and where the input is cut into pieces changes no result.
//! [`Format`] says whether a document is X12, EDIFACT or XML. A [`Cutter`] finds the interchanges of a
//! file that is to be split. A [`FaultReader`] and an [`Outline`] say what an acknowledgement finds
//! wrong.

mod binary;
mod boundary;
mod cutter;
mod edifact;
mod envelope;
mod faults;
mod header;
mod identifiers;
mod inspector;
mod markup;
mod outline;
mod piece;
mod scanner;
mod segment;
mod splitter;
mod start;
mod trailer;
mod x12;

pub use cutter::{Cutter, PIECES_MAX};
pub use envelope::{Acknowledgement, Envelope, Level, Outcome};
pub use faults::{FaultReader, Faults};
pub use identifiers::{Field, Identifiers};
pub use inspector::Inspector;
pub use outline::Outline;
pub use piece::{Flaw, Piece, Receiver};
pub use scanner::{Format, Scanner};
