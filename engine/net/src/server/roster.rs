//! The connections of one server: how many are open, and which of them can be spared.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use futures_lite::future::or;

use super::Limits;
use crate::wait::Signal;

pub(super) struct Roster {
    pub limits: Limits,
    pub stopping: Cell<bool>,
    /// The time for requests in flight to finish has run out.
    pub cut_off: Cell<bool>,
    open: Cell<usize>,
    /// Connections without a request in flight, the one that has been so for longest first.
    spare: RefCell<BTreeMap<u64, Rc<Signal>>>,
    next_rank: Cell<u64>,
    all_closed: Signal,
}

impl Roster {
    pub fn new(limits: Limits) -> Self {
        Self {
            limits,
            stopping: Cell::new(false),
            cut_off: Cell::new(false),
            open: Cell::new(0),
            spare: RefCell::default(),
            next_rank: Cell::new(0),
            all_closed: Signal::default(),
        }
    }

    /// Makes room if it must. `None` if every connection is in the middle of a request.
    pub fn enter(self: &Rc<Self>) -> Option<Place> {
        if self.stopping.get() || self.open.get() >= self.limits.connections_max && !self.shed_one()
        {
            return None;
        }
        self.open.set(self.open.get() + 1);
        let mut place = Place { roster: Rc::clone(self), shed: Rc::default(), rank: None };
        place.mark_spare();
        Some(place)
    }

    pub fn stop(&self) {
        self.stopping.set(true);
        while self.shed_one() {}
    }

    pub async fn drained(&self) {
        while self.open.get() > 0 {
            self.all_closed.wait().await;
        }
    }

    fn shed_one(&self) -> bool {
        let Some((_, shed)) = self.spare.borrow_mut().pop_first() else { return false };
        shed.raise();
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

/// One connection's entry in the roster.
pub(super) struct Place {
    pub roster: Rc<Roster>,
    shed: Rc<Signal>,
    /// Its key among the spare connections. If that entry is gone, the connection was shed.
    rank: Option<u64>,
}

impl Place {
    pub fn mark_spare(&mut self) {
        let rank = self.roster.next_rank.replace(self.roster.next_rank.get() + 1);
        self.roster.spare.borrow_mut().insert(rank, Rc::clone(&self.shed));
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
        if self.mark_busy() {
            self.roster.leave();
        }
    }
}
