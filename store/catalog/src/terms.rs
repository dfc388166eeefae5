//! The words by which the index finds a message.
//!
//! A word is a letter for its kind and a hash of its value, so no user's text reaches FTS5's
//! tokenizer or query syntax. The index only narrows a search: [`Filter::matches`] has the last say.

use consign_edi::{Acknowledgement, Field};
use consign_model::Facts;
use std::hash::Hasher;

use siphasher::sip::SipHasher13;

use consign_search::{DOCUMENT_TYPE, Filter, ListedMessage, StateSummary, bare, searchable};

const CONTROL_NUMBER: &str = consign_edi::Field::ControlNumber.name();
const HASH_DIGITS: u32 = 12;

#[derive(Clone, Copy)]
#[repr(u8)]
pub(crate) enum Kind {
    SameContent = b'a',
    SameControlNumber = b'b',
    Answers = b'c',
    Direction = b'd',
    Cause = b'e',
    From = b'f',
    Group = b'g',
    DocumentType = b'k',
    NeedsAttention = b'n',
    Searchable = b'q',
    Target = b'r',
    Source = b's',
    To = b't',
}

#[derive(Default)]
struct Words(String);

impl Words {
    fn push<'a>(&mut self, kind: Kind, values: impl IntoIterator<Item = &'a [u8]>) {
        let mut hasher = SipHasher13::new();
        for value in values {
            hasher.write(value);
            hasher.write_u8(0xff);
        }
        let hash = hasher.finish();
        let digit = |place| char::from_digit((hash >> (5 * place)) as u32 & 31, 32);
        self.0.push(char::from(kind as u8));
        self.0.extend((0..HASH_DIGITS).filter_map(digit));
        self.0.push(' ');
    }

    fn push_exact(&mut self, kind: Kind, value: &str) {
        self.push(kind, [value.as_bytes()]);
    }

    fn push_folded(&mut self, kind: Kind, value: &str) {
        self.push_exact(kind, &bare(value).to_lowercase());
    }

    fn push_of_parties<'a>(
        &mut self,
        kind: Kind,
        entry: &'a ListedMessage,
        values: impl Iterator<Item = &'a [u8]>,
    ) {
        let parties = [entry.facts.from.as_bytes(), entry.facts.to.as_bytes()];
        self.push(kind, parties.into_iter().chain(values));
    }
}

pub(crate) fn of(entry: &ListedMessage) -> String {
    let (ListedMessage { facts, summary, .. }, mut words) =
        (entry, Words(String::with_capacity(256)));
    words.push_exact(Kind::Direction, facts.direction.name());
    words.push_exact(Kind::Source, &facts.source);
    words.push_exact(Kind::From, &facts.from);
    words.push_exact(Kind::To, &facts.to);
    words.push_exact(Kind::Group, &summary.group);
    summary.targets.iter().for_each(|target| words.push_exact(Kind::Target, target));
    facts.identifiers.all(DOCUMENT_TYPE).for_each(|it| words.push_folded(Kind::DocumentType, it));
    searchable(facts).for_each(|value| words.push_folded(Kind::Searchable, value));
    for answer in answers(facts) {
        words.push(Kind::Answers, [&*facts.to, &facts.from, answer.key].map(str::as_bytes));
    }
    if summary.needs_attention {
        words.push(Kind::NeedsAttention, []);
    }
    for cause in &summary.causes {
        words.push(Kind::Cause, [&cause.0.to_le_bytes()[..]]);
    }
    if summary.is_meant {
        let digests = facts.parts.iter().map(|part| &part.digest[..]);
        words.push_of_parties(Kind::SameContent, entry, digests);
        for number in facts.identifiers.all(CONTROL_NUMBER) {
            words.push_of_parties(Kind::SameControlNumber, entry, [number.as_bytes()].into_iter());
        }
    }
    words.0
}

/// Whether the same facts have other words with the one summary than with the other.
pub(crate) fn differ(a: &StateSummary, b: &StateSummary) -> bool {
    (&a.group, &a.targets, a.is_meant, a.needs_attention, &a.causes)
        != (&b.group, &b.targets, b.is_meant, b.needs_attention, &b.causes)
}

/// The word of every message that acknowledges this envelope of the entry.
pub(crate) fn of_answers_to(entry: &ListedMessage, key: &str) -> String {
    let mut words = Words::default();
    words.push(Kind::Answers, [&*entry.facts.from, &entry.facts.to, key].map(str::as_bytes));
    words.0
}

/// The entry's control number that has this word.
pub(crate) fn control_number<'a>(entry: &'a ListedMessage, word: &str) -> Option<&'a str> {
    entry.facts.identifiers.all(CONTROL_NUMBER).find(|number| {
        let mut words = Words::default();
        words.push_of_parties(Kind::SameControlNumber, entry, [number.as_bytes()].into_iter());
        words.0.trim_end() == word
    })
}

/// The words that every message has which the filter selects. To FTS5, a space means "and".
pub(crate) fn required_by(filter: &Filter) -> String {
    let mut words = Words::default();
    let exact = [
        (Kind::Direction, filter.direction.map(|direction| direction.name())),
        (Kind::Source, filter.source.as_deref()),
        (Kind::From, filter.from.as_deref()),
        (Kind::To, filter.to.as_deref()),
        (Kind::Group, filter.group.as_deref()),
        (Kind::Target, filter.target.as_deref()),
    ];
    for (kind, value) in exact {
        value.into_iter().for_each(|value| words.push_exact(kind, value));
    }
    if filter.needs_attention == Some(true) {
        words.push(Kind::NeedsAttention, []);
    }
    if let Some(cause) = filter.cause {
        words.push(Kind::Cause, [&cause.0.to_le_bytes()[..]]);
    }
    filter.document_type.iter().for_each(|value| words.push_folded(Kind::DocumentType, value));
    let searched = [&filter.q, &filter.file_name, &filter.as2_message_id, &filter.reference];
    searched.into_iter().flatten().for_each(|value| words.push_folded(Kind::Searchable, value));
    words.0
}

/// The EDI acknowledgements in a message.
pub(crate) fn answers(facts: &Facts) -> impl Iterator<Item = Acknowledgement<'_>> {
    facts.identifiers.all(Field::Acknowledgement.name()).filter_map(Acknowledgement::parse)
}
