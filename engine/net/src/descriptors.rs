//! Shares out the process's file descriptors, so that connections can never take the log's.

use rustix::process::{Resource, getrlimit};

/// Never given to connections, besides a quarter of the rest: rings, log segments, the catalog.
const RESERVED: usize = 64;
const RESERVED_PER_SHARD: usize = 32;
/// The socket, and blobs for the body, the open document and the signed bytes around it.
const PER_RECEIVER_CONNECTION: usize = 4;
/// A shard's memory budget lets only so many blobs be open for its requests.
const RECEIVER_BLOBS_MAX: usize = 512;
/// The socket and one blob.
const PER_OTHER_CONNECTION: usize = 2;
/// With fewer, a hub could not work at all.
const CONNECTIONS_MIN: usize = 4;

/// How many connections of each kind the descriptor limit allows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ConnectionShares {
    /// To all receivers together, on one shard.
    pub receivers: usize,
    pub api: usize,
    /// Outgoing ones with a request in flight, on one shard.
    pub outgoing: usize,
    /// Outgoing ones that are kept for a later request, on one shard.
    pub kept_alive: usize,
    /// For a file server, each of: connections before their login, those after it, and open files.
    /// Few hubs have one, so together they take a sixteenth out of the quarter that is left.
    pub file_server: usize,
}

impl ConnectionShares {
    pub fn of_process(shards: usize) -> Self {
        let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        Self::of_limit(limit.min(u32::MAX.into()) as usize, shards.max(1))
    }

    fn of_limit(limit: usize, shards: usize) -> Self {
        let sixteenth = limit.saturating_sub(RESERVED + RESERVED_PER_SHARD * shards) / 16;
        let for_receivers = 6 * sixteenth / shards;
        let receivers = for_receivers / PER_RECEIVER_CONNECTION;
        let receivers = receivers.max(for_receivers.saturating_sub(RECEIVER_BLOBS_MAX));
        Self {
            receivers: receivers.max(CONNECTIONS_MIN),
            api: (3 * sixteenth / PER_OTHER_CONNECTION).max(CONNECTIONS_MIN),
            outgoing: (2 * sixteenth / PER_OTHER_CONNECTION / shards).max(CONNECTIONS_MIN),
            kept_alive: sixteenth / shards,
            file_server: (sixteenth / 3).max(CONNECTIONS_MIN),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quarter_of_the_limit_is_always_left() {
        for (limit, shards) in
            [(512, 2), (1024, 2), (1024, 8), (4096, 32), (20_000, 2), (65_536, 256)]
        {
            let shares = ConnectionShares::of_limit(limit, shards);
            let blobs = RECEIVER_BLOBS_MAX.min(3 * shares.receivers);
            let on_a_shard = shares.receivers + blobs + 2 * shares.outgoing + shares.kept_alive;
            assert!(shards * on_a_shard + 2 * shares.api <= limit * 3 / 4, "{limit}, {shards}");
        }
    }

    #[test]
    fn the_packaged_limit_allows_the_default_connections() {
        let shares = ConnectionShares::of_limit(65_536, 16);
        assert!(16 * shares.receivers >= 4096 && shares.api >= 1024, "{shares:?}");
    }
}
