//! Converts between TOML and JSON, changing in the TOML only what differs.

use std::path::Path;

use serde_json::Value as Json;
use toml_edit::{Array, InlineTable, Item, TableLike, Value};

use super::layout;
use super::view::View;
use crate::first_run::FILE_NAME;
use crate::read::child_key;
use crate::texts::Texts;

/// People read these first, whatever order a client sends.
const LEADING_KEYS: &[&str] = &["name", "type", "as2_id", "certificate", "username"];

pub(super) fn from_item(item: &Item) -> Json {
    match item {
        Item::None => Json::Null,
        Item::Value(value) => from_value(value),
        Item::Table(table) => from_table(table),
        Item::ArrayOfTables(tables) => tables.iter().map(|table| from_table(table)).collect(),
    }
}

fn from_table(table: &dyn TableLike) -> Json {
    table.iter().map(|(key, item)| (key, from_item(item))).collect()
}

fn from_value(value: &Value) -> Json {
    match value {
        Value::String(text) => text.value().as_str().into(),
        Value::Integer(number) => (*number.value()).into(),
        Value::Float(number) => (*number.value()).into(),
        Value::Boolean(flag) => (*flag.value()).into(),
        Value::Datetime(time) => time.value().to_string().into(),
        Value::Array(values) => values.iter().map(from_value).collect(),
        Value::InlineTable(table) => from_table(table),
    }
}

/// TOML has no null. As a key's value it means "unset"; in a list it becomes empty text, which the
/// checks then refuse at its place.
fn to_value(json: &Json) -> Value {
    match json {
        Json::Null => "".into(),
        Json::Bool(flag) => (*flag).into(),
        Json::Number(number) => {
            number.as_i64().map_or_else(|| number.as_f64().unwrap_or(f64::NAN).into(), Value::from)
        }
        Json::String(text) => text.into(),
        Json::Array(values) => values.iter().map(to_value).collect::<Array>().into(),
        Json::Object(fields) => in_reading_order(fields)
            .map(|(key, value)| (key, to_value(value)))
            .collect::<InlineTable>()
            .into(),
    }
}

fn in_reading_order(
    fields: &serde_json::Map<String, Json>,
) -> impl Iterator<Item = (&String, &Json)> {
    let mut fields: Vec<_> = fields.iter().filter(|(_, value)| !value.is_null()).collect();
    fields
        .sort_by_key(|(key, _)| LEADING_KEYS.iter().position(|it| it == key).unwrap_or(usize::MAX));
    fields.into_iter()
}

/// JavaScript cannot tell 2.0 from 2.
fn is_same(old: &Json, new: &Json) -> bool {
    old == new || (old.is_f64() && old.as_f64() == new.as_f64())
}

/// Makes `item` equal to `wanted`.
pub(super) fn merge(item: &mut Item, wanted: &Json) {
    let old = from_item(item);
    match (&old, wanted) {
        _ if is_same(&old, wanted) => {}
        (Json::Object(old), Json::Object(fields)) => {
            for key in old.keys().filter(|key| fields.get(*key).is_none_or(Json::is_null)) {
                layout::remove_key(item, key);
            }
            merge_keys(item, in_reading_order(fields).map(|(key, value)| (key.as_str(), value)));
        }
        (Json::Array(old), Json::Array(new))
            if item.is_array() || (!new.is_empty() && new.iter().all(Json::is_object)) =>
        {
            merge_list(item, old, new);
        }
        _ => {
            let mut value = to_value(wanted);
            if let Some(old) = item.as_value() {
                *value.decor_mut() = old.decor().clone();
            }
            *item = value.into();
        }
    }
}

/// Makes these keys of a table equal to the values beside them.
pub(super) fn merge_keys<'k>(parent: &mut Item, keys: impl Iterator<Item = (&'k str, &'k Json)>) {
    // Entries get a heading each; the tables inside them stay on one line.
    let mut holds_entries = parent.as_table().is_some_and(|table| {
        let only_headings = table.iter().all(|(_, item)| item.is_table());
        !table.is_dotted() && only_headings && (table.is_implicit() || !table.is_empty())
    });
    let Some(table) = parent.as_table_like_mut() else { return };
    let mut has_new_value = false;
    for (key, wanted) in keys {
        if let Some(item) = table.get_mut(key) {
            merge(item, wanted);
        } else if holds_entries && wanted.is_object() {
            let mut entry = layout::new_table().into();
            merge(&mut entry, wanted);
            table.insert(key, entry);
        } else {
            table.insert(key, to_value(wanted).into());
            holds_entries = false;
            has_new_value = true;
        }
    }
    if has_new_value {
        layout::tidy(parent);
    }
}

/// Elements that are the same at either end stay as they are, with their comments.
fn merge_list(list: &mut Item, old: &[Json], new: &[Json]) {
    let surplus = old.len().saturating_sub(new.len());
    let same_start = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let same_end =
        old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| old == new).count();
    let cut = same_start.max(new.len().saturating_sub(same_end));
    for (position, wanted) in new.iter().enumerate() {
        match list.get_mut(if position < cut { position } else { position + surplus }) {
            Some(element) if position < old.len() => merge(element, wanted),
            _ => push(list, wanted),
        }
    }
    for position in (cut..cut + surplus).rev() {
        layout::remove_element(list, position);
    }
}

pub(super) fn push(list: &mut Item, wanted: &Json) {
    match list {
        Item::ArrayOfTables(tables) => {
            let mut entry = layout::new_table().into();
            merge(&mut entry, wanted);
            // What is no table leaves an empty one, which the checks refuse.
            tables.push(entry.into_table().unwrap_or_default());
        }
        Item::Value(Value::Array(values)) => values.push(to_value(wanted)),
        _ => {}
    }
}

pub(super) fn changed_keys(old: &Texts, new: &Texts) -> Vec<String> {
    let json =
        |texts| View::of(texts, Path::new(FILE_NAME), None).map_or(Json::Null, |it| it.joined());
    let mut keys = Vec::new();
    compare("", &json(old), &json(new), &mut keys);
    keys
}

fn compare(path: &str, old: &Json, new: &Json, keys: &mut Vec<String>) {
    let none = serde_json::Map::new();
    match (old.as_object(), new.as_object()) {
        _ if old == new => {}
        // A section that comes or goes is listed by its entries.
        (was, is) if was.and(is).is_some() || (was.or(is).is_some() && !path.contains('.')) => {
            let was = was.unwrap_or(&none);
            let is = is.unwrap_or(&none);
            for key in was.keys().chain(is.keys().filter(|key| !was.contains_key(*key))) {
                compare(&child_key(path, key), &old[key], &new[key], keys);
            }
        }
        _ => keys.push(path.to_owned()),
    }
}

/// The way to each value that differs, as its keys from the top.
pub(super) fn differing_paths<'j>(old: &'j Json, new: &'j Json) -> Vec<Vec<&'j str>> {
    let (Some(was), Some(is)) = (old.as_object(), new.as_object()) else {
        return if old == new { Vec::new() } else { vec![Vec::new()] };
    };
    let keys = was.keys().chain(is.keys().filter(|key| !was.contains_key(*key)));
    let below = |key: &'j String| {
        let paths = differing_paths(&old[key], &new[key]).into_iter();
        paths.map(move |path| [vec![key.as_str()], path].concat())
    };
    keys.flat_map(below).collect()
}
