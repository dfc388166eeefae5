//! What a poller's settings make of every file. The route tester asks here too.

use consign_config::FilePoller;
use consign_log::{Direction, Facts, MessageId};
use consign_runtime::{Intake, Submission};

use crate::attempt::UNKNOWN_TYPE;

/// It has no content and no history yet.
pub fn polled_submission(source: &str, settings: &FilePoller, id: MessageId) -> Submission {
    let direction = match settings.direction {
        consign_config::Direction::Inbound => Direction::Inbound,
        consign_config::Direction::Outbound => Direction::Outbound,
    };
    let facts = Facts::new(direction, source, &settings.from, &settings.to, consign_runtime::now());
    let group = settings.group.clone();
    Submission { group, lines: Vec::new(), ..Submission::new(id, facts, Intake::Accept, "") }
}

pub fn polled_content_type(settings: &FilePoller) -> &str {
    settings.content_type.as_deref().unwrap_or(UNKNOWN_TYPE)
}
