//! Shows a stored message to a partner's `expect_ack`.

use consign_config::{Config, ExpectAck};
use consign_edi::{Envelope, Field};
use consign_model::{Direction, Facts};

use crate::identifier::DOCUMENT_TYPE;

pub(crate) fn expectation<'a>(config: &'a Config, partner: &str) -> Option<&'a ExpectAck> {
    config.partners.get(partner)?.expect_ack.as_ref()
}

/// A document outside any envelope has no number by which an answer could name it.
pub(crate) fn expects_ack(config: &Config, partner: &str, facts: &Facts) -> bool {
    let Some(expected) = expectation(config, partner) else { return false };
    let mut envelopes = facts.identifiers.all(Field::Envelope.name()).filter_map(Envelope::parse);
    facts.identifiers.all(DOCUMENT_TYPE).any(|it| expected.covers(it))
        && envelopes.any(|envelope| envelope.holds_documents())
}

/// Those that we send say nothing about our own messages.
pub(crate) fn holds_partners_acks(facts: &Facts) -> bool {
    facts.direction == Direction::Inbound
        && facts.identifiers.get(Field::Acknowledgement.name()).is_some()
}
