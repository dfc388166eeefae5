//! Admits the pieces of a file in batches that share commits, and in order where a queue would notice.

use std::collections::{BTreeMap, BTreeSet};

use consign_core::{Admission, Intake, Rules, Submission};
use consign_model::{DEFAULT_GROUP, MessageId, QueueKey, SmolStr};
use futures_util::future::join_all;

use super::{FILE_DIGEST, OnFullQueue, Split, SplitError};
use crate::{Hub, HubError};

/// Each holds at most 64 KiB in memory.
pub(super) const BATCH_PIECES_MAX: usize = 128;

pub(super) struct ReadPiece {
    pub position: usize,
    pub submission: Submission,
}

/// The queues of a new message that would notice if the next message were admitted before it.
pub fn ordered_queues(hub: &Hub, submission: &Submission) -> Vec<QueueKey> {
    if submission.intake != Intake::Accept {
        return Vec::new();
    }
    let (rules, facts) = (hub.rules(), &submission.facts);
    let plan = rules.route(facts, submission.group.as_deref().unwrap_or(DEFAULT_GROUP));
    let queues = plan.targets.iter().map(|target| rules.queue_for(&target.name, facts));
    let keeps_order = |queue: &QueueKey| {
        let policy = rules.queue(queue);
        policy.can_hold() || policy.needs_tickets() || policy.concurrency == Some(1)
    };
    queues.filter(keeps_order).collect()
}

/// The queues that have pushed a source back, and the receivers whose messages must wait for them.
#[derive(Default, Clone)]
pub struct FullQueues {
    full: BTreeSet<QueueKey>,
    /// It outlasts the wait. When a shared queue fills again, nobody else has to try it.
    latest_by_receiver: BTreeMap<SmolStr, QueueKey>,
}

impl FullQueues {
    pub fn note(&mut self, receiver: &SmolStr, queue: QueueKey) {
        self.full.insert(queue.clone());
        self.latest_by_receiver.insert(receiver.clone(), queue);
    }

    pub fn any(&self) -> Option<&QueueKey> {
        self.full.first()
    }

    pub fn must_wait(&self, receiver: &str) -> bool {
        self.latest_by_receiver.get(receiver).is_some_and(|queue| self.full.contains(queue))
    }

    /// Asking the queues spares reading files only to be pushed back again.
    pub async fn refresh(&mut self, hub: &Hub) {
        if !self.full.is_empty() {
            let reports = hub.queues().await.unwrap_or_default();
            let full = reports.into_iter().filter(|report| report.is_at_threshold);
            self.full =
                full.map(|report| report.queue).filter(|it| self.full.contains(it)).collect();
        }
    }
}

impl Split {
    /// Says whether it did.
    pub(super) fn defer_if_partner_waits(&mut self, partner: &SmolStr) -> bool {
        let must_wait =
            matches!(&self.on_full_queue, OnFullQueue::Defer(it) if it.must_wait(partner));
        if must_wait {
            self.outcome.deferred_partners.insert(partner.clone());
        }
        must_wait
    }

    /// Goes in rounds. A round has, for each queue that keeps an order, the earliest piece that is left.
    pub(super) async fn admit_batch(&mut self) -> Result<(), SplitError> {
        let (mut rounds, mut next_round) = (Vec::<Vec<_>>::new(), BTreeMap::new());
        for piece in std::mem::take(&mut self.batch) {
            let queues = ordered_queues(&self.hub, &piece.submission);
            let round =
                queues.iter().filter_map(|it| next_round.get(it).copied()).max().unwrap_or(0);
            next_round.extend(queues.iter().map(|queue| (queue.clone(), round + 1)));
            rounds.resize_with(rounds.len().max(round + 1), Vec::new);
            rounds[round].push((piece, queues));
        }
        let mut result = Ok(());
        for round in rounds {
            match result {
                Ok(()) => result = self.admit_round(round).await,
                Err(_) => self.batch.extend(round.into_iter().map(|(piece, _)| piece)),
            }
        }
        result
    }

    async fn admit_round(
        &mut self,
        round: Vec<(ReadPiece, Vec<QueueKey>)>,
    ) -> Result<(), SplitError> {
        let (hub, mut admissions) = (self.hub.clone(), Vec::new());
        for (ReadPiece { position, submission }, queues) in round {
            // The queue may have room again, and this piece must not overtake the one that waits.
            if let OnFullQueue::Defer(known) = &mut self.on_full_queue
                && let Some(queue) = queues.into_iter().find(|queue| known.full.contains(queue))
            {
                known.note(&submission.facts.to, queue);
            }
            if self.defer_if_partner_waits(&submission.facts.to) {
                hub.abandon(submission).await;
                continue;
            }
            let hub = &hub;
            admissions.push(async move { (position, submission.id, hub.admit(submission).await) });
        }
        let mut result = Ok(());
        for (position, id, admission) in join_all(admissions).await {
            result = result.and(self.note_admission(position, id, admission).await);
        }
        result
    }

    async fn note_admission(
        &mut self,
        position: usize,
        id: MessageId,
        admission: Result<Admission, HubError>,
    ) -> Result<(), SplitError> {
        let (submission, result) = match (admission?, &mut self.on_full_queue) {
            (Admission::Stored(_), _) => {
                self.outcome.messages.push((position, id));
                self.outcome.stored += 1;
                return Ok(());
            }
            (Admission::Repeat { original, facts, submission }, OnFullQueue::RefuseFile(_))
                if facts.details.get(FILE_DIGEST) != submission.facts.details.get(FILE_DIGEST) =>
            {
                (submission, Err(SplitError::OtherFile(original)))
            }
            (Admission::Repeat { original, facts, submission }, _) => {
                self.outcome.messages.push((position, original));
                self.outcome.has_changed |= !facts.has_same_content(&submission.facts);
                (submission, Ok(()))
            }
            (Admission::PushedBack { queue, submission }, OnFullQueue::RefuseFile(_)) => {
                (submission, Err(SplitError::QueueFull(queue)))
            }
            (Admission::PushedBack { queue, submission }, OnFullQueue::Defer(known)) => {
                known.note(&submission.facts.to, queue);
                self.defer_if_partner_waits(&submission.facts.to);
                (submission, Ok(()))
            }
        };
        self.hub.abandon(*submission).await;
        result
    }
}
