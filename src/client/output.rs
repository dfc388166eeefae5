//! Tables and JSON on standard output.
//!
//! Partners choose file names and receipt texts, so no character that a terminal would act on
//! is printed as it is.

use std::io::{self, Write};

use consign_answers::List;
use serde::Serialize;
use serde_json::Value;
use tabwriter::TabWriter;

use super::answer::Answer;

/// A column's heading, and how to get its cell from an item.
pub type Column<T> = (&'static str, fn(&T) -> String);

/// Columns that each show one field: `columns! { "ID": id, "FROM": message.from }`.
macro_rules! columns {
    ($($heading:literal: $($field:ident).+),+ $(,)?) => {
        &[$(($heading, |item| $crate::client::output::cell(&item.$($field).+))),+]
    };
}

/// The rows for [`field_list`], each named after its field: `fields!(job; id, counts.count)`.
macro_rules! fields {
    ($item:expr; $($($field:ident).+),+ $(,)?) => {
        [$((stringify!($($field).+), serde_json::json!($item.$($field).+))),+]
    };
}

pub(crate) use {columns, fields};

#[derive(clap::Args, Clone, Copy)]
#[command(next_help_heading = None)]
pub struct Output {
    /// Print JSON, as the API gives it
    #[arg(long, global = true)]
    pub json: bool,
}

impl Output {
    /// Prints `value` as JSON if that is asked for, and otherwise the text.
    pub fn show(self, value: &Value, text: impl FnOnce() -> String) -> io::Result<()> {
        print(&if self.json { json(value) } else { text() })
    }

    /// Prints a list's `items` as a table, and says so if there are more.
    pub fn list<T>(self, list: &Answer<List<T>>, columns: &[Column<T>]) -> io::Result<()> {
        self.show(&list.json, || table(columns, &list.items))?;
        if !self.json
            && let Some(cursor) = &list.next_cursor
        {
            eprintln!("There are more; raise --limit, or add --cursor {}", printable(cursor));
        }
        Ok(())
    }

    /// Prints one item as a table of one row.
    pub fn item<T>(self, item: &Answer<T>, columns: &[Column<T>]) -> io::Result<()> {
        self.show(&item.json, || table(columns, [&item.value]))
    }
}

/// Unlike `println!`, it reports a closed pipe as an error.
pub fn print(text: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{}", text.trim_end_matches('\n'))
}

/// Control characters, and those that reorder or break a line.
fn is_active(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text on one line, with escapes such as `\n` and `\u{1b}`.
pub fn printable(text: &str) -> String {
    let mut result = String::with_capacity(text.len());
    for character in text.chars() {
        match is_active(character) {
            true => result.extend(character.escape_default()),
            false => result.push(character),
        }
    }
    result
}

/// Indented. It reads back as the same value.
pub fn json(value: &Value) -> String {
    escape_json(&format!("{value:#}"))
}

/// On one line, for a stream of values.
pub fn json_line(value: &Value) -> String {
    escape_json(&value.to_string())
}

fn escape_json(text: &str) -> String {
    let mut result = String::with_capacity(text.len());
    for character in text.chars() {
        match character != '\n' && is_active(character) {
            true => result += &format!("\\u{:04x}", u32::from(character)),
            false => result.push(character),
        }
    }
    result
}

/// A value as a table shows it.
pub fn cell(value: &impl Serialize) -> String {
    match &serde_json::to_value(value).unwrap_or_default() {
        Value::Null => "-".into(),
        Value::String(text) if text.is_empty() => "-".into(),
        Value::String(text) => printable(text),
        Value::Bool(flag) => if *flag { "yes" } else { "no" }.into(),
        Value::Array(items) if items.is_empty() => "-".into(),
        Value::Array(items) => items.iter().map(cell).collect::<Vec<_>>().join(", "),
        other => printable(&other.to_string()),
    }
}

pub fn table<'a, T: 'a>(columns: &[Column<T>], items: impl IntoIterator<Item = &'a T>) -> String {
    let headings = columns.iter().map(|&(heading, _)| heading.to_owned()).collect();
    let row = |item: &T| columns.iter().map(|(_, cell_of)| cell_of(item)).collect();
    align(std::iter::once(headings).chain(items.into_iter().map(row)))
}

/// Each field that has a value, on a line of its own after the last part of its name.
pub fn field_list<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> String {
    let label = |path: &str| path.rsplit('.').next().unwrap_or(path).trim().replace('_', " ");
    let present = fields.into_iter().filter(|(_, value)| !value.is_null());
    align(present.map(|(path, value)| vec![label(path), cell(&value)]))
}

/// The cells must be printable already.
pub fn align(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut writer = TabWriter::new(Vec::new());
    for row in rows {
        // Writing to memory cannot fail.
        let _ = writeln!(writer, "{}", row.join("\t"));
    }
    String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    const ODD: &str = "a\u{1b}[2J\t\r\n\u{7f}\u{9b}\u{202e}é";

    #[test]
    fn a_cell_holds_no_character_that_a_terminal_acts_on() {
        assert_eq!(cell(&ODD), r"a\u{1b}[2J\t\r\n\u{7f}\u{9b}\u{202e}é");
    }

    #[test]
    fn json_holds_none_either_and_keeps_its_value() {
        let text = json(&ODD.into());
        assert!(!text.chars().any(is_active), "{text:?}");
        assert_eq!(serde_json::from_str::<Value>(&text).unwrap(), ODD);
    }
}
