//! The faults that a 997, 999, TA1 or CONTRL names. An [`Outline`](crate::Outline) of the answered
//! document then puts them into words.

mod codes;
mod edifact;
mod x12;

use std::collections::BTreeMap;

use crate::inspector::{Inspector, Segments};
use crate::segment::{Segment, Standard};
use crate::{Field, Outcome};

/// Of one envelope.
const FAULTS_MAX: usize = 20;
/// So that one bad document does not hide the others.
const DOCUMENT_FAULTS_MAX: usize = 5;

/// A transaction set or an EDIFACT message.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct DocumentId {
    /// The reference of its EDIFACT group, if it has one.
    pub group: String,
    pub control_number: String,
    pub document_type: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Fault {
    /// `None` for one of the envelope itself.
    pub document: Option<DocumentId>,
    /// The segment's position in its document, whose header is 1.
    pub position: Option<u32>,
    /// The segment's tag, if the acknowledgement gives it.
    pub tag: String,
    /// Further places in words, such as a loop and an element.
    pub places: Vec<String>,
    pub why: String,
    /// Its document is accepted in spite of it.
    pub is_tolerated: bool,
}

/// What an acknowledgement finds wrong with one envelope.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Faults {
    /// Those that caused a rejection come first.
    pub(crate) kept: Vec<Fault>,
    pub(crate) omitted: u64,
}

impl Faults {
    fn add(&mut self, fault: Fault) {
        let rank = |fault: &Fault| (fault.is_tolerated, fault.document.is_some());
        let at = self.kept.partition_point(|other| rank(other) <= rank(&fault));
        self.kept.insert(at, fault);
        if self.kept.len() > FAULTS_MAX {
            self.kept.pop();
            self.omitted += 1;
        }
    }
}

/// The faults of one document, until the verdict on it is known.
#[derive(Default)]
struct DocumentFaults {
    id: DocumentId,
    faults: Faults,
}

impl DocumentFaults {
    fn add(&mut self, fault: Fault) {
        if self.faults.kept.len() < DOCUMENT_FAULTS_MAX {
            self.faults.kept.push(fault);
        } else {
            self.faults.omitted += 1;
        }
    }

    fn end(mut self, verdict: Option<Outcome>, envelope: &mut Faults) {
        let is_tolerated = matches!(verdict, Some(Outcome::Accepted | Outcome::AcceptedWithErrors));
        if self.faults.kept.is_empty() {
            self.faults.kept.extend(verdict.and_then(unexplained));
        }
        envelope.omitted += self.faults.omitted;
        for fault in self.faults.kept {
            envelope.add(Fault { document: Some(self.id.clone()), is_tolerated, ..fault });
        }
    }
}

/// For a verdict that needs a reason and has none.
pub(crate) fn unexplained(verdict: Outcome) -> Option<Fault> {
    let why = match verdict {
        Outcome::Received | Outcome::Accepted => return None,
        Outcome::AcceptedWithErrors => "it has errors, which are not named",
        Outcome::PartlyAccepted => "a part is rejected, and neither it nor the reason is named",
        Outcome::Rejected => "rejected, with no reason given",
    };
    Some(Fault { why: why.into(), ..Fault::default() })
}

/// By the key of the envelope, as [`Acknowledgement::key`](crate::Acknowledgement::key) has it.
#[derive(Default)]
struct Found(BTreeMap<String, Faults>);

impl Found {
    fn add(&mut self, key: String, faults: Faults) {
        if !faults.kept.is_empty() && self.0.len() < Field::Acknowledgement.values_max() {
            self.0.entry(key).or_insert(faults);
        }
    }
}

#[derive(Default)]
struct Readers {
    x12: x12::Reader,
    edifact: edifact::Reader,
    found: Found,
}

impl Readers {
    fn read(&mut self, segment: Segment<'_>) {
        match segment.syntax.standard {
            Standard::X12 => self.x12.read(segment, &mut self.found),
            Standard::Edifact => self.edifact.read(segment, &mut self.found),
        }
    }
}

/// Reads the acknowledgements of one message. Its memory is bounded.
#[derive(Default)]
pub struct FaultReader {
    segments: Segments,
    readers: Readers,
}

impl FaultReader {
    /// `key` is that of an [`Acknowledgement`](crate::Acknowledgement).
    pub fn faults_of(&self, key: &str) -> Faults {
        self.readers.found.0.get(key).cloned().unwrap_or_default()
    }
}

impl Inspector for FaultReader {
    fn push(&mut self, input: &[u8]) {
        self.segments.push(input, |segment| self.readers.read(segment));
    }

    fn end_document(&mut self) {
        self.segments.end_document(|segment| self.readers.read(segment));
        self.readers.edifact.end_answer(&mut self.readers.found);
    }
}
