//! Group commit, and everything that waits for it.
//!
//! Partners may discard a document when they get our receipt, so nothing leaves before its records
//! are durable.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::task::{Poll, Waker};

use consign_log::{Commit, Disk, IndexEntry, Location, LogError, Logged};
use consign_model::{Change, ChangeKind, Facts};

use crate::{Host, ShardEngine};
use consign_core::{ChangeSummary, ClaimedDelivery, ShardMessage, TargetStates};

/// New work waits while this much has gathered for the next commit.
const GATHERED_BYTES_MAX: usize = 4 << 20;

pub(crate) enum Output {
    Send(ShardMessage),
    Start(Box<ClaimedDelivery>, Option<Box<Facts>>),
    Observe(ChangeSummary),
    Wake(Waker),
}

#[derive(Default)]
pub(crate) struct Pending {
    /// Each leaves once the log is durable up to its sequence number.
    outputs: VecDeque<(u64, Output)>,
    committer: Option<Waker>,
    /// Commit even if nothing has gathered.
    wants_seal: bool,
    /// Someone waits for what has gathered.
    is_urgent: bool,
    /// What is written now makes no commit urgent.
    is_deferring: bool,
    /// Woken after each commit.
    watchers: Vec<Waker>,
    commits_begun: u64,
    commits_done: u64,
    /// The last batch was empty.
    pub is_sealed: bool,
    pub bytes_since_checkpoint: u64,
}

impl<D: Disk, H: Host> ShardEngine<D, H> {
    /// Waits until there is something to commit.
    pub async fn gathered(&self) {
        self.wait_as_committer(|pending| pending.wants_seal || self.journal.gathered_bytes() > 0)
            .await;
    }

    /// Waits until someone waits for what has gathered. Until then the commit may be put off for a
    /// moment, so that more shares it.
    pub async fn commit_is_urgent(&self) {
        self.wait_as_committer(|pending| pending.is_urgent).await;
    }

    /// If `can_wait`, what `work` writes goes with the next commit, and does not hasten it.
    pub(crate) fn deferring_if<T>(&self, can_wait: bool, work: impl FnOnce() -> T) -> T {
        self.pending.borrow_mut().is_deferring = can_wait;
        let result = work();
        self.pending.borrow_mut().is_deferring = false;
        result
    }

    async fn wait_as_committer(&self, is_enough: impl Fn(&Pending) -> bool) {
        poll_fn(|context| {
            let mut pending = self.pending.borrow_mut();
            if is_enough(&pending) {
                return Poll::Ready(());
            }
            pending.committer = Some(context.waker().clone());
            Poll::Pending
        })
        .await;
    }

    /// Makes what has gathered durable and releases what waited for it. Only one task calls this.
    /// After an error the shard must not go on.
    pub async fn commit(&self) -> Result<Commit, LogError> {
        self.pending.borrow_mut().wants_seal = false;
        self.pending.borrow_mut().is_urgent = false;
        self.pending.borrow_mut().commits_begun += 1;
        let commit = self.journal.commit(self.host.now()).await?;
        let mark = self.journal.durable();
        self.host.advance(mark);
        let mut pending = self.pending.borrow_mut();
        pending.commits_done += 1;
        pending.is_sealed = commit.changes == 0;
        pending.bytes_since_checkpoint += commit.bytes as u64;
        pending.watchers.drain(..).for_each(Waker::wake);
        while let Some((_, output)) = pending.outputs.pop_front_if(|(at, _)| *at <= mark.sequence) {
            self.release(output);
        }
        pending.outputs.shrink_to(1024);
        Ok(commit)
    }

    /// Waits for a commit that begins after this call. If nothing has gathered, that is a seal.
    pub async fn seal(&self) {
        let begun = self.pending.borrow().commits_begun;
        self.pending.borrow_mut().wants_seal = true;
        self.wake_committer();
        self.watch_commits(|pending| pending.commits_done > begun).await;
    }

    /// Waits until all that has been appended so far is durable.
    pub(crate) async fn durable(&self) {
        if self.journal.gathered_bytes() > 0 {
            self.wake_committer();
        }
        self.durable_in_time().await;
    }

    /// As [`Self::durable`], and does not hasten a commit that has been put off.
    pub(crate) async fn durable_in_time(&self) {
        let sequence = self.journal.next_sequence();
        poll_fn(|context| {
            if self.journal.durable().sequence >= sequence {
                return Poll::Ready(());
            }
            let outputs = &mut self.pending.borrow_mut().outputs;
            let at = outputs.partition_point(|&(other, _)| other <= sequence);
            outputs.insert(at, (sequence, Output::Wake(context.waker().clone())));
            Poll::Pending
        })
        .await;
    }

    pub(crate) fn has_room(&self) -> bool {
        self.journal.gathered_bytes() < GATHERED_BYTES_MAX
    }

    pub(crate) async fn wait_for_room(&self) {
        self.watch_commits(|_| self.has_room()).await;
    }

    async fn watch_commits(&self, is_enough: impl Fn(&Pending) -> bool) {
        poll_fn(|context| {
            let mut pending = self.pending.borrow_mut();
            if is_enough(&pending) {
                return Poll::Ready(());
            }
            pending.watchers.push(context.waker().clone());
            Poll::Pending
        })
        .await;
    }

    /// Appends a change and applies it. Returns its facts, if it has any, as they are stored.
    pub(crate) fn write(&self, change: Change, earlier: Option<Location>) -> Option<Box<Facts>> {
        let Logged { location, change, .. } = self.journal.append(change, earlier);
        let Change { id, kind, facts, state, lines } = change;
        index_change(&self.index, id, kind, location, &state);
        let (status, targets) = (state.status(), TargetStates::of(&state));
        let mut outgoing = Vec::new();
        let old = self.table.borrow_mut().apply(id, kind, location, state, Some(&mut outgoing));
        if kind == ChangeKind::Update {
            let transitions = targets.changed_since(old.as_ref());
            self.emit(Output::Observe(ChangeSummary { id, status, lines, transitions }));
        }
        self.set_wake();
        outgoing.into_iter().for_each(|shard_message| self.emit(Output::Send(shard_message)));
        self.wake_committer();
        facts
    }

    /// For after a change to the timers.
    pub(crate) fn set_wake(&self) {
        if let Some(time) = self.table.borrow().next_wake(self.host.rules().stall_after()) {
            self.host.wake_by(time);
        }
    }

    /// Lets the output leave once all that has been appended so far is durable.
    pub(crate) fn emit(&self, output: Output) {
        let sequence = self.journal.next_sequence();
        if self.journal.durable().sequence >= sequence {
            return self.release(output);
        }
        self.pending.borrow_mut().outputs.push_back((sequence, output));
    }

    /// For shard messages that depend on nothing stored.
    pub(crate) fn send(&self, message: ShardMessage) {
        match message.addressee(self.options.shards) {
            Some(shard) => self.host.send(shard, message),
            None => {
                (0..self.options.shards).for_each(|shard| self.host.send(shard, message.clone()))
            }
        }
    }

    fn release(&self, output: Output) {
        match output {
            Output::Send(shard_message) => self.send(shard_message),
            Output::Start(attempt, facts) => self.host.start(*attempt, facts),
            Output::Observe(event) => self.host.observe(event),
            Output::Wake(waker) => waker.wake(),
        }
    }

    fn wake_committer(&self) {
        let mut pending = self.pending.borrow_mut();
        pending.is_urgent |= !pending.is_deferring;
        if let Some(committer) = pending.committer.take() {
            committer.wake();
        }
    }
}

/// The index has the finished messages; an unfinished one is found in memory first.
pub(crate) fn index_change<D: Disk>(
    index: &consign_log::Index<D>,
    id: consign_model::MessageId,
    kind: ChangeKind,
    location: Location,
    state: &consign_model::State,
) {
    if kind == ChangeKind::Removal {
        index.remove(id);
    } else if state.is_finished() {
        index.insert(IndexEntry { id, head: location.head, holds_key: state.holds_key });
    }
}
