//! The hub's release, and how it runs.

use consign_answers::{About, Time};

use crate::Operations;

pub fn get_about(ops: &Operations) -> About {
    About {
        version: env!("CARGO_PKG_VERSION").into(),
        io: ops.hub.io_backend().into(),
        shards: ops.hub.shards(),
        started_at: Time(ops.hub.started_at()),
        node: ops.hub.cluster().map(|cluster| cluster.node().into()),
    }
}
