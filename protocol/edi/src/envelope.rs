//! What can be acknowledged, and what an acknowledgement says of it.
//!
//! Both are stored with a message as text, in fields that tabs set apart. No value holds a tab
//! or another control character. A count may be followed, within its field, by a list of groups.

use std::borrow::Cow;

/// Of one EDIFACT interchange, the groups whose sizes are stored.
pub(crate) const GROUPS_MAX: usize = 20;
pub(crate) const LIST_SEPARATOR: &str = "\x1f";
/// The length of ISA13.
const X12_NUMBER_DIGITS: usize = 9;
/// The longest reference that EDIFACT allows an interchange or a group.
const REFERENCE_BYTES_MAX: usize = 14;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Level {
    /// A TA1 or a CONTRL answers it.
    Interchange,
    /// A 997 or a 999 answers it.
    Group,
}

impl Level {
    pub fn name(self) -> &'static str {
        match self {
            Level::Interchange => "interchange",
            Level::Group => "group",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    /// It has arrived, and a verdict is to follow.
    Received,
    Accepted,
    AcceptedWithErrors,
    PartlyAccepted,
    Rejected,
}

impl Outcome {
    const ALL: [Outcome; 5] = [
        Outcome::Received,
        Outcome::Accepted,
        Outcome::AcceptedWithErrors,
        Outcome::PartlyAccepted,
        Outcome::Rejected,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Outcome::Received => "received",
            Outcome::Accepted => "accepted",
            Outcome::AcceptedWithErrors => "accepted_with_errors",
            Outcome::PartlyAccepted => "partly_accepted",
            Outcome::Rejected => "rejected",
        }
    }

    /// Whether it rejects all or a part.
    pub fn is_rejection(self) -> bool {
        matches!(self, Outcome::PartlyAccepted | Outcome::Rejected)
    }

    /// What a verdict on the whole comes to, given this verdict on one of its parts.
    pub(crate) fn given(self, part: Outcome) -> Outcome {
        use Outcome::{Accepted, AcceptedWithErrors, PartlyAccepted, Rejected};
        match (self, part) {
            (Accepted | AcceptedWithErrors, Rejected | PartlyAccepted) => PartlyAccepted,
            (Accepted, AcceptedWithErrors) => AcceptedWithErrors,
            _ => self,
        }
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Parties {
    pub sender: String,
    pub receiver: String,
}

/// An answer need not pad a number as the envelope did.
pub(crate) fn unpadded(number: &str) -> &str {
    match number.trim_start_matches('0') {
        "" if !number.is_empty() => "0",
        rest => rest,
    }
}

/// In a reference that has letters, a zero is a character like any other.
fn unpadded_if_numeric(reference: &str) -> &str {
    if is_numeric(reference) { unpadded(reference) } else { reference }
}

fn is_numeric(reference: &str) -> bool {
    !reference.is_empty() && reference.bytes().all(|byte| byte.is_ascii_digit())
}

/// An EDIFACT group's reference as the stored lists have it, if they can.
pub(crate) fn listed_group(reference: &str) -> Option<&str> {
    Some(unpadded_if_numeric(reference)).filter(|it| (1..=REFERENCE_BYTES_MAX).contains(&it.len()))
}

/// An interchange's key without the zeros before its number. A group's key has none.
fn unpadded_key(key: &str) -> Cow<'_, str> {
    match key.strip_prefix("i\t").and_then(|rest| rest.split_once('\t')) {
        Some((number, parties)) => format!("i\t{}\t{parties}", unpadded_if_numeric(number)).into(),
        None => key.into(),
    }
}

pub(crate) fn interchange_key(number: &str, sender: &str, receiver: &str) -> String {
    ["i", number, sender, receiver].join("\t")
}

/// `parties` are the sender and receiver of the interchange, then those of the group.
pub(crate) fn group_key(number: &str, function: &str, parties: [&str; 4]) -> String {
    let [a, b, c, d] = parties;
    ["g", number, function, a, b, c, d].join("\t")
}

/// An interchange or a functional group.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Envelope<'a> {
    /// Its level, number and parties.
    pub key: &'a str,
    /// How many it holds, or 0 where no verdict depends on that.
    documents: u32,
    /// A list that has, for each group, its reference and then its number of documents.
    groups: &'a str,
}

impl<'a> Envelope<'a> {
    pub(crate) fn stored(mut key: String, documents: u32, groups: &[(String, u32)]) -> String {
        key.push('\t');
        key.extend((documents > 0).then(|| documents.to_string()));
        for (reference, documents) in groups {
            key.extend([LIST_SEPARATOR, reference, LIST_SEPARATOR, &documents.to_string()]);
        }
        key
    }

    pub fn parse(stored: &'a str) -> Option<Self> {
        let (key, counts) = stored.rsplit_once('\t')?;
        let (documents, groups) = counts.split_once(LIST_SEPARATOR).unwrap_or((counts, ""));
        Some(Self { key, documents: documents.parse().unwrap_or(0), groups })
    }

    /// An acknowledgement of it has this key too, however it pads the number.
    pub fn unpadded_key(&self) -> Cow<'a, str> {
        unpadded_key(self.key)
    }

    fn groups(&self) -> impl Iterator<Item = (&'a str, u32)> {
        let mut items = self.groups.split(LIST_SEPARATOR);
        std::iter::from_fn(move || Some((items.next()?, items.next()?.parse().ok()?)))
    }

    pub fn level(&self) -> Level {
        if self.key.starts_with('g') { Level::Group } else { Level::Interchange }
    }

    pub fn control_number(&self) -> &'a str {
        self.key.split('\t').nth(1).unwrap_or_default()
    }

    /// Whether a verdict on it is one on documents: it is an X12 group or an EDIFACT interchange.
    pub fn holds_documents(&self) -> bool {
        self.level() == Level::Group || self.documents > 0
    }

    /// The sender and receiver of the interchange, and then those of the group, if it is one.
    pub fn parties(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let before = if self.level() == Level::Group { 3 } else { 2 };
        let mut names = self.key.split('\t').skip(before);
        std::iter::from_fn(move || names.next().zip(names.next()))
    }
}

/// One verdict of a 997, 999, TA1 or CONTRL.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Acknowledgement<'a> {
    pub document_type: &'a str,
    /// That of the envelope that it answers, but for the padding of the number.
    pub key: &'a str,
    pub outcome: Outcome,
    /// The documents and the EDIFACT groups that it rejects one by one.
    pub(crate) rejected: u32,
    /// A list of those groups' references.
    pub(crate) rejected_groups: &'a str,
}

impl<'a> Acknowledgement<'a> {
    pub(crate) fn stored(&self) -> String {
        let Self { document_type, key, outcome, rejected, rejected_groups: groups } = self;
        let separator = if groups.is_empty() { "" } else { LIST_SEPARATOR };
        format!("{document_type}\t{}\t{rejected}{separator}{groups}\t{key}", outcome.name())
    }

    pub fn parse(stored: &'a str) -> Option<Self> {
        let mut fields = stored.splitn(4, '\t');
        let (document_type, outcome) = (fields.next()?, fields.next()?);
        let outcome = Outcome::ALL.into_iter().find(|known| known.name() == outcome)?;
        let (counts, key) = (fields.next()?, fields.next()?);
        let (rejected, rejected_groups) = counts.split_once(LIST_SEPARATOR).unwrap_or((counts, ""));
        Some(Self {
            document_type,
            key,
            outcome,
            rejected: rejected.parse().ok()?,
            rejected_groups,
        })
    }

    pub fn level(&self) -> Level {
        if self.key.starts_with('g') { Level::Group } else { Level::Interchange }
    }

    /// The number that it answers.
    pub fn control_number(&self) -> &'a str {
        self.key.split('\t').nth(1).unwrap_or_default()
    }

    /// See [`Envelope::unpadded_key`].
    pub fn unpadded_key(&self) -> Cow<'a, str> {
        unpadded_key(self.key)
    }

    /// The ways in which the answered message's identifiers may have the number, best first.
    ///
    /// An EDIFACT reference is text, so `042` and `42` can be two interchanges. The number as it is
    /// written therefore comes first, and the others serve partners that treat it as a number.
    pub fn spellings(&self) -> Vec<String> {
        let written = self.control_number();
        let mut spellings = vec![written.to_owned()];
        if self.level() == Level::Interchange && is_numeric(written) {
            let number = unpadded(written);
            let is_x12 = self.document_type == "TA1";
            let widest = if is_x12 { X12_NUMBER_DIGITS } else { REFERENCE_BYTES_MAX };
            let widths = (number.len()..=widest).rev().filter(|&width| width != written.len());
            spellings.extend(widths.map(|width| format!("{number:0>width$}")));
        }
        spellings
    }

    /// Whether it answers that envelope, given that the envelope has the number in this spelling.
    pub fn answers(&self, envelope: &Envelope<'_>, spelling: &str) -> bool {
        let own = self.key.split('\t').enumerate();
        own.map(|(at, field)| if at == 1 { spelling } else { field }).eq(envelope.key.split('\t'))
    }

    /// A CONTRL may accept an interchange and reject each of its groups or messages. Only the
    /// interchange itself shows that none is left.
    pub fn outcome_for(&self, envelope: &Envelope<'_>) -> Outcome {
        let is_rejected = |group| self.rejected_groups.split(LIST_SEPARATOR).any(|it| it == group);
        // A rejected group has been counted as one document so far.
        let further = envelope.groups().filter(|(group, _)| is_rejected(*group));
        let rejected = further.fold(self.rejected, |rejected, (_, documents)| {
            rejected.saturating_add(documents).saturating_sub(1)
        });
        let rejects_all = (1..=rejected).contains(&envelope.documents);
        if rejects_all { Outcome::Rejected } else { self.outcome }
    }
}
