//! Messages that belong together: acknowledgements, and duplicates.

use consign_edi::{Acknowledgement, Level, Outcome};
use consign_model::MessageId;

use crate::ListedMessage;

/// What an EDI acknowledgement says of one envelope, seen from either message.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AcknowledgementLink {
    /// The other message. `None` if an acknowledgement answers nothing that is stored.
    pub message: Option<MessageId>,
    pub document_type: String,
    pub level: Level,
    pub control_number: String,
    pub outcome: Outcome,
    /// The envelope's, as the acknowledgement has it.
    pub key: String,
    /// The envelope's place among the answered message's [`envelopes`](crate::envelopes).
    pub envelope: Option<u16>,
}

impl AcknowledgementLink {
    /// One that has no other message yet.
    pub(crate) fn new(answer: &Acknowledgement) -> AcknowledgementLink {
        AcknowledgementLink {
            message: None,
            document_type: answer.document_type.into(),
            level: answer.level(),
            control_number: answer.control_number().into(),
            outcome: answer.outcome,
            key: answer.key.into(),
            envelope: None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Sameness {
    Content,
    ControlNumber(String),
}

/// Different messages with the same parties and the same content or control number.
#[derive(Debug)]
pub struct Duplicates {
    pub sameness: Sameness,
    pub messages: u64,
    /// The newest of them.
    pub entries: Vec<ListedMessage>,
    /// Lets the engine that gave it find the set again.
    pub key: String,
}
