//! What an import of partners from a spreadsheet changes.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::config::Mistake;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct PartnerImport {
    /// Nothing has been saved.
    pub dry_run: bool,
    pub added: usize,
    pub changed: usize,
    pub unchanged: usize,
    /// In the order of the spreadsheet.
    pub partners: Vec<ImportedPartner>,
    /// `line` is the row, and `key` the heading of the column.
    pub warnings: Vec<Mistake>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ImportedPartner {
    /// As a spreadsheet numbers it.
    pub row: usize,
    pub name: String,
    pub result: ImportResult,
    /// Of a partner that is changed. Their values are not shown, since they may be secrets.
    pub changed_keys: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ImportResult {
    Added,
    Changed,
    Unchanged,
}
