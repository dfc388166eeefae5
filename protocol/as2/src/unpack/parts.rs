//! A multipart of documents (RFC 6362), or of the pieces of a receipt.

use consign_mime::{Event, Parameterized, Splitter};

use super::context::Context;
use super::entity::{Entity, EntityRole};
use super::outcome::Problem;
use crate::PARTS_MAX;

pub(super) struct Parts {
    splitter: Splitter,
    current: Entity,
    count: usize,
}

impl Parts {
    pub(super) fn new(content_type: &Parameterized) -> Result<Self, Problem> {
        Ok(Self {
            splitter: Splitter::new(content_type)?,
            current: Entity::new(EntityRole::Attachment),
            count: 0,
        })
    }

    pub(super) fn push(&mut self, bytes: &[u8], context: &mut Context<'_>) -> Result<(), Problem> {
        self.splitter.push(bytes, |event| {
            match event {
                Event::PartStart if self.count == PARTS_MAX => {
                    let cause =
                        format!("the message has more than the limit of {PARTS_MAX} attachments");
                    return Err(Problem::unexpected(cause).remedy("ask the sender to split it"));
                }
                Event::PartStart => self.count += 1,
                Event::Data(bytes) => self.current.push(bytes, context),
                Event::PartEnd { doubtful_cr } => {
                    if doubtful_cr {
                        self.current.push(b"\r", context);
                    }
                    std::mem::replace(&mut self.current, Entity::new(EntityRole::Attachment))
                        .finish(context)?;
                }
                Event::Epilogue(_) => {}
            }
            Ok(())
        })
    }

    pub(super) fn finish(&self) -> Result<(), Problem> {
        self.splitter.finish()?;
        if self.count == 0 { Err(Problem::unexpected("a multipart has no parts")) } else { Ok(()) }
    }
}
