//! Finds new alerts, in the feed of changes and among the hub's own.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use consign_config::Config;

use consign_hub::{Feed, FeedPosition, Hub, StorageErrorKind, SystemAlert, SystemAlertKind};
use consign_model::Time;

use crate::notice::Notice;
use crate::recipient::Recipient;
use crate::state::{Cursors, SharedState};
use crate::{ROUND, health};

const CHANGES_PER_READ: usize = 512;
/// A cursor that is saved late costs only reading those changes again.
const SAVE_INTERVAL: Duration = Duration::from_secs(10);
const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(30);
/// Also bounds how long a stop waits for the feed to be read.
const READING_TIME_MAX: Duration = Duration::from_secs(2);

struct Collector<'a> {
    hub: &'a Hub,
    state: &'a SharedState,
    /// The one that the state was last fitted to.
    config: Option<Arc<Config>>,
    /// Empty while nobody is to be told.
    partitions: Vec<Partition>,
    /// When a cursor first moved past the saved one.
    moved_at: Option<Instant>,
}

struct Partition {
    feed: Box<dyn Feed>,
    failed_at: Option<Instant>,
}

pub(crate) enum Ending {
    Stopped,
    LeaseLost,
}

pub(crate) fn run(hub: &Hub, state: &SharedState, stopped: &Receiver<()>) -> Ending {
    let mut collector =
        Collector { hub, state, config: None, partitions: Vec::new(), moved_at: None };
    let mut ending = Ending::LeaseLost;
    while state.is_ours() {
        collector.round();
        if stopped.recv_timeout(ROUND) != Err(RecvTimeoutError::Timeout) {
            collector.round();
            ending = Ending::Stopped;
            break;
        }
    }
    collector.save_if_older_than(Duration::ZERO);
    ending
}

impl Collector<'_> {
    fn round(&mut self) {
        let started = Instant::now();
        while self.state.is_ours() && self.step() && started.elapsed() < READING_TIME_MAX {}
        if self.state.is_ours() {
            health::follow(self.hub, &self.state.lock());
            self.save_if_older_than(SAVE_INTERVAL);
            self.state.save_again_after_outage();
        }
    }

    /// Says whether a log may have more.
    fn step(&mut self) -> bool {
        self.follow_config();
        let Some(before) = self.state.lock().cursors.clone() else { return false };
        let (mut cursors, mut notices) = (before.clone(), Vec::new());
        let mut has_more = false;
        for (shard, log) in self.partitions.iter_mut().enumerate() {
            has_more |= log.read(self.hub, shard, &mut notices);
            cursors.sequences[shard] = log.feed.sequence();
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
        let (config, mut state) = (self.hub.config(), self.state.lock());
        for notice in notices {
            state.add(&config, notice, None);
        }
        for alert in alerts {
            // A recipient would hear that it cannot be reached only once that is untrue.
            let except = (alert.kind == SystemAlertKind::NoticeFailed).then_some(&*alert.subject);
            state.add(&config, &Notice::of_system(alert), except);
        }
        state.cursors = Some(cursors);
        self.moved_at.get_or_insert_with(Instant::now);
    }

    fn save_if_older_than(&mut self, age: Duration) {
        if self.moved_at.take_if(|moved_at| moved_at.elapsed() >= age).is_some() {
            self.state.save();
        }
    }

    fn follow_config(&mut self) {
        let config = self.hub.config();
        if self.config.as_ref().is_some_and(|known| Arc::ptr_eq(known, &config)) {
            return;
        }
        let old = self.state.lock().cursors.clone();
        let end = self.hub.feed_end();
        let fits =
            |old: &Cursors| old.epoch == end.epoch && old.sequences.len() == end.sequences.len();
        let new = Recipient::all(&config).next().map(|_| {
            old.clone().filter(fits).unwrap_or_else(|| self.cursors_from(config.read_at.into()))
        });
        let sequences = new.iter().flat_map(|cursors| &cursors.sequences);
        let log = |(shard, &sequence)| Partition {
            feed: self.hub.follow(shard, Some(sequence)),
            failed_at: None,
        };
        self.partitions = sequences.enumerate().map(log).collect();
        let has_changed = new != old;
        let mut state = self.state.lock();
        state.cursors = new;
        state.follow(&config);
        drop(state);
        if has_changed {
            self.state.save();
        }
        self.config = Some(config);
    }

    fn cursors_from(&self, since: Time) -> Cursors {
        let FeedPosition { epoch, sequences } = self.hub.feed_before(since);
        Cursors { epoch, since: since.0, sequences, system_alert: (0, 0) }
    }
}

impl Partition {
    /// Says whether there may be more.
    fn read(&mut self, hub: &Hub, shard: usize, notices: &mut Vec<Notice>) -> bool {
        if self.failed_at.is_some_and(|at| at.elapsed() < PAUSE_AFTER_ERROR) {
            return false;
        }
        let end = hub.feed_end().sequences[shard];
        match self.feed.read(CHANGES_PER_READ) {
            Ok(changes) => {
                health::has_read_log(hub, shard);
                notices.extend(changes.iter().flat_map(|(_, change)| Notice::raised_by(change)));
                self.feed.sequence() < end
            }
            // The database is away. The node reports that itself, and it may be back at any moment.
            Err(error) if error.kind == StorageErrorKind::Unavailable => false,
            Err(error) => {
                tracing::error!("notices of shard {shard} are held up: {error}");
                health::cannot_read_log(hub, shard, &error.to_string());
                self.failed_at = Some(Instant::now());
                false
            }
        }
    }
}
