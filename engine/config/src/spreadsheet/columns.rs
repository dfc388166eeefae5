//! The columns that a spreadsheet may have. They follow from the JSON Schema of a partner.

use serde_json::Value as Json;

use crate::model::Partner;
use crate::{schema, suggest};

pub(super) const NAME: &str = "name";
pub(super) const AS2_ID: &str = "as2_id";
const OTHER_HEADINGS_OF_NAME: [&str; 2] = ["partner", "partnername"];
/// A heading that starts with this marks a column that is not imported.
pub(super) const IGNORED_MARK: char = '#';

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum ValueType {
    Text,
    List,
    Flag,
    Integer,
    Number,
    /// Such as a rate, which may have a unit.
    NumberOrText,
    /// Its keys are the user's to choose, and each is a column of text.
    OpenTable,
    /// Each of its keys is a column.
    Table,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Column {
    /// Such as `retry.attempts`. It has more than one part for a key within a table.
    pub path: Vec<String>,
    pub value_type: ValueType,
}

impl Column {
    pub fn key(&self) -> String {
        self.path.join(".")
    }

    pub fn is(&self, key: &str) -> bool {
        self.path.iter().eq(key.split('.'))
    }
}

/// Each with its key as [`comparable`] gives it.
pub(super) struct KnownColumns(Vec<(String, Column)>);

impl KnownColumns {
    pub fn new() -> KnownColumns {
        let mut columns = vec![Column { path: vec![NAME.into()], value_type: ValueType::Text }];
        add_keys(&schema::of::<Partner>(), &[], &mut columns);
        KnownColumns(columns.into_iter().map(|it| (comparable(&it.key()), it)).collect())
    }

    pub fn find(&self, heading: &str) -> Option<Column> {
        let given = comparable(heading);
        let given = if OTHER_HEADINGS_OF_NAME.contains(&&*given) { NAME } else { &given };
        let is_meant = |(key, column): &&(String, Column)| {
            let is_list = column.value_type == ValueType::List;
            key == given || is_list && key.strip_suffix('s') == Some(given)
        };
        let found = self.0.iter().find(is_meant).map(|(_, column)| column.clone());
        found.or_else(|| self.find_in_open_table(heading)).filter(|_| !is_ignored(heading))
    }

    /// Such as `headers.X-Office`, whose second part keeps its spelling.
    fn find_in_open_table(&self, heading: &str) -> Option<Column> {
        let (table, key) = heading.split_once('.')?;
        let (_, table) = self.0.iter().find(|(known, _)| *known == comparable(table))?;
        let path = [&table.path[..], &[key.trim().to_owned()]].concat();
        (table.value_type == ValueType::OpenTable)
            .then_some(Column { path, value_type: ValueType::Text })
    }

    /// The column under a heading, or why there is none.
    pub fn column(&self, heading: &str) -> Result<Column, String> {
        let keys = self.0.iter().filter(|(_, column)| column.value_type != ValueType::Table);
        let keys: Vec<String> = keys.map(|(_, column)| column.key()).collect();
        let keys: Vec<&str> = keys.iter().map(String::as_str).collect();
        let Some(column) = self.find(heading) else {
            let remedy = match suggest::nearest(&heading.replace(' ', "_"), &keys) {
                Some(key) => format!("did you mean `{key}`? If not, remove the column"),
                None => "remove the column".to_owned(),
            };
            return Err(format!(
                "is not a partner key; {remedy}, or put {IGNORED_MARK} before its heading to have \
                 it passed over"
            ));
        };
        let prefix = column.key() + ".";
        let example = match column.value_type {
            ValueType::OpenTable => format!("{prefix}X-Office"),
            ValueType::Table => {
                keys.iter().find(|it| it.starts_with(&prefix)).unwrap_or(&"").to_string()
            }
            _ => return Ok(column),
        };
        Err(format!("is a table; give each of its keys a column, such as `{example}`"))
    }
}

pub(super) fn is_ignored(heading: &str) -> bool {
    heading.starts_with(IGNORED_MARK)
}

/// Letter case, blanks, dashes, underscores and dots do not count in a heading.
fn comparable(heading: &str) -> String {
    heading.chars().filter(|it| it.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The schema itself, and its alternatives.
fn forms(schema: &Json) -> Vec<&Json> {
    let alternatives = schema["anyOf"].as_array().into_iter().flatten();
    [schema].into_iter().chain(alternatives.flat_map(forms)).collect()
}

fn add_keys(table: &Json, path: &[String], columns: &mut Vec<Column>) {
    let keys = forms(table).into_iter().filter_map(|form| form["properties"].as_object());
    for (key, schema) in keys.flatten() {
        let path = [path, std::slice::from_ref(key)].concat();
        let value_type = value_type(schema);
        columns.push(Column { path: path.clone(), value_type });
        if value_type != ValueType::List {
            add_keys(schema, &path, columns);
        }
    }
}

fn value_type(schema: &Json) -> ValueType {
    let forms = forms(schema);
    let allows = |name: &str| {
        let is_listed = |types: &Json| types.as_array().is_some_and(|it| it.contains(&name.into()));
        forms.iter().any(|form| form["type"] == name || is_listed(&form["type"]))
    };
    if allows("array") {
        ValueType::List
    } else if allows("string") {
        if allows("number") { ValueType::NumberOrText } else { ValueType::Text }
    } else if allows("boolean") {
        ValueType::Flag
    } else if allows("integer") {
        ValueType::Integer
    } else if allows("number") {
        ValueType::Number
    } else if schema["additionalProperties"].is_object() {
        ValueType::OpenTable
    } else {
        ValueType::Table
    }
}
