//! The HTTP server. Each core starts one on the same address, and they share its connections.

mod body;
mod connection;
mod connection_table;
mod exchange;
mod handler;
mod lag;
mod limits;
mod port;
mod request_head;

use std::net::SocketAddr;
use std::rc::Rc;
use std::time::Duration;

pub use self::body::{Body, BodyError};
use self::connection_table::ConnectionTable;
pub use self::handler::{Handler, Peer, Request, Response};
pub use self::lag::Lag;
pub use self::limits::Limits;
pub use self::port::ListenError;
use self::port::Listener;
pub use crate::head::{HEAD_SIZE_MAX, HEADERS_MAX, RawHead};

use crate::wait::within;

/// This core's share of a listening address. Dropping it stops taking connections, and lets requests
/// in flight finish in their own time.
pub struct Server {
    listener: Listener,
    table: Rc<ConnectionTable>,
}

impl Server {
    /// Fails if another process listens on `address`.
    pub async fn start(
        address: SocketAddr,
        limits: Limits,
        handler: impl Handler,
    ) -> Result<Self, ListenError> {
        let (listener, arrivals) = Listener::take(address).await?;
        let table = Rc::new(ConnectionTable::new(limits));
        let shared = Rc::clone(&table);
        let handler = Rc::new(handler);
        let admit = async move {
            while let Ok(arrival) = arrivals.recv().await {
                connection::admit(arrival, &shared, &handler).await;
            }
        };
        consign_reactor::spawn(admit);
        Ok(Self { listener, table })
    }

    pub fn address(&self) -> SocketAddr {
        self.listener.address()
    }

    /// Holds for new connections and new requests. Those in flight keep their limits.
    pub fn set_limits(&self, limits: Limits) {
        self.table.limits.set(limits);
    }

    /// Closes every connection that is open now: an idle one at once, any other after its answer.
    pub fn retire_connections(&self) {
        self.table.retire_all();
    }

    /// Closes idle connections and lets requests in flight finish. After `grace`, bodies that are
    /// still coming are cut off, and this returns false.
    pub async fn stop(self, grace: Duration) -> bool {
        let table = Rc::clone(&self.table);
        drop(self);
        let finished = within(grace, table.drained()).await.is_some();
        table.cut_off.set(true);
        finished
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.table.stop();
    }
}
