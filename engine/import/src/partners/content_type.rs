//! A partner's `content_type`.
//!
//! OpenAS2 never looks into a document: it sends the partnership's type, or else the poller's, or
//! else `application/octet-stream`. Consign recognises EDI and XML unless the profile names a type,
//! so the profile names one wherever the partner would otherwise see a change.

use anyhow::Result;
use toml_edit::{Table, value};

use crate::draft::ImportDraft;
use crate::openas2::{Installation, Partnership, is_template};

const UNTYPED: &str = "application/octet-stream";

pub fn add(
    partnership: &Partnership,
    from: &Installation,
    entry: &mut Table,
    draft: &mut ImportDraft,
) -> Result<()> {
    let content_type = match from.setting_or_property(&partnership.settings, "content_type")? {
        Some(own) => Some(own),
        None => from_pollers(partnership, from)?.map(str::to_owned),
    };
    match content_type {
        Some(text) if is_template(&text) => {
            draft.report.note(&partnership.settings.place, crate::folders::TYPE_VARIES);
        }
        Some(text) => entry["content_type"] = value(text),
        None => {}
    }
    Ok(())
}

/// Nothing, if all its documents come from pollers that are imported with a type of their own.
fn from_pollers<'a>(partnership: &Partnership, from: &'a Installation) -> Result<Option<&'a str>> {
    let own = from.pollers.iter().filter(|poller| poller.serves_only(partnership));
    let mut has_own_poller = false;
    for poller in own {
        // Consign takes that type on a message to mean that it has none.
        if poller.settings.get("mimetype")?.is_none_or(|it| it.eq_ignore_ascii_case(UNTYPED)) {
            return Ok(Some(UNTYPED));
        }
        has_own_poller = true;
    }
    if has_own_poller {
        return Ok(None);
    }
    let shared = from.pollers.iter().find(|poller| poller.ids.is_none());
    let named = shared.map(|poller| poller.settings.get("mimetype")).transpose()?;
    Ok(Some(named.flatten().unwrap_or(UNTYPED)))
}
