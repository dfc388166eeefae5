//! The names of entries and groups, and references to entries elsewhere in the file.

use std::collections::BTreeSet;

use smol_str::SmolStr;

use super::scalars::Text;
use crate::read::Setting;
use crate::{define_formats, suggest};

/// The name of the built-in source that takes `POST /messages`.
pub const API_SOURCE: &str = "api";
/// As a receiver: each interchange goes to the partner whose `edi_ids` name its own receiver.
pub const EDI_RECEIVER: &str = "{edi_receiver}";
const NAME_BYTES_MAX: usize = 128;

define_formats! {
    pub StationName: SmolStr = |it| reference(it, "station", &["stations"], None),
        written as Text { "x-names": "stations" };
    pub PartnerName: SmolStr = |it| reference(it, "partner", &["partners"], None),
        written as Text { "x-names": "partners" };
    /// The name of a station or a partner.
    pub PartyName: SmolStr =
        |it| reference(it, "station or partner", &["stations", "partners"], None),
        written as Text { "x-names": "parties" };
    /// The name of a station or a partner, or `{edi_receiver}`.
    pub ReceiverName: SmolStr =
        |it| reference(it, "station or partner", &["stations", "partners"], Some(EDI_RECEIVER)),
        written as Text { "x-names": "receivers" };
    pub SourceName: SmolStr = |it| reference(it, "source", &["sources"], Some(API_SOURCE)),
        written as Text { "x-names": "sources" };
    pub TargetName: SmolStr = |it| reference(it, "target", &["targets"], None),
        written as Text { "x-names": "targets" };
    /// A group of messages, with no placeholder.
    pub GroupName: SmolStr = group_name, written as Text {};
}

/// Whether the file that holds `setting` has a station of this name.
pub fn is_station(setting: &Setting, name: &str) -> bool {
    setting.reader.names.get("stations").is_some_and(|names| names.contains(name))
}

/// The `type` of a target in the file that holds `setting`.
pub fn target_type(setting: &Setting, name: &str) -> Option<String> {
    setting.root().child("targets")?.child(name)?.child("type")?.exact_text()
}

fn reference(
    setting: &Setting,
    noun: &str,
    sections: &[&str],
    built_in: Option<&str>,
) -> Option<SmolStr> {
    let name = setting.text()?;
    let sections = sections.iter().filter_map(|section| setting.reader.names.get(*section));
    if built_in == Some(&name) || sections.clone().any(|names| names.contains(&*name)) {
        return Some(name);
    }
    let defined: BTreeSet<&str> = sections.flatten().map(String::as_str).chain(built_in).collect();
    let remedy = suggest::remedy(&name, defined);
    setting.refuse(format!("there is no {noun} named `{name}`; {remedy}"))
}

fn group_name(setting: &Setting) -> Option<SmolStr> {
    let group = Some(setting.text()?).filter(|group| !group.contains('{'));
    group.or_else(|| setting.refuse("cannot hold a placeholder here; use a route's `set_group`"))
}

pub(crate) fn check_name(name: &str, setting: &Setting) {
    setting.accept(usable_name(name));
}

/// Names become parts of URLs and paths.
pub(crate) fn usable_name(name: &str) -> Result<&str, String> {
    let has_odd_character = name.contains(|c: char| c.is_control() || c == '/' || c == '\\');
    let has_odd_end = name.trim() != name || name.starts_with('.');
    if has_odd_character || has_odd_end || !(1..=NAME_BYTES_MAX).contains(&name.len()) {
        return Err(format!(
            "is not a usable name; use 1 to {NAME_BYTES_MAX} characters, with no slash, no dot \
             first and no space at either end"
        ));
    }
    Ok(name)
}
