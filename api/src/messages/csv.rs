//! The list of messages for a spreadsheet.

use std::io;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use consign_catalog::{Cursor, Entry};
use consign_runtime::identifier::{BUSINESS_NUMBER, DOCUMENT_TYPE};
use futures_lite::{StreamExt, stream};

use super::list::Filter;
use crate::app::{App, Shared};
use crate::arguments::Arguments;
use crate::problem::Problem;

const PAGE_MESSAGES: usize = 1000;
/// Without the byte order mark, Excel does not read UTF-8.
const HEAD: &str = "\u{feff}id,created_at,status,direction,source,from,to,file_name,document_type,\
    business_number,as2_message_id,content_type,size,group,reference,targets,needs_attention,\
    sent_message_ids\r\n";

/// Quoted, with an apostrophe before whatever would start a formula. A spreadsheet that splits at
/// semicolons or tabs disregards our quotes, so a cell may also start after one of those.
fn cell(text: &str) -> String {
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

fn row(Entry { id, facts, standing }: &Entry) -> String {
    let all = |name| facts.identifiers.all(name).collect::<Vec<_>>().join(" ");
    let cells: [&str; 18] = [
        &id.to_string(),
        &id.time().to_string(),
        standing.status.name(),
        facts.direction.name(),
        &facts.source,
        &facts.from,
        &facts.to,
        facts.file_name().unwrap_or_default(),
        &all(DOCUMENT_TYPE),
        &all(BUSINESS_NUMBER),
        standing.as2_message_id(facts).unwrap_or_default(),
        facts.content_type().unwrap_or_default(),
        &facts.size().to_string(),
        &standing.group,
        facts.reference.as_deref().unwrap_or_default(),
        &standing.targets.join(" "),
        &standing.needs_attention.to_string(),
        &standing.sent_message_ids.join(" "),
    ];
    cells.map(cell).join(",") + "\r\n"
}

async fn page(
    app: &Arc<App>,
    filter: consign_catalog::Filter,
    after: Option<Cursor>,
) -> Result<(String, Option<Cursor>), Problem> {
    app.query(move |catalog| {
        let page = catalog.list(&filter, after, PAGE_MESSAGES)?;
        Ok((page.entries.iter().map(row).collect(), page.next))
    })
    .await
}

/// Streams all the messages that a filter selects as CSV, newest first.
#[utoipa::path(get, path = "/messages.csv", params(Filter),
    responses((status = 200, description = "One row a message", content_type = "text/csv", body = String)))]
pub(crate) async fn export_messages(
    State(app): Shared,
    arguments: Arguments,
) -> Result<impl IntoResponse, Problem> {
    let filter = consign_catalog::Filter::try_from(arguments.finish::<Filter>()?)?;
    let (first, next) = page(&app, filter.clone(), None).await?;
    // A later failure breaks the connection, so that a part cannot pass for the whole.
    let rest = stream::try_unfold(next, move |cursor| {
        let (app, filter) = (app.clone(), filter.clone());
        async move {
            let Some(cursor) = cursor else { return Ok(None) };
            page(&app, filter, Some(cursor))
                .await
                .map(Some)
                .map_err(|it| io::Error::other(it.detail))
        }
    });
    let headers = [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8"),
        (header::CONTENT_DISPOSITION, "attachment; filename=\"messages.csv\""),
    ];
    Ok((headers, Body::from_stream(stream::once(Ok(format!("{HEAD}{first}"))).chain(rest))))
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
