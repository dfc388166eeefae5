//! Tables and JSON on standard output.
//!
//! Partners choose file names and receipt texts, so no character that a terminal would act on
//! is printed as it is.

use std::io::{self, Write};

use serde_json::Value;
use tabwriter::TabWriter;

/// A column's heading, and the field of each item that it shows. `a/b` is `b` within `a`.
pub type Column = (&'static str, &'static str);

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
    pub fn list(self, list: &Value, columns: &[Column]) -> io::Result<()> {
        self.show(list, || table(columns, items(&list["items"])))?;
        if !self.json && !list["next_cursor"].is_null() {
            eprintln!(
                "There are more; raise --limit, or add --cursor {}",
                cell(&list["next_cursor"])
            );
        }
        Ok(())
    }

    /// Prints one item as a table of one row.
    pub fn item(self, item: &Value, columns: &[Column]) -> io::Result<()> {
        self.show(item, || table(columns, std::slice::from_ref(item)))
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
pub fn cell(value: &Value) -> String {
    match value {
        Value::Null => "-".into(),
        Value::String(text) if text.is_empty() => "-".into(),
        Value::String(text) => printable(text),
        Value::Bool(flag) => if *flag { "yes" } else { "no" }.into(),
        Value::Array(items) if items.is_empty() => "-".into(),
        Value::Array(items) => items.iter().map(cell).collect::<Vec<_>>().join(", "),
        other => printable(&other.to_string()),
    }
}

/// Nothing, if the value is not an array.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn table(columns: &[Column], items: &[Value]) -> String {
    let headings = columns.iter().map(|&(heading, _)| heading.to_owned()).collect();
    let field = |item: &Value, path: &str| cell(path.split('/').fold(item, |it, name| &it[name]));
    let row = |item: &Value| columns.iter().map(|&(_, path)| field(item, path)).collect();
    align(std::iter::once(headings).chain(items.iter().map(row)))
}

/// Each field that has a value, on a line of its own after its name.
pub fn fields(value: &Value, names: &[&str]) -> String {
    let present = names.iter().filter(|&&name| !value[name].is_null());
    align(present.map(|&name| vec![name.replace('_', " "), cell(&value[name])]))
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
        assert_eq!(cell(&ODD.into()), r"a\u{1b}[2J\t\r\n\u{7f}\u{9b}\u{202e}é");
    }

    #[test]
    fn json_holds_none_either_and_keeps_its_value() {
        let text = json(&ODD.into());
        assert!(!text.chars().any(is_active), "{text:?}");
        assert_eq!(serde_json::from_str::<Value>(&text).unwrap(), ODD);
    }
}
