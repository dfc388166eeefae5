//! What one acknowledgement says of one message, with its faults in words.

use consign_edi::{Envelope, Faults, Inspector, Outcome, Outline};
use consign_hub::identifier::DOCUMENT_TYPE;
use consign_hub::{AckReport, Hub, HubError};
use consign_model::{AckAnswer, Content, Facts, MessageId, Text};
use consign_search::{AcknowledgementLink, envelopes};

use super::answers::Answer;
use crate::jobs::step::is_outage;

/// A document that is damaged or lost is read as far as it goes: a verdict counts without its words.
pub(super) async fn inspect(
    hub: &Hub,
    id: MessageId,
    facts: &Facts,
    inspector: &mut (impl Inspector + Send),
) -> Result<(), HubError> {
    for part in &facts.parts {
        match push_content(hub, id, part.content.clone(), inspector).await {
            Err(error) if is_outage(&error) || matches!(error, HubError::Stopping) => {
                return Err(error);
            }
            Err(error) => tracing::warn!("an acknowledgement is applied without details: {error}"),
            Ok(()) => {}
        }
        inspector.end_document();
    }
    Ok(())
}

async fn push_content(
    hub: &Hub,
    id: MessageId,
    content: Content,
    inspector: &mut (impl Inspector + Send),
) -> Result<(), HubError> {
    let mut chunks = hub.chunks(id, vec![content]).await?;
    while let Some(chunk) = chunks.next().await? {
        inspector.push(&chunk);
        // The API's requests share this thread.
        tokio::task::yield_now().await;
    }
    Ok(())
}

fn verdict_in_words(link: &AcknowledgementLink) -> Text {
    let envelope = format!("{} {}", link.level.name(), link.control_number);
    let verdict = match link.outcome {
        Outcome::Received | Outcome::Accepted => format!("accepts {envelope}"),
        Outcome::AcceptedWithErrors => format!("accepts {envelope} with errors"),
        Outcome::PartlyAccepted => format!("rejects a part of {envelope}"),
        Outcome::Rejected => format!("rejects {envelope}"),
    };
    format!("a {} {verdict}", link.document_type).into()
}

/// The message's documents are read only if there are faults to name, or if some of its envelopes
/// may need no answer.
pub(super) async fn report_for(
    hub: &Hub,
    id: MessageId,
    facts: &Facts,
    answer: &Answer,
) -> Result<AckReport, HubError> {
    let config = hub.config();
    let expected = config.partners.get(&answer.partner).and_then(|it| it.expect_ack.as_ref());
    let is_expected = |document_type: &str| expected.is_some_and(|it| it.covers(document_type));
    let all: Vec<Envelope> = envelopes(facts).collect();
    let mut awaited: Vec<(u16, &Envelope)> =
        (0..).zip(&all).filter(|(_, it)| expected.is_some() && it.holds_documents()).collect();
    let is_mixed = awaited.len() > 1 && !facts.identifiers.all(DOCUMENT_TYPE).all(is_expected);

    let links = answer.verdicts.get(&id).into_iter().flatten();
    let links: Vec<_> = links
        .filter_map(|link| Some((link, link.envelope?, all.get(usize::from(link.envelope?))?)))
        .collect();
    let mut outline = Outline::default();
    if is_mixed || links.iter().any(|(link, ..)| link.outcome != Outcome::Accepted) {
        for (_, envelope) in &awaited {
            outline.ask_about(envelope, Faults::default());
        }
        for (link, _, envelope) in &links {
            outline.ask_about(envelope, answer.faults.faults_of(&link.key));
        }
        inspect(hub, id, facts, &mut outline).await?;
    }
    awaited.retain(|(_, envelope)| {
        let types = outline.document_types(envelope);
        types.is_empty() || types.iter().any(|it| is_expected(it))
    });

    let mut answers: Vec<(AckAnswer, Text)> = Vec::new();
    for (link, place, envelope) in links {
        let faults = outline.explain(envelope, link.outcome).into_iter().map(Text::from).collect();
        let is_rejection = link.outcome.is_rejection();
        let (message, digest) = (answer.id, answer.digest);
        let stored = AckAnswer { envelope: place, message, digest, is_rejection, faults };
        answers.push((stored, verdict_in_words(link)));
    }
    // If one message judges an envelope twice, the first verdict counts. That must be the rejection.
    answers.sort_by_key(|(answer, _)| !answer.is_rejection);
    let awaited = awaited.into_iter().map(|(place, _)| place).collect();
    Ok(AckReport { partner: answer.partner.clone(), awaited, answers })
}
