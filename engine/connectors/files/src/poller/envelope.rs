//! What a poller's settings make of every file. The route tester asks here too.

use crate::poller::settings::FilePoller;
use consign_hub::{Intake, Submission};
use consign_model::{Direction, Facts, MessageId, UNKNOWN_TYPE};

/// It has no content and no history yet.
pub fn polled_submission(
    source: &str,
    settings: &FilePoller,
    to: &str,
    id: MessageId,
) -> Submission {
    let direction = match settings.direction {
        consign_config::Direction::Inbound => Direction::Inbound,
        consign_config::Direction::Outbound => Direction::Outbound,
    };
    let facts = Facts::new(direction, source, &settings.from, to, consign_model::Time::now());
    Submission {
        group: settings.group.clone(),
        ..Submission::new(id, facts, Intake::Accept, Vec::new())
    }
}

pub fn polled_content_type(settings: &FilePoller) -> &str {
    settings.content_type.as_deref().unwrap_or(UNKNOWN_TYPE)
}
