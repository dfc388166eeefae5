//! Counts and logs the changes that this process has stored.

use consign_core::{ChangeSummary, LEASE_EXPIRED};
use consign_model::{DeliveryState, Event, QueueKey, Status, Time};

use crate::hub::Hub;

impl Hub {
    /// For an engine, once the change is durable.
    pub fn observe(&self, change: &ChangeSummary) {
        let metrics = self.metrics();
        for (target, state) in &change.transitions {
            metrics.count_delivery(target, *state);
            if *state == DeliveryState::Delivered {
                metrics.delivery_seconds.observe(Time::now().since(change.id.time()).as_secs_f64());
            }
        }
        for line in &change.lines {
            if let Some(event) = lease_event(&line.event)
                && let Some(target) = line.queue.as_ref().and_then(QueueKey::target)
            {
                metrics.count_lease(target, event);
            }
        }
        log(change);
    }
}

/// The leases that are acknowledged or failed count among the deliveries.
fn lease_event(event: &Event) -> Option<&'static str> {
    match event {
        Event::Claimed { .. } => Some("claimed"),
        Event::Released => Some("released"),
        _ => event.fault().filter(|fault| fault.code == LEASE_EXPIRED).map(|_| "expired"),
    }
}

/// The steps that every message takes. At thousands of messages a second they would bury the rest.
fn is_routine(event: &Event) -> bool {
    matches!(
        event,
        Event::Receiving { .. }
            | Event::Received { .. }
            | Event::Routed { .. }
            | Event::AttemptStarted { .. }
            | Event::ProbeStarted
            | Event::Claimed { .. }
            | Event::Released
            | Event::RetryDue
            | Event::ProgressSaved { .. }
            | Event::Packed { .. }
            | Event::AwaitingReceipt { .. }
            | Event::Delivered { .. }
            | Event::AckAwaited { .. }
            | Event::AckAccepted { .. }
            | Event::AckApplied { .. }
    )
}

fn log(change: &ChangeSummary) {
    use DeliveryState::{Failed, Retrying, Stalled};
    let has = |wanted: &[DeliveryState]| {
        change.transitions.iter().any(|(_, state)| wanted.contains(state))
    };
    let is_trouble = has(&[Failed, Retrying, Stalled])
        || matches!(change.status, Some(Status::Refused | Status::NotRouted));

    for line in &change.lines {
        let (message_id, user) = (tracing::field::display(change.id), line.user.as_deref());
        if is_trouble {
            tracing::warn!(target: "consign::history", message_id, user, "{}", line.text());
        } else if is_routine(&line.event) {
            tracing::debug!(target: "consign::history", message_id, user, "{}", line.text());
        } else {
            tracing::info!(target: "consign::history", message_id, user, "{}", line.text());
        }
    }
}
