//! What a message is: the part of its record that its deliveries do not change.

use rkyv::{Archive, Deserialize, Serialize};
use smol_str::SmolStr;

use crate::{Content, MessageId, Time};

/// The content type of a document whose source knew none.
pub const UNKNOWN_TYPE: &str = "application/octet-stream";

/// The detail that a message has if its `from` is a raw AS2 name, which may equal a partner's name.
const SENDER: (&str, &str) = ("sender", "unidentified");

named! {
    Direction {
        Inbound = "inbound",
        Outbound = "outbound",
    }
}

named! {
    Stage {
        Unpacked = "unpacked",
        Received = "received",
        Headers = "headers",
        Message = "message",
        Receipt = "receipt",
    }
}

#[derive(Archive, Serialize, Deserialize, Debug, Clone, PartialEq, Eq)]
pub struct Facts {
    pub direction: Direction,
    pub source: SmolStr,
    /// Names from the configuration, or the raw AS2 name of an unknown party.
    pub from: SmolStr,
    pub to: SmolStr,
    pub as2_message_id: Option<String>,
    pub reference: Option<String>,
    pub created_at: Time,
    pub created_by: SmolStr,
    /// What makes another message a repeat of this one.
    pub repeat_key: Option<String>,
    /// The `unpacked` stage: one document, or several attachments.
    pub parts: Vec<Part>,
    /// The HTTP body as it came.
    pub received: Option<Content>,
    /// The HTTP header lines as they came, each with its line end, without the request line
    /// and without the empty line after them.
    pub headers: Option<Content>,
    /// Our MDN: its header lines, an empty line, its body.
    pub receipt: Option<Content>,
    /// What rebuilds, from the parts, the entity that the signature and the MIC cover: the AS2
    /// crate's stored trace, then any bytes that were too many to be in it. Empty without layers.
    pub trace: Vec<Content>,
    /// The message that this one repeats, or that it is a corrected copy of. For an unmatched
    /// receipt, the message it claims to answer.
    pub original: Option<MessageId>,
    /// Values that search finds, such as EDI control numbers.
    pub identifiers: Attributes,
    /// Values that are only shown or used as evidence, such as the MIC.
    pub details: Attributes,
}

#[derive(Archive, Serialize, Deserialize, Debug, Clone, PartialEq, Eq)]
pub struct Part {
    /// As the sender gave it; never to be trusted as a path.
    pub file_name: Option<String>,
    pub content_type: String,
    pub content: Content,
    /// The first half of the content's BLAKE3 hash.
    pub digest: [u8; 16],
}

/// Named values in the order found. A name may occur more than once.
#[derive(Archive, Serialize, Deserialize, Debug, Clone, Default, PartialEq, Eq)]
pub struct Attributes(pub Vec<(SmolStr, String)>);

impl Attributes {
    pub fn push(&mut self, name: &str, value: impl Into<String>) {
        self.0.push((name.into(), value.into()));
    }

    /// Replaces every value of that name. `None` leaves it without one.
    pub fn set(&mut self, name: &str, value: Option<String>) {
        self.0.retain(|(key, _)| key != name);
        self.0.extend(value.map(|value| (name.into(), value)));
    }

    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }
}

impl Facts {
    /// A message with nothing in it yet, created by its source.
    pub fn new(direction: Direction, source: &str, from: &str, to: &str, now: Time) -> Facts {
        Facts {
            direction,
            source: source.into(),
            from: from.into(),
            to: to.into(),
            as2_message_id: None,
            reference: None,
            created_at: now,
            created_by: source.into(),
            repeat_key: None,
            parts: Vec::new(),
            received: None,
            headers: None,
            receipt: None,
            trace: Vec::new(),
            original: None,
            identifiers: Attributes::default(),
            details: Attributes::default(),
        }
    }

    pub fn mark_from_stranger(&mut self) {
        self.details.push(SENDER.0, SENDER.1);
    }

    /// Its sender was not identified as a partner, whatever `from` says.
    pub fn is_from_stranger(&self) -> bool {
        self.details.get(SENDER.0) == Some(SENDER.1)
    }

    pub fn file_name(&self) -> Option<&str> {
        self.parts.first()?.file_name.as_deref()
    }

    pub fn content_type(&self) -> Option<&str> {
        self.parts.first().map(|part| part.content_type.as_str())
    }

    /// Bytes of the documents, or of the HTTP body if it was never unpacked.
    pub fn size(&self) -> u64 {
        match &self.received {
            Some(body) if self.parts.is_empty() => body.len(),
            _ => self.parts.iter().map(|part| part.content.len()).sum(),
        }
    }

    pub fn has_same_content(&self, other: &Facts) -> bool {
        self.parts.iter().map(|part| part.digest).eq(other.parts.iter().map(|part| part.digest))
    }

    pub fn contents(&self) -> impl Iterator<Item = &Content> {
        let parts = self.parts.iter().map(|part| &part.content);
        parts.chain(&self.received).chain(&self.headers).chain(&self.receipt).chain(&self.trace)
    }

    pub fn contents_mut(&mut self) -> impl Iterator<Item = &mut Content> {
        let parts = self.parts.iter_mut().map(|part| &mut part.content);
        let stages = parts.chain(&mut self.received).chain(&mut self.headers);
        stages.chain(&mut self.receipt).chain(&mut self.trace)
    }

    /// How many documents a target delivers: each attachment of `unpacked`, or one of another stage.
    pub fn document_count(&self, stage: Stage) -> usize {
        if stage == Stage::Unpacked { self.parts.len().max(1) } else { 1 }
    }

    /// The runs of bytes that, joined, make a stage; `part` picks among attachments.
    /// [`Message::stage`](crate::Message::stage) also finds a partner's receipt.
    pub fn stage(&self, stage: Stage, part: usize) -> Option<Vec<Content>> {
        Some(match stage {
            Stage::Unpacked => vec![self.parts.get(part)?.content.clone()],
            Stage::Received => vec![self.received.clone()?],
            Stage::Headers => vec![self.headers.clone()?],
            Stage::Receipt => vec![self.receipt.clone()?],
            Stage::Message => {
                let empty_line = Content::InMemory(b"\r\n".to_vec());
                vec![self.headers.clone()?, empty_line, self.received.clone()?]
            }
        })
    }
}
