//! What X12's segments say.

use crate::envelope::{Parties, group_key, interchange_key};
use crate::segment::{Segment, is_line_end};
use crate::{Acknowledgement, Envelope, Field, Identifiers, Outcome};

/// False only if [`Reader::read`] would ignore a segment that starts so.
#[inline]
pub(crate) fn may_want(start: &[u8; 6]) -> bool {
    match start {
        [b'R', b'E', b'F', rest @ ..] => {
            rest.ends_with(b"PO") || rest.iter().any(|&it| is_line_end(it))
        }
        [b'S', b'T', ..] | [b'G', b'S', ..] | [b'A' | b'I', b'K', ..] | [b'T', b'A', b'1', ..] => {
            true
        }
        [a, b, c, ..] => !business_numbers(&[*a, *b, *c]).is_empty(),
    }
}

/// The positions of a document's own number, and of the purchase order that it refers to.
#[inline]
fn business_numbers(tag: &[u8]) -> &'static [usize] {
    match tag {
        // 850 order, 855 its acknowledgement, 860 change, 865 its acknowledgement.
        b"BEG" | b"BAK" | b"BCH" | b"BCA" => &[3],
        // 810 invoice, 880 grocery invoice.
        b"BIG" | b"G01" => &[2, 4],
        // 856 ship notice, 940 warehouse shipping order.
        b"BSN" | b"W05" => &[2],
        b"PRF" => &[1],
        // 945 warehouse shipping advice.
        b"W06" => &[2, 6],
        _ => &[],
    }
}

#[derive(Default)]
pub(crate) struct Reader {
    interchange: Option<Parties>,
    group: Option<Parties>,
    /// `997` or `999`, within one.
    acknowledgement_type: Option<&'static str>,
    /// The key of the group that it answers, and how many of that group's sets it has rejected.
    answered: Option<(String, u32)>,
}

impl Reader {
    pub fn read(&mut self, segment: Segment<'_>, found: &mut Identifiers) {
        match segment.tag() {
            b"ISA" => self.start_interchange(segment, found),
            b"GS" => self.start_group(segment, found),
            b"ST" => {
                let document_type = segment.value(1);
                found.add(Field::DocumentType, &document_type);
                if found.takes(Field::MessageControlNumber) {
                    found.add(Field::MessageControlNumber, &segment.value(2));
                }
                self.acknowledgement_type =
                    ["997", "999"].into_iter().find(|it| *it == document_type);
                self.answered = None;
            }
            b"AK1" => self.answered = self.answered_group(segment).map(|key| (key, 0)),
            b"AK5" | b"IK5" => {
                if let Some((_, rejected)) = &mut self.answered {
                    let is_rejected = outcome(&segment.value(1)) == Some(Outcome::Rejected);
                    *rejected = rejected.saturating_add(is_rejected.into());
                }
            }
            b"AK9" => _ = self.end_answer(segment, found),
            b"TA1" => _ = self.answer_interchange(segment, found),
            _ if !found.takes(Field::BusinessNumber) => {}
            b"REF" if segment.bytes.get(4..6) == Some(b"PO") && segment.value(1) == "PO" => {
                found.add(Field::BusinessNumber, &segment.value(2));
            }
            tag => {
                for &position in business_numbers(tag) {
                    found.add(Field::BusinessNumber, &segment.value(position));
                }
            }
        }
    }

    fn start_interchange(&mut self, isa: Segment<'_>, found: &mut Identifiers) {
        let (sender, receiver, number) = (isa.value(6), isa.value(8), isa.value(13));
        found.add(Field::Sender, &sender);
        found.add(Field::Receiver, &receiver);
        found.add(Field::ControlNumber, &number);
        if !number.is_empty() {
            let key = interchange_key(&number, &sender, &receiver);
            found.add(Field::Envelope, &Envelope::stored(key, 0));
        }
        let interchange = Some(Parties { sender: sender.into(), receiver: receiver.into() });
        *self = Reader { interchange, ..Reader::default() };
    }

    fn start_group(&mut self, gs: Segment<'_>, found: &mut Identifiers) {
        let (sender, receiver, written) = (gs.value(2), gs.value(3), gs.value(6));
        found.add(Field::Sender, &sender);
        found.add(Field::Receiver, &receiver);
        found.add(Field::GroupControlNumber, &written);
        found.add(Field::GroupControlNumber, unpadded(&written));
        if let Some(outer) = self.interchange.as_ref().filter(|_| !written.is_empty()) {
            let parties = [&*outer.sender, &outer.receiver, &sender, &receiver];
            let key = group_key(unpadded(&written), &gs.value(1), parties);
            found.add(Field::Envelope, &Envelope::stored(key, 0));
        }
        self.group = Some(Parties { sender: sender.into(), receiver: receiver.into() });
    }

    /// An answer travels the other way, so its envelopes name the parties in reverse.
    fn answered_group(&self, ak1: Segment<'_>) -> Option<String> {
        let (outer, inner) = (self.interchange.as_ref()?, self.group.as_ref()?);
        let parties = [&*outer.receiver, &outer.sender, &inner.receiver, &inner.sender];
        Some(group_key(unpadded(&ak1.value(2)), &ak1.value(1), parties))
    }

    fn end_answer(&mut self, ak9: Segment<'_>, found: &mut Identifiers) -> Option<()> {
        let ((key, rejected), document_type) = (self.answered.take()?, self.acknowledgement_type?);
        let outcome = match outcome(&ak9.value(1))?.despite(rejected) {
            Outcome::PartlyAccepted if ak9.value(4).parse() == Ok(0) => Outcome::Rejected,
            outcome => outcome,
        };
        let answer = Acknowledgement { document_type, key: &key, outcome, rejected };
        found.add(Field::Acknowledgement, &answer.stored());
        Some(())
    }

    fn answer_interchange(&self, ta1: Segment<'_>, found: &mut Identifiers) -> Option<()> {
        let Parties { sender, receiver } = self.interchange.as_ref()?;
        let (document_type, outcome) = ("TA1", outcome(&ta1.value(4))?);
        let key = interchange_key(&ta1.value(1), receiver, sender);
        found.add(Field::DocumentType, document_type);
        let answer = Acknowledgement { document_type, key: &key, outcome, rejected: 0 };
        found.add(Field::Acknowledgement, &answer.stored());
        Some(())
    }
}

/// A group's control number is a number, and an answer need not pad it as the group did.
fn unpadded(number: &str) -> &str {
    match number.trim_start_matches('0') {
        "" if !number.is_empty() => "0",
        rest => rest,
    }
}

fn outcome(code: &str) -> Option<Outcome> {
    match code {
        "A" => Some(Outcome::Accepted),
        "E" => Some(Outcome::AcceptedWithErrors),
        "P" => Some(Outcome::PartlyAccepted),
        "R" | "M" | "W" | "X" => Some(Outcome::Rejected),
        _ => None,
    }
}
