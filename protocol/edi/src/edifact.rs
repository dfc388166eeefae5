//! What EDIFACT's segments say.

use encoding_rs::{Encoding, ISO_8859_2, ISO_8859_5, ISO_8859_7, WINDOWS_1252};

use crate::envelope::interchange_key;
use crate::segment::{Segment, is_line_end};
use crate::{Acknowledgement, Envelope, Field, Identifiers, Outcome};

/// False only if [`Reader::read`] would ignore a segment that starts so.
#[inline]
pub(crate) fn may_want(start: &[u8; 6]) -> bool {
    match start {
        [b'R', b'F', b'F', rest @ ..] => {
            rest.ends_with(b"ON") || rest.iter().any(|&it| is_line_end(it))
        }
        [b'U', b'N', b'G' | b'H', ..] | [b'U', b'C', ..] | [b'B', b'G', b'M', ..] => true,
        _ => false,
    }
}

pub(crate) fn encoding(unb: Segment<'_>) -> &'static Encoding {
    match &*unb.value(1) {
        "UNOD" => ISO_8859_2,
        "UNOE" => ISO_8859_5,
        "UNOF" => ISO_8859_7,
        _ => WINDOWS_1252,
    }
}

#[derive(Default)]
pub(crate) struct Reader {
    /// The interchange's key, and its messages so far.
    interchange: Option<(String, u32)>,
    answer: Option<Answer>,
}

/// A CONTRL, as far as it has been read.
struct Answer {
    key: String,
    outcome: Outcome,
    rejected_messages: u32,
}

impl Reader {
    pub fn read(&mut self, segment: Segment<'_>, found: &mut Identifiers) {
        match segment.tag() {
            b"UNB" => self.start_interchange(segment, found),
            b"UNG" => found.add(Field::GroupControlNumber, &segment.value(5)),
            b"UNH" => {
                self.end_answer(found);
                found.add(Field::DocumentType, &segment.value(2));
                found.add(Field::MessageControlNumber, &segment.value(1));
                if let Some((_, messages)) = &mut self.interchange {
                    *messages = messages.saturating_add(1);
                }
            }
            b"UCI" => {
                self.end_answer(found);
                let key = interchange_key(&segment.value(1), &segment.value(2), &segment.value(3));
                let answer = |outcome| Answer { key, outcome, rejected_messages: 0 };
                self.answer = outcome(&segment.value(4)).map(answer);
            }
            b"UCF" => self.note_verdict(&segment.value(4), 0),
            b"UCM" => self.note_verdict(&segment.value(3), 1),
            _ if !found.takes(Field::BusinessNumber) => {}
            b"BGM" => found.add(Field::BusinessNumber, &segment.value(2)),
            b"RFF" if segment.bytes.get(4..6) == Some(b"ON") && segment.value(1) == "ON" => {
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
        self.interchange =
            (!number.is_empty()).then(|| (interchange_key(&number, &sender, &receiver), 0));
    }

    pub fn end_interchange(&mut self, found: &mut Identifiers) {
        self.end_answer(found);
        if let Some((key, messages)) = self.interchange.take() {
            found.add(Field::Envelope, &Envelope::stored(key, messages));
        }
    }

    /// A verdict on a group, or on one message.
    fn note_verdict(&mut self, code: &str, messages: u32) {
        if let (Some(answer), Some(Outcome::Rejected)) = (&mut self.answer, outcome(code)) {
            answer.outcome = answer.outcome.despite(1);
            answer.rejected_messages = answer.rejected_messages.saturating_add(messages);
        }
    }

    fn end_answer(&mut self, found: &mut Identifiers) {
        if let Some(Answer { key, outcome, rejected_messages: rejected }) = self.answer.take() {
            let answer = Acknowledgement { document_type: "CONTRL", key: &key, outcome, rejected };
            found.add(Field::Acknowledgement, &answer.stored());
        }
    }
}

/// Data element 0083. Only 4, 7 and 8 are current, but partners on early syntax versions send the rest.
fn outcome(code: &str) -> Option<Outcome> {
    match code {
        "1" | "7" => Some(Outcome::Accepted),
        "2" => Some(Outcome::AcceptedWithErrors),
        "3" => Some(Outcome::PartlyAccepted),
        "4" | "6" => Some(Outcome::Rejected),
        "5" | "8" => Some(Outcome::Received),
        _ => None,
    }
}
