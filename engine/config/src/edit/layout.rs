//! Keeps comments where their author put them.
//!
//! toml_edit ties each comment to what follows it, so removing a key would take a neighbour's
//! comments along, and a new table would come between a table and its commented-out keys. So such
//! lines are only marked in the document, and dealt with in the rendered text.

use toml_edit::{DocumentMut, Item, Table, Value};

/// TOML forbids these control characters everywhere, so no line of a file holds one.
const REMOVED: &str = "\u{1}";
const ADDED: &str = "\u{2}";
const BYTE_ORDER_MARK: &str = "\u{feff}";

pub(super) fn new_table() -> Table {
    let mut table = Table::new();
    table.decor_mut().set_prefix("\n");
    table.decor_mut().set_suffix(ADDED);
    table
}

/// Tells whether the key was there.
pub(super) fn remove_key(parent: &mut Item, key: &str) -> bool {
    if let Some(table) = parent.as_table_mut() {
        return table.get_mut(key).map(mark_removed).is_some();
    }
    let removed = parent.as_inline_table_mut().and_then(|table| table.remove(key)).is_some();
    tidy(parent);
    removed
}

pub(super) fn remove_element(list: &mut Item, position: usize) {
    match list {
        Item::ArrayOfTables(tables) => {
            tables.get_mut(position).into_iter().for_each(mark_table_removed)
        }
        Item::Value(Value::Array(values)) if position < values.len() => {
            // The text before an element holds the comment on the one before it.
            let prefix = values.remove(position).decor().prefix().cloned().unwrap_or_default();
            match values.get_mut(position) {
                Some(next) => next.decor_mut().set_prefix(prefix),
                None if prefix.as_str().is_some_and(|text| text.contains('#')) => {
                    values.set_trailing(prefix.as_str().unwrap_or_default().trim_end_matches(' '));
                }
                None => {}
            }
        }
        _ => {}
    }
}

/// Mends the spaces of a one-line table that gained or lost a key.
pub(super) fn tidy(item: &mut Item) {
    if let Some(table) =
        item.as_inline_table_mut().filter(|it| !it.to_string().trim().contains('\n'))
    {
        table.fmt();
    }
}

fn mark_removed(item: &mut Item) {
    match item {
        Item::Table(table) => mark_table_removed(table),
        Item::ArrayOfTables(tables) => tables.iter_mut().for_each(mark_table_removed),
        Item::Value(value) => *value = Value::from(0).decorated("", REMOVED),
        Item::None => {}
    }
}

/// The comment directly above a heading describes the table, and goes with it.
fn mark_table_removed(table: &mut Table) {
    let above = table.decor().prefix().and_then(|it| it.as_str()).unwrap_or_default();
    let lines: Vec<&str> = above.split_inclusive('\n').collect();
    let gap = lines.iter().rposition(|line| line.ends_with('\n') && line.trim().is_empty());
    let kept = lines[..gap.unwrap_or(0)].concat();
    table.decor_mut().set_prefix(kept);
    table.decor_mut().set_suffix(REMOVED);
    for (mut key, item) in table.iter_mut() {
        key.leaf_decor_mut().clear();
        mark_removed(item);
    }
}

/// The document's text, with the line ends and byte order mark of `original`.
pub(super) fn render(document: &DocumentMut, original: &str) -> String {
    let text = document.to_string();
    let mut lines: Vec<&str> = text.lines().filter(|line| !line.contains(REMOVED)).collect();
    for heading in (1..lines.len()).rev() {
        if lines[heading].contains(ADDED) {
            move_below_comments(&mut lines, heading);
        }
    }
    let line_end = if original.contains("\r\n") { "\r\n" } else { "\n" };
    let start = if original.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
    [start, &lines.join(line_end).replace(ADDED, ""), line_end].concat()
}

/// Comments right after a new table, with a gap after them, closed the table before it.
fn move_below_comments(lines: &mut [&str], heading: usize) {
    let run = |start: usize, belongs: fn(&str) -> bool| {
        start + lines[start..].iter().take_while(|line| belongs(line.trim())).count()
    };
    let keys_end = run(heading + 1, |line| !line.is_empty() && !line.starts_with(['#', '[']));
    let comments_end = run(keys_end, |line| line.starts_with('#'));
    if lines.get(comments_end).is_none_or(|line| line.trim().is_empty()) {
        lines[heading - 1..comments_end].rotate_right(comments_end - keys_end);
    }
}
