//! Group commit, and everything that waits for it.
//!
//! Partners may discard a document when they get our receipt, so nothing leaves before its records
//! are durable.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::task::{Poll, Waker};

use consign_log::{Change, ChangeKind, Commit, Disk, IndexEntry, LogError, Position};

use super::{Attempt, Event, Host, Node};
use crate::Note;
use crate::note::Content;

/// New work waits while this much has gathered for the next commit.
const GATHERED_BYTES_MAX: usize = 4 << 20;

pub(super) enum Output {
    Note(Content),
    Start(Box<Attempt>),
    Event(Event),
    Wake(Waker),
}

#[derive(Default)]
pub(super) struct Pending {
    /// Each leaves once the log is durable up to its sequence number.
    outputs: VecDeque<(u64, Output)>,
    committer: Option<Waker>,
    /// Commit even if nothing has gathered.
    wants_seal: bool,
    /// Woken after each commit.
    watchers: Vec<Waker>,
    commits_begun: u64,
    commits_done: u64,
    /// The last batch was empty.
    pub is_sealed: bool,
    pub bytes_since_checkpoint: u64,
}

impl<D: Disk, H: Host> Node<D, H> {
    /// Waits until there is something to commit.
    pub async fn gathered(&self) {
        poll_fn(|context| {
            let mut pending = self.pending.borrow_mut();
            if pending.wants_seal || self.journal.gathered_bytes() > 0 {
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
    pub(super) async fn durable(&self) {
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

    pub(super) fn has_room(&self) -> bool {
        self.journal.gathered_bytes() < GATHERED_BYTES_MAX
    }

    pub(super) async fn room(&self) {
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

    /// Appends a change and applies it.
    pub(super) fn write(&self, mut change: Change) {
        let head = self.journal.append(&mut change);
        let Change { id, kind, state, lines, .. } = change;
        let mut machine = self.machine.borrow_mut();
        if kind == ChangeKind::Update {
            let old =
                machine.live.get(&id).map_or(Vec::new(), |live| live.state.unpack().deliveries);
            let changed = state.target_deliveries().filter(|&(index, new)| {
                old.get(usize::from(index)).map_or(!new.is_finished(), |old| old.state != new.state)
            });
            let transitions = changed.map(|(_, new)| (new.target.clone(), new.state)).collect();
            self.emit(Output::Event(Event { id, status: state.status(), lines, transitions }));
        }
        index_change(&self.index, id, kind, head, &state);
        let mut notes = Vec::new();
        machine.apply(id, kind, head, state, Some(&mut notes));
        machine.next_wake().into_iter().for_each(|time| self.host.wake_by(time));
        notes.into_iter().for_each(|note| self.emit(Output::Note(note)));
        self.wake_committer();
    }

    /// Lets the output leave once all that has been appended so far is durable.
    pub(super) fn emit(&self, output: Output) {
        let sequence = self.journal.next_sequence();
        if self.journal.durable().sequence >= sequence {
            return self.release(output);
        }
        self.pending.borrow_mut().outputs.push_back((sequence, output));
    }

    /// For notes that depend on nothing stored.
    pub(super) fn send(&self, note: Content) {
        let shards = self.options.shards;
        let shard = match &note {
            Content::Recovered => {
                return (0..shards)
                    .for_each(|shard| self.host.send(shard, Note(Content::Recovered)));
            }
            Content::ToGate(queue, _) => queue.home(shards),
            Content::FromGate(_, reply) => reply.message().shard(shards),
            Content::Watch { message, .. } => message.shard(shards),
            Content::Settled { waiter, .. } => waiter.shard(shards),
        };
        self.host.send(shard, Note(note));
    }

    fn release(&self, output: Output) {
        match output {
            Output::Note(note) => self.send(note),
            Output::Start(attempt) => self.host.start(*attempt),
            Output::Event(event) => self.host.observe(event),
            Output::Wake(waker) => waker.wake(),
        }
    }

    fn wake_committer(&self) {
        self.pending.borrow_mut().committer.take().into_iter().for_each(Waker::wake);
    }
}

/// The index has the finished messages; an unfinished one is found in memory first.
pub(super) fn index_change<D: Disk>(
    index: &consign_log::Index<D>,
    id: consign_log::MessageId,
    kind: ChangeKind,
    head: Position,
    state: &consign_log::State,
) {
    if kind == ChangeKind::Removal {
        index.remove(id);
    } else if state.is_finished() {
        index.insert(IndexEntry { id, head, holds_key: state.holds_key });
    }
}
