//! The connections of one server: how many are open, and which can be closed to make room.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::time::{Duration, Instant};

use futures_lite::future::or;

use super::lag::{HEAD_START_MAX, LAG_MIN, Lag};
use super::limits::Limits;
use consign_reactor::Signal;

/// A new connection gets this long to send its request before it can be shed.
const FIRST_REQUEST_GRACE: Duration = Duration::from_millis(100);
/// How long a new connection waits for room: long enough for a stalled request to count as slow.
const ROOM_WAIT: Duration = HEAD_START_MAX.saturating_add(LAG_MIN).saturating_add(LAG_MIN);
const ROOM_POLL: Duration = Duration::from_millis(2);

thread_local! {
    /// The servers on this core that still have connections or take them.
    static SERVERS: Cell<usize> = const { Cell::new(0) };
}

pub(super) struct ConnectionTable {
    pub limits: Cell<Limits>,
    stopping: Cell<bool>,
    /// Connections with a lower number take no further request.
    retired_below: Cell<u64>,
    /// The time for requests in flight to finish has run out.
    pub cut_off: Cell<bool>,
    open: Cell<usize>,
    /// Connections without a request in flight, the one that has been so for longest first.
    idle: RefCell<BTreeMap<u64, IdleConnection>>,
    /// Of every connection.
    lags: RefCell<HashMap<u64, Lag>>,
    next_number: Cell<u64>,
    all_closed: Signal,
}

struct IdleConnection {
    shed: Rc<Signal>,
    /// Set until a connection's first request.
    opened_at: Option<Instant>,
}

impl ConnectionTable {
    pub fn new(limits: Limits) -> Self {
        SERVERS.set(SERVERS.get() + 1);
        Self {
            limits: Cell::new(limits),
            stopping: Cell::new(false),
            retired_below: Cell::new(0),
            cut_off: Cell::new(false),
            open: Cell::new(0),
            idle: RefCell::default(),
            lags: RefCell::default(),
            next_number: Cell::new(0),
            all_closed: Signal::default(),
        }
    }

    /// Makes room if it must. `None` if every connection stays busy with a request that keeps pace.
    pub async fn enter(self: &Rc<Self>, arrived_at: Instant) -> Option<TableEntry> {
        while !self.stopping.get() && self.open.get() >= self.connections_max() {
            if self.make_room() {
                continue;
            }
            if arrived_at.elapsed() > ROOM_WAIT && self.idle.borrow().is_empty() {
                return None;
            }
            consign_reactor::sleep(ROOM_POLL).await;
        }
        if self.stopping.get() {
            return None;
        }
        self.open.set(self.open.get() + 1);
        let number = self.new_number();
        let lag = Lag::default();
        self.lags.borrow_mut().insert(number, lag.clone());
        let mut entry =
            TableEntry { table: Rc::clone(self), lag, number, shed: Rc::default(), rank: None };
        entry.join_idle(Some(Instant::now()));
        Some(entry)
    }

    fn connections_max(&self) -> usize {
        let limits = self.limits.get();
        limits.connections_max.min(limits.core_connections_max / SERVERS.get().max(1)).max(1)
    }

    /// True if a connection has left. A slow request that is shed leaves once it is answered.
    fn make_room(&self) -> bool {
        let now = Instant::now();
        let idle = self.idle.borrow();
        let is_due =
            |it: &IdleConnection| it.opened_at.is_none_or(|at| now - at >= FIRST_REQUEST_GRACE);
        let rank = idle.iter().find(|(_, it)| is_due(it)).map(|(rank, _)| *rank);
        // A flood of idle connections must displace idle ones, and not a partner's slow upload.
        let is_mostly_busy = idle.len() * 4 < self.open.get();
        drop(idle);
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
        let ranks: Vec<_> = self.idle.borrow().keys().copied().collect();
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
        let Some(idle) = self.idle.borrow_mut().remove(&rank) else { return false };
        idle.shed.raise();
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

impl Drop for ConnectionTable {
    fn drop(&mut self) {
        SERVERS.set(SERVERS.get() - 1);
    }
}

/// One connection's entry in the table.
pub(super) struct TableEntry {
    pub table: Rc<ConnectionTable>,
    pub lag: Lag,
    number: u64,
    shed: Rc<Signal>,
    /// Its key among the idle connections. If that entry is gone, the connection was shed.
    rank: Option<u64>,
}

impl TableEntry {
    pub fn is_retired(&self) -> bool {
        self.number < self.table.retired_below.get()
    }

    pub fn mark_idle(&mut self) {
        self.join_idle(None);
    }

    fn join_idle(&mut self, opened_at: Option<Instant>) {
        let rank = self.table.new_number();
        let idle = IdleConnection { shed: Rc::clone(&self.shed), opened_at };
        self.table.idle.borrow_mut().insert(rank, idle);
        self.rank = Some(rank);
    }

    /// False if the connection has been shed.
    pub fn mark_busy(&mut self) -> bool {
        if self.rank.is_some_and(|rank| self.table.idle.borrow_mut().remove(&rank).is_none()) {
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

impl Drop for TableEntry {
    fn drop(&mut self) {
        self.table.lags.borrow_mut().remove(&self.number);
        if self.mark_busy() {
            self.table.leave();
        }
    }
}
