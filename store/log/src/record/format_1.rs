//! The stored types whose layout in format 1 differs from today's, and what they become when read.
//!
//! Segments are never rewritten for an upgrade. Each frame names its version, and one log can hold
//! frames of both.

use rkyv::{Archive, Deserialize};
use smol_str::SmolStr;

use super::{
    Alert, ChangeKind, DeliveryState, Facts, Fault, Line, Posting, Request, Resolution, Verdict,
};
use crate::{MessageId, Position, Time};

#[derive(Archive, Deserialize)]
pub(crate) struct Change {
    id: MessageId,
    kind: ChangeKind,
    previous: Option<Position>,
    facts: Option<Box<Facts>>,
    state: State,
    lines: Vec<Line>,
}

#[derive(Archive, Deserialize)]
pub(crate) struct Unfinished {
    id: MessageId,
    head: Position,
    state: State,
}

#[derive(Archive, Deserialize)]
struct State {
    verdict: Verdict,
    holds_key: bool,
    dismissed: bool,
    revision: u32,
    modified_at: Time,
    modified_by: SmolStr,
    group: SmolStr,
    deliveries: Vec<Delivery>,
    alerts: Vec<Alert>,
    links: Option<Box<Links>>,
    origin: Position,
    facts_at: Position,
}

#[derive(Archive, Deserialize)]
struct Links {
    after: Option<MessageId>,
    replaced_by: Option<MessageId>,
}

#[derive(Archive, Deserialize)]
struct Delivery {
    target: SmolStr,
    partner: SmolStr,
    state: DeliveryState,
    resolution: Option<Resolution>,
    attempts: u32,
    budget_attempts: u32,
    budget_since: Time,
    lease: u32,
    reminders: u32,
    deadline: Option<Time>,
    ticket: u64,
    follows: Box<[u16]>,
    last_error: Option<Box<Fault>>,
    progress: Option<Box<Progress>>,
}

#[derive(Archive, Deserialize)]
struct Progress {
    files: Vec<StagedFile>,
    requests: Vec<Request>,
    repack: bool,
}

#[derive(Archive, Deserialize)]
struct StagedFile {
    temporary: String,
    destination: String,
}

impl From<Change> for super::Change {
    fn from(Change { id, kind, previous, facts, state, lines }: Change) -> Self {
        Self { id, kind, previous, facts, state: state.into(), lines }
    }
}

impl From<Unfinished> for crate::Unfinished {
    fn from(Unfinished { id, head, state }: Unfinished) -> Self {
        Self { id, head, state: state.into() }
    }
}

impl From<State> for super::State {
    fn from(old: State) -> Self {
        Self {
            verdict: old.verdict,
            holds_key: old.holds_key,
            dismissed: old.dismissed,
            revision: old.revision,
            modified_at: old.modified_at,
            modified_by: old.modified_by,
            group: old.group,
            deliveries: old.deliveries.into_iter().map(Into::into).collect(),
            alerts: old.alerts,
            links: old.links.map(|links| Box::new((*links).into())),
            origin: old.origin,
            facts_at: old.facts_at,
        }
    }
}

impl From<Links> for super::Links {
    fn from(Links { after, replaced_by }: Links) -> Self {
        Self { after, replaced_by, earlier_recipients: Vec::new() }
    }
}

impl From<Delivery> for super::Delivery {
    fn from(old: Delivery) -> Self {
        let mut new = Self {
            state: old.state,
            resolution: old.resolution,
            attempts: old.attempts,
            budget_attempts: old.budget_attempts,
            lease: old.lease,
            reminders: old.reminders,
            // A lease had an end.
            deadline: old.deadline.filter(|_| old.state != DeliveryState::Delivering),
            ticket: old.ticket,
            follows: old.follows,
            last_error: old.last_error,
            progress: old.progress.map(|progress| Box::new((*progress).into())),
            ..Self::new(old.target, old.partner, old.budget_since)
        };
        // A receipt that could not be posted was given up, and checkpoints list it as finished.
        if new.is_receipt() && new.state == DeliveryState::Failed {
            new.resolution = Some(Resolution::Discarded);
        }
        // Only AS2 requests recorded whether they were answered, so any other attempt may have arrived.
        let is_delivered = new.state == DeliveryState::Delivered;
        let is_in_doubt = new.partner.is_empty() && new.lease > 0 && !is_delivered;
        if is_in_doubt {
            new.progress.get_or_insert_default().posting.is_unanswered = true;
        }
        let is_awaiting = new.state == DeliveryState::AwaitingReceipt;
        let has_unanswered = new.requests().iter().any(|request| request.unanswered);
        new.may_have_arrived = is_delivered || is_in_doubt || is_awaiting || has_unanswered;
        new
    }
}

impl From<Progress> for super::Progress {
    fn from(Progress { files, requests, repack }: Progress) -> Self {
        let file = |StagedFile { temporary, destination }| super::StagedFile {
            temporary,
            destination,
            directory: None,
        };
        let files = files.into_iter().map(file).collect();
        Self { files, requests, repack, posting: Posting::default() }
    }
}
