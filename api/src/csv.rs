//! Answers for a spreadsheet.

use std::io;

use axum::body::Body;
use axum::http::{HeaderName, header};
use consign_answers::List;
use consign_operations::{Error, Paging};
use futures_lite::{StreamExt, stream};

const PAGE_ITEMS: i64 = 1000;
/// Without it, Excel does not read UTF-8.
pub(crate) const BYTE_ORDER_MARK: char = '\u{feff}';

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

pub(crate) fn headers(file_name: &str) -> [(HeaderName, String); 2] {
    [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8".into()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{file_name}\"")),
    ]
}

pub(crate) fn row<'a>(cells: impl IntoIterator<Item = &'a str>) -> String {
    Vec::from_iter(cells.into_iter().map(cell)).join(",") + "\r\n"
}

/// All pages of a list. The first is read at once, so that a bad filter is an error. A later failure
/// breaks the connection, so that a part cannot pass for the whole.
pub(crate) async fn stream<T: 'static, F>(
    head: &str,
    page: impl Fn(Paging) -> F + Send + 'static,
    row: fn(&T) -> String,
) -> Result<Body, Error>
where
    F: Future<Output = Result<List<T>, Error>> + Send + 'static,
{
    let read = move |cursor| {
        let list = page(Paging { limit: Some(PAGE_ITEMS), cursor });
        async move {
            list.await.map(|it| (it.items.iter().map(row).collect::<String>(), it.next_cursor))
        }
    };
    let (first, next) = read(None).await?;
    let rest = stream::try_unfold(next, move |cursor| {
        let rows = cursor.is_some().then(|| read(cursor));
        async move {
            let Some(rows) = rows else { return Ok(None) };
            rows.await.map(Some).map_err(io::Error::other)
        }
    });
    let first = stream::once(Ok(format!("{BYTE_ORDER_MARK}{head}\r\n{first}")));
    Ok(Body::from_stream(first.chain(rest)))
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
