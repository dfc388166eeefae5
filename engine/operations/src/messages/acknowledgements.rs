//! A message's EDI acknowledgements, which the catalog finds.

use std::sync::Arc;
use std::time::Duration;

use consign_answers::{Acknowledgement, Acknowledgements, MessageId};
use consign_edi::Field;
use consign_model as model;
use consign_search::{AcknowledgementLink, ListedMessage, StateSummary};

use crate::Operations;

/// A message is shown from the log, and must not wait long for a catalog that is being rebuilt.
const SEARCH_TIMEOUT: Duration = Duration::from_secs(3);

fn shown(links: Vec<AcknowledgementLink>) -> Option<Vec<Acknowledgement>> {
    let show = |link: AcknowledgementLink| Acknowledgement {
        message_id: link.message.map(MessageId),
        document_type: link.document_type,
        level: link.level.name().into(),
        control_number: link.control_number,
        result: link.outcome.name().into(),
    };
    Some(links.into_iter().map(show).collect())
}

pub(crate) async fn find_acknowledgements(
    ops: &Arc<Operations>,
    message: &model::Message,
) -> Acknowledgements {
    let is_edi = message.facts.identifiers.0.iter().any(|(name, _)| Field::is_link(name));
    let Some(summary) = StateSummary::of(&message.state).filter(|_| is_edi) else {
        return Acknowledgements { acknowledges: shown(vec![]), acknowledgements: shown(vec![]) };
    };
    let entry = ListedMessage { id: message.id, facts: message.facts.clone(), summary };
    let query = ops.search.query_within(SEARCH_TIMEOUT, move |index| {
        Ok(Acknowledgements {
            acknowledges: shown(index.acknowledged_by(&entry)?),
            acknowledgements: shown(index.acknowledgements_of(&entry)?),
        })
    });
    let answer = tokio::time::timeout(2 * SEARCH_TIMEOUT, query).await;
    answer.ok().and_then(Result::ok).unwrap_or_default()
}
