//! Sends the digests of one channel as they fall due.

use std::time::Instant;

use anyhow::Context;
use consign_config::Config;
use consign_hub::Hub;
use consign_model::Time;

use crate::digest::Digest;
use crate::recipient::{Channel, Recipient};
use crate::state::SharedState;
use crate::wording::NoticeBody;
use crate::{ROUND, health, mail, webhook};

pub(crate) fn run(hub: &Hub, state: &SharedState, channel: Channel) {
    // What a stop cut off in the middle would be sent twice.
    while !hub.is_draining() && state.is_ours() {
        let config = hub.config();
        let due = if hub.are_notices_held() { None } else { next(state, &config, channel) };
        let Some((recipient, digest)) = due else {
            std::thread::sleep(ROUND);
            continue;
        };
        let (count, started) = (digest.count, Instant::now());
        let result = send(&config, &recipient, &NoticeBody::new(hub, digest));
        hub.metrics().count_notice(channel.name(), result.is_ok());
        let mut locked = state.lock();
        let Some(outbox) = locked.outbox(&recipient) else { continue };
        match result {
            Ok(Sent { destination, refusals }) => {
                outbox.succeed(Time::now());
                drop(locked);
                if refusals.is_empty() {
                    health::got_through(hub, &recipient);
                } else {
                    health::was_refused_by_some(hub, &recipient, &refusals.join("; "));
                }
                state.save();
                tracing::info!(alerts = count, "a notice was sent to {destination}");
            }
            Err(error) => {
                let delay = humantime::format_duration(outbox.fail(Time::now()));
                tracing::warn!(alerts = count, "{error:#}; the next attempt is in {delay}");
                let failing_for = outbox.failing_since.get_or_insert(started).elapsed();
                if failing_for >= health::FAILING_SPAN_MAX {
                    health::cannot_send(hub, &recipient, &format!("{error:#}"));
                }
            }
        }
    }
}

fn next(state: &SharedState, config: &Config, channel: Channel) -> Option<(Recipient, Digest)> {
    let outboxes = &mut state.lock().outboxes;
    let (at, digest) = outboxes.iter_mut().enumerate().find_map(|(at, outbox)| {
        let outbox = Some(outbox).filter(|outbox| outbox.recipient.channel() == channel)?;
        Some((at, outbox.begin(Time::now(), config.settings.notify_interval)?))
    })?;
    // To the back, so that lists on which the server is slow cannot starve the others.
    outboxes[at..].rotate_left(1);
    Some((outboxes.last()?.recipient.clone(), digest))
}

struct Sent {
    /// In words that hold no secret.
    destination: String,
    /// The addresses that it did not reach.
    refusals: Vec<String>,
}

fn send(config: &Config, recipient: &Recipient, report: &NoticeBody) -> anyhow::Result<Sent> {
    match recipient {
        Recipient::Mail(addresses) => {
            let (smtp, to) =
                (config.smtp.as_ref().context("[smtp] is gone")?, addresses.join(", "));
            let refusals = mail::send(smtp, addresses, report).with_context(|| {
                format!("cannot mail a notice to {to} through {}:{}", smtp.host, smtp.port)
            })?;
            Ok(Sent { destination: to, refusals })
        }
        Recipient::Webhook => {
            let endpoint = config.settings.webhook.as_ref().context("the webhook is gone")?;
            webhook::post(endpoint, report)
                .with_context(|| format!("cannot post a notice to the webhook at {endpoint}"))?;
            Ok(Sent { destination: format!("the webhook at {endpoint}"), refusals: Vec::new() })
        }
    }
}
