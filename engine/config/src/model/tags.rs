//! Tags, which name sets of partners.

use std::collections::BTreeSet;

use smol_str::{SmolStr, StrExt};

use super::partner::Partner;
use crate::config::Config;
use crate::read::Setting;
use crate::{define_formats, formats, suggest};

const TAG_BYTES_MAX: usize = 64;

define_formats! {
    /// It is read in lower case, so that a spreadsheet's `Retail` is the route's `retail`.
    pub(super) Tag: SmolStr = tag, written as formats::Text {};
}

fn tag(setting: &Setting) -> Option<SmolStr> {
    let text = setting.text()?;
    let is_allowed = |it: char| it.is_alphanumeric() || matches!(it, '-' | '_' | '.' | ' ');
    if text.len() <= TAG_BYTES_MAX && text.chars().all(is_allowed) {
        return Some(text.trim().to_lowercase_smolstr());
    }
    setting.refuse(format!(
        "{text:?} is not a tag; use up to {TAG_BYTES_MAX} letters, digits, dashes, dots, \
         underscores and blanks, and write several as [\"retail\", \"north\"]"
    ))
}

impl Partner {
    /// Letter case does not count.
    pub fn has_tag(&self, tag: &str) -> bool {
        self.tags.contains(&tag.trim().to_lowercase_smolstr())
    }
}

/// Only a warning, since the last partner with a tag may be removed before its route is.
pub(crate) fn warn_of_unknown_tags(config: &Config, root: &Setting) {
    let tags = config.partners.values().flat_map(|partner| &partner.tags);
    let known: BTreeSet<&str> = tags.map(SmolStr::as_str).collect();
    for (route, setting) in config.routes.iter().zip(root.at("routes").elements()) {
        for tag in route.conditions.tag.iter().filter(|tag| !known.contains(tag.as_str())) {
            let remedy = match known.is_empty() {
                true => "add it to the `tags` of a partner".into(),
                false => suggest::remedy(tag, known.iter().copied()),
            };
            setting.at("tag").warn(format!("no partner has the tag `{tag}`; {remedy}"));
        }
    }
}
