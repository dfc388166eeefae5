//! How long pollers hold a file, and when they tell a person.

use std::time::Duration;

use consign_hub::{Action, ActionRequest, HeldFile, HeldFileReason, Hub, SystemAlertKind};
use consign_model::Attributes;

/// For an empty file, whose producer may not have begun.
pub const EMPTY_WAIT: Duration = Duration::from_mins(1);
/// A file that stays unchanged and held for this long raises its alert.
const ALERT_AFTER: Duration = Duration::from_secs(15);
/// A program that has a file open may just be slow.
const OPEN_ALERT_AFTER: Duration = Duration::from_mins(5);

pub fn needs_alert(reason: HeldFileReason, held_for: Duration) -> bool {
    match reason {
        HeldFileReason::Empty => false,
        HeldFileReason::Changed | HeldFileReason::NoPartner => true,
        HeldFileReason::Open => held_for >= OPEN_ALERT_AFTER,
        _ => held_for >= ALERT_AFTER,
    }
}

/// Tells the history of the message that a changed file became. Call it before the file is reported.
pub async fn tell_history(hub: &Hub, file: &HeldFile) {
    // An open alert shows that the history was told before, such as before a restart.
    if let Some(message) = file.message
        && !hub.open_alert_subjects(SystemAlertKind::FileHeld).contains(&file.alert_subject())
    {
        let action = Action::Annotate { text: file.text.clone(), details: Attributes::default() };
        // Retention may have removed the message, and the alert says it all.
        let _ = hub.act(message, ActionRequest::new(action, None)).await;
    }
}
