//! Imports partners from a spreadsheet that has been saved as CSV.
//!
//! [`PartnerSheet::read`] turns the cells into the values of partner keys, and
//! [`PartnerSheet::import`] checks them as one change of the configuration. Both report every
//! mistake with its row and column. No message quotes a cell that may hold a secret.

mod cells;
mod columns;
mod files;
mod import;
mod names;
mod rows;
mod sheet;

use std::fmt;

pub use files::{GivenFile, GivenFiles};
pub use import::{ImportedRow, PartnerImport, RowOutcome};
pub use sheet::PartnerSheet;

/// A mistake in a spreadsheet, or a warning about it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SheetProblem {
    /// As a spreadsheet numbers it. `None` if no row is to blame.
    pub row: Option<usize>,
    /// Its heading. Empty if no column is to blame.
    pub column: String,
    /// The cause, then the remedy.
    pub message: String,
}

impl SheetProblem {
    fn of_file(message: impl fmt::Display) -> SheetProblem {
        SheetProblem { row: None, column: String::new(), message: message.to_string() }
    }

    fn at(row: usize, column: &str, message: impl fmt::Display) -> SheetProblem {
        SheetProblem { row: Some(row), column: column.into(), message: message.to_string() }
    }
}

/// Every mistake that was found, by row.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SheetError(pub Vec<SheetProblem>);

impl From<SheetProblem> for SheetError {
    fn from(problem: SheetProblem) -> SheetError {
        SheetError(vec![problem])
    }
}
