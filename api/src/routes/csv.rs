//! The list of messages for a spreadsheet.

use std::io;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderName, header};
use axum::response::IntoResponse;
use consign_answers::{Message, Time};
use consign_hub::identifier::{BUSINESS_NUMBER, DOCUMENT_TYPE};
use consign_operations::messages::{self, MessageFilter};
use consign_operations::{Error, Operations, Paging};
use futures_lite::{StreamExt, stream};

use crate::app::Shared;
use crate::arguments::Arguments;
use crate::problem::Problem;

const PAGE_MESSAGES: i64 = 1000;
/// Without it, Excel does not read UTF-8.
pub(super) const BYTE_ORDER_MARK: char = '\u{feff}';
const HEAD: &str = "id,created_at,status,direction,source,from,to,file_name,document_type,\
    business_number,as2_message_id,content_type,size,group,reference,targets,needs_attention,\
    sent_message_ids,ack,ack_due_at,ack_answered_at,ack_closed_by,ack_faults\r\n";

/// Quoted, with an apostrophe before whatever would start a formula. A spreadsheet that splits at
/// semicolons or tabs disregards our quotes, so a cell may also start after one of those.
pub(super) fn cell(text: &str) -> String {
    let (mut cell, mut is_start) = (String::from('"'), true);
    for character in text.chars() {
        match character {
            '=' | '+' | '-' | '@' | '＝' | '＋' | '－' | '＠' if is_start => cell.push('\''),
            '"' => cell.push('"'),
            _ => {}
        }
        cell.push(character);
        let is_skipped = character.is_whitespace() || character == '"';
        is_start = character == ';' || character.is_control() || is_start && is_skipped;
    }
    cell + "\""
}

pub(super) fn headers(file_name: &str) -> [(HeaderName, String); 2] {
    [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8".into()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{file_name}\"")),
    ]
}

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
    cells.map(cell).join(",") + "\r\n"
}

/// The rows of one page, and the cursor of the next.
async fn page(
    ops: &Arc<Operations>,
    filter: MessageFilter,
    cursor: Option<String>,
) -> Result<(String, Option<String>), Error> {
    let paging = Paging { limit: Some(PAGE_MESSAGES), cursor };
    let page = messages::list_messages(ops, filter, paging).await?;
    Ok((page.items.iter().map(row).collect(), page.next_cursor))
}

/// Streams all the messages that a filter selects as CSV, newest first.
#[utoipa::path(get, path = "/messages.csv", params(MessageFilter),
    responses((status = 200, description = "One row a message", content_type = "text/csv", body = String)))]
pub(crate) async fn export_messages(
    State(ops): Shared,
    arguments: Arguments,
) -> Result<impl IntoResponse, Problem> {
    let filter: MessageFilter = arguments.finish()?;
    let (first, next) = page(&ops, filter.clone(), None).await?;
    // A later failure breaks the connection, so that a part cannot pass for the whole.
    let rest = stream::try_unfold(next, move |cursor| {
        let ops = ops.clone();
        let filter = filter.clone();
        async move {
            let Some(cursor) = cursor else { return Ok(None) };
            page(&ops, filter, Some(cursor)).await.map(Some).map_err(io::Error::other)
        }
    });
    let first = stream::once(Ok(format!("{BYTE_ORDER_MARK}{HEAD}{first}")));
    Ok((headers("messages.csv"), Body::from_stream(first.chain(rest))))
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_cell_starts_a_formula() {
        for (text, expected) in [
            ("order-1.edi", r#""order-1.edi""#),
            ("=1+1", r#""'=1+1""#),
            (" @SUM(A1)", r#"" '@SUM(A1)""#),
            ("a;-2", r#""a;'-2""#),
            ("a\r\n+2", "\"a\r\n'+2\""),
            (r#"say "hi", go"#, r#""say ""hi"", go""#),
        ] {
            assert_eq!(super::cell(text), expected);
        }
    }
}
