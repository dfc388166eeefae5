//! The list of messages for a spreadsheet.

use axum::Extension;
use axum::response::IntoResponse;
use consign_answers::{Message, Time};
use consign_hub::identifier::{BUSINESS_NUMBER, DOCUMENT_TYPE};
use consign_operations::audit;
use consign_operations::messages::{self, MessageFilter};

use crate::app::Scoped;
use crate::arguments::Arguments;
use crate::auth::Caller;
use crate::csv;
use crate::problem::Problem;

const FILE_NAME: &str = "messages.csv";
const HEAD: &str = "id,created_at,status,direction,source,from,to,file_name,document_type,\
    business_number,as2_message_id,content_type,size,group,reference,targets,needs_attention,\
    sent_message_ids,ack,ack_due_at,ack_answered_at,ack_closed_by,ack_faults";

fn row(message: &Message) -> String {
    let all = |name: &str| message.identifiers.get(name).map(|it| it.join(" ")).unwrap_or_default();
    let time = |time: Option<Time>| time.map(|it| it.0.to_string()).unwrap_or_default();
    let cells: [&str; 23] = [
        &message.id.0.to_string(),
        &message.created_at.0.to_string(),
        message.status.0.name(),
        message.direction.0.name(),
        &message.source,
        &message.from,
        &message.to,
        message.file_name.as_deref().unwrap_or_default(),
        &all(DOCUMENT_TYPE),
        &all(BUSINESS_NUMBER),
        message.as2_message_id.as_deref().unwrap_or_default(),
        message.content_type.as_deref().unwrap_or_default(),
        &message.size.to_string(),
        &message.group,
        message.reference.as_deref().unwrap_or_default(),
        &message.targets.join(" "),
        &message.needs_attention.to_string(),
        &message.sent_message_ids.join(" "),
        message.ack.ack.map_or("", |status| status.0.name()),
        &time(message.ack.ack_due_at),
        &time(message.ack.ack_answered_at),
        message.ack.ack_closed_by.as_deref().unwrap_or_default(),
        &message.ack.ack_faults.join(" | "),
    ];
    csv::row(cells)
}

/// Streams all the messages that a filter selects as CSV, newest first.
#[utoipa::path(get, path = "/messages.csv", params(MessageFilter),
    responses((status = 200, description = "One row a message", content_type = "text/csv", body = String)))]
pub(crate) async fn export_messages(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    arguments: Arguments,
) -> Result<impl IntoResponse, Problem> {
    let parameters = arguments.rest().clone();
    let filter: MessageFilter = arguments.finish()?;
    let own = ops.clone();
    let page = move |paging| {
        let (ops, filter) = (own.clone(), filter.clone());
        async move { messages::list_messages(&ops, filter, paging).await }
    };
    let body = csv::stream(HEAD, page, row).await?;
    audit::record_export(&ops, &user, FILE_NAME, parameters).await?;
    Ok((csv::headers(FILE_NAME), body))
}
