//! What is wrong with a configuration, and where.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::read::Node;
use crate::texts::{MAIN_FILE, path_of};

/// One mistake, or one warning.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    pub file: PathBuf,
    /// If `file` is an included one, its path from the main file's directory.
    pub included_file: Option<String>,
    /// Counted from 1. Absent if the file could not be read at all.
    pub line: Option<usize>,
    /// Such as `partners.acme.certificates[0]`. Empty if no key is to blame.
    pub key: String,
    /// The cause, then the remedy.
    pub message: String,
}

impl Problem {
    /// One that no key is to blame for.
    pub(crate) fn new(file: &Path, line: Option<usize>, message: impl Into<String>) -> Problem {
        let message = message.into();
        Problem { file: file.into(), included_file: None, line, key: String::new(), message }
    }

    /// One of a value in the file called `name`, of the configuration whose main file is at `main`.
    pub(crate) fn at(main: &Path, name: &str, node: &Node, message: String) -> Problem {
        let problem = Problem::new(&path_of(main, name), Some(node.line), message);
        Problem { key: node.key.clone(), ..problem.within(name) }
    }

    /// Notes the name of its file.
    pub(crate) fn within(self, name: &str) -> Problem {
        Problem { included_file: (name != MAIN_FILE).then(|| name.to_owned()), ..self }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        if !self.key.is_empty() {
            write!(f, ": {}", self.key)?;
        }
        write!(f, ": {}", self.message)
    }
}

/// Every mistake that was found, in the order of the file. It displays as one per line.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ConfigError {
    pub problems: Vec<Problem>,
}

impl ConfigError {
    /// Notes the name of the file that all its problems are in.
    pub(crate) fn within(self, name: &str) -> ConfigError {
        ConfigError { problems: self.problems.into_iter().map(|it| it.within(name)).collect() }
    }
}

impl From<Problem> for ConfigError {
    fn from(problem: Problem) -> Self {
        Self { problems: vec![problem] }
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<String> = self.problems.iter().map(Problem::to_string).collect();
        f.write_str(&lines.join("\n"))
    }
}

impl std::error::Error for ConfigError {}
