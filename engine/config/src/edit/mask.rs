//! Hides the secrets in a configuration's text, and puts them back.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::path::Path;

use toml_edit::Value;

use super::secrecy::SecretRules;
use crate::problem::{ConfigError, Problem};
use crate::read::{self, Data, Node, Shape};
use crate::values::MASK;

struct MaskedValue {
    /// Its key, with a list's elements known by their files, so that it survives reordering.
    place: String,
    key: String,
    line: usize,
    span: Range<usize>,
    value: String,
    masked: String,
}

pub(super) fn hide(text: &str, path: &Path, rules: &SecretRules<'_>) -> Result<String, Problem> {
    let text = hide_values(text, path, rules)?;
    let lines = text.split_inclusive('\n');
    Ok(lines.map(|line| hide_comment(line, rules).unwrap_or_else(|| line.to_owned())).collect())
}

/// Gives each mask in `text` the secret that it stands for in `original`.
pub(super) fn restore(
    text: &str,
    original: &str,
    path: &Path,
    rules: &SecretRules<'_>,
) -> Result<String, ConfigError> {
    // A broken file has no secrets to offer, but can still be replaced.
    let known = secrets(original, path, rules).unwrap_or_default();
    let known: HashMap<_, _> = known.iter().map(|it| ((&it.place, &it.masked), &it.span)).collect();
    let mut replacements = Vec::new();
    let mut problems = Vec::new();
    for found in secrets(text, path, rules)?.into_iter().filter(|found| found.value.contains(MASK))
    {
        match known.get(&(&found.place, &found.value)) {
            Some(span) => replacements.push((found.span, original[(*span).clone()].to_owned())),
            None => problems.push(Problem {
                file: path.to_owned(),
                included_file: None,
                line: Some(found.line),
                key: found.key,
                message: format!("{MASK} stands for a secret only where it was shown, unchanged; type the secret again"),
            }),
        }
    }
    if !problems.is_empty() {
        return Err(ConfigError { problems });
    }
    Ok(restore_comments(&splice(text, replacements), original, rules))
}

/// For one line of a text that is not TOML. `None` if the line alone is not TOML either.
pub(super) fn hide_line(
    line: &str,
    is_under_secret_heading: bool,
    rules: &SecretRules<'_>,
) -> Option<String> {
    // Every key of a table of headers is taken for a secret.
    let heading = if is_under_secret_heading { "[headers]\n" } else { "" };
    let hidden = hide(&format!("{heading}{line}"), Path::new(""), rules).ok()?;
    Some(hidden[heading.len()..].to_owned())
}

fn hide_values(text: &str, path: &Path, rules: &SecretRules<'_>) -> Result<String, Problem> {
    let masks = secrets(text, path, rules)?.into_iter();
    Ok(splice(text, masks.map(|it| (it.span, Value::from(it.masked).to_string())).collect()))
}

/// A setting that is commented out may still hold a good password.
fn hide_comment(line: &str, rules: &SecretRules<'_>) -> Option<String> {
    let (marker, setting) = line.split_at(line.find(|c| !matches!(c, '#' | ' ' | '\t'))?);
    if !marker.contains('#') {
        return None;
    }
    let hidden =
        hide_values(setting, Path::new(""), rules).ok().filter(|hidden| hidden != setting)?;
    Some(format!("{marker}{hidden}"))
}

fn restore_comments(text: &str, original: &str, rules: &SecretRules<'_>) -> String {
    let mut comments: HashMap<String, VecDeque<&str>> = HashMap::new();
    for line in original.lines() {
        if let Some(hidden) = hide_comment(line, rules) {
            comments.entry(hidden).or_default().push_back(line);
        }
    }
    let restore = |line| -> [&str; 2] {
        let content = str::trim_end_matches(line, ['\r', '\n']);
        let comment = comments.get_mut(content).and_then(VecDeque::pop_front);
        [comment.unwrap_or(content), &line[content.len()..]]
    };
    text.split_inclusive('\n').flat_map(restore).collect()
}

fn splice(text: &str, mut replacements: Vec<(Range<usize>, String)>) -> String {
    replacements.sort_by_key(|(span, _)| span.start);
    let mut result = String::with_capacity(text.len());
    let mut copied = 0;
    for (span, replacement) in replacements {
        result.extend([&text[copied..span.start], &replacement]);
        copied = span.end;
    }
    result + &text[copied..]
}

fn secrets(text: &str, path: &Path, rules: &SecretRules<'_>) -> Result<Vec<MaskedValue>, Problem> {
    let root = Node::root(read::document(text, path)?.as_table(), text);
    let mut search = SecretSearch { rules, found: Vec::new() };
    search.walk(&root, Some(rules.shape), &[], "");
    Ok(search.found)
}

struct SecretSearch<'a> {
    rules: &'a SecretRules<'a>,
    found: Vec<MaskedValue>,
}

impl SecretSearch<'_> {
    fn walk(&mut self, node: &Node, shape: Option<&Shape>, keys: &[&str], place: &str) {
        let value = match &node.data {
            Data::Text(text) => text.clone(),
            Data::Integer(number) => number.to_string(),
            Data::Table(entries) => {
                for (key, child) in entries {
                    let shape = shape.and_then(|it| it.child(key, child)).map(AsRef::as_ref);
                    self.walk(child, shape, &[keys, &[key]].concat(), &read::child_key(place, key));
                }
                return;
            }
            Data::List(elements) => {
                let shape = shape.and_then(|it| it.elements.as_deref());
                for element in elements {
                    self.walk(element, shape, keys, &format!("{place}[{}]", file_of(element)));
                }
                return;
            }
            Data::Float(_) | Data::Flag(_) | Data::Time(_) => return,
        };
        if let Some((masked, span)) = self.rules.mask(keys, shape, &value).zip(node.span.clone()) {
            let place = place.to_owned();
            let key = node.key.clone();
            self.found.push(MaskedValue { place, key, line: node.line, span, value, masked });
        }
    }
}

/// The file that a password in this element opens.
fn file_of(element: &Node) -> &str {
    let file = ["pkcs12", "private_key", "certificate"].iter().find_map(|key| element.child(key));
    file.and_then(|node| node.text()).unwrap_or_default()
}
