//! The calm part of a seed: once the faults end, so must the work, and then the disk must empty.

use std::rc::Rc;

use consign_core::{Action, ActionRequest, Selector};
use consign_model::{State, Verdict};

use super::model::{CONFIRMING, is_finished};
use super::world::World;
use crate::harness::secs;

const ROUNDS_MAX: usize = 200;
/// Nothing that is on its way rests for so many rounds.
const ROUNDS_TO_STANDSTILL: usize = 8;

impl World {
    pub fn finish_all_work(self: &Rc<Self>) {
        self.end_faults();
        let is_done = || self.model.borrow().states.values().all(is_finished);
        let mut quiet_rounds = 0;
        for _ in 0..ROUNDS_MAX {
            let updates = self.model.borrow().updates;
            self.cluster.run(secs(30));
            if is_done() && self.model.borrow().is_at_rest() {
                self.cluster.run(secs(60));
                return self.check_queues_are_empty();
            }
            quiet_rounds =
                if self.model.borrow().updates == updates { quiet_rounds + 1 } else { 0 };
            let states = self.model.borrow().states.clone();
            for (id, state) in states {
                let action = self.remedy(&state, quiet_rounds >= ROUNDS_TO_STANDSTILL);
                let order = action.map(|action| ActionRequest {
                    confirm: true,
                    ..ActionRequest::new(action, Some(CONFIRMING.into()))
                });
                order
                    .into_iter()
                    .for_each(|order| self.executor.spawn(self.clone().act(id, order)));
            }
        }
        let model = self.model.borrow();
        let left: Vec<_> = model.states.iter().filter(|(_, state)| !is_finished(state)).collect();
        panic!("work never ends; exit: {:?}, left: {left:?}", self.cluster.process().exit);
    }

    fn end_faults(self: &Rc<Self>) {
        let (cluster, executor) = (&self.cluster, &self.executor);
        cluster.drive.failures_per_mille.set(0);
        cluster.drive.is_full.set(false);
        self.trouble.set(0);
        // An operation that has failed already is reported within this time.
        cluster.run(secs(2));
        if cluster.is_dead() {
            self.crash();
            self.restart();
        }
        cluster.fuse.set(u64::MAX);
        cluster.process().is_backing_up.set(false);
        executor.lag_max.set(executor.lag_max.get().min(5));
        let latest = self.model.borrow_mut().see(executor.now());
        cluster.shift_clock(latest.since(executor.now()).as_millis() as i64);
        cluster.configure(|config| config.targets.values_mut().for_each(|it| it.is_running = true));
        cluster.configure(|config| config.set_paused("as2", false, executor.now()));
    }

    /// A person sees to errors. What is stalled, retrying or held must get on by itself.
    fn remedy(&self, state: &State, is_standstill: bool) -> Option<Action> {
        if state.deliveries.iter().any(|delivery| delivery.needs_a_person()) {
            Some(Action::Redeliver(Selector::All))
        } else if state.verdict == Verdict::Pending {
            Some(Action::Purge)
        } else if state.alerts.iter().any(|alert| alert.delivery.is_none()) {
            Some(Action::Discard(Selector::All))
        } else if is_standstill && self.may_be_in_the_way(state) {
            self.count("waiter ahead of what it waits for");
            let (index, _) = state.target_deliveries().find(|(_, it)| !it.is_finished())?;
            Some(Action::Discard(Selector::Named(index)))
        } else {
            None
        }
    }

    /// A message can join a sequential queue after one that waits for it: it was still arriving, or
    /// a person has redispatched or redelivered it. No order then satisfies both rules, and only a
    /// person can choose between them.
    fn may_be_in_the_way(&self, waiter: &State) -> bool {
        let model = self.model.borrow();
        !is_finished(waiter) && waiter.after().is_some_and(|first| model.stands_in_line(first))
    }

    fn check_queues_are_empty(&self) {
        for node in (0..self.cursors.len()).map(|shard| self.cluster.shard(shard)) {
            assert_eq!(node.attempts_running(), 0, "an attempt has kept its credit");
            for report in node.queues() {
                assert_eq!(report.depth + report.failed, 0, "left in a queue: {report:?}");
            }
        }
    }

    pub fn outlive_retention(self: &Rc<Self>) {
        self.cluster.block_on(self.clone().read_back());
        let config = self.cluster.config();
        let age = config.retention * 2 + config.repeat_window;
        // The messages go, and then the records of their removal. Each must first end its segment.
        for _ in 0..4 {
            self.cluster.shift_clock(age.as_millis() as i64);
            self.cluster.run(self.cluster.layout.housekeeping_interval * 2 + secs(10));
        }
        let kept: Vec<_> = self.model.borrow().states.keys().copied().collect();
        assert_eq!(kept, [], "retention has kept finished messages");
        assert_eq!(self.cluster.blobs.names(), [""; 0], "blobs are left");
        for (shard, disk) in self.cluster.logs.iter().enumerate() {
            let leftovers = self.files(shard, "log") + self.files(shard, "index");
            let is_level = leftovers == 1 && self.files(shard, "checkpoint") <= 1;
            assert!(is_level, "disk use has not levelled off: {:?}", disk.names());
        }
    }
}
