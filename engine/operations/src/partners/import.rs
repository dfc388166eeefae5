//! Importing partners from a spreadsheet, into a running hub or into a configuration file.

use std::cell::Cell;
use std::sync::Arc;

use consign_answers::{ImportResult, ImportedPartner, Mistake, PartnerImport};
use consign_config::spreadsheet::{
    self, GivenFiles, ImportedRow, PartnerSheet, RowOutcome, SheetError, SheetProblem,
};
use consign_config::{ConfigFile, Section};

use crate::Operations;
use crate::config::ChangeRequest;
use crate::error::Error;

/// In one answer, of mistakes and of warnings.
const PROBLEMS_MAX: usize = 1000;

fn show_problems(problems: &[SheetProblem]) -> Vec<Mistake> {
    let show = |problem: &SheetProblem| Mistake {
        file: None,
        line: problem.row,
        key: problem.column.clone(),
        message: problem.message.clone(),
    };
    problems.iter().take(PROBLEMS_MAX).map(show).collect()
}

/// A mistake in a spreadsheet, or a warning about it, as a line of text.
pub fn describe_sheet_mistake(Mistake { line, key, message, .. }: &Mistake) -> String {
    match line {
        None => message.clone(),
        Some(row) if key.is_empty() => format!("row {row}: {message}"),
        Some(row) => format!("row {row}, column `{key}`: {message}"),
    }
}

impl From<SheetError> for Error {
    fn from(SheetError(problems): SheetError) -> Error {
        let mistakes = show_problems(&problems);
        let first = mistakes.first().map(describe_sheet_mistake).unwrap_or_default();
        let detail = match problems.len() {
            1 => format!("nothing is imported: {first}"),
            count if count > PROBLEMS_MAX => format!(
                "nothing is imported, because of {count} mistakes, of which the first \
                 {PROBLEMS_MAX} are listed"
            ),
            count => format!("nothing is imported, because of {count} mistakes"),
        };
        Error::Invalid { detail, mistakes }
    }
}

fn show_import(import: &spreadsheet::PartnerImport, dry_run: bool) -> PartnerImport {
    let show = |ImportedRow { row, name, outcome }: &ImportedRow| {
        let (result, changed_keys) = match outcome {
            RowOutcome::Added => (ImportResult::Added, Vec::new()),
            RowOutcome::Changed(keys) => (ImportResult::Changed, keys.clone()),
            RowOutcome::Unchanged => (ImportResult::Unchanged, Vec::new()),
        };
        ImportedPartner { row: *row, name: name.clone(), result, changed_keys }
    };
    let partners: Vec<_> = import.rows.iter().map(show).collect();
    let count = |result| partners.iter().filter(|partner| partner.result == result).count();
    PartnerImport {
        dry_run,
        added: count(ImportResult::Added),
        changed: count(ImportResult::Changed),
        unchanged: count(ImportResult::Unchanged),
        warnings: show_problems(&import.warnings),
        partners,
    }
}

/// Adds and changes the partners of a CSV file, all of them or none.
pub async fn import_partners(
    ops: &Arc<Operations>,
    request: ChangeRequest,
    csv: Vec<u8>,
    files: GivenFiles,
    into: Option<String>,
) -> Result<PartnerImport, Error> {
    ops.blocking(move |ops| {
        let sheet = PartnerSheet::read(&csv)?;
        let shown = Cell::new(None);
        ops.edit(&request, (Section::Partners, None), |file| {
            let import = sheet.import(file, &files, into.as_deref())?;
            shown.set(Some(show_import(&import, request.is_dry_run)));
            Ok(import.draft)
        })?;
        shown.take().ok_or_else(|| Error::internal("the import has given no result"))
    })
    .await
}

/// As [`import_partners`], with no hub. It blocks.
pub fn import_partners_into_file(
    file: &ConfigFile,
    sheet: &PartnerSheet,
    files: &GivenFiles,
    into: Option<&str>,
    is_dry_run: bool,
) -> Result<PartnerImport, Error> {
    let import = sheet.import(file, files, into)?;
    let shown = show_import(&import, is_dry_run);
    if !is_dry_run && shown.added + shown.changed > 0 {
        import.draft.save()?;
    }
    Ok(shown)
}
