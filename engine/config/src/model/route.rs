//! One route and its conditions.

use std::fmt;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use smol_str::SmolStr;

use super::{DEFAULT_GROUP, Template};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Direction {
    #[default]
    Inbound,
    Outbound,
}

impl Direction {
    pub fn name(self) -> &'static str {
        match self {
            Self::Inbound => "inbound",
            Self::Outbound => "outbound",
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Route {
    pub name: SmolStr,
    pub conditions: Conditions,
    pub targets: Vec<SmolStr>,
    /// These get the message once all of `targets` have.
    pub then: Vec<SmolStr>,
    pub set_group: Option<Template>,
}

/// A route matches if every condition does. A list matches if it is empty or any of its values does.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Conditions {
    pub direction: Vec<Direction>,
    pub source: Vec<SmolStr>,
    pub from: Vec<SmolStr>,
    pub to: Vec<SmolStr>,
    pub file_name: Option<Globs>,
    pub content_type: Option<Globs>,
    pub group: Vec<SmolStr>,
    pub document_type: Vec<SmolStr>,
    pub edi_sender: Vec<SmolStr>,
    pub edi_receiver: Vec<SmolStr>,
}

/// What routes can see of a message. The EDI fields are lists because one file may hold several
/// interchanges: a condition needs any one value, and a template takes the first.
#[derive(Debug, Clone, Copy, Default)]
pub struct RouteInput<'a> {
    pub direction: Direction,
    pub source: &'a str,
    pub from: &'a str,
    pub to: &'a str,
    pub file_name: Option<&'a str>,
    /// Parameters such as `charset` are ignored.
    pub content_type: Option<&'a str>,
    /// The group that the sender or the poller asked for.
    pub group: Option<&'a str>,
    pub document_types: &'a [SmolStr],
    pub edi_senders: &'a [SmolStr],
    pub edi_receivers: &'a [SmolStr],
    /// Empty unless the document names more than one sender or receiver.
    pub edi_envelopes: &'a [EdiParties],
    pub business_numbers: &'a [SmolStr],
}

/// The names that one EDI envelope is from and for: those of the interchange, then of the group.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct EdiParties {
    pub senders: Vec<SmolStr>,
    pub receivers: Vec<SmolStr>,
}

/// A condition that a message does not meet.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mismatch {
    /// The condition's key, such as `from`.
    pub condition: &'static str,
    pub expected: Vec<String>,
    /// Empty if the message has no such value.
    pub actual: Vec<String>,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let actual = if self.actual.is_empty() { "not set".into() } else { self.actual.join(", ") };
        let expected = self.expected.join(" or ");
        write!(f, "{} is {actual}, and the route asks for {expected}", self.condition)
    }
}

/// One condition beside the message's value, so that matching and explaining share one table.
enum Test<'a> {
    Direction(&'a [Direction], Direction),
    Name(&'a [SmolStr], &'a str),
    Pattern(Option<&'a Globs>, Option<&'a str>),
    Edi(&'a [SmolStr], &'a [SmolStr]),
}

impl Test<'_> {
    fn passes(&self) -> bool {
        match *self {
            Self::Direction(wanted, actual) => wanted.is_empty() || wanted.contains(&actual),
            Self::Name(wanted, actual) => wanted.is_empty() || wanted.iter().any(|w| w == actual),
            Self::Pattern(wanted, actual) => {
                wanted.is_none_or(|globs| actual.is_some_and(|actual| globs.is_match(actual)))
            }
            Self::Edi(wanted, actual) => {
                let is_wanted =
                    |a: &SmolStr| wanted.iter().any(|w| w.eq_ignore_ascii_case(a.trim()));
                wanted.is_empty() || actual.iter().any(is_wanted)
            }
        }
    }

    fn mismatch(&self, condition: &'static str) -> Mismatch {
        fn texts(values: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
            values.into_iter().map(|value| value.to_string()).collect()
        }
        let (expected, actual) = match *self {
            Self::Direction(wanted, actual) => {
                (texts(wanted.iter().map(|direction| direction.name())), texts([actual.name()]))
            }
            Self::Name(wanted, actual) => (texts(wanted), texts([actual])),
            Self::Pattern(wanted, actual) => {
                (texts(wanted.into_iter().flat_map(Globs::patterns)), texts(actual))
            }
            Self::Edi(wanted, actual) => (texts(wanted), texts(actual)),
        };
        Mismatch { condition, expected, actual }
    }
}

impl Conditions {
    pub(super) fn are_met(&self, input: &RouteInput<'_>) -> bool {
        self.tests(input).iter().all(|(_, test)| test.passes())
    }

    pub(super) fn ask_for_edi_parties(&self) -> bool {
        !self.edi_sender.is_empty() || !self.edi_receiver.is_empty()
    }

    pub(super) fn take_envelope(&self, parties: &EdiParties) -> bool {
        Test::Edi(&self.edi_sender, &parties.senders).passes()
            && Test::Edi(&self.edi_receiver, &parties.receivers).passes()
    }

    pub(super) fn mismatches(&self, input: &RouteInput<'_>) -> Vec<Mismatch> {
        let failed = self.tests(input).into_iter().filter(|(_, test)| !test.passes());
        failed.map(|(condition, test)| test.mismatch(condition)).collect()
    }

    /// Cheap tests come first.
    fn tests<'a>(&'a self, input: &RouteInput<'a>) -> [(&'static str, Test<'a>); 10] {
        let media_type = input.content_type.and_then(|text| text.split(';').next()).map(str::trim);
        [
            ("direction", Test::Direction(&self.direction, input.direction)),
            ("source", Test::Name(&self.source, input.source)),
            ("from", Test::Name(&self.from, input.from)),
            ("to", Test::Name(&self.to, input.to)),
            ("group", Test::Name(&self.group, input.group.unwrap_or(DEFAULT_GROUP))),
            ("document_type", Test::Edi(&self.document_type, input.document_types)),
            ("edi_sender", Test::Edi(&self.edi_sender, input.edi_senders)),
            ("edi_receiver", Test::Edi(&self.edi_receiver, input.edi_receivers)),
            ("file_name", Test::Pattern(self.file_name.as_ref(), input.file_name)),
            ("content_type", Test::Pattern(self.content_type.as_ref(), media_type)),
        ]
    }
}

/// Shell-style patterns, of which any may match. Letter case does not count.
#[derive(Clone)]
pub struct Globs {
    patterns: Vec<String>,
    set: GlobSet,
}

impl Globs {
    pub fn new(patterns: Vec<String>) -> Result<Self, globset::Error> {
        let mut builder = GlobSetBuilder::new();
        for pattern in &patterns {
            builder.add(GlobBuilder::new(pattern).case_insensitive(true).build()?);
        }
        Ok(Self { set: builder.build()?, patterns })
    }

    pub fn is_match(&self, text: impl AsRef<std::path::Path>) -> bool {
        self.set.is_match(text)
    }

    pub fn patterns(&self) -> &[String] {
        &self.patterns
    }
}

impl PartialEq for Globs {
    fn eq(&self, other: &Self) -> bool {
        self.patterns == other.patterns
    }
}

impl fmt::Debug for Globs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.patterns.fmt(f)
    }
}
