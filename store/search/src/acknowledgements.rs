//! Links an EDI acknowledgement with the message that it answers.
//!
//! A link is found when it is asked for, from what both messages' records say. So intake looks
//! nothing up, and no crash or rebuild can lose one. Control numbers come round again, so an
//! acknowledgement answers the latest message that fits and had been sent when it came.

use std::ops::ControlFlow;

use consign_edi::{Acknowledgement, Envelope, Field};
use consign_model::{Direction, Facts, MessageId, Status, Time};

use crate::words::{Word, answers};
use crate::{AcknowledgementLink, Filter, ListedMessage, Search, SearchError};

/// Messages between the same parties that have the number in another role, and are passed over.
const CANDIDATES_MAX: usize = 1000;
/// Of one interchange or group.
const ANSWERS_MAX: usize = 20;

/// A message, and its [`State::next_ack_check`](consign_model::State::next_ack_check). The default
/// sorts before all.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct AckCheck {
    pub at: Time,
    pub message: MessageId,
}

/// How well a message with the right envelope fits an acknowledgement. The best is last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// The clock may have been set back, or a person may have fetched it by hand.
    NotSentBefore,
    /// An AS2 sender has sent it to that partner, under other parties than its own.
    Relayed,
    Exact,
}

/// A message's interchanges and groups, in their stored order.
pub fn envelopes(facts: &Facts) -> impl Iterator<Item = Envelope<'_>> {
    facts.identifiers.all(Field::Envelope.name()).filter_map(Envelope::parse)
}

/// A refused repeat has the same numbers as its original, and must not take its place.
fn is_taken_in(entry: &ListedMessage) -> bool {
    !matches!(entry.summary.status, Status::Refused | Status::Received)
}

fn fit(other: &ListedMessage, answer: &ListedMessage) -> Option<Fit> {
    let is_reversed = other.facts.from == answer.facts.to && other.facts.to == answer.facts.from;
    if !is_taken_in(other) || !(is_reversed || other.summary.partners.contains(&answer.facts.from))
    {
        return None;
    }
    match other.summary.sent_at {
        Some(at) if at <= answer.id.time() && is_reversed => Some(Fit::Exact),
        Some(at) if at <= answer.id.time() => Some(Fit::Relayed),
        // The partner cannot answer what never left.
        None if other.facts.direction == Direction::Outbound || !is_reversed => None,
        _ => Some(Fit::NotSentBefore),
    }
}

impl dyn Search + '_ {
    /// What this message says of others.
    pub fn acknowledged_by(
        &self,
        entry: &ListedMessage,
    ) -> Result<Vec<AcknowledgementLink>, SearchError> {
        let link = |answer| self.link(entry, &answer);
        answers(&entry.facts).filter(|_| is_taken_in(entry)).map(link).collect()
    }

    /// What others say of this message: for each of its envelopes and recipients, oldest first.
    pub fn acknowledgements_of(
        &self,
        entry: &ListedMessage,
    ) -> Result<Vec<AcknowledgementLink>, SearchError> {
        let mut recipients = Vec::from_iter(entry.summary.partners.iter().chain([&entry.facts.to]));
        recipients.sort_unstable();
        recipients.dedup();
        let mut links = Vec::new();
        for (place, envelope) in (0..).zip(envelopes(&entry.facts)) {
            let key = envelope.unpadded_key();
            let mut others = Vec::new();
            for recipient in &recipients {
                let word = Word::of_answers(recipient, &key);
                others.extend(self.later_with_word(word, entry.id, ANSWERS_MAX)?);
            }
            for other in others.iter().filter(|other| is_taken_in(other)) {
                for answer in answers(&other.facts).filter(|answer| answer.unpadded_key() == key) {
                    let link = self.link(other, &answer)?;
                    if (link.message, link.envelope) == (Some(entry.id), Some(place)) {
                        links.push(AcknowledgementLink { message: Some(other.id), ..link });
                    }
                }
            }
        }
        Ok(links)
    }

    /// From one of the acknowledgements in `entry` to the message that it answers.
    fn link(
        &self,
        entry: &ListedMessage,
        answer: &Acknowledgement,
    ) -> Result<AcknowledgementLink, SearchError> {
        for spelling in answer.spellings() {
            if let Some(link) = self.link_as(entry, answer, &spelling)? {
                return Ok(link);
            }
        }
        Ok(AcknowledgementLink::new(answer))
    }

    /// Looks among the messages that have the number in that spelling.
    fn link_as(
        &self,
        entry: &ListedMessage,
        answer: &Acknowledgement,
        spelling: &str,
    ) -> Result<Option<AcknowledgementLink>, SearchError> {
        // What a partner answers may have been relayed, and then it is from anyone.
        let is_ours = entry.facts.direction == Direction::Outbound;
        let filter = Filter {
            from: is_ours.then(|| entry.facts.to.to_string()),
            to: Some(entry.facts.from.to_string()),
            q: Some(spelling.into()),
            ..Filter::default()
        };
        let mut best: Option<(Fit, AcknowledgementLink)> = None;
        self.visit_earlier_with_words(&filter.words(), entry.id, CANDIDATES_MAX, &mut |other| {
            let mut places = (0..).zip(envelopes(&other.facts));
            let found = places.find(|(_, envelope)| answer.answers(envelope, spelling));
            let Some(((place, envelope), fit)) = found.zip(fit(&other, entry)) else {
                return ControlFlow::Continue(());
            };
            if best.as_ref().is_none_or(|(best, _)| fit > *best) {
                let link = AcknowledgementLink {
                    message: Some(other.id),
                    envelope: Some(place),
                    outcome: answer.outcome_for(&envelope),
                    ..AcknowledgementLink::new(answer)
                };
                best = Some((fit, link));
            }
            if fit == Fit::Exact { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        Ok(best.map(|(_, link)| link))
    }
}
