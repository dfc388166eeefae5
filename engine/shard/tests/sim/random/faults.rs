//! The stormy part of a seed: work comes in while the machine, its disk and its clock fail.

use std::io::ErrorKind;
use std::rc::Rc;

use consign_log::LogError;

use super::world::{TARGETS, World};
use crate::harness::{Crash, is_injected, secs};

impl World {
    pub fn live_through_faults(self: &Rc<Self>) {
        let executor = &self.executor;
        self.cluster.drive.failures_per_mille.set(executor.pick(&[0, 0, 2, 10]));
        self.restart();
        for _ in 0..executor.number(10..45) {
            self.provoke();
            self.cluster.run(self.some_time(secs(40)));
            if self.cluster.is_dead() {
                self.crash();
                self.restart();
            }
        }
    }

    fn provoke(self: &Rc<Self>) {
        let (executor, cluster) = (&self.executor, &self.cluster);
        match executor.number(0..100) {
            0..35 => executor.spawn(self.clone().submit()),
            35..40 => (0..4).for_each(|_| executor.spawn(self.clone().submit())),
            40..61 => executor.spawn(self.clone().operate()),
            61..65 => executor.spawn(self.clone().end_errors_in_bulk()),
            65..69 => executor.spawn(self.clone().correct()),
            69..72 => executor.spawn(self.clone().read_back()),
            72..74 => cluster.configure(|config| {
                config.set_paused("as2", executor.percent(50), executor.now());
            }),
            74..78 => cluster.configure(|config| {
                config.target(executor.pick(&TARGETS)).is_running = executor.percent(50);
            }),
            78..80 => cluster.configure(|config| config.profile += 1),
            80 => cluster.configure(|config| _ = config.target("new")),
            81..83 => self.trouble.set(executor.pick(&[0, 10, 30, 100])),
            83..85 => cluster.process().is_backing_up.set(executor.percent(50)),
            85 => cluster.drive.is_full.set(true),
            86..91 => self.set_clock(),
            91..95 => cluster.fuse.set(executor.number(0..300)),
            95..97 => self.restart_in_the_past(),
            _ => self.crash_in_housekeeping(),
        }
    }

    fn set_clock(&self) {
        self.model.borrow_mut().see(self.executor.now());
        let millis =
            self.executor.number(1..self.executor.pick(&[1000, 100_000, 1_000_000])) as i64;
        let is_forward = self.executor.percent(60);
        self.cluster.shift_clock(if is_forward { millis } else { -millis });
        self.count(if is_forward { "clock set forward" } else { "clock set back" });
    }

    /// Restarts with the clock back at the very moment at which a stored message came, and has
    /// another come with the same repeat key.
    fn restart_in_the_past(self: &Rc<Self>) {
        let key = self.some_key();
        let earlier = self.cluster.new_id(key);
        self.executor.spawn(self.clone().submit_as(earlier, key));
        self.cluster.run(secs(5));
        self.crash();
        self.restart();
        if !self.model.borrow().states.contains_key(&earlier) {
            return;
        }
        let now = self.executor.now();
        self.model.borrow_mut().see(now);
        self.cluster.shift_clock(-(now.since(earlier.time()).as_millis() as i64));
        self.count("clock set back to a stored ID");
        self.executor.spawn(self.clone().submit_as(self.cluster.new_id(key), key));
    }

    /// Checkpoints and retention are too brief for chance alone to hit them often.
    fn crash_in_housekeeping(&self) {
        let process = self.cluster.process();
        let is_busy = || process.channels.iter().any(|channel| channel.is_keeping_house.get());
        if self.cluster.run_until(secs(60), is_busy) {
            self.cluster.fuse.set(self.executor.number(0..120));
        }
    }

    pub fn crash(&self) {
        let process = self.cluster.process();
        if let Some(error) = process.exit.get() {
            assert!(is_injected(error), "the hub cannot go on: {error}");
            let is_full = matches!(error, LogError::Io { cause, .. } if cause.kind() == ErrorKind::StorageFull);
            self.count(if is_full {
                "exit on a full disk"
            } else {
                "exit on a failed write or sync"
            });
        }
        if !self.cluster.has_recovered() {
            self.count("crash in recovery");
        }
        for (shard, channel) in process.channels.iter().enumerate() {
            let is_busy = channel.is_keeping_house.get();
            if is_busy && self.files(shard, "checkpoint") > 1 {
                self.count("crash in a checkpoint");
            }
            if is_busy && self.model.borrow().is_retiring(shard) {
                self.count("crash in retention");
            }
        }
        let crash = self.executor.pick(&[Crash::Kill, Crash::PowerLoss, Crash::PowerLoss]);
        self.count(if crash == Crash::Kill { "kill" } else { "power loss" });
        self.cluster.crash(crash);
        self.model.borrow_mut().workers.clear();
        self.cluster.fuse.set(u64::MAX);
        self.cluster.run(self.some_time(secs(300)));
        self.cluster
            .drive
            .is_full
            .set(self.cluster.drive.is_full.get() && self.executor.percent(50));
    }

    pub fn files(&self, shard: usize, extension: &str) -> usize {
        self.cluster.logs[shard].names().iter().filter(|name| name.ends_with(extension)).count()
    }

    /// Starts the hub until a recovery gets through.
    pub fn restart(self: &Rc<Self>) {
        loop {
            self.cluster.start(self.clone());
            if self.executor.percent(25) {
                self.cluster.fuse.set(self.executor.number(0..50 * self.cursors.len() as u64));
            }
            if self.cluster.run_until(secs(3600), || self.cluster.has_recovered()) {
                break;
            }
            assert!(self.cluster.is_dead(), "recovery hangs");
            self.crash();
        }
        self.executor.spawn(self.clone().read_back());
        (0..self.cursors.len()).for_each(|shard| self.executor.spawn(self.clone().follow(shard)));
        self.post_receipts_again();
        self.start_applications();
    }
}
