//! What can be acknowledged, and what an acknowledgement says of it.
//!
//! Both are stored with a message as text, in fields that tabs set apart. No value holds a tab.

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

    /// What a verdict on the whole comes to, given that some of its documents are rejected.
    pub(crate) fn despite(self, rejected: u32) -> Outcome {
        match self {
            Outcome::Accepted | Outcome::AcceptedWithErrors if rejected > 0 => {
                Outcome::PartlyAccepted
            }
            outcome => outcome,
        }
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Parties {
    pub sender: String,
    pub receiver: String,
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
    /// Its level, number and parties. An acknowledgement of it has the same key.
    pub key: &'a str,
    /// How many it holds, or 0 where no verdict depends on that.
    documents: u32,
}

impl<'a> Envelope<'a> {
    pub(crate) fn stored(mut key: String, documents: u32) -> String {
        key.push('\t');
        key.extend((documents > 0).then(|| documents.to_string()));
        key
    }

    pub fn parse(stored: &'a str) -> Option<Self> {
        let (key, documents) = stored.rsplit_once('\t')?;
        Some(Self { key, documents: documents.parse().unwrap_or(0) })
    }

    pub fn level(&self) -> Level {
        if self.key.starts_with('g') { Level::Group } else { Level::Interchange }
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
    /// That of the envelope that it answers.
    pub key: &'a str,
    pub outcome: Outcome,
    /// The documents that it rejects one by one.
    pub(crate) rejected: u32,
}

impl<'a> Acknowledgement<'a> {
    pub(crate) fn stored(&self) -> String {
        let Self { document_type, key, outcome, rejected } = self;
        format!("{document_type}\t{}\t{rejected}\t{key}", outcome.name())
    }

    pub fn parse(stored: &'a str) -> Option<Self> {
        let mut fields = stored.splitn(4, '\t');
        let (document_type, outcome) = (fields.next()?, fields.next()?);
        let outcome = Outcome::ALL.into_iter().find(|known| known.name() == outcome)?;
        Some(Self {
            document_type,
            outcome,
            rejected: fields.next()?.parse().ok()?,
            key: fields.next()?,
        })
    }

    pub fn level(&self) -> Level {
        if self.key.starts_with('g') { Level::Group } else { Level::Interchange }
    }

    /// The number that it answers, which is among the answered message's identifiers.
    pub fn control_number(&self) -> &'a str {
        self.key.split('\t').nth(1).unwrap_or_default()
    }

    /// A CONTRL may accept an interchange and reject each of its messages. Only the interchange
    /// itself shows that none is left.
    pub fn outcome_for(&self, envelope: &Envelope<'_>) -> Outcome {
        let rejects_all = (1..=self.rejected).contains(&envelope.documents);
        if rejects_all { Outcome::Rejected } else { self.outcome }
    }
}
