//! Tells people of alerts, by e-mail and webhook.
//!
//! One thread follows the shards' logs and adds each new alert to its recipients' digests. How far
//! it has read and what is unsent are saved in one step, so each notice goes at least once. Mail
//! and the webhook each have a thread that sends, so neither waits for the other, and no shard
//! waits for any of them.

mod collector;
mod digest;
mod health;
mod ledger;
mod mail;
mod notice;
mod outbox;
mod recipient;
mod report;
mod sender;
mod smtp;
mod webhook;

use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread::{Builder, JoinHandle};
use std::time::Duration;

use consign_runtime::Hub;

use crate::ledger::SharedLedger;
use crate::recipient::Channel;

/// How often each thread looks for work.
const ROUND: Duration = Duration::from_millis(250);

/// Dropping it reads the logs to their end and saves what is unsent, for the next start.
pub struct Notifier {
    stop: Sender<()>,
    collector: Option<JoinHandle<()>>,
}

pub fn start(hub: &Hub) -> std::io::Result<Notifier> {
    let ledger = Arc::new(SharedLedger::open(hub.data().path()));
    for channel in Channel::ALL {
        let (hub, ledger) = (hub.clone(), ledger.clone());
        Builder::new()
            .name("notify-send".into())
            .spawn(move || sender::run(&hub, &ledger, channel))?;
    }
    let (hub, (stop, stopped)) = (hub.clone(), mpsc::channel());
    let collect = move || collector::run(&hub, &ledger, &stopped);
    Ok(Notifier { stop, collector: Some(Builder::new().name("notify".into()).spawn(collect)?) })
}

fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<std::net::IpAddr>();
    host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.is_loopback())
}

impl Drop for Notifier {
    fn drop(&mut self) {
        let _ = self.stop.send(());
        let _ = self.collector.take().map(JoinHandle::join);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_this_machine_is_spared_the_check_of_its_certificate() {
        for host in ["localhost", "127.0.0.1", "::1", "[::1]"] {
            assert!(super::is_loopback(host), "{host}");
        }
        for host in ["localhost.example.com", "127.0.0.1.example.com", "192.0.2.1", ""] {
            assert!(!super::is_loopback(host), "{host}");
        }
    }
}
