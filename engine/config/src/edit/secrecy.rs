//! Decides which values are secrets, and what is shown in their place.
//!
//! The schema decides wherever it knows the value. It cannot place a value under a misspelt key, in
//! a comment, or in a file that is not TOML. Such a value is hidden if its key has the name of any
//! secret in the schema, or merely sounds like one.

use std::collections::BTreeSet;

use url::Url;

use crate::read::{Secrecy, Shape};
use crate::values::MASK;

/// Parts of the names of keys and query parameters that hold secrets. They are loose, so that a
/// password under a misspelt key is hidden too.
const SECRET_KEYS: &[&str] = &["pas", "pwd", "secret", "token", "bearer", "auth"];
const SECRET_PARAMETERS: &[&str] = &["key", "sig", "code"];
const URL_KEYS: &[&str] = &["url", "proxy"];
/// Any other header may be an API key.
const PLAIN_HEADERS: &[&str] = &["accept", "content-type", "host", "user-agent"];

pub(super) struct SecretRules<'a> {
    /// That of the whole file.
    pub shape: &'a Shape,
    /// The keys that hold a secret, or a table of secrets, anywhere in the schema.
    secret_keys: BTreeSet<&'a str>,
    /// The keys that hold a URL whose path is a secret.
    secret_path_keys: BTreeSet<&'a str>,
}

impl<'a> SecretRules<'a> {
    pub fn new(shape: &'a Shape) -> Self {
        Self {
            shape,
            secret_keys: shape.keys_marked(Secrecy::Whole),
            secret_path_keys: shape.keys_marked(Secrecy::UrlPath),
        }
    }

    /// What to show for a value, if it is or holds a secret. `keys` lead from the top of the file to it.
    pub fn mask(&self, keys: &[&str], shape: Option<&Shape>, value: &str) -> Option<String> {
        let (key, parents) = keys.split_last()?;
        let key = key.to_lowercase();
        let is_plain_header = parents.last() == Some(&"headers") && PLAIN_HEADERS.contains(&&*key);
        // Text where a table belongs, as in `auth = "user:password"`, has no shape of its own.
        let secrecy = match shape.filter(|shape| shape.secrecy.is_some() || !shape.is_table()) {
            _ if is_plain_header => None,
            Some(shape) => shape.secrecy,
            None => self.guess(&key, parents),
        };
        if secrecy == Some(Secrecy::Whole) || value.contains("PRIVATE KEY-----") {
            return Some(MASK.to_owned());
        }
        let hides_path = secrecy == Some(Secrecy::UrlPath);
        let is_url_key = secrecy.is_some() || mentions(&key, URL_KEYS);
        match Url::parse(value) {
            Ok(url) if url.has_host() => mask_url(url, hides_path),
            _ if hides_path || (is_url_key && value.contains('@')) => Some(MASK.to_owned()),
            _ => None,
        }
    }

    fn guess(&self, key: &str, parents: &[&str]) -> Option<Secrecy> {
        let is_in_secret_table = match parents {
            [] | ["stations" | "partners" | "sources" | "targets", _] => false,
            [.., "headers"] => true,
            // `file` and `env` only say where a secret is kept.
            [.., parent] => self.secret_keys.contains(parent) && !matches!(key, "file" | "env"),
        };
        if is_in_secret_table || self.secret_keys.contains(key) || mentions(key, SECRET_KEYS) {
            return Some(Secrecy::Whole);
        }
        self.secret_path_keys.contains(key).then_some(Secrecy::UrlPath)
    }

    /// Whether the lines under this `[heading]` may all be secrets.
    pub fn is_secret_heading(&self, line: &str) -> bool {
        mentions(line, &["headers"]) || words(line).any(|word| self.secret_keys.contains(&*word))
    }

    /// For a line that cannot be read.
    pub fn may_hold_secret(&self, line: &str) -> bool {
        let is_secret_key = |word: String| {
            self.secret_keys.contains(&*word) || self.secret_path_keys.contains(&*word)
        };
        mentions(line, SECRET_KEYS)
            || mentions(line, &["header", "webhook", "private key", "@", "?"])
            || words(line).any(is_secret_key)
    }
}

fn words(line: &str) -> impl Iterator<Item = String> {
    line.split(|c: char| !c.is_alphanumeric() && c != '_').map(str::to_lowercase)
}

fn mask_url(mut url: Url, hides_path: bool) -> Option<String> {
    if hides_path {
        return Some(format!("{}/{MASK}", url.origin().ascii_serialization()));
    }
    if url.password().is_some() {
        url.set_password(Some(MASK)).ok()?;
    } else if !url.username().is_empty() && url.scheme() != "sftp" {
        // A user name without a password may be a token, which SSH does not have.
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
