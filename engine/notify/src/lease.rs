//! In a cluster, collects and sends notices for as long as this node holds the lease for them.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};

use consign_hub::{Cluster, Duty, Hub};

use crate::collector::{self, Ending};
use crate::state::SharedState;
use crate::{ROUND, health, start_senders};

pub(crate) fn run(hub: &Hub, stopped: &Receiver<()>) {
    let Some(cluster) = hub.cluster() else { return };
    let mut has_failed = false;
    loop {
        if cluster.holds(&Duty::Notices) && !hub.is_draining() {
            let held = hold(hub, cluster, stopped);
            match &held {
                Ok(Ending::Stopped) => return,
                Ok(Ending::LeaseLost) => tracing::info!("this node no longer sends the notices"),
                Err(_) if has_failed => {}
                Err(error) => tracing::warn!("this node cannot begin to send the notices: {error}"),
            }
            has_failed = held.is_err();
        }
        // Only the node that sends reports what is unsent, so the nodes' gauges can be added up.
        health::report_nothing_unsent(hub);
        if stopped.recv_timeout(ROUND) != Err(RecvTimeoutError::Timeout) {
            return;
        }
    }
}

fn hold(hub: &Hub, cluster: &dyn Cluster, stopped: &Receiver<()>) -> anyhow::Result<Ending> {
    // The last holder may have read further, and under a later configuration, than this node has.
    futures_lite::future::block_on(cluster.catch_up())?;
    let Some(state) = SharedState::claim(hub)? else { return Ok(Ending::LeaseLost) };
    let state = Arc::new(state);
    let ending = start_senders(hub, &state).map(|()| {
        tracing::info!("this node now sends the notices");
        collector::run(hub, &state, stopped)
    });
    state.give_up();
    Ok(ending?)
}
