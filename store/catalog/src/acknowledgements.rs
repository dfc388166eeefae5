//! Links an EDI acknowledgement with the message that it answers.
//!
//! A link is found when it is asked for, from what both messages' records say. So intake looks
//! nothing up, and no crash or rebuild can lose one. Control numbers come round again, so an
//! acknowledgement answers the latest message that fits and had been sent when it came.

use consign_edi::{Acknowledgement, Envelope, Field, Outcome};
use consign_model::{Direction, Facts, MessageId, Status};
use rusqlite::params;

use crate::entry::{self, TWINS_MAX, first_key};
use crate::terms::answers;
use crate::{CatalogError, Reader, terms};
use consign_search::{AcknowledgementLink, Filter, ListedMessage};

/// Messages between the same parties that have the number in another role, and are passed over.
const CANDIDATES_MAX: u32 = 1000;
/// Of one interchange or group.
const ANSWERS_MAX: u32 = 20;

fn envelopes(facts: &Facts) -> impl Iterator<Item = Envelope<'_>> {
    facts.identifiers.all(Field::Envelope.name()).filter_map(Envelope::parse)
}

/// A refused repeat has the same numbers as its original, and must not take its place.
fn is_taken_in(entry: &ListedMessage) -> bool {
    !matches!(entry.summary.status, Status::Refused | Status::Received)
}

impl Reader<'_> {
    /// What this message says of others.
    pub(crate) fn acknowledged_by(
        &self,
        entry: &ListedMessage,
    ) -> Result<Vec<AcknowledgementLink>, CatalogError> {
        let link = |answer| {
            Ok(match self.answered(entry, &answer)? {
                Some((id, outcome)) => AcknowledgementLink::new(Some(id), &answer, outcome),
                None => AcknowledgementLink::new(None, &answer, answer.outcome),
            })
        };
        answers(&entry.facts).filter(|_| is_taken_in(entry)).map(link).collect()
    }

    /// What others say of this message: for each of its envelopes, oldest first.
    pub(crate) fn acknowledgements_of(
        &self,
        entry: &ListedMessage,
    ) -> Result<Vec<AcknowledgementLink>, CatalogError> {
        let mut later = self.0.prepare_cached(
            "SELECT key, hash, summary, facts FROM terms CROSS JOIN messages ON key = terms.rowid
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
                        links.push(AcknowledgementLink::new(Some(other.id), &answer, outcome));
                    }
                }
            }
        }
        Ok(links)
    }

    fn answered(
        &self,
        entry: &ListedMessage,
        answer: &Acknowledgement,
    ) -> rusqlite::Result<Option<(MessageId, Outcome)>> {
        let filter = Filter {
            from: Some(entry.facts.to.to_string()),
            to: Some(entry.facts.from.to_string()),
            q: Some(answer.control_number().into()),
            ..Filter::default()
        };
        let mut earlier = self.0.prepare_cached(
            "SELECT key, hash, summary, facts FROM terms CROSS JOIN messages ON key = terms.rowid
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
            match other.summary.sent_at {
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
