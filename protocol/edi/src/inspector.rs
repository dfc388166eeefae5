//! Reads every segment of a document, where a [`Scanner`] passes over most. It is for the few
//! documents that are read again after intake.

use crate::envelope::{Parties, group_key, interchange_key, unpadded};
use crate::segment::{Segment, Syntax};
use crate::{Scanner, x12};

/// Bounds the segments that are held at one time.
const PIECE_BYTES: usize = 16 << 10;

/// Takes the documents of one message in turn, each in pieces of any size.
pub trait Inspector {
    fn push(&mut self, input: &[u8]);
    fn end_document(&mut self);
}

pub(crate) struct KeptSegment {
    pub bytes: Vec<u8>,
    pub syntax: Syntax,
}

pub(crate) struct Segments(Scanner);

impl Default for Segments {
    fn default() -> Segments {
        Segments(Scanner::keeping_segments())
    }
}

fn read_all(kept: Vec<KeptSegment>, read: &mut impl FnMut(Segment<'_>)) {
    for KeptSegment { bytes, syntax } in &kept {
        read(Segment { bytes, syntax });
    }
}

impl Segments {
    pub fn push(&mut self, input: &[u8], mut read: impl FnMut(Segment<'_>)) {
        for piece in input.chunks(PIECE_BYTES) {
            self.0.push(piece);
            read_all(self.0.take_segments(), &mut read);
        }
    }

    pub fn end_document(&mut self, mut read: impl FnMut(Segment<'_>)) {
        read_all(std::mem::take(self).0.finish_segments(), &mut read);
    }
}

/// The X12 interchange and group that are open, for the keys of envelopes.
#[derive(Default)]
pub(crate) struct X12Envelopes {
    interchange: Parties,
    group: Parties,
}

impl X12Envelopes {
    /// Returns the interchange's key.
    pub fn start_interchange(&mut self, isa: Segment<'_>) -> String {
        self.interchange = Parties { sender: isa.value(6).into(), receiver: isa.value(8).into() };
        interchange_key(&isa.value(13), &self.interchange.sender, &self.interchange.receiver)
    }

    /// Returns the group's key.
    pub fn start_group(&mut self, gs: Segment<'_>) -> String {
        self.group = Parties { sender: gs.value(2).into(), receiver: gs.value(3).into() };
        let X12Envelopes { interchange: outer, group: inner } = &*self;
        let parties = [&*outer.sender, &outer.receiver, &inner.sender, &inner.receiver];
        group_key(unpadded(&gs.value(6)), &gs.code(1), parties)
    }

    pub fn answered_interchange(&self, ta1: Segment<'_>) -> String {
        interchange_key(&ta1.value(1), &self.interchange.receiver, &self.interchange.sender)
    }

    pub fn answered_group(&self, ak1: Segment<'_>) -> String {
        x12::answered_group(&self.interchange, &self.group, ak1)
    }
}
