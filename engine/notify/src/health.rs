//! Shows whether notices get through: the alert `notice_failed`, and the metrics.

use std::time::Duration;

use consign_hub::{AlertCause, Hub, SystemAlertKind};

use crate::notice::one_line;
use crate::recipient::{Channel, Recipient};
use crate::state::NoticeState;

const KIND: SystemAlertKind = SystemAlertKind::NoticeFailed;
/// A server that restarts refuses a connection or two, which needs nobody.
pub(crate) const FAILING_SPAN_MAX: Duration = Duration::from_secs(5);

fn raise(hub: &Hub, subject: String, text: &str) {
    hub.raise_alert(AlertCause::new(KIND, subject, one_line(text)));
}

pub(crate) fn cannot_send(hub: &Hub, recipient: &Recipient, error: &str) {
    let setting = match recipient.channel() {
        Channel::Mail => "[smtp]",
        Channel::Webhook => "`webhook`",
    };
    let text = format!("alerts are not getting through; check the server and {setting}: {error}");
    raise(hub, recipient.subject(), &text);
}

pub(crate) fn was_refused_by_some(hub: &Hub, recipient: &Recipient, refusals: &str) {
    let text = format!("a notice did not reach {refusals}; correct or remove that in `notify`");
    raise(hub, recipient.subject(), &text);
}

pub(crate) fn got_through(hub: &Hub, recipient: &Recipient) {
    hub.clear_alert(KIND, &recipient.subject());
}

fn log_subject(shard: usize) -> String {
    format!("log/{shard}")
}

pub(crate) fn cannot_read_log(hub: &Hub, shard: usize, error: &str) {
    let text = format!("the alerts of shard {shard}'s messages are not sent: {error}");
    raise(hub, log_subject(shard), &text);
}

pub(crate) fn has_read_log(hub: &Hub, shard: usize) {
    hub.clear_alert(KIND, &log_subject(shard));
}

pub(crate) fn report_nothing_unsent(hub: &Hub) {
    for channel in Channel::ALL {
        hub.metrics().set_unsent_alerts(channel.name(), 0);
    }
}

/// Closes the alerts of recipients that are gone, and updates the gauges.
pub(crate) fn follow(hub: &Hub, state: &NoticeState) {
    for subject in hub.open_alert_subjects(KIND) {
        let is_recipient = state.outboxes.iter().any(|it| it.recipient.subject() == subject);
        let is_log = state.cursors.as_ref().is_some_and(|cursors| {
            (0..cursors.sequences.len()).any(|shard| log_subject(shard) == subject)
        });
        if !is_recipient && !is_log {
            hub.clear_alert(KIND, &subject);
        }
    }
    for channel in Channel::ALL {
        let outboxes = state.outboxes.iter().filter(|it| it.recipient.channel() == channel);
        let unsent = outboxes.map(|outbox| outbox.unsent()).sum();
        hub.metrics().set_unsent_alerts(channel.name(), unsent);
    }
}
