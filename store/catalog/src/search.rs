//! The catalog behind the engine-neutral interface.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use consign_model::{AlertKind, MessageId, Time};
use consign_search::*;

use crate::{CatalogError, Reader};

impl From<CatalogError> for SearchError {
    fn from(error: CatalogError) -> SearchError {
        match error {
            CatalogError::Behind(_) => SearchError::Behind(error.to_string()),
            CatalogError::Unusable(why) => SearchError::Rebuilding(why),
            _ => SearchError::Failed(error.to_string()),
        }
    }
}

impl Search for Reader<'_> {
    fn list(
        &self,
        filter: &Filter,
        after: Option<ListCursor>,
        limit: usize,
    ) -> Result<Page, SearchError> {
        Ok(self.list(filter, after, limit)?)
    }

    fn entry(&self, id: MessageId) -> Result<Option<ListedMessage>, SearchError> {
        Ok(self.entry(id)?)
    }

    fn count_rows(&self) -> Result<Vec<CountRow>, SearchError> {
        Ok(self.count_rows()?)
    }

    fn alerts(
        &self,
        filter: &AlertFilter,
        before: Option<(Time, &str)>,
        limit: usize,
    ) -> Result<Vec<AlertEntry>, SearchError> {
        Ok(self.alerts(filter, before, limit)?)
    }

    fn alert(&self, id: AlertId) -> Result<Option<AlertEntry>, SearchError> {
        Ok(self.alert(id)?)
    }

    fn open_alerts(&self, kind: AlertKind) -> Result<u64, SearchError> {
        Ok(self.open_alerts(kind)?)
    }

    fn alert_groups(
        &self,
        filter: &AlertFilter,
    ) -> Result<BTreeMap<(AlertKind, CauseId), AlertGroup>, SearchError> {
        Ok(self.alert_groups(filter)?)
    }

    fn later_with_word(
        &self,
        word: Word,
        after: MessageId,
        limit: usize,
    ) -> Result<Vec<ListedMessage>, SearchError> {
        Ok(self.later_with_word(word, after, limit)?)
    }

    fn visit_earlier_with_words(
        &self,
        words: &[Word],
        before: MessageId,
        limit: usize,
        visit: &mut dyn FnMut(ListedMessage) -> ControlFlow<()>,
    ) -> Result<(), SearchError> {
        Ok(self.visit_earlier_with_words(words, before, limit, visit)?)
    }

    fn report_page(
        &self,
        since: Option<Time>,
        until: Option<Time>,
        after: Option<ListCursor>,
        limit: usize,
    ) -> Result<ReportPage, SearchError> {
        Ok(self.report_page(since, until, after, limit)?)
    }

    fn ack_checks(&self, after: AckCheck, limit: usize) -> Result<Vec<AckCheck>, SearchError> {
        Ok(self.ack_checks(after, limit)?)
    }

    fn certificate_uses(&self, fingerprint: &str) -> Result<Vec<CertificateUse>, SearchError> {
        Ok(self.certificate_uses(fingerprint)?)
    }

    fn duplicates(
        &self,
        sets_max: usize,
        entries_max: usize,
    ) -> Result<(u64, Vec<Duplicates>), SearchError> {
        Ok(self.duplicates(sets_max, entries_max)?)
    }

    fn all_of(&self, set: &Duplicates) -> Result<Vec<MessageId>, SearchError> {
        Ok(self.all_of(set)?)
    }
}
