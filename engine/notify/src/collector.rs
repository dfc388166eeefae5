//! Finds new alerts, in the shards' logs and among the hub's own.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use consign_config::Config;
use consign_log::{Follower, FsDisk, LogError, Segments, Time};
use consign_runtime::{Hub, SystemAlert, SystemAlertKind};
use futures_lite::future::block_on;

use crate::ledger::{Cursors, SharedLedger};
use crate::notice::Notice;
use crate::recipient::Recipient;
use crate::{ROUND, health};

const CHANGES_PER_READ: usize = 512;
/// A cursor that is saved late costs only reading those changes again.
const SAVE_INTERVAL: Duration = Duration::from_secs(10);
const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(30);
/// Also bounds how long a stop waits for the logs to be read.
const READING_TIME_MAX: Duration = Duration::from_secs(2);

struct Collector<'a> {
    hub: &'a Hub,
    ledger: &'a SharedLedger,
    /// The one that the ledger was last fitted to.
    config: Option<Arc<Config>>,
    /// Empty while nobody is to be told.
    logs: Vec<Log>,
    /// When a cursor first moved past the saved one.
    moved_at: Option<Instant>,
}

struct Log {
    segments: Segments<FsDisk>,
    follower: Follower,
    failed_at: Option<Instant>,
}

pub(crate) fn run(hub: &Hub, ledger: &SharedLedger, stopped: &Receiver<()>) {
    let mut collector = Collector { hub, ledger, config: None, logs: Vec::new(), moved_at: None };
    loop {
        collector.round();
        if stopped.recv_timeout(ROUND) != Err(RecvTimeoutError::Timeout) {
            collector.round();
            return collector.save_if_older_than(Duration::ZERO);
        }
    }
}

impl Collector<'_> {
    fn round(&mut self) {
        let started = Instant::now();
        while self.step() && started.elapsed() < READING_TIME_MAX {}
        health::follow(self.hub, &self.ledger.lock());
        self.save_if_older_than(SAVE_INTERVAL);
    }

    /// Says whether a log may have more.
    fn step(&mut self) -> bool {
        self.follow_config();
        let Some(before) = self.ledger.lock().cursors.clone() else { return false };
        let (mut cursors, mut notices) = (before.clone(), Vec::new());
        let mut has_more = false;
        for (shard, log) in self.logs.iter_mut().enumerate() {
            has_more |= log.read(self.hub, shard, &mut notices);
            cursors.sequences[shard] = log.follower.sequence();
        }
        let (number, raised_at) = before.system_alert;
        // A number comes again if the hub ended, or the disk was full, before it was saved.
        let is_new = |alert: &SystemAlert| alert.number > number || alert.raised_at > raised_at;
        let mut alerts = self.hub.system_alerts_where(is_new);
        for alert in &alerts {
            cursors.system_alert = (alert.number, alert.raised_at.max(cursors.system_alert.1));
        }
        notices.retain(|notice| notice.raised_at >= cursors.since);
        alerts.retain(|alert| alert.raised_at >= cursors.since);
        if cursors != before {
            self.record(cursors, &notices, &alerts);
        }
        has_more
    }

    fn record(&mut self, cursors: Cursors, notices: &[Notice], alerts: &[SystemAlert]) {
        // Taken after the reading, so that it is no older than any of these alerts.
        let (config, mut ledger) = (self.hub.config(), self.ledger.lock());
        for notice in notices {
            ledger.add(&config, notice, None);
        }
        for alert in alerts {
            // A recipient would hear that it cannot be reached only once that is untrue.
            let except = (alert.kind == SystemAlertKind::NoticeFailed).then_some(&*alert.subject);
            ledger.add(&config, &Notice::of_system(alert), except);
        }
        ledger.cursors = Some(cursors);
        self.moved_at.get_or_insert_with(Instant::now);
    }

    fn save_if_older_than(&mut self, age: Duration) {
        if self.moved_at.take_if(|moved_at| moved_at.elapsed() >= age).is_some() {
            self.ledger.save();
        }
    }

    fn follow_config(&mut self) {
        let config = self.hub.config();
        if self.config.as_ref().is_some_and(|known| Arc::ptr_eq(known, &config)) {
            return;
        }
        let old = self.ledger.lock().cursors.clone();
        let fits = |old: &Cursors| {
            old.epoch == self.hub.data().manifest().epoch
                && old.sequences.len() == self.hub.shards()
        };
        let new = Recipient::all(&config).next().map(|_| {
            old.clone().filter(fits).unwrap_or_else(|| self.cursors_from(config.read_at.into()))
        });
        let sequences = new.iter().flat_map(|cursors| &cursors.sequences);
        let log = |(shard, &sequence)| Log {
            segments: self.hub.data().segments(shard),
            follower: Follower::from_sequence(sequence),
            failed_at: None,
        };
        self.logs = sequences.enumerate().map(log).collect();
        let has_changed = new != old;
        let mut ledger = self.ledger.lock();
        ledger.cursors = new;
        ledger.follow(&config);
        drop(ledger);
        if has_changed {
            self.ledger.save();
        }
        self.config = Some(config);
    }

    fn cursors_from(&self, since: Time) -> Cursors {
        let sequence = |shard| {
            // Any earlier start is as right, only slower.
            block_on(sequence_before(&self.hub.data().segments(shard), since)).unwrap_or(0)
        };
        Cursors {
            epoch: self.hub.data().manifest().epoch,
            since: since.0,
            sequences: (0..self.hub.shards()).map(sequence).collect(),
            system_alert: (0, 0),
        }
    }
}

/// The start of the last segment that was begun before that time.
async fn sequence_before(segments: &Segments<FsDisk>, time: Time) -> Result<u64, LogError> {
    for number in segments.list().await?.into_iter().rev() {
        if let Some(segment) = segments.describe(number).await?.filter(|it| it.started_at < time) {
            return Ok(segment.first_sequence);
        }
    }
    Ok(0)
}

impl Log {
    /// Says whether there may be more.
    fn read(&mut self, hub: &Hub, shard: usize, notices: &mut Vec<Notice>) -> bool {
        if self.failed_at.is_some_and(|at| at.elapsed() < PAUSE_AFTER_ERROR) {
            return false;
        }
        let (durable, end) = (hub.durable(shard), hub.durable(shard).sequence());
        match block_on(self.follower.read(&self.segments, durable, CHANGES_PER_READ)) {
            Ok(changes) => {
                health::has_read_log(hub, shard);
                notices.extend(changes.iter().flat_map(|it| Notice::raised_by(&it.change)));
                self.follower.sequence() < end
            }
            Err(error) => {
                tracing::error!("notices of shard {shard} are held up: {error}");
                health::cannot_read_log(hub, shard, &error.to_string());
                self.failed_at = Some(Instant::now());
                false
            }
        }
    }
}
