//! Links an EDI acknowledgement with the message that it answers.
//!
//! A link is found when it is asked for, from what both messages' records say. So intake looks
//! nothing up, and no crash or rebuild can lose one. Control numbers come round again, so an
//! acknowledgement answers the latest message that fits and had been sent when it came.

use std::ops::ControlFlow;

use consign_edi::{Acknowledgement, Envelope, Field, Outcome};
use consign_model::{Direction, Facts, MessageId, Status};

use crate::words::{Word, answers};
use crate::{AcknowledgementLink, Filter, ListedMessage, Search, SearchError};

/// Messages between the same parties that have the number in another role, and are passed over.
const CANDIDATES_MAX: usize = 1000;
/// Of one interchange or group.
const ANSWERS_MAX: usize = 20;

/// The envelope that an acknowledgement answers.
struct Answered {
    message: MessageId,
    key: String,
    outcome: Outcome,
}

fn envelopes(facts: &Facts) -> impl Iterator<Item = Envelope<'_>> {
    facts.identifiers.all(Field::Envelope.name()).filter_map(Envelope::parse)
}

/// A refused repeat has the same numbers as its original, and must not take its place.
fn is_taken_in(entry: &ListedMessage) -> bool {
    !matches!(entry.summary.status, Status::Refused | Status::Received)
}

impl dyn Search + '_ {
    /// What this message says of others.
    pub fn acknowledged_by(
        &self,
        entry: &ListedMessage,
    ) -> Result<Vec<AcknowledgementLink>, SearchError> {
        let link = |answer| {
            Ok(match self.answered(entry, &answer)? {
                Some(it) => AcknowledgementLink::new(Some(it.message), &answer, it.outcome),
                None => AcknowledgementLink::new(None, &answer, answer.outcome),
            })
        };
        answers(&entry.facts).filter(|_| is_taken_in(entry)).map(link).collect()
    }

    /// What others say of this message: for each of its envelopes, oldest first.
    pub fn acknowledgements_of(
        &self,
        entry: &ListedMessage,
    ) -> Result<Vec<AcknowledgementLink>, SearchError> {
        let mut links = Vec::new();
        for envelope in envelopes(&entry.facts) {
            let key = envelope.unpadded_key();
            let word = Word::of_answers_to(&entry.facts, &key);
            for other in self.later_with_word(word, entry.id, ANSWERS_MAX)? {
                let fits =
                    |answer: &Acknowledgement| answer.unpadded_key() == key && is_taken_in(&other);
                for answer in answers(&other.facts).filter(fits) {
                    let answered = self.answered(&other, &answer)?;
                    let is_this = |it: &Answered| it.message == entry.id && it.key == envelope.key;
                    if let Some(Answered { outcome, .. }) = answered.filter(is_this) {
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
    ) -> Result<Option<Answered>, SearchError> {
        for spelling in answer.spellings() {
            if let Some(answered) = self.answered_as(entry, answer, &spelling)? {
                return Ok(Some(answered));
            }
        }
        Ok(None)
    }

    /// Looks among the messages that have the number in that spelling.
    fn answered_as(
        &self,
        entry: &ListedMessage,
        answer: &Acknowledgement,
        spelling: &str,
    ) -> Result<Option<Answered>, SearchError> {
        let filter = Filter {
            from: Some(entry.facts.to.to_string()),
            to: Some(entry.facts.from.to_string()),
            q: Some(spelling.into()),
            ..Filter::default()
        };
        let mut choice = None;
        self.visit_earlier_with_words(&filter.words(), entry.id, CANDIDATES_MAX, &mut |other| {
            let envelope = envelopes(&other.facts).find(|it| answer.answers(it, spelling));
            let Some(envelope) = envelope.filter(|_| is_taken_in(&other) && filter.matches(&other))
            else {
                return ControlFlow::Continue(());
            };
            let outcome = answer.outcome_for(&envelope);
            let link = Some(Answered { message: other.id, key: envelope.key.into(), outcome });
            match other.summary.sent_at {
                Some(at) if at <= entry.id.time() => {
                    choice = link;
                    return ControlFlow::Break(());
                }
                // The partner cannot answer what never left.
                None if other.facts.direction == Direction::Outbound => {}
                // The clock may have been set back, or a person may have fetched it by hand.
                _ => choice = choice.take().or(link),
            }
            ControlFlow::Continue(())
        })?;
        Ok(choice)
    }
}
