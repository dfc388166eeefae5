//! Hides the secrets in a text that is not TOML, line by line, so that a person can mend it.
//!
//! A hidden line ends in a comment with its number, and comes back only if it is unchanged. A line
//! that cannot be read alone is hidden if it could hold a secret.

use std::collections::HashMap;

use super::mask;
use super::secrecy::SecretRules;
use crate::values::MASK;

const LONG_QUOTES: [&str; 2] = ["\"\"\"", "'''"];

pub(super) fn hide(text: &str, rules: &SecretRules<'_>) -> String {
    let shown = |(line, hidden): (&str, Option<String>)| match hidden {
        Some(hidden) => hidden + line_end(line),
        None => line.to_owned(),
    };
    lines(text, rules).map(shown).collect()
}

pub(super) fn restore(text: &str, original: &str, rules: &SecretRules<'_>) -> String {
    let hidden: HashMap<_, _> = lines(original, rules)
        .filter_map(|(line, hidden)| Some((hidden?, content(line))))
        .collect();
    let restore =
        |line| [hidden.get(content(line)).copied().unwrap_or(content(line)), line_end(line)];
    text.split_inclusive('\n').flat_map(restore).collect()
}

fn content(line: &str) -> &str {
    line.trim_end_matches(['\r', '\n'])
}

fn line_end(line: &str) -> &str {
    &line[content(line).len()..]
}

/// Each line, with what to show in its place if it is hidden.
fn lines<'t>(
    text: &'t str,
    rules: &SecretRules<'_>,
) -> impl Iterator<Item = (&'t str, Option<String>)> {
    let mut is_under_secret_heading = false;
    let mut is_in_long_string = false;
    let mut is_in_hidden_value = false;
    (1..).zip(text.split_inclusive('\n')).map(move |(number, line): (u64, _)| {
        let own = content(line);
        if own.trim_start().starts_with('[') && !is_in_long_string {
            is_under_secret_heading = rules.is_secret_heading(own);
        }
        let is_continued = is_in_long_string || is_in_hidden_value && !own.trim().is_empty();
        let read = mask::hide_line(own, is_under_secret_heading, rules);
        let hidden = match read {
            _ if is_in_long_string => Some(MASK.to_owned()),
            Some(ref hidden) if !is_continued || own.trim_start().starts_with('[') => {
                Some(hidden.clone()).filter(|hidden| hidden != own)
            }
            // It may be one more pair of a table of headers.
            Some(_) => mask::hide_line(own, true, rules).filter(|hidden| hidden != own),
            None if own.trim_start().starts_with('[') && !own.contains('=') => None,
            None if is_continued || is_under_secret_heading || rules.may_hold_secret(own) => {
                Some(hide_value(own))
            }
            None => None,
        };
        is_in_hidden_value = read.is_none() && hidden.is_some();
        is_in_long_string ^= LONG_QUOTES.iter().any(|quotes| own.matches(quotes).count() % 2 == 1);
        (line, hidden.map(|hidden| format!("{hidden} # hides line {number}")))
    })
}

/// Keeps the key, if the line starts with one.
fn hide_value(line: &str) -> String {
    let is_key = |key: &str| key.chars().all(|c| c.is_alphanumeric() || " \t._-".contains(c));
    match line.split_once('=').filter(|(key, _)| is_key(key)) {
        Some((key, _)) => format!("{key}= \"{MASK}\""),
        None => MASK.to_owned(),
    }
}
