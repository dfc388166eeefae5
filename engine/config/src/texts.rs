//! The texts of one configuration: the main file, and the files that it includes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::includes::{FILES_MAX, Includes};
use crate::journal;
use crate::problem::{ConfigError, Problem};
use crate::read::{self, CONFIG_BYTES_MAX};

/// Stands for the main file wherever a file is known by its name.
pub const MAIN_FILE: &str = "";

/// They hold secrets, so there is no `Debug`.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Texts {
    pub main: String,
    /// By their paths from the main file's directory.
    pub included: BTreeMap<String, String>,
}

/// Where the file of this name is, if the main one is at `main`.
pub fn path_of(main: &Path, name: &str) -> PathBuf {
    if name == MAIN_FILE { main.to_owned() } else { main.with_file_name(name) }
}

impl Texts {
    /// As they are on disk; they need not pass the checks. It blocks.
    pub fn read(path: &Path) -> Result<Texts, ConfigError> {
        let _guard = journal::reading();
        Texts::with_files_beside(read::load_text(path)?, path)
    }

    /// Takes `main` as the content of `path`, and reads the files that it includes.
    pub(crate) fn with_files_beside(main: String, path: &Path) -> Result<Texts, ConfigError> {
        let mut texts = Texts { main, included: BTreeMap::new() };
        let mut bytes = texts.main.len();
        let mut problems = Vec::new();
        for name in texts.names_on_disk(path)? {
            match read::load_text(&path_of(path, &name)) {
                Ok(text) => {
                    bytes += text.len();
                    texts.included.insert(name, text);
                }
                Err(problem) => problems.push(problem.within(&name)),
            }
            check_size(path, texts.included.len(), bytes)?;
        }
        if problems.is_empty() { Ok(texts) } else { Err(ConfigError { problems }) }
    }

    /// The files beside `path` that the main text includes. A text that cannot be read has none.
    pub fn names_on_disk(&self, path: &Path) -> Result<BTreeSet<String>, Problem> {
        Includes::of(&self.main, path).unwrap_or_default().list()
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        if name == MAIN_FILE { Some(&self.main) } else { self.included.get(name).map(|it| &**it) }
    }

    pub(crate) fn set_all(&mut self, texts: BTreeMap<String, String>) {
        self.included.extend(texts);
        if let Some(main) = self.included.remove(MAIN_FILE) {
            self.main = main;
        }
    }

    /// Each name with its text, the main file first.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        let included = self.included.iter().map(|(name, text)| (name.as_str(), text.as_str()));
        [(MAIN_FILE, self.main.as_str())].into_iter().chain(included)
    }

    /// As [`Texts::iter`], in the order in which they count: by pattern, then by name.
    pub(crate) fn in_order(&self, path: &Path) -> Vec<(&str, &str)> {
        let mut files: Vec<_> = self.iter().collect();
        if files.len() > 2 {
            let includes = Includes::of(&self.main, path).unwrap_or_default();
            files.sort_by_cached_key(|(name, _)| includes.position(name));
        }
        files
    }

    /// The names of the files that only one of the two has, or whose texts differ.
    pub fn differing<'a>(&'a self, other: &'a Texts) -> BTreeSet<&'a str> {
        let names = self.iter().chain(other.iter()).map(|(name, _)| name);
        names.filter(|name| self.get(name) != other.get(name)).collect()
    }

    pub(crate) fn check_size(&self, path: &Path) -> Result<(), Problem> {
        check_size(path, self.included.len(), self.iter().map(|(_, text)| text.len()).sum())
    }
}

fn check_size(path: &Path, files: usize, bytes: usize) -> Result<(), Problem> {
    let message = if files > FILES_MAX {
        format!("includes more than {FILES_MAX} files; put several entries in each")
    } else if bytes as u64 > CONFIG_BYTES_MAX {
        format!("with what it includes, it would exceed {CONFIG_BYTES_MAX} bytes; remove entries")
    } else {
        return Ok(());
    };
    Err(Problem::new(path, None, message))
}
