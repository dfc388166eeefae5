//! The file as a plain tree in which every value knows its key and line.
//!
//! TOML has two ways to write a table and two to write a list of them; here there is one.

use std::ops::Range;

use toml_edit::{Item, Key, TableLike, Value};

pub(crate) struct Node {
    /// Such as `partners.acme.certificates[0]`.
    pub key: String,
    pub line: usize,
    /// The bytes of the value.
    pub span: Option<Range<usize>>,
    pub data: Data,
}

pub(crate) enum Data {
    Text(String),
    Integer(i64),
    Float(f64),
    Flag(bool),
    Time(String),
    List(Vec<Node>),
    Table(Vec<(String, Node)>),
}

impl Node {
    pub fn root(table: &dyn TableLike, lines: &Lines) -> Self {
        Self { key: String::new(), line: 1, span: None, data: lines.table(table, "", 1) }
    }

    /// Empty unless it is a table.
    pub fn entries(&self) -> &[(String, Node)] {
        match &self.data {
            Data::Table(entries) => entries,
            _ => &[],
        }
    }

    pub fn child(&self, name: &str) -> Option<&Node> {
        self.entries().iter().find(|(key, _)| key == name).map(|(_, node)| node)
    }
}

pub(crate) fn child_key(parent: &str, name: &str) -> String {
    let name = Key::new(name);
    if parent.is_empty() { name.to_string() } else { format!("{parent}.{name}") }
}

/// Turns byte offsets into line numbers.
pub(crate) struct Lines {
    breaks: Vec<usize>,
}

impl Lines {
    pub fn new(text: &[u8]) -> Self {
        let breaks = text.iter().enumerate().filter(|(_, byte)| **byte == b'\n');
        Self { breaks: breaks.map(|(offset, _)| offset).collect() }
    }

    pub fn at(&self, offset: usize) -> usize {
        self.breaks.partition_point(|at| *at < offset) + 1
    }

    fn of(&self, span: Option<Range<usize>>, otherwise: usize) -> usize {
        span.map_or(otherwise, |span| self.at(span.start))
    }

    fn table(&self, table: &dyn TableLike, path: &str, line: usize) -> Data {
        let entry = |(name, item): (&str, &Item)| {
            let key = child_key(path, name);
            let line = self.of(table.key(name).and_then(Key::span), line);
            (
                name.to_owned(),
                Node { data: self.item(item, &key, line), span: item.span(), key, line },
            )
        };
        Data::Table(table.iter().map(entry).collect())
    }

    fn item(&self, item: &Item, path: &str, line: usize) -> Data {
        match item {
            Item::None => Data::Table(Vec::new()),
            Item::Value(value) => self.value(value, path, line),
            Item::Table(table) => self.table(table, path, line),
            Item::ArrayOfTables(tables) => {
                let element = |(position, table): (usize, &toml_edit::Table)| {
                    let (key, line) = (format!("{path}[{position}]"), self.of(table.span(), line));
                    Node { data: self.table(table, &key, line), span: table.span(), key, line }
                };
                Data::List(tables.iter().enumerate().map(element).collect())
            }
        }
    }

    fn value(&self, value: &Value, path: &str, line: usize) -> Data {
        match value {
            Value::String(text) => Data::Text(text.value().clone()),
            Value::Integer(number) => Data::Integer(*number.value()),
            Value::Float(number) => Data::Float(*number.value()),
            Value::Boolean(flag) => Data::Flag(*flag.value()),
            Value::Datetime(time) => Data::Time(time.value().to_string()),
            Value::InlineTable(table) => self.table(table, path, line),
            Value::Array(values) => {
                let element = |(position, value): (usize, &Value)| {
                    let (key, line) = (format!("{path}[{position}]"), self.of(value.span(), line));
                    Node { data: self.value(value, &key, line), span: value.span(), key, line }
                };
                Data::List(values.iter().enumerate().map(element).collect())
            }
        }
    }
}
