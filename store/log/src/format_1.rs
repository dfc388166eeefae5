//! The stored types whose layout in format 1 differs from today's, and what they become when read.
//!
//! Segments are never rewritten for an upgrade. Each frame names its version, and one log can hold
//! frames of both.

use consign_model::{
    self as model, Alert, ChangeKind, Content, DeliveryState, Event, Facts, FaultKind, MessageId,
    Posting, QueueKey, Request, Resolution, Resume, SmolStr, Ticket, Time, Verdict,
};
use rkyv::{Archive, Deserialize};

use crate::{Location, Position, Record};

#[derive(Archive, Deserialize)]
struct Line {
    at: Time,
    text: String,
    user: Option<SmolStr>,
}

#[derive(Archive, Deserialize)]
struct Fault {
    kind: FaultKind,
    text: String,
}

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

/// As JSON, a list of these is the resume state of a file writer.
#[derive(Archive, Deserialize, serde::Serialize)]
struct StagedFile {
    temporary: String,
    destination: String,
}

impl From<Change> for Record {
    fn from(Change { id, kind, previous, facts, state, lines }: Change) -> Self {
        let State { origin, facts_at, .. } = state;
        let lines = lines.into_iter().map(Into::into).collect();
        let mut change = model::Change { id, kind, facts, state: state.into(), lines };
        change.contents_mut().for_each(mark_if_lost);
        Self { change, previous, origin, facts_at }
    }
}

impl From<Unfinished> for crate::Unfinished {
    fn from(Unfinished { id, head, state }: Unfinished) -> Self {
        let location = Location { head, origin: state.origin, facts_at: state.facts_at };
        let mut state = model::State::from(state);
        state.contents_mut().for_each(mark_if_lost);
        Self { id, location, state }
    }
}

/// A salvage marked lost content as a blob whose number and checksum are 0.
fn mark_if_lost(content: &mut Content) {
    if let Content::Blob(model::Blob { number: 0, crc: 0, len, .. }) = *content {
        *content = Content::Lost { len };
    }
}

impl From<Line> for model::Line {
    fn from(Line { at, text, user }: Line) -> Self {
        Self { at, user, queue: None, event: Event::Uncoded { text: text.into() } }
    }
}

/// Only its words can tell one cause from another. So they become its subject, without those that
/// differ between messages: IDs, times, sizes and paths. A status code is short enough to stay.
impl From<Fault> for model::Fault {
    fn from(Fault { kind, text }: Fault) -> Self {
        const DIGITS_MAX: usize = 3;
        let is_steady = |word: &&str| {
            word.bytes().filter(u8::is_ascii_digit).count() <= DIGITS_MAX && !word.starts_with('/')
        };
        let words = text.split(' ').filter(is_steady).collect::<Vec<_>>().join(" ");
        let subject = format!("{:08x}", crc32fast::hash(words.as_bytes()));
        Self { kind, ..Self::new("uncoded", text).about(subject) }
    }
}

impl From<State> for model::State {
    fn from(old: State) -> Self {
        Self {
            verdict: old.verdict,
            holds_key: old.holds_key,
            dismissed: old.dismissed,
            has_unapplied_acks: false,
            revision: old.revision,
            modified_at: old.modified_at,
            modified_by: old.modified_by,
            group: old.group,
            deliveries: old.deliveries.into_iter().map(|it| it.upgrade(old.modified_at)).collect(),
            alerts: old.alerts,
            links: old.links.map(|links| Box::new((*links).into())),
        }
    }
}

impl From<Links> for model::Links {
    fn from(Links { after, replaced_by }: Links) -> Self {
        Self { after, replaced_by, ..Self::default() }
    }
}

impl Delivery {
    fn upgrade(self, modified_at: Time) -> model::Delivery {
        let old = self;
        let is_queued = old.state == DeliveryState::Queued;
        // An empty name meant that there is none, and so did ticket 0.
        let queue = match old.target.is_empty() {
            true => QueueKey::Receipts { partner: old.partner },
            false => QueueKey::Target {
                target: old.target,
                partner: Some(old.partner).filter(|name| !name.is_empty()),
            },
        };
        let mut new = model::Delivery {
            state: old.state,
            resolution: old.resolution,
            attempts: old.attempts,
            budget_attempts: old.budget_attempts,
            lease: old.lease,
            // Only the next reminder was stored, so the count starts again from the latest one.
            ready_since: old.deadline.filter(|_| is_queued).map(|_| modified_at),
            // A lease had an end.
            deadline: old.deadline.filter(|_| !is_queued && old.state != DeliveryState::Delivering),
            ticket: Ticket::new(old.ticket),
            follows: old.follows,
            last_error: old.last_error.map(|fault| Box::new((*fault).into())),
            progress: old.progress.map(|progress| Box::new((*progress).into())),
            ..model::Delivery::new(queue, old.budget_since)
        };
        // A receipt that could not be posted was given up, and checkpoints list it as finished.
        if new.is_receipt() && new.state == DeliveryState::Failed {
            new.resolution = Some(Resolution::Discarded);
        }
        // The time of delivery was not stored. It is nearly always the message's last change.
        let is_delivered = new.state == DeliveryState::Delivered;
        if is_delivered {
            new.first_delivered_at = modified_at;
        }
        // Only AS2 requests recorded whether they were answered, so any other attempt may have arrived.
        let is_in_doubt = new.partner().is_none() && new.lease > 0 && !is_delivered;
        if is_in_doubt {
            new.progress.get_or_insert_default().posting.is_unanswered = true;
        }
        let is_awaiting = new.state == DeliveryState::AwaitingReceipt;
        let has_unanswered = new.requests().iter().any(|request| request.unanswered);
        new.may_have_arrived = is_delivered || is_in_doubt || is_awaiting || has_unanswered;
        new
    }
}

impl From<Progress> for model::Progress {
    fn from(Progress { files, requests, repack }: Progress) -> Self {
        let resume = (!files.is_empty()).then(|| Resume {
            kind: "file-writer".into(),
            bytes: serde_json::to_vec(&files).expect("a list of names is valid JSON"),
        });
        Self { resume, requests, starts_afresh: repack, posting: Posting::default(), claim: None }
    }
}
