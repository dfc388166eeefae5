//! What X12's segments say.

use crate::envelope::{Parties, group_key, interchange_key, unpadded};
use crate::segment::{Segment, is_line_end};
use crate::{Acknowledgement, Envelope, Field, Identifiers, Outcome};

/// False only if a segment that starts so has no binary data, and [`Reader::read`] would ignore it.
#[inline]
pub(crate) fn may_want(start: &[u8; 6]) -> bool {
    match start {
        [b'R', b'E', b'F', rest @ ..] => {
            rest[1..].eq_ignore_ascii_case(b"PO") || rest.iter().any(|&it| is_line_end(it))
        }
        [b'B', b'I', b'N', ..] | [b'B', b'D', b'S', ..] => true,
        [b'S', b'T', ..] | [b'G', b'S', ..] | [b'A' | b'I', b'K', ..] | [b'T', b'A', b'1', ..] => {
            true
        }
        [b'B', b'2' | b'3', separator, ..] if !separator.is_ascii_alphanumeric() => true,
        [a, b, c, ..] => !business_numbers(&[*a, *b, *c]).is_empty(),
    }
}

/// The positions of a document's own number, and of the documents that it refers to.
#[inline]
fn business_numbers(tag: &[u8]) -> &'static [usize] {
    match tag {
        // 850 order, 855 its acknowledgement, 860 change, 865 its acknowledgement.
        b"BEG" | b"BAK" | b"BCH" | b"BCA" => &[3],
        // 810 invoice, 880 grocery invoice.
        b"BIG" | b"G01" => &[2, 4],
        // 856 ship notice, 824 application advice.
        b"BSN" | b"BGN" => &[2],
        b"PRF" => &[1],
        // 940 warehouse shipping order, 945 its advice.
        b"W05" => &[2, 3],
        b"W06" => &[2, 6],
        // 204 load tender, 210 freight invoice, 214 shipment status. All have the shipment's number.
        b"B2" => &[4],
        b"B3" => &[2, 3],
        b"B10" => &[1, 2],
        // 820 remittance: the payment, and each invoice that it pays.
        b"TRN" | b"RMR" => &[2],
        // 824: each document that it judges.
        b"OTI" => &[3],
        // 830 planning schedule, 862 shipping schedule.
        b"BFR" => &[2, 3, 11],
        b"BSS" => &[2, 7, 10],
        _ => &[],
    }
}

/// The position of a document's own number, if a segment with this tag has it.
pub(crate) fn own_number(tag: &[u8]) -> Option<usize> {
    let only_refers = matches!(tag, b"PRF" | b"RMR" | b"OTI");
    business_numbers(tag).first().copied().filter(|_| !only_refers)
}

#[derive(Default)]
pub(crate) struct Reader {
    interchange: Option<Parties>,
    group: Option<Parties>,
    /// `997` or `999`, within one.
    acknowledgement_type: Option<&'static str>,
    answer: Option<Answer>,
    is_remittance: bool,
    is_advice: bool,
}

/// A 997 or a 999, as far as it has been read.
#[derive(Default)]
struct Answer {
    /// That of the group that it answers.
    key: String,
    /// The sets that it has accepted one by one, with or without errors.
    accepted: u32,
    rejected: u32,
    has_errors: bool,
}

impl Answer {
    fn note_verdict(&mut self, verdict: Option<Outcome>) {
        match verdict {
            Some(Outcome::Rejected) => self.rejected = self.rejected.saturating_add(1),
            Some(_) => self.accepted = self.accepted.saturating_add(1),
            None => {}
        }
        self.has_errors |= verdict == Some(Outcome::AcceptedWithErrors);
    }

    /// AK9 may accept a group of which some sets are rejected, or all.
    fn outcome(&self, ak9: Segment<'_>) -> Option<Outcome> {
        let count = |position| ak9.value(position).parse::<u32>().ok();
        let (sets, accepted) = (count(2).max(count(3)), count(4));
        let mut outcome = outcome(&ak9.code(1))?;
        let mut rejected = self.rejected;
        // The verdicts on single sets are optional, and then only the counts tell. A plain `A` is
        // believed whatever they say.
        if let (Outcome::AcceptedWithErrors, Some(sets), Some(accepted)) = (outcome, sets, accepted)
        {
            rejected = rejected.max(sets.saturating_sub(accepted.max(self.accepted)));
        }
        if self.has_errors {
            outcome = outcome.given(Outcome::AcceptedWithErrors);
        }
        if rejected > 0 {
            outcome = outcome.given(Outcome::Rejected);
        }
        let rejects_all = self.accepted == 0 && sets.is_some_and(|it| (1..=rejected).contains(&it));
        Some(match outcome {
            Outcome::PartlyAccepted if rejects_all || accepted == Some(0) => Outcome::Rejected,
            outcome => outcome,
        })
    }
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
                self.answer = None;
                self.is_remittance = document_type == "820";
                self.is_advice = document_type == "824";
            }
            b"AK1" => {
                let key = self.answered_group(segment);
                self.answer = key.map(|key| Answer { key, ..Answer::default() });
            }
            b"AK5" | b"IK5" => {
                if let Some(answer) = &mut self.answer {
                    answer.note_verdict(outcome(&segment.code(1)));
                }
            }
            b"AK9" => _ = self.end_answer(segment, found),
            b"TA1" => _ = self.answer_interchange(segment, found),
            _ if !found.takes(Field::BusinessNumber) => {}
            b"REF" if segment.code(1) == "PO" => {
                found.add(Field::BusinessNumber, &segment.value(2));
            }
            tag if !self.has_numbers_in(tag) => {}
            tag => {
                for &position in business_numbers(tag) {
                    found.add(Field::BusinessNumber, &segment.value(position));
                }
            }
        }
    }

    /// Health care documents use these tags too, for numbers that mean something else.
    fn has_numbers_in(&self, tag: &[u8]) -> bool {
        match tag {
            b"TRN" | b"RMR" => self.is_remittance,
            b"BGN" | b"OTI" => self.is_advice,
            _ => true,
        }
    }

    fn start_interchange(&mut self, isa: Segment<'_>, found: &mut Identifiers) {
        let (sender, receiver, number) = (isa.value(6), isa.value(8), isa.value(13));
        found.add(Field::Sender, &sender);
        found.add(Field::Receiver, &receiver);
        found.add(Field::ControlNumber, &number);
        found.add_usage(isa.code(15) == "T");
        if !number.is_empty() {
            let key = interchange_key(&number, &sender, &receiver);
            found.add(Field::Envelope, &Envelope::stored(key, 0, &[]));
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
            let key = group_key(unpadded(&written), &gs.code(1), parties);
            found.add(Field::Envelope, &Envelope::stored(key, 0, &[]));
        }
        self.group = Some(Parties { sender: sender.into(), receiver: receiver.into() });
    }

    fn answered_group(&self, ak1: Segment<'_>) -> Option<String> {
        Some(answered_group(self.interchange.as_ref()?, self.group.as_ref()?, ak1))
    }

    fn end_answer(&mut self, ak9: Segment<'_>, found: &mut Identifiers) -> Option<()> {
        let (answer, document_type) = (self.answer.take()?, self.acknowledgement_type?);
        let (key, outcome, rejected) = (&answer.key, answer.outcome(ak9)?, answer.rejected);
        let answer = Acknowledgement { document_type, key, outcome, rejected, rejected_groups: "" };
        found.add(Field::Acknowledgement, &answer.stored());
        Some(())
    }

    fn answer_interchange(&self, ta1: Segment<'_>, found: &mut Identifiers) -> Option<()> {
        let Parties { sender, receiver } = self.interchange.as_ref()?;
        let (document_type, outcome) = ("TA1", outcome(&ta1.code(4))?);
        let key = interchange_key(&ta1.value(1), receiver, sender);
        found.add(Field::DocumentType, document_type);
        let answer =
            Acknowledgement { document_type, key: &key, outcome, rejected: 0, rejected_groups: "" };
        found.add(Field::Acknowledgement, &answer.stored());
        Some(())
    }
}

/// An answer travels the other way, so its envelopes name the parties in reverse.
pub(crate) fn answered_group(outer: &Parties, inner: &Parties, ak1: Segment<'_>) -> String {
    let parties = [&*outer.receiver, &outer.sender, &inner.receiver, &inner.sender];
    group_key(unpadded(&ak1.value(2)), &ak1.code(1), parties)
}

pub(crate) fn outcome(code: &str) -> Option<Outcome> {
    match code {
        "A" => Some(Outcome::Accepted),
        "E" => Some(Outcome::AcceptedWithErrors),
        "P" => Some(Outcome::PartlyAccepted),
        "R" | "M" | "W" | "X" => Some(Outcome::Rejected),
        _ => None,
    }
}
