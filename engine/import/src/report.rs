//! What an import made, and what it could not carry over.

use std::collections::BTreeMap;
use std::fmt;

/// Displays as text for the operator. It holds no secret.
#[derive(Debug, Default)]
pub struct ImportReport {
    pub(crate) stations_because: &'static str,
    pub(crate) stations: Vec<String>,
    pub(crate) partners: usize,
    pub(crate) paths: Vec<String>,
    pub(crate) warnings: Vec<String>,
    /// Each text with the places that it is about.
    notes: BTreeMap<String, Vec<String>>,
}

impl ImportReport {
    pub(crate) fn note(&mut self, place: &str, text: impl Into<String>) {
        let places = self.notes.entry(text.into()).or_default();
        if places.last().is_none_or(|last| last != place) {
            places.push(place.to_owned());
        }
    }
}

impl fmt::Display for ImportReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Our side: {} ({})", self.stations.join(", "), self.stations_because)?;
        writeln!(f, "Partners: {}", self.partners)?;
        self.paths.iter().try_for_each(|path| writeln!(f, "{path}"))?;
        if !self.notes.is_empty() {
            writeln!(f, "\nChanged or not carried over:")?;
        }
        for (text, places) in &self.notes {
            writeln!(f, "- {text}\n    in {}", places.join(", "))?;
        }
        if !self.warnings.is_empty() {
            writeln!(f, "\nWarnings about the new configuration:")?;
        }
        self.warnings.iter().try_for_each(|warning| writeln!(f, "- {warning}"))
    }
}
