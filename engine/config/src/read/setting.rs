//! One value of the file, with the means to report a mistake at its key and line.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use openssl::x509::X509;
use smol_str::SmolStr;

use super::join::Joined;
use super::problems::Problems;
use super::shape::{Shape, is_same_word};
use super::tree::{Data, Node};
use crate::includes::{Includes, rebase_path};
use crate::kinds::Kinds;
use crate::partner_defaults;
use crate::problem::Problem;
use crate::stored_files::NodeFiles;
use crate::texts::MAIN_FILE;

/// How a reading differs from the usual one.
#[derive(Default)]
pub(crate) struct Options {
    /// Contents that take the place of files, by their paths from the main file's directory.
    pub supplied: BTreeMap<PathBuf, Vec<u8>>,
    pub is_without_secrets: bool,
}

/// What one pass over the file knows and gathers.
pub(crate) struct Reader {
    /// The main file, as the user named it.
    pub file: PathBuf,
    /// The files' names, which [`Node::file`] counts.
    pub file_names: Vec<String>,
    pub includes: Includes,
    /// Absolute; relative paths start here.
    pub directory: PathBuf,
    pub errors: RefCell<Problems>,
    pub warnings: RefCell<Problems>,
    pub options: Options,
    pub passed_over: RefCell<Problems>,
    /// Also those that could not be read, or were passed over.
    pub files_named: RefCell<BTreeSet<PathBuf>>,
    pub files_read: RefCell<BTreeSet<PathBuf>>,
    /// Of the files that were supplied, or read through `node_files`.
    pub contents: RefCell<BTreeMap<PathBuf, Vec<u8>>>,
    node_files: Option<NodeFiles>,
    /// Each file is parsed once, though all partners may inherit it.
    pub authorities: RefCell<HashMap<PathBuf, Vec<X509>>>,
    /// The names in each section. An entry is named here even if it has mistakes, so that these are
    /// not reported again wherever it is used.
    pub names: HashMap<String, BTreeSet<String>>,
    root: Rc<Node>,
    root_shape: Arc<Shape>,
}

/// One value in the file: a table, a list or a single value.
#[derive(Clone)]
pub struct Setting {
    pub(crate) reader: Rc<Reader>,
    pub(crate) node: Rc<Node>,
    /// Absent where the schema does not know the value.
    pub(super) shape: Option<Arc<Shape>>,
    /// The partner that it was reached through.
    partner: Option<Rc<Node>>,
}

impl Setting {
    pub(crate) fn whole_file(
        Joined { root, names: file_names, problems }: Joined,
        includes: Includes,
        options: Options,
        kinds: &Kinds,
        file: PathBuf,
        directory: PathBuf,
    ) -> Self {
        let shape = kinds.shape().clone();
        let root = partner_defaults::inherit(root, &shape);
        let mut errors = Problems::default();
        for problem in problems {
            errors.add(problem, None);
        }
        let names_in = |node: &Node| node.entries().iter().map(|(name, _)| name.clone()).collect();
        let reader = Reader {
            file,
            file_names,
            includes,
            directory,
            errors: RefCell::new(errors),
            authorities: RefCell::default(),
            warnings: RefCell::default(),
            options,
            passed_over: RefCell::default(),
            files_named: RefCell::default(),
            files_read: RefCell::default(),
            contents: RefCell::default(),
            node_files: kinds.node_files.clone(),
            names: root.entries().iter().map(|(key, it)| (key.clone(), names_in(it))).collect(),
            root: root.clone(),
            root_shape: shape.clone(),
        };
        Self { reader: Rc::new(reader), node: root, shape: Some(shape), partner: None }
    }

    /// That of the file which holds this value.
    pub(crate) fn file_name(&self) -> &str {
        &self.reader.file_names[self.node.file]
    }

    /// How the file that holds this value would write an absolute path.
    pub(crate) fn as_written_here(&self, path: &Path) -> String {
        let path = path.strip_prefix(&self.reader.directory).unwrap_or(path);
        rebase_path(&path.to_string_lossy(), MAIN_FILE, self.file_name())
    }

    pub(crate) fn problem(&self, message: impl Display) -> Problem {
        Problem::at(&self.reader.file, self.file_name(), &self.node, message.to_string())
    }

    pub(super) fn report(&self, list: &RefCell<Problems>, problem: Problem) {
        let is_default = self.node.key.starts_with(partner_defaults::SECTION);
        let heir = self.partner.as_ref().filter(|_| is_default);
        list.borrow_mut().add(problem, heir.map(|partner| partner.key.as_str()));
    }

    /// Reports a mistake, which refuses the file. The message gives the cause, then the remedy.
    pub fn error(&self, message: impl Display) {
        self.report(&self.reader.errors, self.problem(message));
    }

    /// Reports a mistake and returns `None`.
    pub fn refuse<T>(&self, message: impl Display) -> Option<T> {
        self.error(message);
        None
    }

    /// Reports the error of `result`, if it has one.
    pub fn accept<T>(&self, result: Result<T, impl Display>) -> Option<T> {
        result.map_err(|message| self.error(message)).ok()
    }

    /// Reports what is allowed but probably not meant.
    pub fn warn(&self, message: impl Display) {
        self.report(&self.reader.warnings, self.problem(message));
    }

    /// Names the kind of value found, never the value, which may be a secret.
    pub fn mistyped<T>(&self, expected: &str) -> Option<T> {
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

    /// Reads a file that this setting names, and [notes](Setting::note_file) it. On a node of a
    /// cluster the content may come from the database.
    pub fn read_file(&self, path: &Path, bytes_max: u64) -> io::Result<Vec<u8>> {
        self.reader.files_named.borrow_mut().insert(path.to_owned());
        let name = path.strip_prefix(&self.reader.directory).ok();
        if let Some(content) = name.and_then(|name| self.reader.options.supplied.get(name)) {
            if content.len() as u64 > bytes_max {
                return Err(super::too_large(bytes_max));
            }
            return Ok(self.keep(path, content.clone()));
        }
        let Some(files) = &self.reader.node_files else {
            return super::file(path, bytes_max).inspect(|_| self.note_file(path));
        };
        let found = files.read(path, bytes_max)?;
        if found.is_outdated_on_disk {
            self.warn(format!(
                "{} on this node is older than the cluster's, which stays in use; to use this one, \
                 `touch` it and reload",
                path.display()
            ));
        }
        Ok(self.keep(path, found.content))
    }

    fn keep(&self, path: &Path, content: Vec<u8>) -> Vec<u8> {
        self.note_file(path);
        self.reader.contents.borrow_mut().insert(path.to_owned(), content.clone());
        content
    }

    /// Notes a file that was read for this setting, so that backups hold it and no poller takes it.
    pub fn note_file(&self, path: &Path) {
        self.reader.files_read.borrow_mut().insert(path.to_owned());
    }

    pub(crate) fn data(&self) -> &Data {
        &self.node.data
    }

    pub fn is_table(&self) -> bool {
        self.node.is_table()
    }

    /// The whole file.
    pub(crate) fn root(&self) -> Self {
        self.with(self.reader.root.clone(), Some(&self.reader.root_shape))
    }

    pub(crate) fn with(&self, node: Rc<Node>, shape: Option<&Arc<Shape>>) -> Self {
        let partner = self.partner.clone();
        Self { reader: self.reader.clone(), node, shape: shape.cloned(), partner }
    }

    fn entry(&self, name: &str, node: &Rc<Node>) -> Self {
        let shape = self.shape.as_ref().and_then(|shape| shape.child(name, node));
        let mut entry = self.with(node.clone(), shape);
        if self.node.key == "partners" {
            entry.partner = Some(node.clone());
        }
        entry
    }

    /// That of a key of this table.
    pub(crate) fn shape_of(&self, name: &str) -> Option<&Arc<Shape>> {
        self.shape.as_ref()?.key(name)
    }

    /// That of each entry in a section of this table.
    pub(crate) fn shape_of_entries(&self, name: &str) -> Option<&Arc<Shape>> {
        self.shape_of(name)?.entries.as_ref()
    }

    /// What the file sets under this key of the table.
    pub fn child(&self, name: &str) -> Option<Self> {
        self.node.child(name).map(|node| self.entry(name, node))
    }

    /// The schema's default stands in for a key that is absent or has a mistake.
    pub(crate) fn child_or_default(&self, name: &str) -> Option<Self> {
        let default = || {
            let value = self.shape.as_ref()?.key(name)?.default.as_ref()?;
            let node = Node::from_default(value, &self.node);
            Some(self.entry(name, &node))
        };
        self.child(name).filter(|child| !child.node.is_refused.get()).or_else(default)
    }

    /// Whether the key was left out of this table's value because it has a mistake.
    pub fn has_refused(&self, name: &str) -> bool {
        self.node.child(name).is_some_and(|node| node.is_refused.get())
    }

    /// The place to report a mistake about `name`, whether or not the file sets it.
    pub fn at(&self, name: &str) -> Self {
        self.child(name).unwrap_or_else(|| self.clone())
    }

    /// The keys and values of a table, in the order of the file.
    pub fn entries(&self) -> impl Iterator<Item = (&str, Self)> {
        self.node.entries().iter().map(|(name, node)| (name.as_str(), self.entry(name, node)))
    }

    /// The elements of a list. A single value counts as a list of one.
    pub fn elements(&self) -> Vec<Self> {
        let Data::List(nodes) = &self.node.data else { return vec![self.clone()] };
        let shape = self.shape.as_ref().and_then(|shape| shape.elements.as_ref());
        nodes.iter().map(|node| self.with(node.clone(), shape)).collect()
    }

    /// Text as it was written. A number counts too, as in `document_type = 850`.
    pub fn exact_text(&self) -> Option<String> {
        match self.data() {
            Data::Text(text) => Some(text.clone()),
            Data::Integer(number) => Some(number.to_string()),
            _ => self.mistyped("text in \"quotes\""),
        }
    }

    /// One line of text, trimmed.
    pub fn text(&self) -> Option<SmolStr> {
        match self.exact_text()?.trim() {
            "" => self.refuse("is empty; give a value or remove it"),
            text if text.contains(char::is_control) => self.refuse(
                "holds a line break or other control character; remove it, or if it is a backslash \
             sequence, use 'single quotes'",
            ),
            text => Some(text.into()),
        }
    }

    /// The one of `names` that is written here.
    pub(crate) fn choice<'a>(&self, names: &[&'a str]) -> Option<&'a str> {
        let Some(given) = self.node.text() else {
            return self.mistyped(&format!("one of \"{}\"", names.join("\", \"")));
        };
        let found = names.iter().copied().find(|name| is_same_word(name, given));
        found.or_else(|| {
            self.refuse(format!("{given:?} is not known; use one of: {}", names.join(", ")))
        })
    }
}
