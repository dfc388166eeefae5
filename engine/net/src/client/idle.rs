//! Kept-alive connections that wait for their next request.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::{Rc, Weak};

use std::time::{Duration, Instant};

use super::message::{Request, authority};
use crate::wire::Wire;

const IDLE_PER_ROUTE_MAX: usize = 512;
const IDLE_MAX: usize = 1024;
/// Far below what a firewall takes to forget a connection without telling either end.
const IDLE_TIME_MAX: Duration = Duration::from_secs(15);
const SWEEP_INTERVAL: Duration = Duration::from_secs(5);

/// All that two requests must share to share a connection.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Route {
    server: String,
    tls: Option<u64>,
    proxy: Option<(String, Option<String>)>,
}

impl Route {
    pub fn of(request: &Request<'_>) -> Self {
        Self {
            server: format!("{}://{}", request.url.scheme(), authority(request.url)),
            tls: request.tls.map(|tls| tls.id),
            proxy: request.proxy.map(|it| (authority(it.url), it.authorization.map(str::to_owned))),
        }
    }
}

#[derive(Default)]
pub(super) struct Idle {
    /// Each route's most recently used connection comes last.
    routes: RefCell<HashMap<Route, Vec<(Instant, Wire)>>>,
    count: Cell<usize>,
    count_max: usize,
    sweeping: Cell<bool>,
}

impl Idle {
    pub fn new(count_max: usize) -> Self {
        Self { count_max: count_max.min(IDLE_MAX), ..Self::default() }
    }

    pub fn take(&self, route: &Route) -> Option<Wire> {
        let mut routes = self.routes.borrow_mut();
        let waiting = routes.get_mut(route)?;
        while let Some((since, mut wire)) = waiting.pop() {
            self.count.set(self.count.get() - 1);
            if is_usable(since, &mut wire) {
                return Some(wire);
            }
        }
        None
    }

    pub fn keep(self: &Rc<Self>, route: &Route, wire: Wire) {
        if self.count.get() >= self.count_max {
            return;
        }
        let mut routes = self.routes.borrow_mut();
        let waiting = routes.entry(route.clone()).or_default();
        if waiting.len() < IDLE_PER_ROUTE_MAX {
            waiting.push((Instant::now(), wire));
            self.count.set(self.count.get() + 1);
        }
        if !self.sweeping.replace(true) {
            consign_reactor::spawn(sweep(Rc::downgrade(self)));
        }
    }
}

/// A server has nothing to say between requests, so a readable connection is one it has closed.
fn is_usable(since: Instant, wire: &mut Wire) -> bool {
    since.elapsed() < IDLE_TIME_MAX && !wire.is_readable()
}

async fn sweep(idle: Weak<Idle>) {
    loop {
        consign_reactor::sleep(SWEEP_INTERVAL).await;
        let Some(idle) = idle.upgrade() else { return };
        let mut routes = idle.routes.borrow_mut();
        routes.retain(|_, waiting| {
            waiting.retain_mut(|(since, wire)| is_usable(*since, wire));
            !waiting.is_empty()
        });
        idle.count.set(routes.values().map(Vec::len).sum());
        if routes.is_empty() {
            return idle.sweeping.set(false);
        }
    }
}
