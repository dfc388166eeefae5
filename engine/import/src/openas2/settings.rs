//! The attributes of one element, and which of them have been read.

use std::cell::Cell;
use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow};

use super::substitution::Variables;
use crate::ImportReport;

#[derive(Default)]
pub struct Settings {
    /// How the report names the element.
    pub place: String,
    values: BTreeMap<String, Setting>,
}

struct Setting {
    /// A value that cannot be worked out matters only if it is needed.
    value: Result<String, String>,
    is_read: Cell<bool>,
}

impl Settings {
    /// Of two values with one name, the later counts.
    pub(super) fn new<'a>(
        place: String,
        written: impl Iterator<Item = (&'a str, &'a str)>,
        variables: &Variables,
    ) -> Self {
        let written: BTreeMap<_, _> = written.collect();
        let setting = |(&name, text): (&&str, &&str)| {
            let value = variables.expand(text, &written).map_err(|error| error.to_string());
            let is_read = Cell::new(matches!(name, "classname" | "enabled"));
            (name.to_owned(), Setting { value, is_read })
        };
        Self { place, values: written.iter().map(setting).collect() }
    }

    pub(super) fn rewrite(&mut self, rewrite: impl Fn(&str) -> String) {
        let values = self.values.values_mut().filter_map(|setting| setting.value.as_mut().ok());
        values.for_each(|value| *value = rewrite(value));
    }

    /// An empty value counts as none. Only passwords keep the spaces around them.
    pub fn get(&self, name: &str) -> Result<Option<&str>> {
        let Some(Setting { value, is_read }) = self.values.get(name) else { return Ok(None) };
        is_read.set(true);
        let value = value.as_deref().map_err(|why| anyhow!("{}: `{name}`: {why}", self.place))?;
        let value = if name.ends_with("password") { value } else { value.trim() };
        Ok(Some(value).filter(|value| !value.is_empty()))
    }

    pub fn require(&self, name: &str) -> Result<&str> {
        self.get(name)?.with_context(|| format!("{}: `{name}` is missing; add it", self.place))
    }

    pub fn is(&self, name: &str, expected: &str) -> Result<bool> {
        Ok(self.get(name)?.is_some_and(|value| value.eq_ignore_ascii_case(expected)))
    }

    /// Within the range of a Java `int`.
    pub fn number(&self, name: &str) -> Result<Option<i64>> {
        let number = self.get(name)?.map(str::parse::<i32>).transpose();
        let number = number.with_context(|| format!("{}: `{name}` is no number", self.place))?;
        Ok(number.map(i64::from))
    }

    pub(super) fn class(&self) -> &str {
        let name = self.get("classname").ok().flatten();
        name.and_then(|name| name.rsplit('.').next()).unwrap_or_default()
    }

    /// Keeps attributes whose loss changes nothing out of the report.
    pub fn tick_off(&self, names: &[&str]) {
        names.iter().filter_map(|&name| self.values.get(name)).for_each(|it| it.is_read.set(true));
    }

    /// Reports the element as a whole, in place of each attribute.
    pub fn leave_out(&self, why: &str, report: &mut ImportReport) {
        self.values.values().for_each(|setting| setting.is_read.set(true));
        report.note(&self.place, why);
    }

    pub(super) fn unread(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        let unread = self.values.iter().filter(|(_, setting)| !setting.is_read.get());
        unread.map(|(name, setting)| (name.as_str(), setting.value.as_deref().ok()))
    }
}
