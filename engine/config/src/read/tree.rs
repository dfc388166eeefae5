//! The file as a plain tree in which every value knows its key and line.
//!
//! TOML has two ways to write a table and two to write a list of them; here there is one.

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

use serde_json::Value as Json;
use toml_edit::{Item, Key, TableLike, Value};

type Span = Option<Range<usize>>;

pub(crate) struct Node {
    /// Such as `partners.acme.certificates[0]`.
    pub key: String,
    /// Counts the configuration's files in their order. The main file is 0.
    pub file: usize,
    pub line: usize,
    /// The bytes of the value.
    pub span: Span,
    pub data: Data,
    /// A mistake in it has been reported, so it is left out when its table is read again.
    pub is_refused: Cell<bool>,
}

pub(crate) enum Data {
    Text(String),
    Integer(i64),
    Float(f64),
    Flag(bool),
    Time(String),
    List(Vec<Rc<Node>>),
    Table(Vec<(String, Rc<Node>)>),
}

impl Node {
    fn new(key: String, (file, line): (usize, usize), span: Span, data: Data) -> Rc<Self> {
        Rc::new(Self { key, file, line, span, data, is_refused: Cell::new(false) })
    }

    /// Of one text by itself.
    pub fn root(table: &dyn TableLike, text: &str) -> Rc<Self> {
        Self::root_of_file(table, text, 0, 0)
    }

    /// `routes_before` is the number of routes in earlier files, from which its own are counted on.
    pub fn root_of_file(
        table: &dyn TableLike,
        text: &str,
        file: usize,
        routes_before: usize,
    ) -> Rc<Self> {
        let builder = Builder { lines: Lines::new(text.as_bytes()), file, routes_before };
        Self::new(String::new(), (file, 1), None, builder.table(table, "", 1))
    }

    /// The root of a tree that is put together from others.
    pub fn top(entries: Vec<(String, Rc<Node>)>) -> Rc<Self> {
        Self::new(String::new(), (0, 1), None, Data::Table(entries))
    }

    /// Another value, which is blamed on this one's place.
    pub fn with_data(&self, data: Data) -> Rc<Self> {
        Self::new(self.key.clone(), (self.file, self.line), None, data)
    }

    /// A default from the schema, which is blamed on its `table`.
    pub fn from_default(value: &Json, table: &Node) -> Rc<Self> {
        let node = |value| Self::from_default(value, table);
        let data = match value {
            Json::String(text) => Data::Text(text.clone()),
            Json::Bool(flag) => Data::Flag(*flag),
            Json::Number(number) => match number.as_i64() {
                Some(whole) => Data::Integer(whole),
                None => Data::Float(number.as_f64().unwrap_or(f64::NAN)),
            },
            Json::Array(values) => Data::List(values.iter().map(node).collect()),
            Json::Object(fields) => {
                Data::Table(fields.iter().map(|(name, it)| (name.clone(), node(it))).collect())
            }
            Json::Null => Data::Table(Vec::new()),
        };
        table.with_data(data)
    }

    pub fn is_table(&self) -> bool {
        matches!(self.data, Data::Table(_))
    }

    /// The elements of a list. A single value counts as a list of one.
    pub fn elements(self: &Rc<Self>) -> &[Rc<Node>] {
        match &self.data {
            Data::List(elements) => elements,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn text(&self) -> Option<&str> {
        match &self.data {
            Data::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Empty unless it is a table.
    pub fn entries(&self) -> &[(String, Rc<Node>)] {
        match &self.data {
            Data::Table(entries) => entries,
            _ => &[],
        }
    }

    pub fn child(&self, name: &str) -> Option<&Rc<Node>> {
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
}

/// Makes the nodes of one file.
struct Builder {
    lines: Lines,
    file: usize,
    routes_before: usize,
}

impl Builder {
    fn of(&self, span: Span, otherwise: usize) -> usize {
        span.map_or(otherwise, |span| self.lines.at(span.start))
    }

    fn element_key(&self, path: &str, position: usize) -> String {
        let before = if path == "routes" { self.routes_before } else { 0 };
        format!("{path}[{}]", before + position)
    }

    fn table(&self, table: &dyn TableLike, path: &str, line: usize) -> Data {
        let entry = |(name, item): (&str, &Item)| {
            let key = child_key(path, name);
            let line = self.of(table.key(name).and_then(Key::span), line);
            let data = self.item(item, &key, line);
            (name.to_owned(), Node::new(key, (self.file, line), item.span(), data))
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
                    let key = self.element_key(path, position);
                    let line = self.of(table.span(), line);
                    let data = self.table(table, &key, line);
                    Node::new(key, (self.file, line), table.span(), data)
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
                    let key = self.element_key(path, position);
                    let line = self.of(value.span(), line);
                    let data = self.value(value, &key, line);
                    Node::new(key, (self.file, line), value.span(), data)
                };
                Data::List(values.iter().enumerate().map(element).collect())
            }
        }
    }
}
