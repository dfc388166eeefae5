//! The conditions of a route, and how a message meets them.

use std::fmt;

use consign_model::DEFAULT_GROUP;
use schemars::JsonSchema;
use serde::Deserialize;
use smol_str::SmolStr;

use super::tags::Tag;
use crate::define_formats;
use crate::formats::{self, Format, List, Text};
use crate::read::Setting;
use crate::values::Globs;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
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

/// What an interchange's test indicator says.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum EdiUsage {
    Production,
    Test,
}

impl EdiUsage {
    pub fn name(self) -> &'static str {
        match self {
            Self::Production => "production",
            Self::Test => "test",
        }
    }
}

/// A route matches if every condition does. A list matches if any of its values does.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Conditions {
    #[serde(with = "List::<OneDirection>")]
    #[schemars(extend("x-group" = "When all of these match"))]
    pub direction: Vec<Direction>,
    /// Names of stations or partners.
    #[serde(with = "List::<formats::PartyName>")]
    pub from: Vec<SmolStr>,
    /// Names of stations or partners.
    #[serde(with = "List::<formats::PartyName>")]
    pub to: Vec<SmolStr>,
    /// Of the partner that sends an inbound message, or gets an outbound one.
    #[serde(with = "List::<Tag>")]
    #[schemars(title = "Partner's tag", example = &["retail"])]
    pub tag: Vec<SmolStr>,
    /// Names of sources, or api.
    #[serde(with = "List::<formats::SourceName>")]
    pub source: Vec<SmolStr>,
    #[serde(with = "formats::Patterns")]
    #[schemars(example = &"*.edi")]
    pub file_name: Option<Globs>,
    #[serde(with = "MediaTypes")]
    #[schemars(example = &"application/edi-*")]
    pub content_type: Option<Globs>,
    /// Of any document in the file.
    #[serde(with = "List::<DocumentType>")]
    #[schemars(example = &["850", "ORDERS"])]
    pub document_type: Vec<SmolStr>,
    /// An ID in any envelope of the file.
    #[serde(with = "List::<WholeValue>")]
    #[schemars(title = "EDI sender")]
    pub edi_sender: Vec<SmolStr>,
    /// An ID in any envelope of the file.
    #[serde(with = "List::<WholeValue>")]
    #[schemars(title = "EDI receiver")]
    pub edi_receiver: Vec<SmolStr>,
    /// By the test indicator of the interchange. What is not EDI counts as production.
    #[serde(with = "OneUsage")]
    #[schemars(title = "Test or production")]
    pub usage: Option<EdiUsage>,
    /// The group that the message came with.
    #[serde(with = "Groups")]
    pub group: Vec<SmolStr>,
}

define_formats! {
    OneDirection: Direction = Setting::read, written as Direction {};
    OneUsage: EdiUsage = Setting::read, written as EdiUsage {};
    MediaTypes: Globs = media_types, written as formats::Patterns {};
    pub(super) DocumentType: SmolStr = document_type, written as Text {};
    WholeValue: SmolStr = whole_value, written as Text {};
    Groups: Vec<SmolStr> = groups, written as List<Text> {};
}

/// For a condition that is compared whole. A pattern in it would never match.
fn whole_value(setting: &Setting) -> Option<SmolStr> {
    match setting.text()? {
        text if text.starts_with('!') => setting.refuse(format!(
            "{text:?} would never match, as a condition cannot be negated; list the values that \
             should match"
        )),
        text if text.contains(['*', '?']) => setting.refuse(format!(
            "{text:?} would never match, as this condition takes no pattern; list the values, or \
             remove the key to match any"
        )),
        text => Some(text),
    }
}

fn document_type(setting: &Setting) -> Option<SmolStr> {
    let text = whole_value(setting)?;
    if text.chars().all(|it| it.is_alphanumeric() || matches!(it, '_' | '-')) {
        return Some(text);
    }
    setting.refuse(format!(
        "{text:?} is not a document type; write one such as \"850\" or \"ORDERS\", and several as \
         [\"850\", \"810\"]"
    ))
}

fn media_types(setting: &Setting) -> Option<Globs> {
    let globs = formats::Patterns::read(setting)?;
    match globs.patterns().iter().find(|pattern| pattern.contains(';')) {
        Some(pattern) => setting.refuse(format!(
            "{pattern:?} would never match, as parameters such as charset are ignored; keep only \
             what comes before the semicolon"
        )),
        None => Some(globs),
    }
}

/// A `group` with a placeholder is no condition: the route reads it as `set_group`.
pub(super) fn is_group_template(group: &Setting) -> bool {
    group.node.text().is_some_and(|text| text.contains('{'))
}

fn groups(setting: &Setting) -> Option<Vec<SmolStr>> {
    if is_group_template(setting) {
        return Some(Vec::new());
    }
    let group = |it: &Setting| whole_value(it).and_then(|_| formats::GroupName::read(it));
    Some(setting.elements().iter().filter_map(group).collect())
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
    /// Empty unless an interchange is a test.
    pub edi_usages: &'a [SmolStr],
}

/// The names that one EDI envelope is from and for: those of the interchange, then of the group.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct EdiParties {
    pub senders: Vec<SmolStr>,
    pub receivers: Vec<SmolStr>,
}

/// The `condition` of a [`Mismatch`] whose `actual` are the routes that leave a fallback unused.
pub(super) const FALLBACK: &str = "fallback";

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
        if self.condition == FALLBACK {
            return write!(f, "it is a fallback, and {} took the message", self.actual.join(", "));
        }
        let actual = if self.actual.is_empty() { "not set".into() } else { self.actual.join(", ") };
        let expected = self.expected.join(" or ");
        write!(f, "{} is {actual}, and the route asks for {expected}", self.condition)
    }
}

/// One condition beside the message's value, so that matching and explaining share one table.
enum Comparison<'a> {
    Direction(&'a [Direction], Direction),
    Name(&'a [SmolStr], &'a str),
    Pattern(Option<&'a Globs>, Option<&'a str>),
    AnyOf(&'a [SmolStr], &'a [SmolStr]),
    /// A file goes whole, so one that mixes test and production is neither.
    Usage(Option<EdiUsage>, &'a [SmolStr]),
}

impl Comparison<'_> {
    fn passes(&self) -> bool {
        match *self {
            Self::Direction(wanted, actual) => wanted.is_empty() || wanted.contains(&actual),
            Self::Name(wanted, actual) => wanted.is_empty() || wanted.iter().any(|w| w == actual),
            Self::Pattern(wanted, actual) => {
                wanted.is_none_or(|globs| actual.is_some_and(|actual| globs.is_match(actual)))
            }
            Self::AnyOf(wanted, actual) => {
                let is_wanted =
                    |a: &SmolStr| wanted.iter().any(|w| w.eq_ignore_ascii_case(a.trim()));
                wanted.is_empty() || actual.iter().any(is_wanted)
            }
            Self::Usage(wanted, actual) => {
                wanted.is_none_or(|wanted| usages(actual).all(|it| it == wanted.name()))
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
            Self::AnyOf(wanted, actual) => (texts(wanted), texts(actual)),
            Self::Usage(wanted, actual) => {
                let actual: Vec<_> = usages(actual).collect();
                (texts(wanted.map(EdiUsage::name)), vec![actual.join(" mixed with ")])
            }
        };
        Mismatch { condition, expected, actual }
    }
}

fn usages(named: &[SmolStr]) -> impl Iterator<Item = &str> {
    let implied = named.is_empty().then_some(EdiUsage::Production.name());
    named.iter().map(SmolStr::as_str).chain(implied)
}

impl Conditions {
    pub(super) fn are_met(&self, input: &RouteInput<'_>, tags: &[SmolStr]) -> bool {
        self.tests(input, tags).iter().all(|(_, test)| test.passes())
    }

    pub(super) fn ask_for_edi_parties(&self) -> bool {
        !self.edi_sender.is_empty() || !self.edi_receiver.is_empty()
    }

    pub(super) fn take_envelope(&self, parties: &EdiParties) -> bool {
        Comparison::AnyOf(&self.edi_sender, &parties.senders).passes()
            && Comparison::AnyOf(&self.edi_receiver, &parties.receivers).passes()
    }

    pub(super) fn mismatches(&self, input: &RouteInput<'_>, tags: &[SmolStr]) -> Vec<Mismatch> {
        let failed = self.tests(input, tags).into_iter().filter(|(_, test)| !test.passes());
        failed.map(|(condition, test)| test.mismatch(condition)).collect()
    }

    /// Cheap tests come first. `tags` are those of the message's partner.
    fn tests<'a>(
        &'a self,
        input: &RouteInput<'a>,
        tags: &'a [SmolStr],
    ) -> [(&'static str, Comparison<'a>); 12] {
        let media_type = input.content_type.and_then(|text| text.split(';').next()).map(str::trim);
        [
            ("direction", Comparison::Direction(&self.direction, input.direction)),
            ("source", Comparison::Name(&self.source, input.source)),
            ("from", Comparison::Name(&self.from, input.from)),
            ("to", Comparison::Name(&self.to, input.to)),
            ("group", Comparison::Name(&self.group, input.group.unwrap_or(DEFAULT_GROUP))),
            ("tag", Comparison::AnyOf(&self.tag, tags)),
            ("usage", Comparison::Usage(self.usage, input.edi_usages)),
            ("document_type", Comparison::AnyOf(&self.document_type, input.document_types)),
            ("edi_sender", Comparison::AnyOf(&self.edi_sender, input.edi_senders)),
            ("edi_receiver", Comparison::AnyOf(&self.edi_receiver, input.edi_receivers)),
            ("file_name", Comparison::Pattern(self.file_name.as_ref(), input.file_name)),
            ("content_type", Comparison::Pattern(self.content_type.as_ref(), media_type)),
        ]
    }
}
