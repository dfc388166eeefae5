//! The content that a target delivers.

use consign_model::{Content, Fault, Part, Stage};

use crate::attempt::Attempt;
use crate::attempt_error::AttemptError;

/// One file or request's worth of a stage.
pub struct Document<'a> {
    pub part: Option<&'a Part>,
    pub contents: Vec<Content>,
}

impl Document<'_> {
    /// In bytes.
    pub fn size(&self) -> u64 {
        self.contents.iter().map(Content::len).sum()
    }
}

impl Attempt {
    /// One for each attachment of `unpacked`, or the only one of another stage.
    pub fn documents(&self, stage: Stage) -> Result<Vec<Document<'_>>, AttemptError> {
        let facts = &self.facts;
        let document = |index| {
            let missing = || AttemptError::permanent(Fault::stage_missing(stage, &facts.source));
            let contents = facts.stage(stage, index).ok_or_else(missing)?;
            Ok(Document { part: facts.parts.get(index), contents })
        };
        (0..facts.document_count(stage)).map(document).collect()
    }
}

/// The file name to pass on: the sender's, without any directory that it came with.
pub fn file_name(part: &Part) -> Option<&str> {
    part.file_name.as_deref()?.rsplit(['/', '\\']).next().filter(|name| !name.is_empty())
}
