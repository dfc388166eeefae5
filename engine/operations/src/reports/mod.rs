//! Each partner's volumes, failures and times over a period.
//!
//! Either engine hands out a short row for each message, and all arithmetic is done here.

mod counters;
mod coverage;
mod partners;
mod series;
mod tally;
#[cfg(test)]
mod tests;

pub(crate) use self::partners::REPORTS_MAX;
pub use self::partners::{ChartOptions, ReportFilter, get_partner_report};
