//! Takes acknowledgements to the messages that they answer, and then marks them as applied.

use std::collections::{BTreeMap, BTreeSet};

use consign_edi::{FaultReader, Outcome};
use consign_hub::{Action, ActionRequest, Hub, HubError, Rejection};
use consign_model::{MessageId, SmolStr};
use consign_search::{AcknowledgementLink, ListedMessage};
use futures_util::future::join_all;

use super::report::{inspect, report_for};
use crate::CONCURRENT_MESSAGES_MAX;

/// An acknowledgement's history names so many of the messages that it answers.
const MESSAGES_NAMED_MAX: usize = 10;

/// A message from a partner that holds acknowledgements.
pub(super) struct Answer {
    pub id: MessageId,
    pub partner: SmolStr,
    pub digest: u64,
    /// Those that accept or reject, by the message that they answer.
    pub verdicts: BTreeMap<MessageId, Vec<AcknowledgementLink>>,
    /// Filled if a verdict is no plain acceptance.
    pub faults: FaultReader,
    /// For its own history. `None` if it is applied to only one of its messages.
    summary: Option<String>,
}

/// A TA1 that accepts has only looked at the envelope, and the 997 is still to come.
fn is_verdict(link: &AcknowledgementLink) -> bool {
    link.outcome.is_rejection() || link.outcome != Outcome::Received && link.document_type != "TA1"
}

fn summarise(links: &[AcknowledgementLink]) -> String {
    let messages: BTreeSet<_> = links.iter().filter_map(|link| link.message).collect();
    let named: Vec<_> = messages.iter().take(MESSAGES_NAMED_MAX).map(ToString::to_string).collect();
    match messages.len() - named.len() {
        _ if named.is_empty() => "answers no stored message that we have sent".into(),
        0 => format!("answers message {}", named.join(", ")),
        more => format!("answers message {} and {more} more", named.join(", ")),
    }
}

impl Answer {
    /// `links` are all that it says of others.
    pub fn new(entry: &ListedMessage, links: Vec<AcknowledgementLink>) -> Answer {
        let summary = Some(summarise(&links));
        let linked = links.into_iter().filter_map(|link| Some((link.message?, link)));
        Answer { summary, ..Answer::with_verdicts(entry, linked) }
    }

    /// `links` are what it says of that message.
    pub fn to_one(
        entry: &ListedMessage,
        message: MessageId,
        links: impl Iterator<Item = AcknowledgementLink>,
    ) -> Answer {
        Answer::with_verdicts(entry, links.map(|link| (message, link)))
    }

    fn with_verdicts(
        entry: &ListedMessage,
        links: impl Iterator<Item = (MessageId, AcknowledgementLink)>,
    ) -> Answer {
        let mut verdicts = BTreeMap::<_, Vec<_>>::new();
        for (message, link) in links.filter(|(_, link)| is_verdict(link)) {
            verdicts.entry(message).or_default().push(link);
        }
        let digests = entry.facts.parts.iter().map(|part| u128::from_le_bytes(part.digest) as u64);
        Answer {
            id: entry.id,
            partner: entry.facts.from.clone(),
            digest: digests.fold(0, u64::wrapping_add),
            verdicts,
            faults: FaultReader::default(),
            summary: None,
        }
    }

    async fn read_faults(&mut self, hub: &Hub) -> Result<(), HubError> {
        if self.verdicts.values().flatten().all(|link| link.outcome == Outcome::Accepted) {
            return Ok(());
        }
        let Some((_, facts)) = hub.state_and_facts(self.id).await? else { return Ok(()) };
        inspect(hub, self.id, &facts, &mut self.faults).await
    }
}

/// The hub acts by itself. A message that retention has removed meanwhile needs nothing.
pub(super) async fn act(hub: &Hub, id: MessageId, action: Action) -> Result<(), HubError> {
    match hub.act(id, ActionRequest::new(action, None)).await {
        Ok(_) | Err(HubError::Rejected(Rejection::NotFound(_))) => Ok(()),
        Err(error) => Err(error),
    }
}

/// Returns the messages, answered or answering, for which something is left to do.
pub(super) async fn apply_answers(
    hub: &Hub,
    mut answers: Vec<Answer>,
) -> BTreeMap<MessageId, HubError> {
    answers.sort_by_key(|answer| answer.id);
    let read = join_all(answers.iter_mut().map(|answer| answer.read_faults(hub))).await;
    let mut failed = BTreeMap::new();
    let mut by_message = BTreeMap::<_, Vec<&Answer>>::new();
    for (answer, read) in answers.iter().zip(read) {
        for &message in answer.verdicts.keys() {
            match &read {
                Ok(()) => by_message.entry(message).or_default().push(answer),
                Err(error) => _ = failed.insert(message, HubError::Unavailable(error.to_string())),
            }
        }
    }
    by_message.retain(|message, _| !failed.contains_key(message));
    for piece in Vec::from_iter(by_message).chunks(CONCURRENT_MESSAGES_MAX) {
        let applied = join_all(piece.iter().map(|(id, all)| apply_in_order(hub, *id, all))).await;
        failed.extend(piece.iter().zip(applied).filter_map(|((id, _), it)| Some((*id, it.err()?))));
    }

    let is_done = |answer: &&Answer| answer.verdicts.keys().all(|id| !failed.contains_key(id));
    let done = answers.iter().filter(is_done).filter_map(|it| Some((it.id, it.summary.clone()?)));
    let mark = |(id, summary)| async move {
        Some((id, act(hub, id, Action::MarkAcksApplied { summary }).await.err()?))
    };
    let marked = join_all(Vec::from_iter(done.map(mark))).await;
    failed.extend(marked.into_iter().flatten());
    failed
}

async fn apply_in_order(hub: &Hub, id: MessageId, answers: &[&Answer]) -> Result<(), HubError> {
    let Some((_, facts)) = hub.state_and_facts(id).await? else { return Ok(()) };
    for answer in answers {
        let report = report_for(hub, id, &facts, answer).await?;
        act(hub, id, Action::ApplyAck(Box::new(report))).await?;
    }
    Ok(())
}
