//! What lists, counts and searches ask of an engine, and what they get.
//!
//! `store/catalog` answers for the embedded engine, and `store/postgres` for a cluster. An action
//! checks its message again. Only which message an acknowledgement answers is decided here.

mod acknowledgements;
mod alert;
mod cause;
mod certificate_use;
mod counts;
mod filter;
mod message;
mod related;
mod report_row;
mod scope;
mod scoped;
mod search_text;
mod words;

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use consign_model::{AlertKind, MessageId, Time};

pub use acknowledgements::{AckCheck, envelopes};
pub use alert::{AlertEntry, AlertFilter, AlertGroup, AlertId};
pub use cause::CauseId;
pub use certificate_use::{CertificateUse, CertificateUses, Purpose};
pub use counts::{CountKey, CountRow, StatusCount};
pub use filter::{DOCUMENT_TYPE, Filter, bare};
pub use message::{ListCursor, ListedMessage, Page, StateSummary, searchable};
pub use related::{AcknowledgementLink, Duplicates, Sameness};
pub use report_row::{Flow, ReportPage, ReportRow, report_rows};
pub use scope::{Names, Scope};
pub use scoped::ScopedSearch;
pub use search_text::{needle, search_text};
pub use words::{Word, WordKind, control_numbers, words_of};

/// Each text has the cause and the remedy.
#[derive(Debug, thiserror::Error)]
pub enum SearchError {
    /// The index has yet to catch up with what is stored.
    #[error("{0}")]
    Behind(String),
    /// The index is damaged, and is built again.
    #[error("the catalog is built again from the log, because {0}; try again shortly")]
    Rebuilding(String),
    #[error("{0}")]
    Failed(String),
}

/// One consistent view of the stored messages. Every method blocks.
pub trait Search {
    /// One page of the messages that the filter selects, newest first.
    fn list(
        &self,
        filter: &Filter,
        after: Option<ListCursor>,
        limit: usize,
    ) -> Result<Page, SearchError>;

    fn entry(&self, id: MessageId) -> Result<Option<ListedMessage>, SearchError>;

    /// Those that count at least one message, in no order.
    fn count_rows(&self) -> Result<Vec<CountRow>, SearchError>;

    /// The first `limit` that sort before the time and ID given, by falling time and then ID.
    fn alerts(
        &self,
        filter: &AlertFilter,
        before: Option<(Time, &str)>,
        limit: usize,
    ) -> Result<Vec<AlertEntry>, SearchError>;

    fn alert(&self, id: AlertId) -> Result<Option<AlertEntry>, SearchError>;

    fn open_alerts(&self, kind: AlertKind) -> Result<u64, SearchError>;

    /// Of the open alerts, whatever the filter's `is_open`.
    fn alert_groups(
        &self,
        filter: &AlertFilter,
    ) -> Result<BTreeMap<(AlertKind, CauseId), AlertGroup>, SearchError>;

    /// Oldest first.
    fn later_with_word(
        &self,
        word: Word,
        after: MessageId,
        limit: usize,
    ) -> Result<Vec<ListedMessage>, SearchError>;

    /// Newest first.
    fn visit_earlier_with_words(
        &self,
        words: &[Word],
        before: MessageId,
        limit: usize,
        visit: &mut dyn FnMut(ListedMessage) -> ControlFlow<()>,
    ) -> Result<(), SearchError>;

    /// The rows of up to `limit` of the messages that a list has for this period, oldest first.
    fn report_page(
        &self,
        since: Option<Time>,
        until: Option<Time>,
        after: Option<ListCursor>,
        limit: usize,
    ) -> Result<ReportPage, SearchError>;

    /// The first `limit` that sort after the one given.
    fn ack_checks(&self, after: AckCheck, limit: usize) -> Result<Vec<AckCheck>, SearchError>;

    fn certificate_uses(&self, fingerprint: &str) -> Result<Vec<CertificateUse>, SearchError>;

    /// How many sets there are, and the newest `sets_max` of them with `entries_max` messages each.
    fn duplicates(
        &self,
        sets_max: usize,
        entries_max: usize,
    ) -> Result<(u64, Vec<Duplicates>), SearchError>;

    /// Every message of a set, oldest first.
    fn all_of(&self, set: &Duplicates) -> Result<Vec<MessageId>, SearchError>;
}
