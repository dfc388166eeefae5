//! The API's open connections, what each is doing, and which one gives way to a new one.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::Notify;
use tokio::time::sleep;

/// A new connection gets this long to send its request before it can be shed.
const FIRST_REQUEST_GRACE: Duration = Duration::from_millis(100);
/// A user's idle connection outlives strangers' that are up to this much younger.
const USER_IDLE_BONUS: Duration = Duration::from_secs(10);
/// A user's upload or download is shed only as a last resort, once it has stalled for so long.
const USER_STALL_MIN: Duration = Duration::from_secs(10);
/// For the TLS handshake and the first request's head together.
const FIRST_REQUEST_SECONDS_MAX: u32 = 10;
/// For the body and the answer of a request without valid credentials.
const ANONYMOUS_SECONDS_MAX: u32 = 30;
const ROOM_POLL: Duration = Duration::from_millis(5);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    /// Before its first request.
    New,
    /// Between requests.
    Idle,
    /// In a request that has shown no valid credentials so far.
    Anonymous,
    User,
    /// A user's event or log stream, or a claim that waits. Their own limits bound them, so they are
    /// never shed. They end when their client leaves.
    Stream,
}

/// What one connection is doing. Each of its requests has a clone among its extensions.
#[derive(Clone)]
pub(crate) struct ConnectionState(Arc<Shared>);

struct Shared {
    progress: Mutex<Progress>,
    shed: Notify,
}

struct Progress {
    phase: Phase,
    since: Instant,
    /// Counted in ticks, so that a stop of the process is not held against the client.
    seconds_in_phase: u32,
    has_had_user: bool,
    /// hyper has the whole answer, though it may not have written it yet.
    is_answered: bool,
    stalled_since: Option<Instant>,
}

impl ConnectionState {
    fn new() -> Self {
        let progress = Progress {
            phase: Phase::New,
            since: Instant::now(),
            seconds_in_phase: 0,
            has_had_user: false,
            is_answered: false,
            stalled_since: None,
        };
        Self(Arc::new(Shared { progress: Mutex::new(progress), shed: Notify::new() }))
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.0.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The request has valid credentials, so it no longer gives way to strangers.
    pub fn note_user(&self) {
        self.enter(Phase::User);
    }

    /// A user's request waits for something to answer with.
    pub fn note_long_poll(&self) {
        self.enter(Phase::Stream);
    }

    pub(super) fn phase(&self) -> Phase {
        self.progress().phase
    }

    pub(super) fn enter(&self, phase: Phase) {
        let mut progress = self.progress();
        progress.phase = phase;
        progress.since = Instant::now();
        progress.seconds_in_phase = 0;
        progress.has_had_user |= phase == Phase::User;
        progress.is_answered = false;
        progress.stalled_since = None;
    }

    pub(super) fn note_answered(&self) {
        self.progress().is_answered = true;
    }

    /// All that hyper had to write is written.
    pub(super) fn note_flushed(&self) {
        let is_answered = self.progress().is_answered;
        if is_answered {
            self.enter(Phase::Idle);
        }
    }

    /// Whether we are waiting for the client to send more of a body, or to read more of an answer.
    pub(super) fn note_stalled(&self, is_stalled: bool) {
        let mut progress = self.progress();
        progress.stalled_since =
            is_stalled.then(|| progress.stalled_since.unwrap_or_else(Instant::now));
    }

    /// Returns when the connection is to be closed: it is shed, or a stranger's time is up.
    pub(super) async fn ended(&self) {
        let overdue = async {
            loop {
                sleep(Duration::from_secs(1)).await;
                let mut progress = self.progress();
                progress.seconds_in_phase = progress.seconds_in_phase.saturating_add(1);
                match progress.phase {
                    Phase::New if progress.seconds_in_phase >= FIRST_REQUEST_SECONDS_MAX => return,
                    Phase::Anonymous if progress.seconds_in_phase >= ANONYMOUS_SECONDS_MAX => {
                        return;
                    }
                    _ => {}
                }
            }
        };
        futures_lite::future::or(self.0.shed.notified(), overdue).await;
    }

    /// The lowest goes first. `None` if it is not to be shed.
    fn rank(&self, now: Instant) -> Option<(bool, Instant)> {
        let progress = self.progress();
        match progress.phase {
            Phase::Idle if progress.has_had_user => Some((false, progress.since + USER_IDLE_BONUS)),
            Phase::New | Phase::Idle | Phase::Anonymous => {
                Some((false, progress.since + FIRST_REQUEST_GRACE))
            }
            Phase::User => {
                progress.stalled_since.filter(|at| now - *at >= USER_STALL_MIN).map(|at| (true, at))
            }
            Phase::Stream => None,
        }
    }

    fn is_in_grace(&self, now: Instant) -> bool {
        let progress = self.progress();
        matches!(progress.phase, Phase::New | Phase::Anonymous)
            && now - progress.since < FIRST_REQUEST_GRACE
    }
}

#[derive(Default)]
pub(super) struct Connections {
    open: Mutex<HashMap<u64, ConnectionState>>,
    one_closed: Notify,
}

/// Keeps one connection in the table until it is dropped.
pub(super) struct OpenConnection {
    connections: Arc<Connections>,
    number: u64,
    pub state: ConnectionState,
}

impl Connections {
    fn open(&self) -> MutexGuard<'_, HashMap<u64, ConnectionState>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes room if it must. It waits only while all connections are at work for users.
    pub async fn enter(self: &Arc<Self>, number: u64, count_max: usize) -> OpenConnection {
        while self.open().len() >= count_max {
            self.shed_one();
            futures_lite::future::or(self.one_closed.notified(), sleep(ROOM_POLL)).await;
        }
        let state = ConnectionState::new();
        self.open().insert(number, state.clone());
        OpenConnection { connections: self.clone(), number, state }
    }

    pub async fn all_closed(&self) {
        while !self.open().is_empty() {
            self.one_closed.notified().await;
        }
    }

    fn shed_one(&self) {
        let open = self.open();
        let now = Instant::now();
        let ranked = open.values().filter_map(|state| Some((state.rank(now)?, state)));
        if let Some((_, first)) = ranked.min_by_key(|(rank, _)| *rank)
            && !first.is_in_grace(now)
        {
            first.0.shed.notify_one();
        }
    }
}

impl Drop for OpenConnection {
    fn drop(&mut self) {
        self.connections.open().remove(&self.number);
        self.connections.one_closed.notify_one();
    }
}
