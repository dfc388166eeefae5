//! The certificate and key files that cells name.
//!
//! One that comes with the spreadsheet is stored as an upload is, under a name that follows from its
//! content. Any other name is a path on the hub, from the main file's directory.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use serde_json::Value as Json;

use super::columns::Column;
use super::import::texts;
use super::sheet::PartnerSheet;
use crate::edit::ConfigFile;
use crate::includes::{from_main, rebase_path};
use crate::keys::{self, KEY_FILE_BYTES_MAX, KeyFile};
use crate::read;
use crate::texts::MAIN_FILE;
use crate::values::Secret;

/// Their files must hold no private key.
const CERTIFICATE_KEYS: [&str; 3] = ["certificates", "client_certificates", "tls.ca"];
const SSH_KEYS: &str = "ssh_keys";
/// `tls.password` opens their files.
const OWN_KEY_KEYS: [&str; 3] = ["tls.certificate", "tls.private_key", "tls.pkcs12"];
pub(super) const OWN_KEY_PASSWORD: &str = "tls.password";

/// A file that comes with a spreadsheet.
pub struct GivenFile {
    pub content: Vec<u8>,
    /// Set if it is on the same disk as the configuration. A file within the configuration's
    /// directory is then named where it is, and not copied.
    pub path: Option<PathBuf>,
}

/// By the name that the cells have for it, or by the last part of that.
pub type GivenFiles = BTreeMap<String, GivenFile>;

pub(super) fn names_files(column: &Column) -> bool {
    CERTIFICATE_KEYS.iter().chain(&OWN_KEY_KEYS).chain(&[SSH_KEYS]).any(|key| column.is(key))
}

/// A station's key, or the file of a secret. Neither comes with a spreadsheet.
pub(super) fn is_path_on_hub(column: &Column) -> bool {
    let is_secret_file =
        matches!(&column.path[..], [table, .., key] if key == "file" && table != "headers");
    column.is("sign_with") || is_secret_file
}

/// A spreadsheet that was made on Windows has backslashes.
fn last_part(name: &str) -> &str {
    name.rsplit(['/', '\\']).next().unwrap_or(name)
}

impl PartnerSheet {
    fn file_names(&self) -> BTreeSet<String> {
        let cells = self.rows.iter().flat_map(|row| self.cells(row));
        cells
            .filter(|(it, _)| names_files(&it.column))
            .flat_map(|(_, value)| texts(value))
            .collect()
    }

    /// Reads the files that the cells name, from the spreadsheet's directory. Those that are not
    /// there are left out. It blocks.
    pub fn read_files(&self, directory: &Path) -> std::io::Result<GivenFiles> {
        let mut files = GivenFiles::new();
        for name in self.file_names() {
            let Ok(path) = directory.join(name.replace('\\', "/")).canonicalize() else { continue };
            let content = read::file(&path, KEY_FILE_BYTES_MAX).map_err(|error| {
                std::io::Error::other(format!("cannot read {}: {error}", path.display()))
            })?;
            files.insert(name, GivenFile { content, path: Some(path) });
        }
        Ok(files)
    }
}

/// A key of one partner that names files.
pub(super) struct FileKey<'a> {
    pub column: &'a Column,
    /// Its value before the import.
    pub old: &'a Json,
    /// The file of the configuration that the partner is in, where its paths start.
    pub file: &'a str,
    pub password: Option<&'a str>,
}

/// Decides by which path the configuration names each file.
pub(super) struct FilePaths<'a> {
    config: &'a ConfigFile,
    given: &'a GivenFiles,
    /// How many different names in the cells end in each last part.
    last_parts: HashMap<String, usize>,
    /// What must be stored, each under its [`keys::upload_name`].
    pub uploads: BTreeMap<String, Vec<u8>>,
}

impl<'a> FilePaths<'a> {
    pub fn new(sheet: &PartnerSheet, config: &'a ConfigFile, given: &'a GivenFiles) -> Self {
        let mut last_parts = HashMap::new();
        for name in sheet.file_names() {
            *last_parts.entry(last_part(&name).to_owned()).or_default() += 1;
        }
        FilePaths { config, given, last_parts, uploads: BTreeMap::new() }
    }

    /// The key's new value.
    pub fn value(&mut self, key: &FileKey, cell: &Json) -> Result<Json, String> {
        let entries = texts(cell).into_iter().map(|name| self.entry(key, &name));
        let mut entries = entries.collect::<Result<Vec<_>, _>>()?;
        Ok(if cell.is_array() { entries.into() } else { entries.pop().unwrap_or_default() })
    }

    /// An entry that has the same file already is kept, with its `from` and `password`.
    fn entry(&mut self, key: &FileKey, name: &str) -> Result<Json, String> {
        let given = self.given_for(name)?;
        let is_same = |entry: &&Json| {
            let path = entry.as_str().or(entry["certificate"].as_str());
            path.map(|path| from_main(key.file, Path::new(path))).is_some_and(|path| match given {
                Some(given) => self.config.read_key_file(&path).is_ok_and(|it| it == given.content),
                None => path == Path::new(name),
            })
        };
        let old = key.old.as_array().map_or(std::slice::from_ref(key.old), Vec::as_slice);
        if let Some(entry) = old.iter().find(is_same) {
            return Ok(entry.clone());
        }
        let path = match given {
            Some(given) => self.path_for(key, name, given)?,
            None if self.config.read_key_file(Path::new(name)).is_ok() => name.into(),
            None => {
                return Err(format!(
                    "the file {name:?} is neither with the spreadsheet nor beside the \
                     configuration; correct its name, or add the file"
                ));
            }
        };
        Ok(rebase_path(&path, MAIN_FILE, key.file).into())
    }

    fn given_for(&self, name: &str) -> Result<Option<&'a GivenFile>, String> {
        let last = last_part(name);
        // A browser tells only the last part. The command line sends the whole name.
        let is_ambiguous = self.last_parts.get(last).is_some_and(|&count| count > 1);
        match (self.given.get(name), self.given.get(last)) {
            (None, Some(_)) if is_ambiguous => Err(format!(
                "cells name several files called {last:?}, and {name:?} has not come under its whole \
                 name; give each file a name of its own"
            )),
            (whole, by_last_part) => Ok(whole.or(by_last_part)),
        }
    }

    /// From the main file's directory.
    fn path_for(&mut self, key: &FileKey, name: &str, given: &GivenFile) -> Result<String, String> {
        let is_theirs = CERTIFICATE_KEYS.iter().any(|it| key.column.is(it));
        let password = key.password.filter(|_| !is_theirs).map(Secret::new);
        let blame = |error| format!("the file {name:?} {error}");
        if key.column.is(SSH_KEYS) {
            keys::ssh_public_keys(&given.content)
                .map_err(|it| format!("the file {name:?} {it}"))?;
        } else if KeyFile::parse(&given.content, password.as_ref())
            .map_err(blame)?
            .has_private_key()
            && is_theirs
        {
            return Err(format!(
                "the file {name:?} holds a private key, which no partner should give away; ask them \
                 for the certificate alone"
            ));
        }
        let in_place = given.path.as_ref().and_then(|path| {
            path.strip_prefix(self.config.directory().canonicalize().ok()?).ok()?.to_str()
        });
        if let Some(path) = in_place {
            return Ok(path.to_owned());
        }
        let label = last_part(name).split('.').next().unwrap_or_default();
        let path = keys::upload_name(label, &given.content, password.as_ref()).map_err(blame)?;
        self.uploads.insert(path.clone(), given.content.clone());
        Ok(path)
    }
}
