//! Links an EDI acknowledgement with the message that it answers.
//!
//! A link is found when it is asked for, from what both messages' records say. So intake looks
//! nothing up, and no crash or rebuild can lose one. Control numbers come round again, so an
//! acknowledgement answers the latest message that fits and had been sent when it came.

use consign_edi::{Acknowledgement, Envelope, Field, Level, Outcome};
use consign_log::{Direction, Facts, MessageId, Status};
use rusqlite::params;

use crate::entry::{self, TWINS_MAX, first_key};
use crate::{CatalogError, Entry, Filter, Reader, terms};

/// Messages between the same parties that have the number in another role, and are passed over.
const CANDIDATES_MAX: u32 = 1000;
/// Of one interchange or group.
const ANSWERS_MAX: u32 = 20;

/// One verdict, seen from either message.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Link {
    /// The other message. `None` if an acknowledgement answers nothing that is stored.
    pub message: Option<MessageId>,
    pub document_type: String,
    pub level: Level,
    pub control_number: String,
    pub outcome: Outcome,
}

impl Link {
    fn new(message: Option<MessageId>, answer: &Acknowledgement, outcome: Outcome) -> Link {
        let (document_type, number) = (answer.document_type.into(), answer.control_number());
        Link {
            message,
            document_type,
            level: answer.level(),
            control_number: number.into(),
            outcome,
        }
    }
}

pub(crate) fn answers(facts: &Facts) -> impl Iterator<Item = Acknowledgement<'_>> {
    facts.identifiers.all(Field::Acknowledgement.name()).filter_map(Acknowledgement::parse)
}

fn envelopes(facts: &Facts) -> impl Iterator<Item = Envelope<'_>> {
    facts.identifiers.all(Field::Envelope.name()).filter_map(Envelope::parse)
}

/// A refused repeat has the same numbers as its original, and must not take its place.
fn is_taken_in(entry: &Entry) -> bool {
    !matches!(entry.standing.status, Status::Refused | Status::Received)
}

impl Reader<'_> {
    /// What this message says of others.
    pub fn acknowledged_by(&self, entry: &Entry) -> Result<Vec<Link>, CatalogError> {
        let link = |answer| {
            Ok(match self.answered(entry, &answer)? {
                Some((id, outcome)) => Link::new(Some(id), &answer, outcome),
                None => Link::new(None, &answer, answer.outcome),
            })
        };
        answers(&entry.facts).filter(|_| is_taken_in(entry)).map(link).collect()
    }

    /// What others say of this message: for each of its envelopes, oldest first.
    pub fn acknowledgements_of(&self, entry: &Entry) -> Result<Vec<Link>, CatalogError> {
        let mut later = self.0.prepare_cached(
            "SELECT key, hash, standing, facts FROM terms CROSS JOIN messages ON key = terms.rowid
             WHERE terms MATCH ? AND terms.rowid >= ? ORDER BY terms.rowid LIMIT ?",
        )?;
        let (start, mut links) = (first_key(entry.id.stamp) + TWINS_MAX, Vec::new());
        for envelope in envelopes(&entry.facts) {
            let word = terms::of_answers_to(entry, envelope.key);
            for row in later.query_map(params![word, start, ANSWERS_MAX], entry::from_row)? {
                let (_, other) = row?;
                let fits =
                    |answer: &Acknowledgement| answer.key == envelope.key && is_taken_in(&other);
                for answer in answers(&other.facts).filter(fits) {
                    let answered = self.answered(&other, &answer)?;
                    if let Some((_, outcome)) = answered.filter(|(id, _)| *id == entry.id) {
                        links.push(Link::new(Some(other.id), &answer, outcome));
                    }
                }
            }
        }
        Ok(links)
    }

    fn answered(
        &self,
        entry: &Entry,
        answer: &Acknowledgement,
    ) -> rusqlite::Result<Option<(MessageId, Outcome)>> {
        let filter = Filter {
            from: Some(entry.facts.to.to_string()),
            to: Some(entry.facts.from.to_string()),
            q: Some(answer.control_number().into()),
            ..Filter::default()
        };
        let mut earlier = self.0.prepare_cached(
            "SELECT key, hash, standing, facts FROM terms CROSS JOIN messages ON key = terms.rowid
             WHERE terms MATCH ? AND terms.rowid < ? ORDER BY terms.rowid DESC LIMIT ?",
        )?;
        let parameters =
            params![terms::required_by(&filter), first_key(entry.id.stamp), CANDIDATES_MAX];
        let mut second_choice = None;
        for row in earlier.query_map(parameters, entry::from_row)? {
            let (_, other) = row?;
            let envelope = envelopes(&other.facts).find(|it| it.key == answer.key);
            let Some(envelope) = envelope.filter(|_| is_taken_in(&other) && filter.matches(&other))
            else {
                continue;
            };
            let link = Some((other.id, answer.outcome_for(&envelope)));
            match other.standing.sent_at {
                Some(at) if at <= entry.id.time() => return Ok(link),
                // The partner cannot answer what never left.
                None if other.facts.direction == Direction::Outbound => {}
                // The clock may have been set back, or a person may have fetched it by hand.
                _ => second_choice = second_choice.or(link),
            }
        }
        Ok(second_choice)
    }
}
