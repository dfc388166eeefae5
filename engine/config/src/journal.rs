//! Changes several files of a configuration at once, also across a crash.
//!
//! Each new content is first staged beside its file, which is where a full disk or a lack of
//! permission shows. Then the journal is written, which lists the files and makes the change
//! certain. Last the staged files are renamed. Whoever finds a journal finishes those renames.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use serde::{Deserialize, Serialize};

use crate::durable::{self, naming};
use crate::problem::{ConfigError, Problem};
use crate::read::{self, CONFIG_BYTES_MAX};
use crate::texts::path_of;

/// By name, the new content of each file, or `None` to remove it.
pub(crate) type Writes = BTreeMap<String, Option<Vec<u8>>>;

/// Keeps this process from reading the files in the middle of a change.
static FILES: RwLock<()> = RwLock::new(());

#[derive(Serialize, Deserialize)]
struct Step {
    name: String,
    is_removal: bool,
    /// The SHA-256 of what the file held before, if it existed.
    old_digest: Option<[u8; 32]>,
}

pub(crate) fn reading() -> RwLockReadGuard<'static, ()> {
    FILES.read().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn writing() -> RwLockWriteGuard<'static, ()> {
    FILES.write().unwrap_or_else(PoisonError::into_inner)
}

/// Whether a change of the configuration at `main` is under way, or was cut short.
pub fn has_unfinished_change(main: &Path) -> bool {
    journal_path(main).exists()
}

/// Completes a change that a crash has cut short. A hub does so before it reads its configuration.
pub fn finish_change(main: &Path) -> Result<(), ConfigError> {
    if !has_unfinished_change(main) {
        return Ok(());
    }
    let _guard = writing();
    finish(main).map_err(|error| {
        Problem::new(main, None, format!("its last change is half made: {error}")).into()
    })
}

/// The caller holds [`writing`].
pub(crate) fn write(main: &Path, writes: &Writes) -> io::Result<()> {
    match Vec::from_iter(writes)[..] {
        [] => return Ok(()),
        [(name, Some(content))] if path_of(main, name).exists() => {
            return durable::replace(&path_of(main, name), content);
        }
        _ => {}
    }
    if let Err(error) = begin(main, writes) {
        remove(&journal_path(main))?;
        for name in writes.keys() {
            // One that stays is hidden, and is replaced by the next change of its file.
            let _ = remove(&staged_path(&real_path(main, name)));
        }
        return Err(error);
    }
    finish(main)
}

fn begin(main: &Path, writes: &Writes) -> io::Result<()> {
    let mut steps = Vec::new();
    let mut directories = BTreeSet::new();
    for (name, content) in writes {
        let path = if content.is_some() { real_path(main, name) } else { path_of(main, name) };
        let staged = staged_path(&path);
        durable::create_directory(directory_of(&path))?;
        // For a removal this only proves that the directory can be changed.
        consign_durable::stage_file(&path, content.as_deref().unwrap_or_default(), &staged)
            .map_err(|error| naming(&path, &error))?;
        directories.insert(directory_of(&path).to_owned());
        let old_digest = digest(&path)?;
        steps.push(Step { name: name.clone(), is_removal: content.is_none(), old_digest });
    }
    sync(directories)?;
    durable::replace(&journal_path(main), &serde_json::to_vec(&steps)?)
}

fn finish(main: &Path) -> io::Result<()> {
    let journal = journal_path(main);
    let steps: Vec<Step> = match read::file(&journal, CONFIG_BYTES_MAX) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        content => serde_json::from_slice(&content.map_err(|error| naming(&journal, &error))?)?,
    };
    let mut directories = BTreeSet::new();
    for Step { name, is_removal, old_digest } in steps {
        let path = if is_removal { path_of(main, &name) } else { real_path(main, &name) };
        let staged = staged_path(&path);
        // What a person has written there since the crash stays.
        if staged.exists() && digest(&path)? == old_digest {
            match is_removal {
                true => remove(&path)?,
                false => std::fs::rename(&staged, &path).map_err(|error| naming(&path, &error))?,
            }
        }
        remove(&staged)?;
        directories.insert(directory_of(&path).to_owned());
    }
    sync(directories)?;
    remove(&journal)?;
    consign_durable::sync(directory_of(&journal))
}

/// A symbolic link stays, and the file behind it is replaced.
fn real_path(main: &Path, name: &str) -> PathBuf {
    let path = path_of(main, name);
    path.canonicalize().unwrap_or(path)
}

fn journal_path(main: &Path) -> PathBuf {
    hidden_beside(main, ".journal")
}

fn staged_path(path: &Path) -> PathBuf {
    hidden_beside(path, ".staged")
}

/// Neither `include` nor a poller takes a file whose name starts with a dot.
fn hidden_beside(path: &Path, suffix: &str) -> PathBuf {
    let name = [".".as_ref(), path.file_name().unwrap_or_default(), suffix.as_ref()];
    path.with_file_name(OsString::from_iter(name))
}

fn directory_of(path: &Path) -> &Path {
    path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn digest(path: &Path) -> io::Result<Option<[u8; 32]>> {
    match read::file(path, CONFIG_BYTES_MAX) {
        Ok(content) => Ok(Some(openssl::sha::sha256(&content))),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(naming(path, &error)),
    }
}

fn remove(path: &Path) -> io::Result<()> {
    match std::fs::remove_file(path) {
        Err(error) if path.exists() => Err(naming(path, &error)),
        _ => Ok(()),
    }
}

fn sync(directories: BTreeSet<PathBuf>) -> io::Result<()> {
    let mut existing = directories.iter().filter(|it| it.exists());
    existing.try_for_each(|it| consign_durable::sync(it).map_err(|error| naming(it, &error)))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    const NAMES: [&str; 4] = ["", "gone.toml", "kept.toml", "new/a.toml"];

    /// The main file, after a change of all [`NAMES`] has been made certain.
    fn begun(directory: &Path) -> PathBuf {
        let main = directory.join("consign.toml");
        for name in &NAMES[..3] {
            fs::write(path_of(&main, name), "old").unwrap();
        }
        let new = |name: &str| (name.to_owned(), (name != "gone.toml").then(|| b"new".to_vec()));
        begin(&main, &NAMES.map(new).into()).unwrap();
        main
    }

    fn contents(main: &Path) -> [String; 4] {
        NAMES.map(|name| fs::read_to_string(path_of(main, name)).unwrap_or("none".into()))
    }

    #[test]
    fn a_change_that_was_cut_short_at_any_step_is_finished() {
        for steps_made in 0..=NAMES.len() {
            let directory = tempfile::tempdir().unwrap();
            let main = begun(directory.path());
            assert_eq!(contents(&main), ["old", "old", "old", "none"]);
            for name in &NAMES[..steps_made] {
                let path = path_of(&main, name);
                match *name {
                    "gone.toml" => fs::remove_file(path).unwrap(),
                    _ => fs::rename(staged_path(&path), path).unwrap(),
                }
            }
            finish_change(&main).unwrap();
            assert_eq!(contents(&main), ["new", "none", "new", "new"], "after {steps_made}");
            assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 3, "nothing is left over");
        }
    }

    #[test]
    fn an_edit_by_hand_after_the_crash_stays() {
        let directory = tempfile::tempdir().unwrap();
        let main = begun(directory.path());
        fs::write(path_of(&main, "kept.toml"), "by hand").unwrap();
        finish_change(&main).unwrap();
        assert_eq!(contents(&main), ["new", "none", "by hand", "new"]);
    }

    #[test]
    fn a_file_that_cannot_be_written_leaves_all_as_they_were() {
        let directory = tempfile::tempdir().unwrap();
        let main = directory.path().join("consign.toml");
        fs::write(&main, "old").unwrap();
        let new = |name: &str| (name.to_owned(), Some(b"new".to_vec()));
        write(&main, &["", "consign.toml/a.toml"].map(new).into()).unwrap_err();
        assert_eq!(fs::read_to_string(&main).unwrap(), "old");
        assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 1);
    }
}
