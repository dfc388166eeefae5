//! Sends the digests of one channel as they fall due.

use anyhow::Context;
use consign_config::Config;
use consign_runtime::{Hub, now};

use crate::digest::Digest;
use crate::ledger::SharedLedger;
use crate::recipient::{Channel, Recipient};
use crate::report::Report;
use crate::{ROUND, mail, webhook};

pub(crate) fn run(hub: &Hub, ledger: &SharedLedger, channel: Channel) {
    // What a stop cut off in the middle would be sent twice.
    while !hub.is_draining() {
        let config = hub.config();
        let Some((recipient, digest)) = next(ledger, &config, channel) else {
            std::thread::sleep(ROUND);
            continue;
        };
        let count = digest.count;
        let result = send(&config, &recipient, &Report::new(hub, digest));
        let mut locked = ledger.lock();
        let Some(outbox) = locked.outbox(&recipient) else { continue };
        match result {
            Ok(destination) => {
                outbox.succeed(now());
                drop(locked);
                ledger.save();
                tracing::info!(alerts = count, "a notice was sent to {destination}");
            }
            Err(error) => {
                let delay = humantime::format_duration(outbox.fail(now()));
                tracing::warn!(alerts = count, "{error:#}; the next attempt is in {delay}");
            }
        }
    }
}

fn next(ledger: &SharedLedger, config: &Config, channel: Channel) -> Option<(Recipient, Digest)> {
    let outboxes = &mut ledger.lock().outboxes;
    let (at, digest) = outboxes.iter_mut().enumerate().find_map(|(at, outbox)| {
        let outbox = Some(outbox).filter(|outbox| outbox.recipient.channel() == channel)?;
        Some((at, outbox.begin(now(), config.settings.notify_interval)?))
    })?;
    // To the back, so that lists on which the server is slow cannot starve the others.
    outboxes[at..].rotate_left(1);
    Some((outboxes.last()?.recipient.clone(), digest))
}

/// Returns where it went, in words that hold no secret.
fn send(config: &Config, recipient: &Recipient, report: &Report) -> anyhow::Result<String> {
    match recipient {
        Recipient::Mail(addresses) => {
            let (smtp, to) =
                (config.smtp.as_ref().context("[smtp] is gone")?, addresses.join(", "));
            mail::send(smtp, addresses, report).with_context(|| {
                format!("cannot mail a notice to {to} through {}:{}", smtp.host, smtp.port)
            })?;
            Ok(to)
        }
        Recipient::Webhook => {
            let endpoint = config.settings.webhook.as_ref().context("the webhook is gone")?;
            webhook::post(endpoint, report)
                .with_context(|| format!("cannot post a notice to the webhook at {endpoint}"))?;
            Ok(format!("the webhook at {endpoint}"))
        }
    }
}
