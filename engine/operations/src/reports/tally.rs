//! Decides in whose row a message counts.

use std::collections::HashMap;

use consign_answers::{Figures, PartnerFigures};
use consign_model::{SmolStr, Status};
use consign_search::ReportRow;

use super::counters::Counters;
use super::coverage::{Coverage, Others};
use super::series::Series;

/// A refusal in data of format 1 does not say whether its sender was a partner. So a name that is
/// not configured and has only refusals gets no row, and only so many names are kept in mind in
/// case a later message shows one of them to be a removed partner.
pub(super) const REFUSED_NAMES_MAX: usize = 10_000;

pub(super) struct Tally {
    coverage: Coverage,
    accounts: HashMap<SmolStr, Account>,
    other: Counters,
    series: Series,
}

#[derive(Default)]
struct Account {
    counters: Counters,
    is_configured: bool,
    /// It is configured, or has a message that was not refused.
    is_partner: bool,
}

pub(super) struct Tallied {
    pub items: Vec<PartnerFigures>,
    pub other: Option<Figures>,
    pub total: Figures,
    pub series: Series,
}

impl Tally {
    pub fn new(coverage: Coverage, series: Series) -> Tally {
        let configured = || Account { is_configured: true, is_partner: true, ..Account::default() };
        let accounts =
            coverage.configured.iter().map(|name| (name.clone(), configured())).collect();
        Tally { coverage, accounts, other: Counters::default(), series }
    }

    pub fn add(&mut self, row: ReportRow) {
        let is_refused = row.status == Status::Refused;
        let may_open = self.accounts.len() < self.coverage.configured.len() + REFUSED_NAMES_MAX;
        let account = match (self.accounts.get_mut(row.partner), &self.coverage.others) {
            (Some(account), _) => Some(account),
            (None, Others::None) => return,
            (None, Others::Named(name)) if name != row.partner => return,
            _ if row.partner.is_empty() || self.coverage.stations.contains(row.partner) => None,
            _ if is_refused && !may_open => None,
            _ => Some(self.accounts.entry(row.partner.into()).or_default()),
        };
        match account {
            Some(account) => {
                account.is_partner |= !is_refused;
                account.counters.add(&row);
            }
            None => self.other.add(&row),
        }
        self.series.add(&row);
    }

    pub fn finish(self) -> Tallied {
        let Tally { coverage, accounts, mut other, series } = self;
        let (mut items, mut total) = (Vec::new(), Counters::default());
        for (name, Account { counters, is_configured, is_partner }) in accounts {
            if is_partner {
                total.merge(&counters);
                let figures = counters.figures();
                items.push(PartnerFigures { partner: name.into(), is_configured, figures });
            } else {
                other.merge(&counters);
            }
        }
        items.sort_by(|a, b| a.partner.cmp(&b.partner));
        total.merge(&other);
        let other = (coverage.others == Others::All).then(|| other.figures());
        Tallied { items, other, total: total.figures(), series }
    }
}
