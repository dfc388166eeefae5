//! The words by which an index finds a message.
//!
//! A word is a kind and a hash of a value, so no user's text reaches a tokenizer or a query's syntax.
//! An index only narrows a search: [`Filter::matches`] has the last say. A cluster stores the words,
//! so changing one takes a migration.

use std::hash::Hasher;

use consign_edi::{Acknowledgement, Field};
use consign_model::{AckStatus, Facts};
use siphasher::sip::SipHasher13;

use crate::{DOCUMENT_TYPE, Filter, ListedMessage, StateSummary, bare, searchable};

const CONTROL_NUMBER: &str = Field::ControlNumber.name();

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum WordKind {
    SameContent = b'a',
    SameControlNumber = b'b',
    Answers = b'c',
    Direction = b'd',
    Cause = b'e',
    From = b'f',
    Group = b'g',
    Ack = b'h',
    /// Only a cluster has these. The hash is a time, so that they sort by it.
    AckCheck = b'i',
    DocumentType = b'k',
    NeedsAttention = b'n',
    Searchable = b'q',
    Target = b'r',
    Source = b's',
    To = b't',
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Word {
    pub kind: WordKind,
    pub hash: u64,
}

impl Word {
    fn new<'a>(kind: WordKind, values: impl IntoIterator<Item = &'a [u8]>) -> Word {
        let mut hasher = SipHasher13::new();
        for value in values {
            hasher.write(value);
            hasher.write_u8(0xff);
        }
        Word { kind, hash: hasher.finish() }
    }

    fn exact(kind: WordKind, value: &str) -> Word {
        Word::new(kind, [value.as_bytes()])
    }

    fn folded(kind: WordKind, value: &str) -> Word {
        Word::exact(kind, &bare(value).to_lowercase())
    }

    fn of_parties<'a>(
        kind: WordKind,
        facts: &'a Facts,
        values: impl IntoIterator<Item = &'a [u8]>,
    ) -> Word {
        Word::new(kind, [facts.from.as_bytes(), facts.to.as_bytes()].into_iter().chain(values))
    }

    /// That of every message in which this party acknowledges the envelope.
    pub(crate) fn of_answers(from: &str, unpadded_key: &str) -> Word {
        Word::new(WordKind::Answers, [from, unpadded_key].map(str::as_bytes))
    }

    /// That of every message whose acknowledgement is pending, overdue or rejected.
    fn of_unaccepted() -> Word {
        Word::new(WordKind::Ack, [])
    }
}

/// A word can occur more than once.
pub fn words_of(facts: &Facts, summary: &StateSummary) -> Vec<Word> {
    let mut words = Vec::with_capacity(24);
    words.push(Word::exact(WordKind::Direction, facts.direction.name()));
    words.push(Word::exact(WordKind::Source, &facts.source));
    words.push(Word::exact(WordKind::From, &facts.from));
    words.push(Word::exact(WordKind::To, &facts.to));
    let relayed_to = summary.partners.iter().filter(|&partner| *partner != facts.to);
    words.extend(relayed_to.map(|partner| Word::exact(WordKind::To, partner)));
    words.push(Word::exact(WordKind::Group, &summary.group));
    words.extend(summary.targets.iter().map(|target| Word::exact(WordKind::Target, target)));
    let types = facts.identifiers.all(DOCUMENT_TYPE);
    words.extend(types.map(|it| Word::folded(WordKind::DocumentType, it)));
    words.extend(searchable(facts).map(|value| Word::folded(WordKind::Searchable, value)));
    for answer in answers(facts) {
        // The envelope may pad the number otherwise, so both go by the unpadded one.
        words.push(Word::of_answers(&facts.from, &answer.unpadded_key()));
    }
    if let Some(status) = summary.ack_status() {
        words.push(Word::exact(WordKind::Ack, status.name()));
        words.extend((status != AckStatus::Accepted).then(Word::of_unaccepted));
    }
    if summary.needs_attention {
        words.push(Word::new(WordKind::NeedsAttention, []));
    }
    for cause in &summary.causes {
        words.push(Word::new(WordKind::Cause, [&cause.0.to_le_bytes()[..]]));
    }
    if summary.is_meant {
        let digests = facts.parts.iter().map(|part| &part.digest[..]);
        words.push(Word::of_parties(WordKind::SameContent, facts, digests));
        words.extend(control_numbers(facts).map(|(word, _)| word));
    }
    words
}

/// Each with the word that its duplicates share.
pub fn control_numbers(facts: &Facts) -> impl Iterator<Item = (Word, &str)> {
    facts.identifiers.all(CONTROL_NUMBER).map(|number| {
        (Word::of_parties(WordKind::SameControlNumber, facts, [number.as_bytes()]), number)
    })
}

impl StateSummary {
    /// Whether the same facts have other words with this summary than with that one.
    pub fn has_other_words_than(&self, other: &StateSummary) -> bool {
        let [own, others] = [self, other]
            .map(|it| (&it.group, &it.targets, it.is_meant, it.needs_attention, &it.causes));
        own != others || self.partners != other.partners || self.ack_status() != other.ack_status()
    }
}

impl ListedMessage {
    pub fn words(&self) -> Vec<Word> {
        words_of(&self.facts, &self.summary)
    }
}

impl Filter {
    /// The words that every message has which it selects. Those that are usually rarer come first.
    pub fn words(&self) -> Vec<Word> {
        let searched = [&self.q, &self.file_name, &self.as2_message_id, &self.reference];
        let searched = searched.into_iter().flatten();
        let mut words: Vec<_> = searched.map(|it| Word::folded(WordKind::Searchable, it)).collect();
        if let Some(cause) = self.cause {
            words.push(Word::new(WordKind::Cause, [&cause.0.to_le_bytes()[..]]));
        }
        if self.needs_attention == Some(true) {
            words.push(Word::new(WordKind::NeedsAttention, []));
        }
        match self.acks[..] {
            [] => {}
            [status] => words.push(Word::exact(WordKind::Ack, status.name())),
            _ if self.acks.contains(&AckStatus::Accepted) => {}
            _ => words.push(Word::of_unaccepted()),
        }
        let exact = [
            (WordKind::Group, self.group.as_deref()),
            (WordKind::From, self.from.as_deref()),
            (WordKind::To, self.to.as_deref()),
            (WordKind::Target, self.target.as_deref()),
            (WordKind::Source, self.source.as_deref()),
        ];
        words.extend(exact.into_iter().filter_map(|(kind, it)| Some(Word::exact(kind, it?))));
        words.extend(self.document_type.iter().map(|it| Word::folded(WordKind::DocumentType, it)));
        words.extend(self.direction.map(|it| Word::exact(WordKind::Direction, it.name())));
        words
    }

    /// Every message within its scope has one of these words. There are none if it has no scope,
    /// or if [`Filter::words`] narrow it further anyway.
    pub fn scope_words(&self) -> Vec<Word> {
        let mut parties = [&self.from, &self.to].into_iter().flatten();
        if self.q.is_some() || parties.any(|name| self.scope.has_partner(name)) {
            return Vec::new();
        }
        let partners = self.scope.partners().into_iter().flatten();
        let targets = self.scope.targets().into_iter().flatten();
        partners
            .flat_map(|name| [WordKind::From, WordKind::To].map(|kind| Word::exact(kind, name)))
            .chain(targets.map(|name| Word::exact(WordKind::Target, name)))
            .collect()
    }
}

/// The EDI acknowledgements in a message.
pub(crate) fn answers(facts: &Facts) -> impl Iterator<Item = Acknowledgement<'_>> {
    facts.identifiers.all(Field::Acknowledgement.name()).filter_map(Acknowledgement::parse)
}
