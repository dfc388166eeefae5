//! Reads typed values out of the file, and notes each mistake instead of stopping at it.
//!
//! A reading function returns `None` only after it has reported why. Its caller goes on with a
//! default or gives up on that one entry, so one pass finds every mistake.

mod text;
mod tree;
pub(crate) mod values;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fmt::Display;
use std::path::{Path, PathBuf};

pub(crate) use text::{CONFIG_BYTES_MAX, document, file, load_text};
pub(crate) use tree::{Data, Lines, Node, child_key};

use crate::{Problem, suggest};

/// What one pass over the file gathers.
#[derive(Default)]
pub(crate) struct Reader {
    /// As the user named it.
    pub file: PathBuf,
    /// Absolute; relative paths start here.
    pub directory: PathBuf,
    pub errors: RefCell<Vec<Problem>>,
    pub warnings: RefCell<Vec<Problem>>,
    pub files_read: RefCell<BTreeSet<PathBuf>>,
}

/// One value in the file.
#[derive(Clone, Copy)]
pub(crate) struct Setting<'a> {
    pub reader: &'a Reader,
    pub node: &'a Node,
}

impl<'a> Setting<'a> {
    fn problem(self, message: impl Display) -> Problem {
        Problem {
            file: self.reader.file.clone(),
            line: Some(self.node.line),
            key: self.node.key.clone(),
            message: message.to_string(),
        }
    }

    pub fn error(self, message: impl Display) {
        self.reader.errors.borrow_mut().push(self.problem(message));
    }

    pub fn refuse<T>(self, message: impl Display) -> Option<T> {
        self.error(message);
        None
    }

    pub fn accept<T>(self, result: Result<T, impl Display>) -> Option<T> {
        result.map_err(|message| self.error(message)).ok()
    }

    pub fn warn(self, message: impl Display) {
        self.reader.warnings.borrow_mut().push(self.problem(message));
    }

    /// Names the kind of value found, never the value, which may be a secret.
    pub fn mistyped<T>(self, expected: &str) -> Option<T> {
        let found = match self.node.data {
            Data::Text(_) => "text in quotes",
            Data::Integer(_) => "a number",
            Data::Float(_) => "a decimal number",
            Data::Flag(_) => "true or false",
            Data::Time(_) => "a date",
            Data::List(_) => "a list",
            Data::Table(_) => "a table",
        };
        self.refuse(format!("found {found}; write {expected}"))
    }

    pub fn note_file(self, path: &Path) {
        self.reader.files_read.borrow_mut().insert(path.to_owned());
    }

    pub fn is_table(self) -> bool {
        matches!(self.node.data, Data::Table(_))
    }

    pub fn child(self, name: &str) -> Option<Self> {
        self.node.child(name).map(|node| Self { node, ..self })
    }

    /// The place to report a mistake about `name`, whether or not the file sets it.
    pub fn at(self, name: &str) -> Self {
        self.child(name).unwrap_or(self)
    }

    /// The entries of a table whose keys are the user's to choose.
    pub fn entries(self) -> impl Iterator<Item = (&'a str, Self)> {
        self.node.entries().iter().map(move |(name, node)| (name.as_str(), Self { node, ..self }))
    }

    /// The elements of a list. A single value counts as a list of one.
    pub fn elements(self) -> Vec<Self> {
        match &self.node.data {
            Data::List(nodes) => nodes.iter().map(|node| Self { node, ..self }).collect(),
            _ => vec![self],
        }
    }

    /// Reads a table with fixed keys. Those that `read` did not ask for are unknown, so it must ask
    /// for all before it gives up.
    pub fn table<T>(self, read: impl FnOnce(&mut Table<'a>) -> Option<T>) -> Option<T> {
        if !self.is_table() {
            return self.mistyped("a table: a [heading] with keys under it, or { key = value }");
        }
        let mut table = Table { setting: self, known: Vec::new(), missing: Vec::new() };
        let value = read(&mut table);
        table.finish();
        value
    }
}

pub(crate) struct Table<'a> {
    pub setting: Setting<'a>,
    known: Vec<&'static str>,
    /// Each with an example of its value.
    missing: Vec<(&'static str, &'static str)>,
}

impl<'a> Table<'a> {
    pub fn setting(&mut self, key: &'static str) -> Option<Setting<'a>> {
        self.known.push(key);
        self.setting.child(key)
    }

    pub fn get<T>(
        &mut self,
        key: &'static str,
        read: impl FnOnce(Setting<'a>) -> Option<T>,
    ) -> Option<T> {
        self.setting(key).and_then(read)
    }

    pub fn require<T>(
        &mut self,
        key: &'static str,
        example: &'static str,
        read: impl FnOnce(Setting<'a>) -> Option<T>,
    ) -> Option<T> {
        if self.setting.child(key).is_none() {
            self.missing.push((key, example));
        }
        self.get(key, read)
    }

    /// The elements that could be read; none if the key is absent.
    pub fn list<T>(
        &mut self,
        key: &'static str,
        read: impl FnMut(Setting<'a>) -> Option<T>,
    ) -> Vec<T> {
        let elements = self.setting(key).map(Setting::elements).unwrap_or_default();
        elements.into_iter().filter_map(read).collect()
    }

    /// For when it cannot be told which keys belong here.
    pub fn ignore_other_keys(&mut self) {
        self.known.clear();
    }

    fn finish(mut self) {
        for (name, setting) in self.setting.entries() {
            if self.known.is_empty() || self.known.contains(&name) {
                continue;
            }
            let remedy = suggest::remedy(name, self.known.iter().copied());
            setting.error(format!("unknown key; {remedy}"));
            // A misspelt key is one mistake, not also a missing one.
            let meant = suggest::nearest(name, &self.known);
            self.missing.retain(|(key, _)| Some(*key) != meant);
        }
        for (key, example) in self.missing {
            let mut problem = self.setting.problem(format!("is missing; add {key} = {example}"));
            problem.key = tree::child_key(&problem.key, key);
            self.setting.reader.errors.borrow_mut().push(problem);
        }
    }
}
