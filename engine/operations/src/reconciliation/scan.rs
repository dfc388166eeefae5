//! Walks the unfinished messages and sorts them into findings.

use std::collections::BTreeMap;

use consign_config::Config;
use consign_hub::{Action, ActionRequest, Hub, HubError, UnfinishedCursor, UnfinishedMessage};
use consign_model::{Delivery, DeliveryState, FaultKind, State, Status, Verdict};

use futures_util::future::join_all;

use super::cause::{FindingCause, FindingMember, Members};
use crate::CONCURRENT_MESSAGES_MAX;

#[derive(Default)]
pub(crate) struct WaitingCounts {
    pub messages: u64,
    pub receipts_expected: u64,
    pub receipts_unmatched: u64,
    pub receipts_owed: u64,
}

/// One of the counts of what waits.
#[derive(Clone, Copy)]
pub(crate) enum WaitingKind {
    Messages,
    ReceiptsExpected,
    ReceiptsUnmatched,
    ReceiptsOwed,
}

#[derive(Default)]
pub(crate) struct Scan {
    pub waiting: WaitingCounts,
    pub findings: BTreeMap<FindingCause, Members>,
}

impl WaitingKind {
    pub fn from_name(name: &str) -> Option<WaitingKind> {
        match name {
            "messages_waiting" => Some(WaitingKind::Messages),
            "receipts_expected" => Some(WaitingKind::ReceiptsExpected),
            "receipts_unmatched" => Some(WaitingKind::ReceiptsUnmatched),
            "receipts_owed" => Some(WaitingKind::ReceiptsOwed),
            _ => None,
        }
    }

    /// What it counts of one message: the whole as `None`, or some of its deliveries.
    pub fn members(self, state: &State) -> impl Iterator<Item = Option<u16>> {
        let is_on_its_way = |it: &Delivery| !it.is_finished() && !it.needs_a_person();
        let is_whole = match self {
            WaitingKind::Messages => state.target_deliveries().any(|(_, it)| is_on_its_way(it)),
            WaitingKind::ReceiptsUnmatched => state.verdict == Verdict::UnmatchedReceipt,
            WaitingKind::ReceiptsExpected | WaitingKind::ReceiptsOwed => false,
        };
        let deliveries = (0..).zip(&state.deliveries).filter(move |(_, it)| match self {
            WaitingKind::ReceiptsExpected => it.state == DeliveryState::AwaitingReceipt,
            WaitingKind::ReceiptsOwed => it.is_receipt() && is_on_its_way(it),
            WaitingKind::Messages | WaitingKind::ReceiptsUnmatched => false,
        });
        is_whole.then_some(None).into_iter().chain(deliveries.map(|(index, _)| Some(index)))
    }
}

impl WaitingCounts {
    fn count(&mut self, state: &State) {
        for (counter, wait) in [
            (&mut self.messages, WaitingKind::Messages),
            (&mut self.receipts_expected, WaitingKind::ReceiptsExpected),
            (&mut self.receipts_unmatched, WaitingKind::ReceiptsUnmatched),
            (&mut self.receipts_owed, WaitingKind::ReceiptsOwed),
        ] {
            *counter += wait.members(state).count() as u64;
        }
    }
}

fn orphaned(config: &Config, delivery: &Delivery) -> Option<FindingCause> {
    let target = delivery.target().filter(|_| !delivery.is_finished())?.clone();
    if !config.targets.contains_key(&target) {
        return Some(FindingCause::TargetGone { target });
    }
    let partner = delivery.partner().filter(|name| !config.partners.contains_key(*name))?.clone();
    Some(FindingCause::PartnerGone { target, partner })
}

fn is_suspect(config: &Config, state: &State) -> bool {
    let is_stuck =
        |(_, it): (u16, &Delivery)| it.needs_a_person() || orphaned(config, it).is_some();
    let is_aside = matches!(state.status(), None | Some(Status::Received | Status::NotRouted))
        || state.intake_fault().is_some();
    is_aside && !state.dismissed || state.target_deliveries().any(is_stuck)
}

/// What is wrong with the message as a whole, which may take a trial to find out.
async fn own_cause(
    hub: &Hub,
    message: &UnfinishedMessage,
) -> Result<Option<FindingCause>, HubError> {
    let redispatch = || {
        let trial = ActionRequest { dry_run: true, ..ActionRequest::new(Action::Redispatch, None) };
        hub.act(message.id, trial)
    };
    if let Some(fault) = message.state.intake_fault() {
        let error = (fault.code.clone(), fault.subject.clone());
        return match redispatch().await {
            Ok(_) => Ok(Some(FindingCause::NowAddressed)),
            Err(HubError::Rejected(_)) => Ok(Some(FindingCause::Unaddressed { error })),
            Err(error) => Err(error),
        };
    }
    let cause = match message.state.status() {
        Some(Status::Received) => Ok((!message.is_receiving).then_some(FindingCause::LeftByCrash)),
        Some(Status::NotRouted) => {
            redispatch().await.map(|would| would.then_some(FindingCause::NowRouted))
        }
        None => {
            let fits =
                consign_connector_as2::apply_stored_receipt(hub, message.id, None, true).await;
            fits.map(|it| {
                Some(it.map_or(FindingCause::StrayReceipt, |_| FindingCause::ReceiptNowFits))
            })
        }
        _ => Ok(None),
    };
    match cause {
        // It has changed since the walk saw it.
        Err(HubError::Rejected(_)) => Ok(None),
        other => other,
    }
}

impl Scan {
    pub async fn take(hub: &Hub) -> Result<Scan, HubError> {
        let mut scan = Scan::default();
        let config = hub.config();
        let mut cursor = Some(UnfinishedCursor::default());
        while let Some(from) = cursor {
            let (mut messages, next) = hub.unfinished(from).await?;
            messages.iter().for_each(|message| scan.waiting.count(&message.state));
            messages.retain(|message| is_suspect(&config, &message.state));
            scan.examine(hub, &config, &messages).await?;
            cursor = next;
        }
        for members in scan.findings.values_mut() {
            members.messages.sort();
        }
        Ok(scan)
    }

    async fn examine(
        &mut self,
        hub: &Hub,
        config: &Config,
        suspects: &[UnfinishedMessage],
    ) -> Result<(), HubError> {
        for chunk in suspects.chunks(CONCURRENT_MESSAGES_MAX) {
            let trials: Vec<_> = chunk.iter().map(|message| own_cause(hub, message)).collect();
            for (message, cause) in chunk.iter().zip(join_all(trials).await) {
                let revision = message.state.revision;
                let status = message.state.status();
                let member = FindingMember { id: message.id, revision, status, delivery: None };
                if let Some(cause) = cause? {
                    let fault = message.state.intake_fault();
                    let fault = fault.filter(|_| cause != FindingCause::NowAddressed);
                    self.add(cause, fault.map(|it| &*it.text), member);
                }
                for (index, delivery) in message.state.target_deliveries() {
                    self.examine_delivery(
                        config,
                        delivery,
                        FindingMember { delivery: Some(index), ..member },
                    );
                }
            }
        }
        Ok(())
    }

    fn examine_delivery(&mut self, config: &Config, delivery: &Delivery, member: FindingMember) {
        if let Some(cause) = orphaned(config, delivery) {
            self.add(cause, None, member);
        } else if let Some(fault) =
            delivery.last_error.as_ref().filter(|_| delivery.needs_a_person())
            && let Some(target) = delivery.target().cloned()
        {
            let error = (fault.code.clone(), fault.subject.clone());
            let cause = match fault.kind {
                FaultKind::Incomplete => FindingCause::Incomplete { target, error },
                FaultKind::Operation => FindingCause::Failed { target, error },
            };
            self.add(cause, Some(&fault.text), member);
        }
    }

    fn add(&mut self, cause: FindingCause, text: Option<&str>, member: FindingMember) {
        let first = |cause: &FindingCause| Members {
            text: text.map_or_else(|| cause.describe(), Into::into),
            messages: Vec::new(),
        };
        self.findings.entry(cause).or_insert_with_key(first).messages.push(member);
    }
}
