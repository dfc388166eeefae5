//! The connections of one server: how many are open, and which of them can be spared.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::time::{Duration, Instant};

use futures_lite::future::or;

use super::lag::{HEAD_START_MAX, LAG_MIN};
use super::{Lag, Limits};
use crate::wait::Signal;

/// A new connection gets this long to send its request before it can be shed.
const FIRST_REQUEST_GRACE: Duration = Duration::from_millis(100);
/// How long a new connection waits for room: long enough for a stalled request to count as slow.
const ROOM_WAIT: Duration = HEAD_START_MAX.saturating_add(LAG_MIN).saturating_add(LAG_MIN);
const ROOM_POLL: Duration = Duration::from_millis(2);

thread_local! {
    /// The servers on this core that still have connections or take them.
    static SERVERS: Cell<usize> = const { Cell::new(0) };
}

pub(super) struct Roster {
    pub limits: Cell<Limits>,
    stopping: Cell<bool>,
    /// Connections with a lower number take no further request.
    retired_below: Cell<u64>,
    /// The time for requests in flight to finish has run out.
    pub cut_off: Cell<bool>,
    open: Cell<usize>,
    /// Connections without a request in flight, the one that has been so for longest first.
    spare: RefCell<BTreeMap<u64, Spare>>,
    /// Of every connection.
    lags: RefCell<HashMap<u64, Lag>>,
    next_number: Cell<u64>,
    all_closed: Signal,
}

struct Spare {
    shed: Rc<Signal>,
    /// Set until a connection's first request.
    opened_at: Option<Instant>,
}

impl Roster {
    pub fn new(limits: Limits) -> Self {
        SERVERS.set(SERVERS.get() + 1);
        Self {
            limits: Cell::new(limits),
            stopping: Cell::new(false),
            retired_below: Cell::new(0),
            cut_off: Cell::new(false),
            open: Cell::new(0),
            spare: RefCell::default(),
            lags: RefCell::default(),
            next_number: Cell::new(0),
            all_closed: Signal::default(),
        }
    }

    /// Makes room if it must. `None` if every connection stays busy with a request that keeps pace.
    pub async fn enter(self: &Rc<Self>, arrived_at: Instant) -> Option<Place> {
        while !self.stopping.get() && self.open.get() >= self.connections_max() {
            if self.make_room() {
                continue;
            }
            if arrived_at.elapsed() > ROOM_WAIT && self.spare.borrow().is_empty() {
                return None;
            }
            glommio::timer::sleep(ROOM_POLL).await;
        }
        if self.stopping.get() {
            return None;
        }
        self.open.set(self.open.get() + 1);
        let (number, lag) = (self.new_number(), Lag::default());
        self.lags.borrow_mut().insert(number, lag.clone());
        let mut place =
            Place { roster: Rc::clone(self), lag, number, shed: Rc::default(), rank: None };
        place.join_spare(Some(Instant::now()));
        Some(place)
    }

    fn connections_max(&self) -> usize {
        let limits = self.limits.get();
        limits.connections_max.min(limits.core_connections_max / SERVERS.get().max(1)).max(1)
    }

    /// True if a connection has left. A slow request that is shed leaves once it is answered.
    fn make_room(&self) -> bool {
        let now = Instant::now();
        let spare = self.spare.borrow();
        let is_due = |it: &Spare| it.opened_at.is_none_or(|at| now - at >= FIRST_REQUEST_GRACE);
        let rank = spare.iter().find(|(_, it)| is_due(it)).map(|(rank, _)| *rank);
        // A flood of idle connections must displace its own kind, and not a partner's slow upload.
        let is_mostly_busy = spare.len() * 4 < self.open.get();
        drop(spare);
        if is_mostly_busy {
            let lags = self.lags.borrow();
            let behind = lags.values().filter_map(|lag| Some((lag.behind(now)?, lag)));
            if let Some((_, slowest)) = behind.max_by_key(|(behind, _)| *behind) {
                slowest.shed();
            }
        }
        rank.is_some_and(|rank| self.shed(rank))
    }

    fn new_number(&self) -> u64 {
        self.next_number.replace(self.next_number.get() + 1)
    }

    pub fn stop(&self) {
        self.stopping.set(true);
        self.retire_all();
    }

    pub fn retire_all(&self) {
        self.retired_below.set(self.next_number.get());
        let ranks: Vec<_> = self.spare.borrow().keys().copied().collect();
        for rank in ranks {
            self.shed(rank);
        }
    }

    pub async fn drained(&self) {
        while self.open.get() > 0 {
            self.all_closed.wait().await;
        }
    }

    fn shed(&self, rank: u64) -> bool {
        let Some(spare) = self.spare.borrow_mut().remove(&rank) else { return false };
        spare.shed.raise();
        self.leave();
        true
    }

    fn leave(&self) {
        self.open.set(self.open.get() - 1);
        if self.open.get() == 0 {
            self.all_closed.raise();
        }
    }
}

impl Drop for Roster {
    fn drop(&mut self) {
        SERVERS.set(SERVERS.get() - 1);
    }
}

/// One connection's entry in the roster.
pub(super) struct Place {
    pub roster: Rc<Roster>,
    pub lag: Lag,
    number: u64,
    shed: Rc<Signal>,
    /// Its key among the spare connections. If that entry is gone, the connection was shed.
    rank: Option<u64>,
}

impl Place {
    pub fn is_retired(&self) -> bool {
        self.number < self.roster.retired_below.get()
    }

    pub fn mark_spare(&mut self) {
        self.join_spare(None);
    }

    fn join_spare(&mut self, opened_at: Option<Instant>) {
        let rank = self.roster.new_number();
        let spare = Spare { shed: Rc::clone(&self.shed), opened_at };
        self.roster.spare.borrow_mut().insert(rank, spare);
        self.rank = Some(rank);
    }

    /// False if the connection has been shed.
    pub fn mark_busy(&mut self) -> bool {
        if self.rank.is_some_and(|rank| self.roster.spare.borrow_mut().remove(&rank).is_none()) {
            return false;
        }
        self.rank = None;
        true
    }

    /// `None` if the connection is shed first.
    pub async fn unless_shed<T>(&self, work: impl Future<Output = Option<T>>) -> Option<T> {
        let shed = async {
            self.shed.wait().await;
            None
        };
        or(shed, work).await
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.roster.lags.borrow_mut().remove(&self.number);
        if self.mark_busy() {
            self.roster.leave();
        }
    }
}
