//! A newly raised alert.

use consign_hub::SystemAlert;
use consign_model::{Alert, AlertKind, Change, ChangeKind};
use serde::{Deserialize, Serialize};

const TEXT_CHARACTERS_MAX: usize = 500;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Cause {
    /// The alert's, as the API names it.
    pub kind: String,
    pub target: Option<String>,
    #[serde(rename = "cause")]
    pub text: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Notice {
    pub cause: Cause,
    /// In milliseconds since the Unix epoch.
    pub raised_at: u64,
    pub message_id: Option<String>,
}

/// Short and on one line, so that a partner's words cannot pass for lines of ours.
pub(crate) fn one_line(text: &str) -> String {
    let breaks = |it: char| it.is_control() || matches!(it, '\u{2028}'..='\u{202e}');
    let characters = text.chars().take(TEXT_CHARACTERS_MAX);
    characters.map(|character| if breaks(character) { ' ' } else { character }).collect()
}

impl Notice {
    /// Every change carries all open alerts; those of its own revision are the new ones.
    pub fn raised_by(change: &Change) -> impl Iterator<Item = Notice> {
        let is_new = |alert: &&Alert| {
            change.kind == ChangeKind::Update && alert.revision == change.state.revision
        };
        change.state.alerts.iter().filter(is_new).map(|alert| Notice::of_message(change, alert))
    }

    fn of_message(change: &Change, alert: &Alert) -> Notice {
        let deliveries = &change.state.deliveries;
        let delivery = alert.delivery.and_then(|index| deliveries.get(usize::from(index)));
        let last_line = change.lines.last().map(|line| line.text());
        let of_ack = delivery.and_then(|it| Some(it.ack.as_ref()?.alert_text()));
        let text = match alert.kind {
            AlertKind::AckOverdue | AlertKind::AckRejected => of_ack.as_deref().unwrap_or_default(),
            AlertKind::MessageNotRouted => "no route matches; add one, then redispatch",
            AlertKind::DeliveryStalled => "the target is not running or cannot keep up",
            AlertKind::MessageFailed | AlertKind::ReceiptUndelivered => {
                match delivery.and_then(|it| it.last_error.as_ref()) {
                    Some(fault) => &fault.text,
                    None => last_line.as_deref().unwrap_or("it could not be taken in"),
                }
            }
        };
        let target = delivery.and_then(|it| it.target()).map(ToString::to_string);
        Notice {
            cause: Cause { kind: alert.kind.name().into(), target, text: one_line(text) },
            raised_at: alert.raised_at.0,
            message_id: Some(change.id.to_string()),
        }
    }

    pub fn of_system(alert: &SystemAlert) -> Notice {
        let (kind, target) = (alert.kind.name().into(), alert.target.clone());
        let cause = Cause { kind, target, text: one_line(&alert.text) };
        Notice { cause, raised_at: alert.raised_at, message_id: None }
    }
}
