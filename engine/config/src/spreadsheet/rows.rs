//! From the bytes of a CSV file to its row of headings and the rows below that.

use std::cmp::Reverse;

use encoding_rs::{UTF_8, WINDOWS_1252};

use super::SheetProblem;

pub(super) const ROWS_MAX: usize = 50_000;
/// The headings are looked for in so many rows that are not empty.
const TITLE_ROWS_MAX: usize = 50;
const DELIMITERS: [u8; 4] = *b",;\t|";
/// Those of .xlsx and .ods files, and of .xls files.
const WORKBOOK_SIGNATURES: [&[u8]; 2] = [b"PK\x03\x04", b"\xD0\xCF\x11\xE0"];
/// Added as a last row. The csv crate lets a quote that is never closed take the rest of the file,
/// and then this is not found.
const END_MARK: &str = "\0";

pub(super) struct Row {
    /// As a spreadsheet numbers it: an empty line counts, and a line break within a cell does not.
    pub number: usize,
    pub cells: Vec<String>,
}

/// Returns the headings, and the rows below them that are not empty. `score` says how well a row
/// would serve as the headings, with 0 for not at all.
pub(super) fn read(
    bytes: &[u8],
    score: impl Fn(&Row) -> usize,
) -> Result<(Row, Vec<Row>), SheetProblem> {
    let text = decode(bytes)?;
    let (declared, text) = declared_delimiter(&text);
    let text = format!("{text}\n{END_MARK}");
    let mut candidates = Vec::new();
    for delimiter in declared.into_iter().chain(DELIMITERS) {
        let first_rows = rows(&text, delimiter).take(TITLE_ROWS_MAX).enumerate();
        candidates.extend(first_rows.map(|(at, row)| (score(&row), at, delimiter)));
    }
    let best = candidates.into_iter().min_by_key(|&(score, ..)| Reverse(score));
    let (_, at, delimiter) = best.filter(|&(score, ..)| score > 0).ok_or_else(no_headings)?;

    let mut below = rows(&text, delimiter).skip(at);
    let headings = below.next().ok_or_else(no_headings)?;
    let mut below: Vec<Row> = below.take(ROWS_MAX + 2).collect();
    if below.len() > ROWS_MAX + 1 {
        let message = format!("it has more than {ROWS_MAX} rows; import it in parts");
        return Err(SheetProblem::of_file(message));
    }
    match below.pop() {
        Some(last) if last.cells == [END_MARK] => Ok((headings, below)),
        last => Err(SheetProblem::at(
            last.map_or(headings.number, |last| last.number),
            "",
            "a cell starts with a quote that is never closed; close it, or remove it",
        )),
    }
}

fn no_headings() -> SheetProblem {
    SheetProblem::of_file(
        "no row has the heading `name` or `as2_id`; put a row of headings above the partners, such \
         as name,as2_id,url,certificates",
    )
}

/// The text has LF for every line end.
fn decode(bytes: &[u8]) -> Result<String, SheetProblem> {
    if WORKBOOK_SIGNATURES.iter().any(|signature| bytes.starts_with(signature)) {
        return Err(SheetProblem::of_file(
            "it is a workbook, such as .xlsx, and not CSV; in the spreadsheet, choose Save As and \
             CSV UTF-8, and import that file",
        ));
    }
    // A byte order mark overrides either encoding.
    let encoding = if str::from_utf8(bytes).is_ok() { UTF_8 } else { WINDOWS_1252 };
    let (text, _, is_malformed) = encoding.decode(bytes);
    if is_malformed || text.contains(END_MARK) {
        return Err(SheetProblem::of_file("its encoding is not known; save it as CSV UTF-8"));
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Takes off a first line such as `sep=;`, which a spreadsheet does not show as a row.
fn declared_delimiter(text: &str) -> (Option<u8>, &str) {
    let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
    match first.trim_matches('"').to_ascii_lowercase().strip_prefix("sep=") {
        Some(declared) => (declared.bytes().next().filter(u8::is_ascii), rest),
        None => (None, text),
    }
}

fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = Row> {
    let mut builder = csv::ReaderBuilder::new();
    let reader = builder.has_headers(false).flexible(true).delimiter(delimiter);
    // Valid text in memory, with rows of any length, gives the reader nothing to fail on.
    let records = reader.from_reader(text.as_bytes()).into_records().flatten();
    let mut number = 0;
    let numbered = records.map(move |record| {
        // The reader passes over empty lines, and gives the position from before them.
        let start = record.position().map_or(0, |position| position.byte() as usize);
        let skipped = text.as_bytes().iter().skip(start).take_while(|&&byte| byte == b'\n');
        number += skipped.count() + 1;
        Row { number, cells: record.iter().map(trim).collect() }
    });
    numbered.filter(|row| row.cells.iter().any(|cell| !cell.is_empty()))
}

fn trim(cell: &str) -> String {
    let is_blank = |it: char| it.is_whitespace() || matches!(it, '\u{200b}' | '\u{feff}');
    let trimmed = cell.trim_matches(is_blank);
    // After a blank, as in `a, "b"`, the reader takes quotes for content.
    let unquoted = trimmed.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    unquoted.filter(|_| cell.starts_with(' ')).unwrap_or(trimmed).to_owned()
}
