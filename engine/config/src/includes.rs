//! `include`: which further files belong to the configuration, and in which order.
//!
//! Only the main file can include, so there is no cycle. An included file is known by its **name**,
//! which is its path from the main file's directory. It must lie within that directory, so that a
//! backup, a cluster's node and `config apply` can put it in the same place elsewhere.

use std::collections::{BTreeSet, HashMap};
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use walkdir::WalkDir;

use crate::first_run::FILE_NAME;
use crate::problem::{ConfigError, Problem};
use crate::read::{self, Node};

pub(crate) const KEY: &str = "include";
pub(crate) const FILES_MAX: usize = 20_000;
const WILDCARD_PATTERNS_MAX: usize = 100;
/// How many directories deep `**` looks.
const DEPTH_MAX: usize = 8;
/// The most directory entries that one pattern may make the hub look at.
const LISTED_MAX: usize = 100_000;
const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

#[derive(Default)]
pub(crate) struct Includes {
    patterns: Vec<Pattern>,
    /// The positions of the patterns that are plain names.
    plain: HashMap<String, usize>,
    wildcards: Vec<(usize, GlobMatcher)>,
    /// The main file.
    path: PathBuf,
}

struct Pattern {
    text: String,
    key: String,
    line: usize,
    /// Its leading directories that have no wildcard.
    directory: PathBuf,
    /// How many further directories can lie between that one and a file.
    depth: usize,
}

impl Includes {
    /// Those of `text`, which is the content of the main file at `path`.
    pub fn of(text: &str, path: &Path) -> Result<Includes, ConfigError> {
        let mut includes = Includes { path: path.to_owned(), ..Includes::default() };
        let root = Node::root(read::document(text, path)?.as_table(), text);
        let Some(list) = root.child(KEY) else { return Ok(includes) };
        let refusal = |node: &Node| {
            let message = includes.add(node).err()?;
            Some(Problem { key: node.key.clone(), ..Problem::new(path, Some(node.line), message) })
        };
        let problems: Vec<_> =
            list.elements().iter().map(AsRef::as_ref).filter_map(refusal).collect();
        if problems.is_empty() { Ok(includes) } else { Err(ConfigError { problems }) }
    }

    fn add(&mut self, node: &Node) -> Result<(), String> {
        let text = node.text().ok_or("is not text; write a pattern such as \"partners/*.toml\"")?;
        let text = text.trim().trim_start_matches("./");
        if text.contains('\\') {
            return Err("holds a backslash; put / between directories".into());
        }
        if !is_inside(text) {
            return Err(format!(
                "{text:?} names no file within this file's directory; write a pattern such as \
                 \"partners/*.toml\", and reach another directory through a symbolic link"
            ));
        }
        let parts: Vec<&str> = text.split('/').collect();
        let position = self.patterns.len();
        let first_wildcard = parts.iter().position(|part| part.contains(WILDCARDS));
        if first_wildcard.is_some() {
            if self.wildcards.len() == WILDCARD_PATTERNS_MAX {
                return Err(format!(
                    "is one too many; use at most {WILDCARD_PATTERNS_MAX} patterns with wildcards"
                ));
            }
            let glob =
                GlobBuilder::new(text).literal_separator(true).case_insensitive(true).build();
            let glob = glob.map_err(|error| format!("{error}; write it as \"partners/*.toml\""))?;
            self.wildcards.push((position, glob.compile_matcher()));
        } else if !is_toml(text) {
            return Err(format!(
                "{text:?} is no .toml file; for the files of a directory, write \"{text}/*.toml\""
            ));
        } else if self.is_main(text) {
            return Err(format!("{text:?} is the main file's name; remove it"));
        } else {
            self.plain.entry(text.to_owned()).or_insert(position);
        }
        let fixed = first_wildcard.unwrap_or(parts.len() - 1);
        self.patterns.push(Pattern {
            text: text.to_owned(),
            key: node.key.clone(),
            line: node.line,
            directory: parts[..fixed].iter().collect(),
            depth: if parts.contains(&"**") { DEPTH_MAX } else { parts.len() - 1 - fixed },
        });
        Ok(())
    }

    /// A node's copy and a restored main file are called [`FILE_NAME`], whatever this one is called.
    pub fn is_main(&self, name: &str) -> bool {
        name == FILE_NAME || self.path.file_name().is_some_and(|main| main == name)
    }

    /// The position of the first pattern that includes a file of this name.
    pub fn position(&self, name: &str) -> Option<usize> {
        if !is_inside(name) || !is_toml(name) || self.is_main(name) {
            return None;
        }
        let matches = |(position, glob): &&(usize, GlobMatcher)| {
            let pattern = &self.patterns[*position];
            let Ok(rest) = Path::new(name).strip_prefix(&pattern.directory) else { return false };
            rest.iter().count() <= pattern.depth + 1
                && !rest.iter().any(is_litter)
                && glob.is_match(name)
        };
        let by_wildcard = self.wildcards.iter().find(matches).map(|(position, _)| *position);
        by_wildcard.into_iter().chain(self.plain.get(name).copied()).min()
    }

    /// Whether a file of this name has to exist.
    pub fn requires(&self, name: &str) -> bool {
        self.plain.contains_key(name)
    }

    /// One problem for each plain name that `exists` denies.
    pub fn missing(&self, exists: impl Fn(&str) -> bool) -> Vec<Problem> {
        let missing =
            self.patterns.iter().filter(|it| self.requires(&it.text) && !exists(&it.text));
        let problem = |pattern: &Pattern| {
            let message = format!("there is no file {}; create it, or remove this", pattern.text);
            self.problem(pattern, message)
        };
        missing.map(problem).collect()
    }

    /// The directories in which a new file can become part of the configuration, each with how
    /// many levels below it count too.
    pub fn directories(&self) -> BTreeSet<(PathBuf, usize)> {
        self.patterns.iter().map(|it| (it.directory.clone(), it.depth)).collect()
    }

    /// The names of the included files that are on disk. It blocks.
    pub fn list(&self) -> Result<BTreeSet<String>, Problem> {
        let exists = |name: &&String| self.path.with_file_name(name).symlink_metadata().is_ok();
        let mut names: BTreeSet<String> = self.plain.keys().filter(exists).cloned().collect();
        for (position, _) in &self.wildcards {
            let pattern = &self.patterns[*position];
            self.walk(pattern, &mut names).map_err(|message| self.problem(pattern, message))?;
        }
        Ok(names)
    }

    fn walk(&self, pattern: &Pattern, names: &mut BTreeSet<String>) -> Result<(), String> {
        let top = self.path.with_file_name(".").join(&pattern.directory);
        let name_of = |path: &Path| {
            let rest = path.strip_prefix(&top).ok()?;
            Some(pattern.directory.join(rest).to_string_lossy().into_owned())
        };
        let walk = WalkDir::new(&top).max_depth(pattern.depth + 1).follow_links(true).into_iter();
        let entries =
            walk.filter_entry(|entry| entry.depth() == 0 || !is_litter(entry.file_name()));
        for (count, entry) in entries.enumerate() {
            if count == LISTED_MAX {
                return Err(format!("searches over {LISTED_MAX} files; name a smaller directory"));
            }
            let name = match &entry {
                Ok(entry) if entry.file_type().is_dir() => None,
                Ok(entry) => name_of(entry.path()),
                // Git keeps no empty directory. A link to nothing is reported when it is read.
                Err(error)
                    if error.io_error().is_some_and(|it| it.kind() == ErrorKind::NotFound) =>
                {
                    error.path().and_then(name_of)
                }
                // To go on would drop the entries of files that are there.
                Err(error) => return Err(format!("{error}; check the directory's permissions")),
            };
            names.extend(name.filter(|name| self.position(name).is_some()));
        }
        Ok(())
    }

    fn problem(&self, pattern: &Pattern, message: String) -> Problem {
        Problem {
            key: pattern.key.clone(),
            ..Problem::new(&self.path, Some(pattern.line), message)
        }
    }
}

/// Whether it is a relative path, in its shortest form, that stays within its directory.
pub(crate) fn is_inside(name: &str) -> bool {
    !name.contains(char::is_control) && name.split('/').all(|part| !matches!(part, "" | "." | ".."))
}

fn is_toml(name: &str) -> bool {
    Path::new(name).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
}

/// Editors' lock and swap files, and macOS's `._` files. Their other copies do not end in `.toml`.
fn is_litter(name: &std::ffi::OsStr) -> bool {
    matches!(name.as_encoded_bytes().first(), Some(b'.' | b'#' | b'~'))
}

/// A path that is written in the file `name`, as the main file would write it.
///
/// Each leading `..` takes one directory off the name, also if that is a symbolic link, since a
/// node of a cluster has no such link to follow.
pub(crate) fn from_main(name: &str, path: &Path) -> PathBuf {
    let mut directory = Path::new(name).parent().unwrap_or(Path::new("")).to_owned();
    let mut rest = path.components().filter(|it| *it != Component::CurDir).peekable();
    while rest.peek() == Some(&Component::ParentDir) && directory.pop() {
        rest.next();
    }
    directory.extend(rest);
    directory
}

/// What the file named `to` must write for the `path` that the file named `from` has. The main
/// file's name is empty.
pub fn rebase_path(path: &str, from: &str, to: &str) -> String {
    let path = from_main(from, Path::new(path.trim()));
    let directory = Path::new(to).parent().unwrap_or(Path::new(""));
    let shared = directory.iter().zip(&path).take_while(|(ours, its)| ours == its).count();
    let up = directory.iter().skip(shared).map(|_| Path::new("..").as_os_str());
    // An absolute path takes the place of all before it.
    up.chain(path.iter().skip(shared)).collect::<PathBuf>().to_string_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rebased_path_names_the_same_file() {
        for (path, from, to, expected) in [
            ("keys/a.crt", "", "partners/a.toml", "../keys/a.crt"),
            ("keys/a.crt", "", "a.toml", "keys/a.crt"),
            ("../keys/a.crt", "partners/a.toml", "", "keys/a.crt"),
            ("./a.crt", "partners/a.toml", "partners/eu/b.toml", "../a.crt"),
            ("../../a.crt", "partners/a.toml", "routes/b.toml", "../../a.crt"),
            ("/etc/a.crt", "partners/a.toml", "routes/b.toml", "/etc/a.crt"),
        ] {
            assert_eq!(rebase_path(path, from, to), expected, "{path} from {from} to {to}");
        }
    }
}
