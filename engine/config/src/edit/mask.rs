//! Hides the secrets in a configuration's text, and puts them back.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::path::Path;

use toml_edit::Value;
use url::Url;

use crate::read::{self, Data, Lines, Node};
use crate::{ConfigError, MASK, Problem};

/// Parts of the names of keys and query parameters that hold secrets. They are loose, so that a
/// password under a misspelt key is hidden too.
const SECRET_KEYS: &[&str] = &["pas", "pwd", "secret", "token", "bearer", "auth"];
const SECRET_PARAMETERS: &[&str] = &["key", "sig", "code"];
const URL_KEYS: &[&str] = &["url", "proxy"];
/// Any other header may be an API key.
const PLAIN_HEADERS: &[&str] = &["accept", "content-type", "host", "user-agent"];

struct Found {
    /// Its key, with a list's elements known by their files, so that it survives reordering.
    place: String,
    key: String,
    line: usize,
    span: Range<usize>,
    value: String,
    masked: String,
}

pub(super) fn hide(text: &str, path: &Path) -> Result<String, Problem> {
    let text = hide_values(text, path)?;
    let lines = text.split_inclusive('\n');
    Ok(lines.map(|line| hide_comment(line).unwrap_or_else(|| line.to_owned())).collect())
}

/// Gives each mask in `text` the secret that it stands for in `original`.
pub(super) fn restore(text: &str, original: &str, path: &Path) -> Result<String, ConfigError> {
    // A broken file has no secrets to offer, but can still be replaced.
    let known = secrets(original, path).unwrap_or_default();
    let known: HashMap<_, _> = known.iter().map(|it| ((&it.place, &it.masked), &it.span)).collect();
    let mut replacements = Vec::new();
    let mut problems = Vec::new();
    for found in secrets(text, path)?.into_iter().filter(|found| found.value.contains(MASK)) {
        match known.get(&(&found.place, &found.value)) {
            Some(span) => replacements.push((found.span, original[(*span).clone()].to_owned())),
            None => problems.push(Problem {
                file: path.to_owned(),
                line: Some(found.line),
                key: found.key,
                message: format!("{MASK} stands for a secret only where it was shown, unchanged; type the secret again"),
            }),
        }
    }
    if !problems.is_empty() {
        return Err(ConfigError { problems });
    }
    Ok(restore_comments(&splice(text, replacements), original))
}

/// For one line of a text that is not TOML. `None` if the line alone is not TOML either.
pub(super) fn hide_line(line: &str, is_under_headers: bool) -> Option<String> {
    let heading = if is_under_headers { "[headers]\n" } else { "" };
    let hidden = hide(&format!("{heading}{line}"), Path::new("")).ok()?;
    Some(hidden[heading.len()..].to_owned())
}

/// For a line that cannot be read.
pub(super) fn may_hold_secret(line: &str) -> bool {
    mentions(line, SECRET_KEYS) || mentions(line, &["header", "webhook", "private key", "@", "?"])
}

fn hide_values(text: &str, path: &Path) -> Result<String, Problem> {
    let masks = secrets(text, path)?.into_iter();
    Ok(splice(text, masks.map(|it| (it.span, Value::from(it.masked).to_string())).collect()))
}

/// A setting that is commented out may still hold a good password.
fn hide_comment(line: &str) -> Option<String> {
    let (marker, setting) = line.split_at(line.find(|c| !matches!(c, '#' | ' ' | '\t'))?);
    if !marker.contains('#') {
        return None;
    }
    let hidden = hide_values(setting, Path::new("")).ok().filter(|hidden| hidden != setting)?;
    Some(format!("{marker}{hidden}"))
}

fn restore_comments(text: &str, original: &str) -> String {
    let mut comments: HashMap<String, VecDeque<&str>> = HashMap::new();
    for line in original.lines() {
        if let Some(hidden) = hide_comment(line) {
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

fn secrets(text: &str, path: &Path) -> Result<Vec<Found>, Problem> {
    let document = read::document(text, path)?;
    let mut found = Vec::new();
    walk(&Node::root(document.as_table(), &Lines::new(text.as_bytes())), &[], "", &mut found);
    Ok(found)
}

fn walk(node: &Node, keys: &[&str], place: &str, found: &mut Vec<Found>) {
    let value = match &node.data {
        Data::Text(text) => text.clone(),
        Data::Integer(number) => number.to_string(),
        Data::Table(entries) => {
            return entries.iter().for_each(|(key, child)| {
                walk(child, &[keys, &[key]].concat(), &read::child_key(place, key), found);
            });
        }
        Data::List(elements) => {
            return elements.iter().for_each(|element| {
                walk(element, keys, &format!("{place}[{}]", file_of(element)), found);
            });
        }
        Data::Float(_) | Data::Flag(_) | Data::Time(_) => return,
    };
    if let Some((masked, span)) = mask(keys, &value).zip(node.span.clone()) {
        let (place, key) = (place.to_owned(), node.key.clone());
        found.push(Found { place, key, line: node.line, span, value, masked });
    }
}

/// The file that a password in this element opens.
fn file_of(element: &Node) -> &str {
    let file = ["pkcs12", "private_key", "certificate"].iter().find_map(|key| element.child(key));
    match file.map(|node| &node.data) {
        Some(Data::Text(name)) => name,
        _ => "",
    }
}

/// What to show for a value, if it is or holds a secret.
fn mask(keys: &[&str], value: &str) -> Option<String> {
    let (key, parents) = keys.split_last()?;
    let key = key.to_lowercase();
    let is_header = match parents {
        ["stations" | "partners" | "sources" | "targets", _entry] => false,
        [.., parent] => *parent == "headers" && !PLAIN_HEADERS.contains(&key.as_str()),
        [] => false,
    };
    if is_header || mentions(&key, SECRET_KEYS) || value.contains("PRIVATE KEY-----") {
        return Some(MASK.to_owned());
    }
    let is_webhook = key == "webhook";
    match Url::parse(value) {
        Ok(url) if url.has_host() => mask_url(url, is_webhook),
        _ if is_webhook || (mentions(&key, URL_KEYS) && value.contains('@')) => {
            Some(MASK.to_owned())
        }
        _ => None,
    }
}

fn mask_url(mut url: Url, is_webhook: bool) -> Option<String> {
    if is_webhook {
        return Some(format!("{}/{MASK}", url.origin().ascii_serialization()));
    }
    if url.password().is_some() {
        url.set_password(Some(MASK)).ok()?;
    } else if !url.username().is_empty() {
        url.set_username(MASK).ok()?;
    }
    let hide = |pair: &str| match pair.split_once('=') {
        Some((name, _)) if mentions(name, SECRET_KEYS) || mentions(name, SECRET_PARAMETERS) => {
            format!("{name}={MASK}")
        }
        _ => pair.to_owned(),
    };
    let query = url.query().map(|query| query.split('&').map(hide).collect::<Vec<_>>().join("&"));
    url.set_query(query.as_deref());
    Some(String::from(url)).filter(|text| text.contains(MASK))
}

fn mentions(name: &str, parts: &[&str]) -> bool {
    let name = name.to_lowercase();
    parts.iter().any(|part| name.contains(part))
}
