//! The HTTP client: one per core, with kept-alive connections. It follows no redirects.

mod connect;
mod diagnostic;
mod early;
mod error;
mod exchange;
mod idle;
mod message;
mod progress;
mod response_head;

use std::rc::Rc;

use async_lock::Semaphore;

pub use self::diagnostic::{Diagnostic, diagnose};
pub use self::error::{Error, Fault};
use self::idle::{Idle, Route};
pub use self::message::{Chunks, Ending, Proxy, Request, Response};
pub use self::progress::Progress;
use crate::ConnectionShares;
pub use crate::head::RawHead;
use crate::wire::Wire;

#[derive(Clone)]
pub struct Client {
    idle: Rc<Idle>,
    in_flight: Rc<Semaphore>,
}

impl Default for Client {
    /// For the only core of a process.
    fn default() -> Self {
        Self::new(ConnectionShares::of_process(1))
    }
}

impl Client {
    pub fn new(shares: ConnectionShares) -> Self {
        Self {
            idle: Rc::new(Idle::new(shares.kept_alive)),
            in_flight: Rc::new(Semaphore::new(shares.outgoing)),
        }
    }

    /// Waits its turn while this core has all the connections that it may. Each of those has its
    /// time-outs, so the wait ends.
    pub async fn send(&self, request: &Request<'_>) -> Result<Response, Error> {
        let _turn = self.in_flight.acquire().await;
        let route = Route::of(request);
        let fail = |fault, may_have_arrived| Error::new(request, fault, may_have_arrived);
        let mut repeated = false;
        if let Some(wire) = self.idle.take(&route) {
            match self.exchange(wire, request, &route).await {
                Ok(response) => return Ok(response),
                Err(failure) if failure.is_dead_connection() => repeated = failure.may_have_arrived,
                Err(failure) => return Err(fail(failure.fault, failure.may_have_arrived)),
            }
        }
        let open = async { connect::open(request, &mut Progress::default()).await };
        let wire = Box::pin(open).await.map_err(|it| fail(it, repeated))?;
        match self.exchange(wire, request, &route).await {
            Ok(response) => Ok(Response { repeated, ..response }),
            Err(failure) => Err(fail(failure.fault, repeated || failure.may_have_arrived)),
        }
    }

    async fn exchange(
        &self,
        mut wire: Wire,
        request: &Request<'_>,
        route: &Route,
    ) -> Result<Response, exchange::Failure> {
        let (response, reusable) = exchange::run(&mut wire, request).await?;
        if reusable {
            self.idle.keep(route, wire);
        }
        Ok(response)
    }
}
