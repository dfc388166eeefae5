//! Tells people of alerts, by e-mail and webhook.
//!
//! One thread follows the feed of changes and adds each new alert to its recipients' digests. How far
//! it has read and what is unsent are saved in one step, so each notice goes at least once. Mail
//! and the webhook each have a thread that sends, so neither waits for the other, and no shard
//! waits for any of them. In a cluster, only the node with the lease does any of this.

mod collector;
mod digest;
mod health;
mod lease;
mod mail;
mod notice;
mod outbox;
mod recipient;
mod sender;
mod smtp;
mod state;
mod webhook;
mod wording;

use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread::{Builder, JoinHandle};
use std::time::Duration;

use consign_hub::Hub;

use crate::recipient::Channel;
use crate::state::SharedState;

/// How often each thread looks for work.
const ROUND: Duration = Duration::from_millis(250);

/// Dropping it reads the feed to its end and saves what is unsent, for the next start.
pub struct Notifier {
    stop: Sender<()>,
    collector: Option<JoinHandle<()>>,
}

pub fn start(hub: &Hub) -> std::io::Result<Notifier> {
    let hub = hub.clone();
    let (stop, stopped) = mpsc::channel();
    let thread = Builder::new().name("notify".into());
    let collector = if hub.cluster().is_some() {
        thread.spawn(move || lease::run(&hub, &stopped))?
    } else {
        let state = Arc::new(SharedState::open(&hub));
        start_senders(&hub, &state)?;
        thread.spawn(move || {
            collector::run(&hub, &state, &stopped);
        })?
    };
    Ok(Notifier { stop, collector: Some(collector) })
}

fn start_senders(hub: &Hub, state: &Arc<SharedState>) -> std::io::Result<()> {
    for channel in Channel::ALL {
        let (hub, state) = (hub.clone(), state.clone());
        Builder::new()
            .name("notify-send".into())
            .spawn(move || sender::run(&hub, &state, channel))?;
    }
    Ok(())
}

impl Drop for Notifier {
    fn drop(&mut self) {
        let _ = self.stop.send(());
        let _ = self.collector.take().map(JoinHandle::join);
    }
}
