//! Text with `{placeholders}`: file names, groups and subjects.

use std::fmt;

use crate::suggest;

/// What `{document_type}` is in a file name if the document is not EDI.
pub const NO_DOCUMENT_TYPE: &str = "other";

/// A placeholder. Each setting allows some of them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Field {
    FileName,
    Id,
    From,
    To,
    /// The day the message was accepted, in UTC: `2026-03-14`.
    Date,
    Source,
    Group,
    As2MessageId,
    DocumentType,
    EdiSender,
    EdiReceiver,
    BusinessNumber,
}

impl Field {
    /// What a file writer's `file_name` may hold.
    pub const FILE_NAME: &[Self] = &[
        Self::FileName,
        Self::Id,
        Self::From,
        Self::To,
        Self::Date,
        Self::Group,
        Self::As2MessageId,
        Self::DocumentType,
    ];
    /// What a route's `set_group` may hold.
    pub const GROUP: &[Self] = &[
        Self::From,
        Self::To,
        Self::Source,
        Self::DocumentType,
        Self::EdiSender,
        Self::EdiReceiver,
        Self::BusinessNumber,
    ];
    /// What a partner's `subject` may hold.
    pub const SUBJECT: &[Self] = &[Self::FileName, Self::Id, Self::From, Self::To];

    pub fn name(self) -> &'static str {
        match self {
            Self::FileName => "file_name",
            Self::Id => "id",
            Self::From => "from",
            Self::To => "to",
            Self::Date => "date",
            Self::Source => "source",
            Self::Group => "group",
            Self::As2MessageId => "as2_message_id",
            Self::DocumentType => "document_type",
            Self::EdiSender => "edi_sender",
            Self::EdiReceiver => "edi_receiver",
            Self::BusinessNumber => "business_number",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Piece {
    Text(String),
    Field(Field),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Template {
    pieces: Vec<Piece>,
}

impl Template {
    /// The error gives cause and remedy.
    pub fn parse(text: &str, allowed: &[Field]) -> Result<Self, String> {
        let unpaired = || "a brace has no counterpart; write a placeholder as in {from}".to_owned();
        let mut pieces = Vec::new();
        let mut rest = text;
        while !rest.is_empty() {
            let (literal, tail) = rest.split_at(rest.find(['{', '}']).unwrap_or(rest.len()));
            if !literal.is_empty() {
                pieces.push(Piece::Text(literal.to_owned()));
            }
            if tail.is_empty() {
                break;
            }
            let opened = tail.strip_prefix('{').ok_or_else(unpaired)?;
            let (name, tail) = opened.split_once('}').ok_or_else(unpaired)?;
            let field = allowed.iter().find(|field| field.name().eq_ignore_ascii_case(name.trim()));
            pieces.push(Piece::Field(*field.ok_or_else(|| {
                let remedy = suggest::remedy(name, allowed.iter().map(|field| field.name()));
                format!("{{{name}}} is not a placeholder here; {remedy}")
            })?));
            rest = tail;
        }
        Ok(Self { pieces })
    }

    pub(crate) fn of(field: Field) -> Self {
        Self { pieces: vec![Piece::Field(field)] }
    }

    pub fn uses(&self, field: Field) -> bool {
        self.pieces.contains(&Piece::Field(field))
    }

    pub fn render<V: AsRef<str>>(&self, mut value: impl FnMut(Field) -> V) -> String {
        let mut text = String::new();
        for piece in &self.pieces {
            match piece {
                Piece::Text(literal) => text.push_str(literal),
                Piece::Field(field) => text.push_str(value(*field).as_ref()),
            }
        }
        text
    }
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(|field| format!("{{{}}}", field.name())))
    }
}
