//! Words as FTS5 holds them: a letter for the kind, and digits of the hash.

use consign_search::{Filter, ListedMessage, Word, control_numbers};

const HASH_DIGITS: u32 = 12;

/// To FTS5, a space means "and".
pub(crate) fn text(words: &[Word]) -> String {
    let mut text = String::with_capacity(words.len() * (HASH_DIGITS as usize + 2));
    for word in words {
        let digit = |place| char::from_digit((word.hash >> (5 * place)) as u32 & 31, 32);
        text.push(char::from(word.kind as u8));
        text.extend((0..HASH_DIGITS).filter_map(digit));
        text.push(' ');
    }
    text
}

pub(crate) fn of(entry: &ListedMessage) -> String {
    text(&entry.words())
}

pub(crate) fn required_by(filter: &Filter) -> String {
    let all = text(&filter.words());
    match text(&filter.scope_words()).trim_end().replace(' ', " OR ") {
        any if any.is_empty() => all,
        any if all.is_empty() => any,
        any => format!("{all}AND ({any})"),
    }
}

/// The entry's control number that has this word.
pub(crate) fn control_number<'a>(entry: &'a ListedMessage, word: &str) -> Option<&'a str> {
    let mut numbers = control_numbers(&entry.facts);
    numbers.find(|(own, _)| text(&[*own]).trim_end() == word).map(|(_, number)| number)
}
