//! What the envelopes of an answered message hold. An acknowledgement knows a document only by its
//! control number and a segment by its position, and people know neither.

use std::collections::BTreeMap;

use crate::envelope::{interchange_key, unpadded};
use crate::faults::{DocumentId, Fault, unexplained};
use crate::inspector::{Inspector, Segments, X12Envelopes};
use crate::segment::{Segment, Standard};
use crate::{Envelope, Faults, Field, Outcome, x12};

/// A fault of a whole envelope names so many of its documents.
const DOCUMENTS_NAMED_MAX: usize = 3;

#[derive(Clone, Default)]
struct Document {
    id: DocumentId,
    is_edifact: bool,
    /// Its own, such as BIG02. `None` until the segment with it has come.
    business_number: Option<String>,
    segments: u32,
}

#[derive(Default)]
struct Contents {
    document_types: Vec<String>,
    first_documents: Vec<Document>,
    documents: u64,
    faults: Faults,
    /// For each of those faults, its document once that is found.
    faulty_documents: Vec<Option<Document>>,
}

#[derive(Default)]
struct Reader {
    /// By key.
    envelopes: BTreeMap<String, Contents>,
    x12: X12Envelopes,
    /// The keys of the interchange and of the X12 group that are open.
    open: [String; 2],
    edifact_group: String,
    document: Option<Document>,
}

/// Its memory is bounded by the envelopes and faults that it is asked about.
#[derive(Default)]
pub struct Outline {
    segments: Segments,
    reader: Reader,
}

impl DocumentId {
    /// Partners drop and add zeros, and leave groups out.
    fn names(&self, other: &DocumentId) -> bool {
        unpadded(&self.control_number) == unpadded(&other.control_number)
            && (self.group.is_empty() || unpadded(&self.group) == unpadded(&other.group))
    }
}

impl Document {
    /// Such as "invoice 4711 (810, ST02 0001)".
    fn name(&self) -> String {
        let DocumentId { document_type, control_number, .. } = &self.id;
        let noun = match document_type.as_str() {
            "810" | "880" | "210" | "INVOIC" => "invoice",
            "850" | "875" | "940" | "ORDERS" => "order",
            "855" | "ORDRSP" => "order response",
            "860" | "ORDCHG" => "order change",
            "856" | "DESADV" => "ship notice",
            "820" | "REMADV" => "remittance",
            _ => "document",
        };
        let number = self.business_number.as_deref().filter(|number| !number.is_empty());
        let number = number.map(|number| format!(" {number}")).unwrap_or_default();
        let header = if self.is_edifact { "UNH" } else { "ST02" };
        format!("{noun}{number} ({document_type}, {header} {control_number})")
    }
}

impl Contents {
    fn add(&mut self, document: &Document) {
        let DocumentId { document_type, control_number, .. } = &document.id;
        let has_room = self.document_types.len() < Field::DocumentType.values_max();
        if has_room && !self.document_types.contains(document_type) {
            self.document_types.push(document_type.clone());
        }
        self.documents += 1;
        if self.first_documents.len() < DOCUMENTS_NAMED_MAX {
            self.first_documents.push(document.clone());
        }
        for (fault, found) in self.faults.kept.iter().zip(&mut self.faulty_documents) {
            let Some(id) = fault.document.as_ref().filter(|id| id.names(&document.id)) else {
                continue;
            };
            let is_exact = |number: &String| *number == id.control_number;
            let is_better =
                |it: &Document| is_exact(control_number) && !is_exact(&it.id.control_number);
            if found.as_ref().is_none_or(is_better) {
                *found = Some(document.clone());
            }
        }
    }

    /// Such as "group 42 with invoice 4711 (810, ST02 0001) and 5 more".
    fn name(&self, envelope: &Envelope<'_>) -> String {
        let mut name = format!("{} {}", envelope.level().name(), envelope.control_number());
        let named: Vec<_> = self.first_documents.iter().map(Document::name).collect();
        if !named.is_empty() {
            name += &format!(" with {}", named.join(", "));
        }
        match self.documents - named.len() as u64 {
            0 => name,
            more => format!("{name} and {more} more"),
        }
    }
}

impl Reader {
    fn read(&mut self, segment: Segment<'_>) {
        let is_edifact = segment.syntax.standard == Standard::Edifact;
        let tag = segment.tag();
        if matches!(tag, b"ISA" | b"GS" | b"ST" | b"UNB" | b"UNG" | b"UNH") {
            self.end_document();
        }
        match (tag, is_edifact) {
            (b"ISA", false) => self.open = [self.x12.start_interchange(segment), String::new()],
            (b"GS", false) => self.open[1] = self.x12.start_group(segment),
            (b"ST", false) => self.start_document(segment, 1, 2),
            (b"UNB", true) => {
                let key = interchange_key(&segment.value(5), &segment.value(2), &segment.value(3));
                self.open = [key, String::new()];
                self.edifact_group.clear();
            }
            (b"UNG", true) => self.edifact_group = segment.value(5).into(),
            (b"UNH", true) => self.start_document(segment, 2, 1),
            _ => {}
        }
        let Some(document) = &mut self.document else { return };
        document.segments = document.segments.saturating_add(1);
        if document.business_number.is_none() {
            let position =
                if is_edifact { (tag == b"BGM").then_some(2) } else { x12::own_number(tag) };
            document.business_number = position.map(|position| segment.value(position).into());
        }
        // Only a CONTRL leaves the tags of faulty segments out.
        if is_edifact && let Some(contents) = self.envelopes.get_mut(&self.open[0]) {
            let is_here = |fault: &&mut Fault| {
                fault.position == Some(document.segments)
                    && fault.tag.is_empty()
                    && fault.document.as_ref().is_some_and(|id| id.names(&document.id))
            };
            for fault in contents.faults.kept.iter_mut().filter(is_here) {
                fault.tag = segment.code(0).into();
            }
        }
    }

    fn start_document(&mut self, header: Segment<'_>, type_at: usize, number_at: usize) {
        let id = DocumentId {
            group: self.edifact_group.clone(),
            control_number: header.value(number_at).into(),
            document_type: header.code(type_at).into(),
        };
        let is_edifact = header.syntax.standard == Standard::Edifact;
        self.document = Some(Document { id, is_edifact, ..Document::default() });
    }

    fn end_document(&mut self) {
        let Some(document) = self.document.take() else { return };
        for key in &self.open {
            if let Some(contents) = self.envelopes.get_mut(key) {
                contents.add(&document);
            }
        }
    }
}

impl Outline {
    /// Has it take note of an envelope, and of where these faults are. Call it before reading.
    pub fn ask_about(&mut self, envelope: &Envelope<'_>, faults: Faults) {
        let faulty_documents = vec![None; faults.kept.len()];
        let contents = Contents { faults, faulty_documents, ..Contents::default() };
        self.reader.envelopes.insert(envelope.key.into(), contents);
    }

    /// Empty if the envelope was not found.
    pub fn document_types(&self, envelope: &Envelope<'_>) -> &[String] {
        self.reader.envelopes.get(envelope.key).map_or(&[], |contents| &contents.document_types)
    }

    /// The envelope's faults in words. There is at least one unless the verdict is a plain acceptance.
    pub fn explain(&self, envelope: &Envelope<'_>, verdict: Outcome) -> Vec<String> {
        let Some(contents) = self.reader.envelopes.get(envelope.key) else { return Vec::new() };
        let Faults { kept, omitted } = &contents.faults;
        let is_explained = kept.iter().any(|fault| !(fault.is_tolerated && verdict.is_rejection()));
        let own = unexplained(verdict).filter(|_| !is_explained);
        let found = kept.iter().zip(contents.faulty_documents.iter().map(Option::as_ref));
        let faults = own.iter().map(|fault| (fault, None)).chain(found);
        let mut lines = Vec::from_iter(faults.map(|(fault, document)| {
            let subject = match (document, &fault.document) {
                (Some(document), _) => document.name(),
                (None, Some(id)) => {
                    let is_edifact = envelope.level() == crate::Level::Interchange;
                    Document { id: id.clone(), is_edifact, ..Document::default() }.name()
                }
                (None, None) => contents.name(envelope),
            };
            sentence(subject, fault, verdict)
        }));
        if *omitted > 0 {
            lines.push(format!("{omitted} more faults are in the acknowledgement itself"));
        }
        lines
    }
}

fn sentence(subject: String, fault: &Fault, verdict: Outcome) -> String {
    let segment = match (fault.position, fault.tag.as_str()) {
        (None, "") => None,
        (None, tag) => Some(format!("segment {tag}")),
        (Some(position), "") => Some(format!("segment {position}")),
        (Some(position), tag) => Some(format!("segment {position} ({tag})")),
    };
    let places = [subject].into_iter().chain(segment).chain(fault.places.iter().cloned());
    // Beside rejected documents, a reader must be able to tell the one that went through.
    let is_kept = fault.is_tolerated && verdict == Outcome::PartlyAccepted;
    let remark = if is_kept { ", but it is accepted" } else { "" };
    format!("{}: {}{remark}", Vec::from_iter(places).join(", "), fault.why)
}

impl Inspector for Outline {
    fn push(&mut self, input: &[u8]) {
        self.segments.push(input, |segment| self.reader.read(segment));
    }

    fn end_document(&mut self) {
        self.segments.end_document(|segment| self.reader.read(segment));
        self.reader.end_document();
        self.reader.open = Default::default();
    }
}
