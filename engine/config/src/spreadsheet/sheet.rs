//! A spreadsheet of partners, with its cells read as the values of keys.

use serde_json::Value as Json;

use super::columns::{AS2_ID, Column, KnownColumns, NAME, is_ignored};
use super::rows::{self, Row};
use super::{SheetError, SheetProblem, cells};

/// More of a heading is not repeated in an error.
const HEADING_CHARS_MAX: usize = 80;

/// It may hold secrets.
pub struct PartnerSheet {
    pub(super) columns: Vec<SheetColumn>,
    pub(super) rows: Vec<SheetRow>,
    /// Those of headings and cells. The import adds its own, so that all are reported at once.
    pub(super) problems: Vec<SheetProblem>,
}

pub(super) struct SheetColumn {
    /// Among the cells of a row.
    position: usize,
    pub heading: String,
    pub column: Column,
}

pub(super) struct SheetRow {
    pub number: usize,
    /// One for each column. `None` if the cell is empty or has a mistake.
    pub values: Vec<Option<Json>>,
    pub has_mistake: bool,
}

impl PartnerSheet {
    /// It fails only if no rows can be found. [`PartnerSheet::import`] reports the other mistakes.
    pub fn read(bytes: &[u8]) -> Result<PartnerSheet, SheetError> {
        let known = KnownColumns::new();
        let (headings, rows) = rows::read(bytes, |row| count_headings(row, &known))?;
        let mut sheet =
            PartnerSheet { columns: Vec::new(), rows: Vec::new(), problems: Vec::new() };
        sheet.add_columns(&headings, &known);
        // Files that have been joined have their headings more than once.
        for row in rows.iter().filter(|row| row.cells != headings.cells) {
            sheet.add_row(row, &headings);
        }
        if sheet.rows.is_empty() {
            let message =
                "has the headings, and there is no partner below them; add a row for each";
            sheet.problems.push(SheetProblem::at(headings.number, "", message));
        }
        Ok(sheet)
    }

    fn add_columns(&mut self, headings: &Row, known: &KnownColumns) {
        for (position, heading) in headings.cells.iter().enumerate() {
            if heading.is_empty() || is_ignored(heading) {
                continue;
            }
            let heading: String = heading.chars().take(HEADING_CHARS_MAX).collect();
            let column = known.column(&heading).and_then(|column| {
                match self.columns.iter().find(|other| other.column == column) {
                    Some(other) => Err(format!(
                        "is the same key as column {}; keep one of the two",
                        letters(other.position)
                    )),
                    None => Ok(column),
                }
            });
            match column {
                Ok(column) => self.columns.push(SheetColumn { position, heading, column }),
                Err(cause) => {
                    self.problems.push(SheetProblem::at(headings.number, &heading, cause))
                }
            }
        }
    }

    fn add_row(&mut self, row: &Row, headings: &Row) {
        let lacks_heading = |&position: &usize| {
            !row.cells[position].is_empty()
                && headings.cells.get(position).is_none_or(String::is_empty)
        };
        // Its cells may have slipped into the wrong columns, where an error could quote a password.
        if let Some(position) = (0..row.cells.len()).find(lacks_heading) {
            let message = "has a value and no heading; give the column one, or put quotes around a \
                           cell that holds the file's separator";
            self.problems.push(SheetProblem::at(row.number, &letters(position), message));
            let values = vec![None; self.columns.len()];
            return self.rows.push(SheetRow { number: row.number, values, has_mistake: true });
        }
        let problems_before = self.problems.len();
        let mut values = Vec::new();
        for SheetColumn { position, heading, column } in &self.columns {
            let cell = row.cells.get(*position).filter(|cell| !cell.is_empty());
            let value = cell.map(|cell| cells::value(column, cell)).transpose();
            values.push(value.unwrap_or_else(|cause| {
                self.problems.push(SheetProblem::at(row.number, heading, cause));
                None
            }));
        }
        let has_mistake = self.problems.len() > problems_before;
        if has_mistake || values.iter().any(Option::is_some) {
            self.rows.push(SheetRow { number: row.number, values, has_mistake });
        }
    }

    /// The cells of a row that have a value.
    pub(super) fn cells<'a>(
        &'a self,
        row: &'a SheetRow,
    ) -> impl Iterator<Item = (&'a SheetColumn, &'a Json)> {
        self.columns
            .iter()
            .zip(&row.values)
            .filter_map(|(column, value)| Some((column, value.as_ref()?)))
    }

    pub(super) fn text<'a>(&'a self, row: &'a SheetRow, key: &str) -> Option<&'a str> {
        self.cells(row).find(|(it, _)| it.column.is(key))?.1.as_str()
    }

    /// The heading of the column for a key, or else the key itself.
    pub(super) fn heading<'a>(&'a self, key: &'a str) -> &'a str {
        self.columns.iter().find(|it| it.column.is(key)).map_or(key, |it| &it.heading)
    }
}

/// 0 unless a column says which partner a row is about.
fn count_headings(row: &Row, known: &KnownColumns) -> usize {
    let columns: Vec<Column> = row.cells.iter().filter_map(|cell| known.find(cell)).collect();
    let names_partners = columns.iter().any(|column| column.is(NAME) || column.is(AS2_ID));
    if names_partners { columns.len() } else { 0 }
}

/// A spreadsheet's name for the column at a position: A to Z, then AA.
fn letters(position: usize) -> String {
    let last = char::from(b'A' + (position % 26) as u8);
    match position / 26 {
        0 => last.into(),
        before => format!("{}{last}", letters(before - 1)),
    }
}
