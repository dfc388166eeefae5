//! Makes the rows of a spreadsheet one checked change of the configuration.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value as Json, json};

use super::columns::{AS2_ID, NAME};
use super::files::{FileKey, FilePaths, GivenFiles, OWN_KEY_PASSWORD, is_path_on_hub, names_files};
use super::names::Names;
use super::sheet::{PartnerSheet, SheetColumn, SheetRow};
use super::{SheetError, SheetProblem, cells};
use crate::edit::{ConfigDraft, ConfigFile, EditError, FILE_KEY, Section};
use crate::includes::rebase_path;
use crate::problem::Problem;
use crate::read::child_key;
use crate::texts::MAIN_FILE;

/// The loader makes some checks only once the others pass, so the rows that it has not refused are
/// checked again, up to so many times in all.
const CHECK_ROUNDS_MAX: usize = 3;

/// A checked import that is not saved yet.
pub struct PartnerImport {
    pub draft: ConfigDraft,
    /// In the order of the spreadsheet.
    pub rows: Vec<ImportedRow>,
    /// About the partners of those rows.
    pub warnings: Vec<SheetProblem>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ImportedRow {
    pub row: usize,
    pub name: String,
    pub outcome: RowOutcome,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RowOutcome {
    Added,
    /// The keys whose values differ.
    Changed(Vec<String>),
    Unchanged,
}

/// A partner as a row leaves it.
struct Entry {
    row: usize,
    name: String,
    value: Json,
}

/// Finds the row that a key of the configuration belongs to.
struct RowsByKey(HashMap<String, usize>);

impl RowsByKey {
    fn new(entries: &[Entry]) -> RowsByKey {
        let key = |entry: &Entry| (child_key(Section::Partners.name(), &entry.name), entry.row);
        RowsByKey(entries.iter().map(key).collect())
    }

    /// With the key within the partner. A name can hold dots, so each is tried as its end.
    fn find<'a>(&self, key: &'a str) -> Option<(usize, &'a str)> {
        let mut ends = key.match_indices('.').map(|(at, _)| at).chain([key.len()]);
        ends.find_map(|end| Some((*self.0.get(&key[..end])?, key[end..].trim_start_matches('.'))))
    }
}

impl PartnerSheet {
    /// Adds and changes the partners of the rows. A key whose cell is empty stays as it is, and no
    /// partner is removed. Nothing is written until the draft is saved. It blocks.
    ///
    /// New partners go into the included file `into`, in which `{name}` stands for the partner's
    /// name, or else into the main file.
    pub fn import(
        &self,
        config: &ConfigFile,
        files: &GivenFiles,
        into: Option<&str>,
    ) -> Result<PartnerImport, SheetError> {
        let existing = config.get(Section::Partners, None).map_err(of_configuration)?;
        let existing = existing.as_object().cloned().unwrap_or_default();
        let mut problems = self.problems.clone();
        let mut paths = FilePaths::new(self, config, files);
        let mut names = Names::new(&existing);
        let mut entries = Vec::new();
        for row in self.rows.iter().filter(|row| !row.has_mistake) {
            match self.entry(row, &existing, into, &mut names, &mut paths) {
                Ok(entry) => entries.push(entry),
                Err(SheetError(found)) => problems.extend(found),
            }
        }
        let rows_by_key = RowsByKey::new(&entries);
        for _ in 0..CHECK_ROUNDS_MAX {
            let values = entries.iter().map(|entry| (entry.name.as_str(), &entry.value));
            let found = match config.put_entries(Section::Partners, values, &paths.uploads) {
                Ok(draft) if problems.is_empty() => {
                    let warnings = self.warnings(&draft, &rows_by_key);
                    let rows = outcomes(&draft, entries, &existing, &rows_by_key);
                    return Ok(PartnerImport { draft, rows, warnings });
                }
                Ok(_) => break,
                Err(EditError::Invalid(error)) => error.problems,
                Err(error) => return Err(of_configuration(error)),
            };
            let mut found: Vec<_> = found.iter().map(|it| self.locate(it, &rows_by_key)).collect();
            // Other entries may only seem wrong because a row that they need is refused.
            if !problems.is_empty() {
                found.retain(|problem| problem.row.is_some());
            }
            let refused: HashSet<usize> = found.iter().filter_map(|problem| problem.row).collect();
            problems.extend(found);
            entries.retain(|entry| !refused.contains(&entry.row));
            if refused.is_empty() {
                break;
            }
        }
        problems.sort_by_key(|problem| problem.row);
        Err(SheetError(problems))
    }

    fn entry(
        &self,
        row: &SheetRow,
        existing: &Map<String, Json>,
        into: Option<&str>,
        names: &mut Names,
        paths: &mut FilePaths,
    ) -> Result<Entry, SheetError> {
        let name = names.take(row.number, self.text(row, NAME), self.text(row, AS2_ID));
        let name =
            name.map_err(|(key, cause)| SheetProblem::at(row.number, self.heading(key), cause))?;
        let mut value = existing.get(&name).cloned().unwrap_or_else(|| {
            let file = into.map(|into| into.trim_start_matches("./").replace("{name}", &name));
            json!({ FILE_KEY: file })
        });
        let file = value[FILE_KEY].as_str().unwrap_or(MAIN_FILE).to_owned();
        let mut problems = Vec::new();
        for (SheetColumn { column, heading, .. }, cell) in self.cells(row) {
            if column.is(NAME) {
                continue;
            }
            let old = place_of(&mut value, &column.path);
            let new = if names_files(column) {
                let password = self.text(row, OWN_KEY_PASSWORD);
                paths.value(&FileKey { column, old, file: &file, password }, cell)
            } else if is_path_on_hub(column) {
                Ok(rebase_path(&texts(cell).concat(), MAIN_FILE, &file).into())
            } else if cells::is_id(column) {
                check_leading_zeros(old, cell).map(|()| cell.clone())
            } else {
                Ok(cell.clone())
            };
            match new {
                Ok(new) if texts(&new) == texts(old) => {}
                Ok(new) => *old = new,
                Err(cause) => problems.push(SheetProblem::at(row.number, heading, cause)),
            }
        }
        if problems.is_empty() {
            Ok(Entry { row: row.number, name, value })
        } else {
            Err(SheetError(problems))
        }
    }

    fn locate(&self, problem: &Problem, rows_by_key: &RowsByKey) -> SheetProblem {
        let Some((row, key)) = rows_by_key.find(&problem.key) else {
            return SheetProblem::of_file(problem);
        };
        let key = key.split('[').next().unwrap_or(key);
        SheetProblem::at(row, self.heading(key), &problem.message)
    }

    fn warnings(&self, draft: &ConfigDraft, rows_by_key: &RowsByKey) -> Vec<SheetProblem> {
        let warnings = draft.config.warnings.iter().map(|it| self.locate(it, rows_by_key));
        let mut warnings: Vec<_> = warnings.filter(|warning| warning.row.is_some()).collect();
        warnings.sort_by_key(|warning| warning.row);
        warnings
    }
}

fn outcomes(
    draft: &ConfigDraft,
    entries: Vec<Entry>,
    existing: &Map<String, Json>,
    rows_by_key: &RowsByKey,
) -> Vec<ImportedRow> {
    let mut changed: HashMap<usize, Vec<String>> = HashMap::new();
    for (row, key) in draft.changed_keys.iter().filter_map(|key| rows_by_key.find(key)) {
        changed.entry(row).or_default().push(key.into());
    }
    let imported = |Entry { row, name, .. }| {
        let outcome = match existing.contains_key(&name) {
            true => changed.remove(&row).map_or(RowOutcome::Unchanged, RowOutcome::Changed),
            false => RowOutcome::Added,
        };
        ImportedRow { row, name, outcome }
    };
    entries.into_iter().map(imported).collect()
}

fn of_configuration(error: EditError) -> SheetError {
    SheetProblem::of_file(error).into()
}

/// The value at `path`, which is null if it was not set. The tables on the way to it are made.
fn place_of<'a>(entry: &'a mut Json, path: &[String]) -> &'a mut Json {
    path.iter().fold(entry, |table, key| {
        if !table.is_object() {
            *table = json!({});
        }
        // The names of headers are the only keys that can differ in letter case.
        let mut known = table.as_object().into_iter().flat_map(Map::keys);
        let key = known.find(|known| known.eq_ignore_ascii_case(key)).unwrap_or(key).clone();
        &mut table[key]
    })
}

/// A value as a list of texts, so that `7`, `"7"` and `["7"]` compare as equal.
pub(super) fn texts(value: &Json) -> Vec<String> {
    match value {
        Json::Null => Vec::new(),
        Json::Array(items) => items.iter().flat_map(texts).collect(),
        Json::String(text) => vec![text.clone()],
        other => vec![other.to_string()],
    }
}

/// A spreadsheet drops them when it opens a CSV file, and the partner would then not be recognised.
fn check_leading_zeros(old: &Json, new: &Json) -> Result<(), String> {
    let new = texts(new);
    let is_shortened = |id: &&String| {
        let short = id.trim_start_matches('0');
        !new.contains(id) && id.parse::<u128>().is_ok() && new.iter().any(|it| it == short)
    };
    match texts(old).iter().find(is_shortened) {
        None => Ok(()),
        Some(id) => Err(format!(
            "lacks the leading zeros of the partner's {id:?}, which a spreadsheet drops; format the \
             column as text and type the ID again. If it is meant, change it on the partner itself"
        )),
    }
}
