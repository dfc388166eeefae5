//! A message's EDI acknowledgements, which the catalog finds.

use std::sync::Arc;
use std::time::Duration;

use consign_catalog::{Entry, Link, Standing};
use consign_edi::Field;
use consign_log as log;
use serde::Serialize;
use utoipa::ToSchema;

use crate::app::App;
use crate::values::MessageId;

/// A message is shown from the log, and must not wait long for a catalog that is being rebuilt.
const CATALOG_PATIENCE: Duration = Duration::from_secs(3);

/// Both are null while the catalog is far behind.
#[derive(Serialize, ToSchema, Default)]
pub(crate) struct Acknowledgements {
    /// What this message, a 997, 999, TA1 or CONTRL, says of others.
    acknowledges: Option<Vec<Acknowledgement>>,
    /// What such messages say of this one.
    acknowledgements: Option<Vec<Acknowledgement>>,
}

#[derive(Serialize, ToSchema)]
struct Acknowledgement {
    /// The other message. Null if an acknowledgement answers nothing that is stored.
    message_id: Option<MessageId>,
    /// The acknowledgement's: `997`, `999`, `TA1` or `CONTRL`.
    document_type: String,
    /// What is acknowledged: `group` or `interchange`.
    level: &'static str,
    /// That group's or interchange's.
    control_number: String,
    /// `accepted`, `accepted_with_errors`, `partly_accepted`, `rejected` or `received`.
    result: &'static str,
}

fn shown(links: Vec<Link>) -> Option<Vec<Acknowledgement>> {
    let show = |link: Link| Acknowledgement {
        message_id: link.message.map(MessageId),
        document_type: link.document_type,
        level: link.level.name(),
        control_number: link.control_number,
        result: link.outcome.name(),
    };
    Some(links.into_iter().map(show).collect())
}

impl Acknowledgements {
    pub async fn of(app: &Arc<App>, message: &log::Message) -> Acknowledgements {
        let is_edi = message.facts.identifiers.0.iter().any(|(name, _)| Field::is_link(name));
        let Some(standing) = Standing::of(&message.state).filter(|_| is_edi) else {
            return Acknowledgements {
                acknowledges: shown(vec![]),
                acknowledgements: shown(vec![]),
            };
        };
        let entry = Entry { id: message.id, facts: message.facts.clone(), standing };
        let query = app.query_within(CATALOG_PATIENCE, move |catalog| {
            Ok(Acknowledgements {
                acknowledges: shown(catalog.acknowledged_by(&entry)?),
                acknowledgements: shown(catalog.acknowledgements_of(&entry)?),
            })
        });
        let answer = tokio::time::timeout(2 * CATALOG_PATIENCE, query).await;
        answer.ok().and_then(Result::ok).unwrap_or_default()
    }
}
