//! What the scenarios share: a hub to start and kill, an HTTP client, a server to deliver to, and
//! an AS2 partner.

mod client;
mod cluster;
mod control;
mod endpoint;
mod events;
mod hub;
mod keys;
mod partner;
mod tls_certificate;
mod tls_server;

use std::net::{Ipv4Addr, SocketAddrV4};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::time::{Duration, Instant};

use rustix::net::{AddressFamily, SocketFlags, SocketType};

pub use client::{Answer, request, try_request};
pub use cluster::is_cluster;
pub use endpoint::{Endpoint, Reply, Seen};
pub use events::Events;
pub use hub::{Hub, TOKEN, history};
pub use keys::{Usage, issue};
pub use partner::{Partner, identity};
pub use tls_certificate::TlsCertificate;
pub use tls_server::{AsksForCertificate, TlsServer};

/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Polls until there is a value. `what` names it if none comes.
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// It does not listen: a child that another test is starting holds the socket for a moment longer,
/// and a listening one would keep the caller from the port.
fn can_bind(port: u16) -> bool {
    let socket = rustix::net::socket_with(
        AddressFamily::INET,
        SocketType::STREAM,
        SocketFlags::CLOEXEC,
        None,
    )
    .unwrap();
    rustix::net::sockopt::set_socket_reuseaddr(&socket, true).unwrap();
    rustix::net::bind(&socket, &SocketAddrV4::new(Ipv4Addr::LOCALHOST, port)).is_ok()
}

/// A loopback port that nothing listens on, and that no other test, in any process, will be given.
pub fn free_port() -> u16 {
    loop {
        // Below the range from which the kernel picks the ports of outgoing connections.
        let port = fastrand::u16(15_000..32_000);
        let name = SocketAddr::from_abstract_name(format!("consign-test-port-{port}")).unwrap();
        if let Ok(claim) = UnixListener::bind_addr(&name)
            && can_bind(port)
        {
            std::mem::forget(claim);
            return port;
        }
    }
}
