//! The one task that stores this node's changes and follows everybody's.
//!
//! Whatever gathers during one exchange goes into the next. A batch whose answer is lost is sent
//! again until the database says what became of it, and nothing else is sent before that.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use consign_core::Rules;
use consign_hub::Session;
use consign_model::{ChangeKind, MessageId, Time};
use consign_postgres::{Batch, Connection, DatabaseError, FeedEnd, Outcome, Record};

use crate::membership::StopProgress;
use crate::node::Node;
use crate::writes::{Pending, Waiter, WriteResult};

/// So another node's change is seen this soon. NOTIFY would hold a server-wide lock through each commit.
const POLL_INTERVAL: Duration = Duration::from_millis(25);
/// Heartbeats change no version, and still the list of nodes should show them.
const MEMBERS_INTERVAL: Duration = Duration::from_secs(1);
/// A timer cannot wait less than the start of this.
const GATHERING: RangeInclusive<Duration> = Duration::from_millis(1)..=Duration::from_millis(20);
const RECONNECT_DELAY: Duration = Duration::from_millis(200);
/// An exchange that fails sooner than this gets one more try before anybody is refused.
const QUICK_FAILURE: Duration = Duration::from_secs(1);
/// EX_TEMPFAIL: a new start will do.
const EXIT_REPLACED: i32 = 75;

/// A batch that has been sent, or is about to be.
struct InFlight {
    session: Session,
    number: u64,
    pending: Vec<Pending>,
    was_sent: bool,
    outcome: Option<Outcome>,
}

pub(crate) struct Sync {
    node: Arc<Node>,
    /// Tells this process from every other with the node's name.
    instance: String,
    batches: u64,
    in_flight: Option<InFlight>,
    waiters: Vec<Waiter>,
    /// The message and revision of the last change in the view, if that came from the feed.
    last_applied: Option<(MessageId, u32)>,
    must_load: bool,
    control_version: Option<i64>,
    members_read_at: Instant,
}

impl Sync {
    pub fn new(node: Arc<Node>) -> Sync {
        Sync {
            instance: format!("{}/{:016x}", node.scratch.instance, fastrand::u64(..)),
            node,
            batches: 0,
            in_flight: None,
            waiters: Vec::new(),
            last_applied: None,
            must_load: true,
            control_version: None,
            members_read_at: Instant::now(),
        }
    }

    /// Says whether the name was free. The first join also ends the session of a crashed process
    /// with this scratch directory.
    pub async fn join(
        &self,
        connection: &mut Connection,
        is_first: bool,
    ) -> Result<bool, DatabaseError> {
        let replaces = if is_first { &self.node.scratch.instance } else { &self.instance };
        let session = connection.join(&self.node.name, &self.instance, replaces).await?;
        session.inspect(|&session| self.node.membership().begin_session(session));
        self.node.wake_heartbeat.notify_one();
        Ok(session.is_some())
    }

    /// Runs for as long as the process does.
    pub async fn run(mut self, connection: Connection) {
        let (node, mut connection, mut failures) = (self.node.clone(), Some(connection), 0);
        loop {
            let started = Instant::now();
            let Err(error) = self.turn(&mut connection).await else {
                failures = 0;
                if node.database.set_trouble(None) {
                    tracing::info!("the database is available again");
                }
                node.writes.wait_for_work(Instant::now() + POLL_INTERVAL).await;
                self.gather().await;
                continue;
            };
            failures += 1;
            if failures > 1 || started.elapsed() > QUICK_FAILURE {
                let error = DatabaseError::Away(error.to_string());
                if node.database.set_trouble(Some(error.to_string())) {
                    tracing::error!("{error}");
                }
                node.writes.fail_all(&error);
                self.waiters.drain(..).for_each(|waiter| drop(waiter.send(Err(error.clone()))));
                tokio::time::sleep(RECONNECT_DELAY).await;
            }
        }
    }

    /// A commit costs the database as much as several changes do. So it waits for more of them
    /// while that leaves no core idle.
    async fn gather(&self) {
        let delay = (self.node.shards.busy_for() * 3 / 4).min(*GATHERING.end());
        if GATHERING.contains(&delay) {
            tokio::time::sleep(delay).await;
        }
    }

    /// Leaves `kept` empty if it fails.
    async fn turn(&mut self, kept: &mut Option<Connection>) -> Result<(), DatabaseError> {
        let mut connection = match kept.take() {
            Some(connection) => connection,
            None => self.reconnect().await?,
        };
        self.exchange(&mut connection).await?;
        *kept = Some(connection);
        Ok(())
    }

    /// This may be a standby that has been promoted, and lacks what the old server had shown but
    /// never confirmed.
    async fn reconnect(&mut self) -> Result<Connection, DatabaseError> {
        let (mut connection, end) = (self.node.database.connect().await?, self.node.feed_end());
        let last = connection.changes(end.saturating_sub(1)..end).await?.pop();
        let last = last.map(|(_, it)| (it.change.id, it.change.state.revision));
        self.must_load |= last.is_none() || last != self.last_applied;
        self.control_version = None;
        self.node.membership().version = 0;
        self.node.content_numbers.renew(&mut connection).await?;
        Ok(connection)
    }

    pub async fn exchange(&mut self, connection: &mut Connection) -> Result<(), DatabaseError> {
        let node = self.node.clone();
        if self.in_flight.is_none() {
            self.rejoin_if_needed(connection).await?;
            if node.content_numbers.are_few() {
                node.content_numbers.renew(connection).await?;
            }
            let (pending, waiters) = node.writes.take();
            self.waiters.extend(waiters);
            self.begin_batch(pending);
        }
        let end = match self.commit(connection).await? {
            Some(end) => end,
            None => connection.feed_end().await?,
        };
        self.read_control(connection, end).await?;
        self.follow_feed(connection, end).await?;
        self.settle();
        if self.in_flight.is_some() {
            node.writes.hurry();
        } else {
            self.waiters.drain(..).for_each(|waiter| drop(waiter.send(Ok(()))));
        }
        Ok(())
    }

    async fn rejoin_if_needed(&mut self, connection: &mut Connection) -> Result<(), DatabaseError> {
        let must_join = {
            let membership = self.node.membership();
            membership.is_session_over && membership.stop == StopProgress::Running
        };
        if must_join {
            tracing::warn!("the other nodes have given this one up for lost, so it joins again");
            if !self.join(connection, false).await? {
                self.exit("another process has taken its name");
            }
            self.control_version = None;
        }
        Ok(())
    }

    fn exit(&self, why: &str) -> ! {
        eprintln!(
            "consign: node {} must stop, since {why}. All that was acknowledged is in the \
             database; give each node a --node of its own, and start it again",
            self.node.name
        );
        std::process::exit(EXIT_REPLACED)
    }

    fn begin_batch(&mut self, pending: Vec<Pending>) {
        let session = self.node.membership().session;
        let (pending, fenced): (Vec<_>, _) =
            pending.into_iter().partition(|it| it.session == session);
        fenced.into_iter().for_each(|it| drop(it.result.send(WriteResult::Fenced)));
        self.batches += 1;
        self.in_flight = (!pending.is_empty()).then_some(InFlight {
            session,
            number: self.batches,
            pending,
            was_sent: false,
            outcome: None,
        });
    }

    /// `None` if there was nothing to send.
    async fn commit(
        &mut self,
        connection: &mut Connection,
    ) -> Result<Option<FeedEnd>, DatabaseError> {
        // After a reconnection even a known outcome is asked for again, as the server may be another.
        let Some(in_flight) = &mut self.in_flight else { return Ok(None) };
        let window_start = Time::now() - self.node.hub().rules().repeat_window();
        let writes = in_flight.pending.iter().flat_map(|it| &it.writes).collect();
        let batch =
            Batch { session: in_flight.session, number: in_flight.number, window_start, writes };
        let (was_sent, started) =
            (std::mem::replace(&mut in_flight.was_sent, true), Instant::now());
        match batch.commit(connection).await {
            Ok((Outcome::Forgotten, _)) if was_sent => self.exit("it was removed during a commit"),
            Ok((outcome, end)) => {
                let metrics = self.node.hub().metrics();
                metrics.commit_seconds.observe(started.elapsed().as_secs_f64());
                metrics.batch_changes.observe(batch.writes.len() as f64);
                in_flight.outcome = Some(outcome);
                Ok(Some(end))
            }
            Err(error @ DatabaseError::Refused(_)) if !was_sent => {
                tracing::error!("a batch of changes cannot be stored: {error}");
                let pending = self.in_flight.take().into_iter().flat_map(|it| it.pending);
                pending.for_each(|it| drop(it.result.send(WriteResult::Failed(error.clone()))));
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    async fn read_control(
        &mut self,
        connection: &mut Connection,
        end: FeedEnd,
    ) -> Result<(), DatabaseError> {
        let has_changed = self.control_version != Some(end.control_version);
        if has_changed {
            self.node.note_versions(connection.versions().await?);
        }
        if has_changed || self.members_read_at.elapsed() >= MEMBERS_INTERVAL {
            let known = self.node.membership().version;
            let members = connection.members(known).await?;
            let is_new = members.version != known;
            self.node.membership().follow(members);
            self.members_read_at = Instant::now();
            if is_new {
                self.node.place_work(None);
                self.node.wake_heartbeat.notify_one();
            }
        }
        self.control_version = Some(end.control_version);
        Ok(())
    }

    /// Brings the view up to `end`. This node's own batch need not be read back.
    async fn follow_feed(
        &mut self,
        connection: &mut Connection,
        end: FeedEnd,
    ) -> Result<(), DatabaseError> {
        while !self.must_load && self.node.feed_end() < end.sequence {
            let next = self.node.feed_end();
            let own = self.in_flight.as_ref().and_then(|it| match it.outcome {
                Some(Outcome::Stored(first)) if first >= next => Some((first, it)),
                _ => None,
            });
            let (records, is_own) = match own {
                Some((first, own)) if first == next => {
                    let writes = (first..).zip(own.pending.iter().flat_map(|it| &it.writes));
                    (
                        writes
                            .map(|(at, write)| (at, write.record.clone().stored_as(at)))
                            .collect(),
                        true,
                    )
                }
                _ => (connection.changes(next..own.map_or(end.sequence, |it| it.0)).await?, false),
            };
            // Retention has removed changes that the view has not had.
            self.must_load =
                records.is_empty() || (next..).zip(&records).any(|(at, it)| at != it.0);
            if !self.must_load {
                self.apply(records, is_own);
            }
        }
        if self.must_load {
            self.load(connection).await?;
        }
        Ok(())
    }

    fn apply(&mut self, records: Vec<(u64, Record)>, is_own: bool) {
        let node = &self.node;
        node.change_view(|view| {
            for (sequence, record) in records {
                self.last_applied = Some((record.change.id, record.change.state.revision));
                let is_observed = is_own && record.change.kind == ChangeKind::Update;
                let summary = view.apply(record, is_own, &node.membership());
                node.feed_end.store(sequence + 1, Ordering::Release);
                if is_observed {
                    node.hub().observe(&summary);
                }
            }
        });
    }

    /// Replaces what the view has with the unfinished messages of one moment.
    async fn load(&mut self, connection: &mut Connection) -> Result<(), DatabaseError> {
        let node = &self.node;
        node.view().gates.shut();
        let (end, mut after) = (connection.begin_unfinished().await?, MessageId::default());
        loop {
            let page = connection.next_unfinished(after).await?;
            let last = page.last().map(|record| record.change.id);
            node.change_view(|view| view.load(after, page, &node.membership()));
            let Some(last) = last else { break };
            after = last;
        }
        let last = connection.changes(end.sequence - 1..end.sequence).await?.pop();
        self.last_applied = last.map(|(_, it)| (it.change.id, it.change.state.revision));
        node.feed_end.store(end.sequence, Ordering::Release);
        node.change_view(|view| view.open_gates());
        self.must_load = false;
        Ok(())
    }

    /// Tells the batch's writers, now that the view has all that the outcome was based on. After a
    /// conflict, those that had no part in it make the next batch.
    fn settle(&mut self) {
        let Some(InFlight { session, pending, outcome: Some(outcome), .. }) =
            self.in_flight.take_if(|it| it.outcome.is_some())
        else {
            return;
        };
        if matches!(outcome, Outcome::Fenced | Outcome::Forgotten) {
            self.node.end_session(session);
        }
        let (mut again, mut place) = (Vec::new(), 0);
        for one in pending {
            let places = place..place + one.writes.len();
            place = places.end;
            let has = |listed: &[usize]| listed.iter().any(|it| places.contains(it));
            let result = match &outcome {
                Outcome::Stored(_) => WriteResult::Stored,
                Outcome::Fenced | Outcome::Forgotten => WriteResult::Fenced,
                Outcome::Conflict { repeats, .. } if has(repeats) => WriteResult::KeyTaken,
                Outcome::Conflict { outdated, .. } if has(outdated) => WriteResult::Outdated,
                Outcome::Conflict { .. } => {
                    again.push(one);
                    continue;
                }
            };
            let _ = one.result.send(result);
        }
        self.begin_batch(again);
    }
}
