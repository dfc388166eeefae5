//! The bounds on connections and on slow clients.

use std::time::Duration;

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// On this core. At the limit, an idle or a slow connection gives way to a new one.
    pub connections_max: usize,
    /// For all servers of this core together. Each gets an equal part.
    pub core_connections_max: usize,
    /// For the TLS handshake, and from the first byte of a head to its last.
    pub head_time: Duration,
    /// How long a client may stay silent within a body, or leave our answer unread.
    pub body_idle_time: Duration,
    /// In bytes a second. A body may fall `body_idle_time` behind this pace.
    pub body_rate_min: u32,
    /// How long a connection may wait for a request.
    pub keep_alive_time: Duration,
    /// How long we read on after an early answer. Closing at once would reset the connection, and
    /// a client that is still sending would never see the answer.
    pub linger_time: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            connections_max: 2048,
            core_connections_max: usize::MAX,
            head_time: Duration::from_secs(30),
            body_idle_time: Duration::from_secs(60),
            body_rate_min: 1024,
            keep_alive_time: Duration::from_secs(75),
            linger_time: Duration::from_secs(30),
        }
    }
}
