//! Walks every shard's unfinished messages and sorts them into findings.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use consign_catalog::error_pattern;
use consign_config::Config;
use consign_log::{Delivery, DeliveryState, FaultKind, State, Status, Verdict};
use consign_runtime::{Action, Hub, HubError, Order, UnfinishedMessage};
use futures_util::future::join_all;

use super::finding::{Cause, Member, Members};
use crate::jobs::AT_ONCE_MAX;

/// Counted on the shards, so that healthy messages need not be copied to be counted.
#[derive(Default)]
pub(super) struct Waiting {
    pub messages: AtomicU64,
    pub receipts_expected: AtomicU64,
    pub receipts_unmatched: AtomicU64,
    pub receipts_owed: AtomicU64,
}

/// One of the counts of what waits.
#[derive(Clone, Copy)]
pub(super) enum Wait {
    Messages,
    ReceiptsExpected,
    ReceiptsUnmatched,
    ReceiptsOwed,
}

#[derive(Default)]
pub(super) struct Survey {
    pub waiting: Arc<Waiting>,
    pub findings: BTreeMap<Cause, Members>,
}

impl Wait {
    pub fn from_name(name: &str) -> Option<Wait> {
        match name {
            "messages_waiting" => Some(Wait::Messages),
            "receipts_expected" => Some(Wait::ReceiptsExpected),
            "receipts_unmatched" => Some(Wait::ReceiptsUnmatched),
            "receipts_owed" => Some(Wait::ReceiptsOwed),
            _ => None,
        }
    }

    /// What it counts of one message: the whole as `None`, or some of its deliveries.
    pub fn members(self, state: &State) -> impl Iterator<Item = Option<u16>> {
        let is_on_its_way = |it: &Delivery| !it.is_finished() && !it.needs_a_person();
        let is_whole = match self {
            Wait::Messages => state.target_deliveries().any(|(_, it)| is_on_its_way(it)),
            Wait::ReceiptsUnmatched => state.verdict == Verdict::UnmatchedReceipt,
            Wait::ReceiptsExpected | Wait::ReceiptsOwed => false,
        };
        let deliveries = (0..).zip(&state.deliveries).filter(move |(_, it)| match self {
            Wait::ReceiptsExpected => it.state == DeliveryState::AwaitingReceipt,
            Wait::ReceiptsOwed => it.is_receipt() && is_on_its_way(it),
            Wait::Messages | Wait::ReceiptsUnmatched => false,
        });
        is_whole.then_some(None).into_iter().chain(deliveries.map(|(index, _)| Some(index)))
    }
}

impl Waiting {
    fn count(&self, state: &State) {
        for (counter, wait) in [
            (&self.messages, Wait::Messages),
            (&self.receipts_expected, Wait::ReceiptsExpected),
            (&self.receipts_unmatched, Wait::ReceiptsUnmatched),
            (&self.receipts_owed, Wait::ReceiptsOwed),
        ] {
            counter.fetch_add(wait.members(state).count() as u64, Relaxed);
        }
    }
}

fn orphaned(config: &Config, delivery: &Delivery) -> Option<Cause> {
    let Delivery { target, partner, .. } = delivery;
    if delivery.is_finished() {
        None
    } else if !config.targets.contains_key(target) {
        Some(Cause::TargetGone { target: target.clone() })
    } else if !partner.is_empty() && !config.partners.contains_key(partner) {
        Some(Cause::PartnerGone { target: target.clone(), partner: partner.clone() })
    } else {
        None
    }
}

fn is_suspect(config: &Config, state: &State) -> bool {
    let is_stuck =
        |(_, it): (u16, &Delivery)| it.needs_a_person() || orphaned(config, it).is_some();
    let is_aside = matches!(state.status(), None | Some(Status::Received | Status::NotRouted));
    is_aside && !state.dismissed || state.target_deliveries().any(is_stuck)
}

/// What is wrong with the message as a whole, which may take a trial to find out.
async fn own_cause(hub: &Hub, message: &UnfinishedMessage) -> Result<Option<Cause>, HubError> {
    let cause = match message.state.status() {
        Some(Status::Received) => Ok((!message.is_receiving).then_some(Cause::LeftByCrash)),
        Some(Status::NotRouted) => {
            let trial = Order { dry_run: true, ..Order::new(Action::Redispatch, None) };
            hub.act(message.id, trial).await.map(|would| would.then_some(Cause::NowRouted))
        }
        None => {
            let fits = consign_connectors::apply_stored_receipt(hub, message.id, None, true).await;
            fits.map(|it| Some(it.map_or(Cause::StrayReceipt, |_| Cause::ReceiptNowFits)))
        }
        _ => Ok(None),
    };
    match cause {
        // It has changed since the walk saw it.
        Err(HubError::Rejected(_)) => Ok(None),
        other => other,
    }
}

impl Survey {
    pub async fn take(hub: &Hub) -> Result<Survey, HubError> {
        let (mut survey, config) = (Survey::default(), hub.config());
        for shard in 0..hub.shards() {
            let mut after = None;
            loop {
                let (waiting, rules) = (survey.waiting.clone(), config.clone());
                let is_wanted = move |state: &State| {
                    waiting.count(state);
                    is_suspect(&rules, state)
                };
                let (suspects, next) = hub.unfinished(shard, after, is_wanted).await?;
                survey.examine(hub, &config, &suspects).await?;
                after = next;
                if after.is_none() {
                    break;
                }
            }
        }
        survey.findings.values_mut().for_each(|members| members.messages.sort());
        Ok(survey)
    }

    async fn examine(
        &mut self,
        hub: &Hub,
        config: &Config,
        suspects: &[UnfinishedMessage],
    ) -> Result<(), HubError> {
        for chunk in suspects.chunks(AT_ONCE_MAX) {
            let trials: Vec<_> = chunk.iter().map(|message| own_cause(hub, message)).collect();
            for (message, cause) in chunk.iter().zip(join_all(trials).await) {
                let (revision, status) = (message.state.revision, message.state.status());
                let member = Member { id: message.id, revision, status, delivery: None };
                if let Some(cause) = cause? {
                    self.add(cause, None, member);
                }
                for (index, delivery) in message.state.target_deliveries() {
                    self.examine_delivery(
                        config,
                        delivery,
                        Member { delivery: Some(index), ..member },
                    );
                }
            }
        }
        Ok(())
    }

    fn examine_delivery(&mut self, config: &Config, delivery: &Delivery, member: Member) {
        if let Some(cause) = orphaned(config, delivery) {
            self.add(cause, None, member);
        } else if let Some(fault) =
            delivery.last_error.as_ref().filter(|_| delivery.needs_a_person())
        {
            let (target, pattern) = (delivery.target.clone(), error_pattern(&fault.text));
            let cause = match fault.kind {
                FaultKind::Incomplete => Cause::Incomplete { target, pattern },
                FaultKind::Operation => Cause::Failed { target, pattern },
            };
            self.add(cause, Some(&fault.text), member);
        }
    }

    fn add(&mut self, cause: Cause, text: Option<&str>, member: Member) {
        let first = |cause: &Cause| Members {
            text: text.map_or_else(|| cause.describe(), Into::into),
            messages: Vec::new(),
        };
        self.findings.entry(cause).or_insert_with_key(first).messages.push(member);
    }
}
