//! The configuration and key files in the making.

use std::collections::BTreeMap;
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use consign_config::{Config, FILE_NAME, Kinds, Problem};
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, Value, value};

use crate::ImportReport;

const REPORT_FILE_NAME: &str = "import-report.txt";
const OWNER_ONLY: u32 = 0o600;
const WORLD_READABLE: u32 = 0o644;
/// Leaves room for a prefix and a number within the 128 bytes of a name.
const NAME_BYTES_MAX: usize = 100;

#[derive(Default)]
pub struct ImportDraft {
    kinds: Kinds,
    document: DocumentMut,
    routes: ArrayOfTables,
    files: BTreeMap<String, Vec<u8>>,
    pub report: ImportReport,
}

pub fn table<const N: usize>(entries: [(&str, Value); N]) -> Table {
    entries.into_iter().collect()
}

pub fn list<'a>(texts: impl IntoIterator<Item = &'a String>) -> Value {
    texts.into_iter().map(String::as_str).collect()
}

/// The nearest thing to `wanted` that is a valid name and is not taken.
pub fn free_name(wanted: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let is_allowed = |c: char| c == ' ' || (c.is_ascii_graphic() && !"/\\".contains(c));
    let allowed = wanted.trim().chars().map(|c| if is_allowed(c) { c } else { '_' });
    let mut stem: String = allowed.take(NAME_BYTES_MAX).collect();
    if stem.is_empty() || stem.starts_with('.') {
        stem.insert(0, '_');
    }
    let numbered = (2..u32::MAX).map(|number| format!("{stem}-{number}"));
    [stem.clone()].into_iter().chain(numbered).find(|name| !is_taken(name)).unwrap_or_default()
}

impl ImportDraft {
    pub fn new(kinds: &Kinds) -> Self {
        Self { kinds: kinds.clone(), ..Self::default() }
    }

    /// Whether `consign check` would pass a partner with just these settings, which name no files.
    pub fn accepts_for_partner(&self, mut settings: Table) -> bool {
        settings["as2_id"] = value("trial");
        let text = format!("[partners.trial]\n{settings}");
        Config::from_text(&text, Path::new(FILE_NAME), &self.kinds).is_ok()
    }

    /// Returns the name that the entry got.
    pub fn add(&mut self, section: &str, wanted: &str, entry: Table) -> String {
        let section = self.document.entry(section).or_insert_with(|| {
            let mut section = Table::new();
            section.set_implicit(true);
            Item::Table(section)
        });
        let name = free_name(wanted, |name| section.get(name).is_some());
        section[&name] = Item::Table(entry);
        name
    }

    pub fn add_route(&mut self, route: Table) {
        self.routes.push(route);
    }

    /// Returns the path that the configuration knows the file by.
    pub fn add_key_file(&mut self, wanted: &str, extension: &str, content: Vec<u8>) -> String {
        let path = |name: &str| format!("keys/{name}.{extension}");
        let is_taken = |name: &str| self.files.get(&path(name)).is_some_and(|old| *old != content);
        let path = path(&free_name(wanted, is_taken));
        self.files.insert(path.clone(), content);
        path
    }

    pub fn save(mut self, out: &Path) -> Result<ImportReport> {
        self.document["routes"] = Item::ArrayOfTables(std::mem::take(&mut self.routes));
        let text = format!("# Imported from OpenAS2; see {REPORT_FILE_NAME}.\n\n{}", self.document);
        self.report.warnings = self.check(&text)?;
        self.files.insert(REPORT_FILE_NAME.into(), self.report.to_string().into());

        let mut paths = self.files.keys().map(String::as_str).chain([FILE_NAME]);
        if let Some(taken) = paths.rfind(|path| out.join(path).symlink_metadata().is_ok()) {
            bail!("{} exists; move it away, or choose another --out", out.join(taken).display());
        }
        self.write_files(out)?;
        create(&out.join(FILE_NAME), text.as_bytes())?;
        Ok(self.report)
    }

    /// Returns the warnings.
    fn check(&self, text: &str) -> Result<Vec<String>> {
        let scratch = tempfile::tempdir().context("cannot make a temporary directory")?;
        self.write_files(scratch.path())?;
        let lines = |problems: &[Problem]| -> Vec<String> {
            problems.iter().map(|problem| format!("{}: {}", problem.key, problem.message)).collect()
        };
        match Config::from_text(text, &scratch.path().join(FILE_NAME), &self.kinds) {
            Ok(config) => Ok(lines(&config.warnings)),
            Err(error) => Err(anyhow!(
                "nothing was written, as these settings would be invalid; correct what they come \
                 from in a copy of the installation, and import that:\n{}",
                lines(&error.problems).join("\n")
            )),
        }
    }

    fn write_files(&self, directory: &Path) -> Result<()> {
        self.files.iter().try_for_each(|(path, content)| create(&directory.join(path), content))
    }
}

/// Only certificates are for everyone to read: the configuration may hold passwords.
fn create(path: &Path, content: &[u8]) -> Result<()> {
    let is_public = path.extension().is_some_and(|extension| extension == "crt");
    let mode = if is_public { WORLD_READABLE } else { OWNER_ONLY };
    let write = || {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut file = OpenOptions::new().write(true).create_new(true).mode(mode).open(path)?;
        file.write_all(content)?;
        file.sync_all()
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
