//! What the pollers of local and of remote folders share.

mod held_files;
mod quiet_times;

use consign_config::Polling;
use consign_hub::{Intake, Submission};
use consign_model::{Direction, Facts, MessageId, Time};

pub use held_files::{EMPTY_WAIT, needs_alert, tell_history};
pub use quiet_times::{Listed, QuietTimes};

/// What a poller's settings make of every file. It has no content and no history yet.
pub fn polled_submission(source: &str, settings: &Polling, to: &str, id: MessageId) -> Submission {
    let direction = match settings.direction {
        consign_config::Direction::Inbound => Direction::Inbound,
        consign_config::Direction::Outbound => Direction::Outbound,
    };
    let facts = Facts::new(direction, source, &settings.from, to, Time::now());
    Submission {
        group: settings.group.clone(),
        ..Submission::new(id, facts, Intake::Accept, Vec::new())
    }
}
