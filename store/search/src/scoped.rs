//! An index as a caller with a scope sees it. Every method of [`Search`] is narrowed here, so no
//! query above it can forget the scope.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use consign_model::{AckStatus, AlertKind, MessageId, Time};

use crate::*;

pub struct ScopedSearch<'a> {
    pub whole: &'a dyn Search,
    pub scope: &'a Scope,
}

impl ScopedSearch<'_> {
    fn has(&self, entry: &ListedMessage) -> bool {
        self.scope.has_message(&entry.facts, &entry.summary)
    }

    fn narrow(&self, filter: &AlertFilter) -> AlertFilter {
        AlertFilter { scope: self.scope.clone(), ..filter.clone() }
    }
}

fn cannot_narrow<T>() -> Result<T, SearchError> {
    Err(SearchError::Failed("duplicates cannot be looked for within a scope".into()))
}

impl Search for ScopedSearch<'_> {
    fn list(
        &self,
        filter: &Filter,
        after: Option<ListCursor>,
        limit: usize,
    ) -> Result<Page, SearchError> {
        // It has no words, so the store would read every message to find none.
        if self.scope.partners().is_some_and(Names::is_empty) {
            return Ok(Page { entries: Vec::new(), next: None });
        }
        self.whole.list(&Filter { scope: self.scope.clone(), ..filter.clone() }, after, limit)
    }

    fn entry(&self, id: MessageId) -> Result<Option<ListedMessage>, SearchError> {
        Ok(self.whole.entry(id)?.filter(|entry| self.has(entry)))
    }

    fn count_rows(&self) -> Result<Vec<CountRow>, SearchError> {
        let mut rows = self.whole.count_rows()?;
        rows.retain(|row| row.key.is_within(self.scope));
        Ok(rows)
    }

    fn alerts(
        &self,
        filter: &AlertFilter,
        before: Option<(Time, &str)>,
        limit: usize,
    ) -> Result<Vec<AlertEntry>, SearchError> {
        self.whole.alerts(&self.narrow(filter), before, limit)
    }

    fn alert(&self, id: AlertId) -> Result<Option<AlertEntry>, SearchError> {
        Ok(self.whole.alert(id)?.filter(|alert| self.scope.has_alert(alert)))
    }

    fn open_alerts(&self, kind: AlertKind) -> Result<u64, SearchError> {
        let groups = self.alert_groups(&AlertFilter { kind: Some(kind), ..Default::default() })?;
        Ok(groups.values().map(|group| group.count).sum())
    }

    fn alert_groups(
        &self,
        filter: &AlertFilter,
    ) -> Result<BTreeMap<(AlertKind, CauseId), AlertGroup>, SearchError> {
        self.whole.alert_groups(&self.narrow(filter))
    }

    fn later_with_word(
        &self,
        word: Word,
        after: MessageId,
        limit: usize,
    ) -> Result<Vec<ListedMessage>, SearchError> {
        let mut entries = self.whole.later_with_word(word, after, limit)?;
        entries.retain(|entry| self.has(entry));
        Ok(entries)
    }

    fn visit_earlier_with_words(
        &self,
        words: &[Word],
        before: MessageId,
        limit: usize,
        visit: &mut dyn FnMut(ListedMessage) -> ControlFlow<()>,
    ) -> Result<(), SearchError> {
        self.whole.visit_earlier_with_words(words, before, limit, &mut |entry| {
            if self.has(&entry) { visit(entry) } else { ControlFlow::Continue(()) }
        })
    }

    fn report_page(
        &self,
        since: Option<Time>,
        until: Option<Time>,
        after: Option<ListCursor>,
        limit: usize,
    ) -> Result<ReportPage, SearchError> {
        let page = self.whole.report_page(since, until, after, limit)?;
        page.filtered(|row| self.scope.has_partner(row.partner))
    }

    /// Only those of messages that wait for an acknowledgement, and of those only the newest `limit`.
    fn ack_checks(&self, after: AckCheck, limit: usize) -> Result<Vec<AckCheck>, SearchError> {
        let pending = Filter { acks: vec![AckStatus::Pending], ..Filter::default() };
        let entries = self.list(&pending, None, limit)?.entries.into_iter();
        let checks = entries
            .filter_map(|it| Some(AckCheck { at: it.summary.next_ack_check?, message: it.id }));
        let mut checks: Vec<_> = checks.filter(|check| *check > after).collect();
        checks.sort_unstable();
        Ok(checks)
    }

    fn certificate_uses(&self, fingerprint: &str) -> Result<Vec<CertificateUse>, SearchError> {
        let mut uses = self.whole.certificate_uses(fingerprint)?;
        uses.retain(|used| self.scope.has_partner(&used.partner));
        Ok(uses)
    }

    fn duplicates(&self, _: usize, _: usize) -> Result<(u64, Vec<Duplicates>), SearchError> {
        cannot_narrow()
    }

    fn all_of(&self, _: &Duplicates) -> Result<Vec<MessageId>, SearchError> {
        cannot_narrow()
    }
}
