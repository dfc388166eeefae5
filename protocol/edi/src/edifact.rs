//! What EDIFACT's segments say.

use encoding_rs::{Encoding, ISO_8859_2, ISO_8859_5, ISO_8859_7, WINDOWS_1252};

use crate::envelope::{self, GROUPS_MAX, interchange_key};
use crate::segment::{Segment, is_line_end};
use crate::{Acknowledgement, Envelope, Field, Identifiers, Outcome};

/// False only if a segment that starts so heads no binary data, and [`Reader::read`] would ignore it.
#[inline]
pub(crate) fn may_want(start: &[u8; 6]) -> bool {
    match start {
        [b'R', b'F', b'F', rest @ ..] => {
            rest[1..].eq_ignore_ascii_case(b"ON") || rest.iter().any(|&it| is_line_end(it))
        }
        [b'U', b'N', b'G' | b'H' | b'O', ..] | [b'U', b'C', ..] => true,
        [b'U', b'S', b'D', ..] | [b'B', b'G', b'M', ..] => true,
        _ => false,
    }
}

pub(crate) fn encoding(unb: Segment<'_>) -> &'static Encoding {
    match &*unb.code(1) {
        "UNOD" => ISO_8859_2,
        "UNOE" => ISO_8859_5,
        "UNOF" => ISO_8859_7,
        _ => WINDOWS_1252,
    }
}

#[derive(Default)]
pub(crate) struct Reader {
    interchange: Option<Interchange>,
    answer: Option<Answer>,
}

/// What it takes to tell whether a CONTRL leaves anything of an interchange accepted.
#[derive(Default)]
struct Interchange {
    key: String,
    /// Its messages and packages.
    documents: u32,
    /// The first groups' references, each with its number of documents.
    groups: Vec<(String, u32)>,
    /// The documents that now follow belong to the last of `groups`.
    is_in_listed_group: bool,
}

impl Interchange {
    fn start_group(&mut self, reference: &str) {
        let listed = envelope::listed_group(reference).filter(|_| self.groups.len() < GROUPS_MAX);
        self.is_in_listed_group = listed.is_some();
        self.groups.extend(listed.map(|reference| (reference.to_owned(), 0)));
    }

    fn count_document(&mut self) {
        self.documents = self.documents.saturating_add(1);
        if let Some((_, documents)) = self.groups.last_mut().filter(|_| self.is_in_listed_group) {
            *documents = documents.saturating_add(1);
        }
    }
}

/// A CONTRL, as far as it has been read.
struct Answer {
    key: String,
    outcome: Outcome,
    /// Messages and groups. A message in a rejected group is not counted again.
    rejected: u32,
    rejected_groups: Vec<String>,
    /// The references of the group and of the message that the latest verdicts rejected, if they
    /// did. Some products repeat a verdict for each error.
    latest_group: Option<String>,
    latest_message: Option<String>,
}

impl Answer {
    /// From a UCI.
    fn new(uci: Segment<'_>) -> Option<Answer> {
        Some(Answer {
            key: interchange_key(&uci.value(1), &uci.value(2), &uci.value(3)),
            outcome: outcome(&uci.value(4))?,
            rejected: 0,
            rejected_groups: Vec::new(),
            latest_group: None,
            latest_message: None,
        })
    }

    fn note_group(&mut self, ucf: Segment<'_>) {
        let rejected = self.note_verdict(&ucf.value(4)).then(|| ucf.value(1).into_owned());
        if let Some(reference) = rejected.as_deref().filter(|_| rejected != self.latest_group) {
            self.rejected = self.rejected.saturating_add(1);
            if self.rejected_groups.len() < GROUPS_MAX {
                self.rejected_groups.extend(envelope::listed_group(reference).map(str::to_owned));
            }
        }
        self.latest_group = rejected;
        self.latest_message = None;
    }

    fn note_message(&mut self, ucm: Segment<'_>) {
        // A package has its reference in an element of its own.
        let reference = || format!("{}\t{}", ucm.value(1), ucm.value(7));
        let rejected = self.note_verdict(&ucm.value(3)).then(reference);
        if rejected.is_some() && rejected != self.latest_message && self.latest_group.is_none() {
            self.rejected = self.rejected.saturating_add(1);
        }
        self.latest_message = rejected;
    }

    /// Takes in a verdict on a group or a message, and says whether it rejects that.
    fn note_verdict(&mut self, code: &str) -> bool {
        let Some(verdict) = outcome(code) else { return false };
        self.outcome = self.outcome.given(verdict);
        verdict == Outcome::Rejected
    }
}

impl Reader {
    pub fn read(&mut self, segment: Segment<'_>, found: &mut Identifiers) {
        match segment.tag() {
            b"UNB" => self.start_interchange(segment, found),
            b"UNG" => {
                let reference = segment.value(5);
                found.add(Field::GroupControlNumber, &reference);
                if let Some(interchange) = &mut self.interchange {
                    interchange.start_group(&reference);
                }
            }
            b"UNH" => {
                self.start_document(found);
                found.add(Field::DocumentType, &segment.code(2));
                found.add(Field::MessageControlNumber, &segment.value(1));
            }
            b"UNO" => self.start_document(found),
            b"UCI" => {
                self.end_answer(found);
                self.answer = Answer::new(segment);
            }
            b"UCF" => {
                if let Some(answer) = &mut self.answer {
                    answer.note_group(segment);
                }
            }
            b"UCM" => {
                if let Some(answer) = &mut self.answer {
                    answer.note_message(segment);
                }
            }
            _ if !found.takes(Field::BusinessNumber) => {}
            b"BGM" => found.add(Field::BusinessNumber, &segment.value(2)),
            b"RFF" if segment.code(1) == "ON" => {
                found.add(Field::BusinessNumber, &segment.component(1, 1));
            }
            _ => {}
        }
    }

    fn start_interchange(&mut self, unb: Segment<'_>, found: &mut Identifiers) {
        self.end_interchange(found);
        let (sender, receiver, number) = (unb.value(2), unb.value(3), unb.value(5));
        found.add(Field::Sender, &sender);
        found.add(Field::Receiver, &receiver);
        found.add(Field::ControlNumber, &number);
        // Syntax version 4 adds 2 to 4, for tests of syntax only and for echoes.
        found.add_usage(matches!(&*unb.value(11), "1" | "2" | "3" | "4"));
        let key = (!number.is_empty()).then(|| interchange_key(&number, &sender, &receiver));
        self.interchange = key.map(|key| Interchange { key, ..Interchange::default() });
    }

    pub fn end_interchange(&mut self, found: &mut Identifiers) {
        self.end_answer(found);
        if let Some(Interchange { key, documents, groups, .. }) = self.interchange.take() {
            found.add(Field::Envelope, &Envelope::stored(key, documents, &groups));
        }
    }

    fn start_document(&mut self, found: &mut Identifiers) {
        self.end_answer(found);
        if let Some(interchange) = &mut self.interchange {
            interchange.count_document();
        }
    }

    fn end_answer(&mut self, found: &mut Identifiers) {
        let Some(answer) = self.answer.take() else { return };
        let answer = Acknowledgement {
            document_type: "CONTRL",
            key: &answer.key,
            outcome: answer.outcome,
            rejected: answer.rejected,
            rejected_groups: &answer.rejected_groups.join(envelope::LIST_SEPARATOR),
        };
        found.add(Field::Acknowledgement, &answer.stored());
    }
}

/// Data element 0083. Only 4, 7 and 8 are current, but partners on early syntax versions send the rest.
pub(crate) fn outcome(code: &str) -> Option<Outcome> {
    match code {
        "1" | "7" => Some(Outcome::Accepted),
        "2" => Some(Outcome::AcceptedWithErrors),
        "3" => Some(Outcome::PartlyAccepted),
        "4" | "6" => Some(Outcome::Rejected),
        "5" | "8" => Some(Outcome::Received),
        _ => None,
    }
}
