//! OpenAS2's `$name$` references: those it resolves at its start, and those it does per message.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use roxmltree::Node;

use super::{attributes, child, files};
use crate::ImportReport;

/// For one value. It ends a chain of references that leads back to itself.
const SUBSTITUTIONS_MAX: usize = 100;
const VALUE_BYTES_MAX: usize = 64 << 10;
const REFERENCES: [(&str, char); 3] = [("$ENV{", '}'), ("$properties.", '$'), ("$attribute.", '$')];

#[derive(Default)]
pub struct Variables {
    /// The directory of `config.xml`.
    pub home: PathBuf,
    properties: BTreeMap<String, String>,
    used: RefCell<BTreeSet<String>>,
}

impl Variables {
    pub fn read(root: Node<'_, '_>, config: &Path, overrides: Option<&Path>) -> Result<Self> {
        let home = config.parent().unwrap_or(config).to_owned();
        let written = child(root, "properties").into_iter().flat_map(attributes);
        let mut properties: BTreeMap<_, _> = written.map(|(k, v)| (k.into(), v.into())).collect();
        let usual = home.join("openas2.properties");
        if let Some(path) = overrides.or(usual.exists().then_some(&usual)) {
            properties.extend(files::read_properties(path)?);
        }
        Ok(Self { home, properties, used: RefCell::default() })
    }

    pub fn property(&self, name: &str) -> Result<Option<String>> {
        let value = self.written(name).map(|text| self.expand(text, &BTreeMap::new()));
        Ok(value.transpose()?.filter(|value| !value.is_empty()))
    }

    pub fn unused_properties(&self) -> Vec<&str> {
        let (names, used) = (self.properties.keys(), self.used.borrow());
        names.filter(|&name| !used.contains(name)).map(String::as_str).collect()
    }

    fn written(&self, name: &str) -> Option<&str> {
        self.used.borrow_mut().insert(name.to_owned());
        self.properties.get(name).map(String::as_str)
    }

    /// `siblings` are the attributes of the same element.
    pub fn expand(&self, text: &str, siblings: &BTreeMap<&str, &str>) -> Result<String> {
        let mut text = text.to_owned();
        for _ in 0..SUBSTITUTIONS_MAX {
            let Some((opening, before, name, after)) = first_reference(&text) else {
                return Ok(text.replace("%home%", &self.home.to_string_lossy()));
            };
            let value = match opening {
                "$ENV{" => std::env::var(name).ok().with_context(|| {
                    format!("the environment variable {name} is not set; set it as for OpenAS2")
                })?,
                "$properties." => self.written(name).map(str::to_owned).with_context(|| {
                    format!("the property {name} is not set; name its file with --properties")
                })?,
                _ => siblings.get(name).map(|&value| value.to_owned()).with_context(|| {
                    format!("it refers to the attribute {name}, which is missing; add it")
                })?,
            };
            text = [before, &value, after].concat();
            if text.len() > VALUE_BYTES_MAX {
                break;
            }
        }
        bail!("its references do not end; remove the one that leads back to it")
    }
}

fn first_reference(text: &str) -> Option<(&'static str, &str, &str, &str)> {
    let found = REFERENCES.into_iter().filter_map(|(opening, closing)| {
        let (before, rest) = text.split_once(opening)?;
        let (name, after) = rest.split_once(closing)?;
        Some((opening, before, name, after))
    });
    found.min_by_key(|(_, before, ..)| before.len())
}

/// Whether OpenAS2 would fill something into it for each message.
pub fn is_template(text: &str) -> bool {
    text.contains('$')
}

/// Rewrites each `$name$` for which `value` has something, and keeps the others.
pub fn substitute(text: &str, mut value: impl FnMut(&str) -> Option<String>) -> String {
    let (mut result, mut rest) = (String::new(), text);
    while let Some((before, opened)) = rest.split_once('$')
        && let Some((name, after)) = opened.split_once('$')
    {
        result += before;
        result += &value(name).unwrap_or_else(|| format!("${name}$"));
        rest = after;
    }
    result + rest
}

/// Turns a template into Consign's. A name in `fields` that ends in a dot stands for all that
/// start so, and is only a stand-in, which is reported.
pub fn translate(
    text: &str,
    fields: &[(&str, &str)],
    place: &str,
    report: &mut ImportReport,
) -> String {
    if text.contains(['{', '}']) {
        report.note(place, "braces in a template become parentheses");
    }
    substitute(&text.replace('{', "(").replace('}', ")"), |name| {
        let exact = fields.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        let similar =
            fields.iter().find(|(known, _)| known.ends_with('.') && name.starts_with(known));
        let (value, note) = match (exact, similar) {
            _ if name.is_empty() => ("$", None),
            (Some(&(_, field)), _) => (field, None),
            (None, Some(&(_, field))) => (field, Some(format!("${name}$ becomes {field}"))),
            (None, None) => ("", Some(format!("${name}$ has no counterpart and is left out"))),
        };
        note.into_iter().for_each(|note| report.note(place, note));
        Some(value.to_owned())
    })
}
