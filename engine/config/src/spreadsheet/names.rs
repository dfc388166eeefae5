//! Finds the partner that a row is about.

use std::collections::HashMap;

use serde_json::{Map, Value as Json};

use super::columns::{AS2_ID, NAME};
use super::import::texts;
use crate::formats::names::usable_name;

/// Hands each partner to one row at most.
pub(super) struct Names<'a> {
    existing: &'a Map<String, Json>,
    by_as2_id: HashMap<String, &'a str>,
    by_lower_case: HashMap<String, &'a str>,
    /// The row that has taken each name.
    taken: HashMap<String, usize>,
}

impl<'a> Names<'a> {
    pub fn new(existing: &'a Map<String, Json>) -> Names<'a> {
        let with_id =
            |(name, entry): (&'a String, &Json)| (texts(&entry[AS2_ID]).concat(), &**name);
        Names {
            existing,
            by_as2_id: existing.iter().map(with_id).collect(),
            by_lower_case: existing.keys().map(|name| (name.to_lowercase(), &**name)).collect(),
            taken: HashMap::new(),
        }
    }

    /// An error has the key to blame, and the cause.
    pub fn take(
        &mut self,
        row: usize,
        name: Option<&str>,
        as2_id: Option<&str>,
    ) -> Result<String, (&'static str, String)> {
        let (key, found) = match (name, as2_id) {
            (Some(name), _) => (NAME, self.by_name(name, as2_id)),
            (None, Some(as2_id)) => (AS2_ID, self.by_id(as2_id)),
            (None, None) => (NAME, Err("is empty, and so is `as2_id`; give one of the two".into())),
        };
        let name = found.map_err(|cause| (key, cause))?;
        let first = *self.taken.entry(name.clone()).or_insert(row);
        if first != row {
            let cause = format!(
                "row {first} is about partner `{name}` too; join the two rows, or give each its \
                 own `name`"
            );
            return Err((key, cause));
        }
        Ok(name)
    }

    fn by_name(&self, name: &str, as2_id: Option<&str>) -> Result<String, String> {
        let similar = self.by_lower_case.get(&name.to_lowercase());
        let Some(similar) = similar.filter(|_| !self.existing.contains_key(name)) else {
            return usable_name(name).map(Into::into);
        };
        if as2_id.is_none_or(|id| self.by_as2_id.get(id) == Some(similar)) {
            return Ok((*similar).into());
        }
        Err(format!(
            "differs from partner `{similar}` only in letter case, and has another AS2 ID; write \
             `{similar}` to change that partner, or choose another name"
        ))
    }

    fn by_id(&self, as2_id: &str) -> Result<String, String> {
        if let Some(name) = self.by_as2_id.get(as2_id) {
            return Ok((*name).into());
        }
        let words = as2_id.split(|it: char| !it.is_ascii_alphanumeric() && it != '_');
        let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
        let name = words.join("-").to_ascii_lowercase();
        match self.by_lower_case.get(&name) {
            None if name.is_empty() => Err("gives no name; add a `name` for this row".into()),
            None => Ok(name),
            Some(other) => Err(format!(
                "gives the name of partner `{other}`, which has another AS2 ID; add a `name` for \
                 this row"
            )),
        }
    }
}
