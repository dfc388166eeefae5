//! A partner's `headers`. Their values may be secrets, so the report has only their names.

use anyhow::Result;
use toml_edit::{InlineTable, Table, value};

use crate::draft::{ImportDraft, table};
use crate::openas2::{Installation, Settings};

/// Expects the entry's `url` and `auth` to be set already.
pub fn add(
    settings: &Settings,
    from: &Installation,
    entry: &mut Table,
    draft: &mut ImportDraft,
) -> Result<()> {
    let user_agent = from.property("http.user.agent")?;
    let mut wanted = Vec::from_iter(user_agent.as_deref().map(|it| ("User-Agent".to_owned(), it)));
    wanted.extend(custom_http_headers(settings, draft)?);

    let mut headers = InlineTable::new();
    for (name, text) in wanted {
        match why_refused(&name, text, entry, draft) {
            Some(why) => draft.report.note(&settings.place, why),
            None => {
                // As in OpenAS2, the last of a name counts.
                headers.retain(|earlier, _| !earlier.eq_ignore_ascii_case(&name));
                headers.insert(&name, text.into());
            }
        }
    }
    if !headers.is_empty() {
        entry["headers"] = value(headers);
    }
    Ok(())
}

/// OpenAS2 puts `custom_mime_headers` on a MIME part, and on the request only if it is told to.
/// Those that only the part had stay behind: encryption may have hidden them until now.
fn custom_http_headers<'a>(
    settings: &'a Settings,
    draft: &mut ImportDraft,
) -> Result<Vec<(String, &'a str)>> {
    let is_for_http = settings.is("add_custom_mime_headers_to_http", "true")?;
    let Some(list) = settings.get("custom_mime_headers")? else { return Ok(Vec::new()) };
    if !is_for_http {
        let text = "`custom_mime_headers` is not carried over, as Consign adds no headers inside a \
                    message; if they can read them from the HTTP request, list them in `headers`";
        draft.report.note(&settings.place, text);
        return Ok(Vec::new());
    }
    let text = "`custom_mime_headers` now go on the HTTP request only, and no longer inside the \
                message too";
    draft.report.note(&settings.place, text);
    let mut headers = Vec::new();
    for header in list.split(';').filter(|header| !header.trim().is_empty()) {
        match header.split_once(':') {
            Some((name, text)) => headers.push((name.trim().replace(' ', ""), text.trim())),
            None => draft.report.note(&settings.place, MALFORMED),
        }
    }
    Ok(headers)
}

/// It names no header, since what stands in the place of the name may be part of a secret.
const MALFORMED: &str = "a header that is not written as `Name: value` is left out; add it to \
                         `headers`";

/// Asks the configuration's own rules, so that the two cannot come to differ.
fn why_refused(name: &str, text: &str, entry: &Table, draft: &ImportDraft) -> Option<String> {
    let is_accepted = |name: &str, text: &str| {
        let mut settings = table([("headers", InlineTable::from_iter([(name, text)]).into())]);
        // Either may hold a login, which rules out an Authorization header.
        settings.extend(
            ["url", "auth"].into_iter().filter_map(|key| Some((key, entry.get(key)?.clone()))),
        );
        draft.accepts_for_partner(settings)
    };
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    if is_accepted(name, text) {
        None
    } else if !is_name {
        Some(MALFORMED.to_owned())
    } else if is_accepted(name, "a plain value") {
        Some(format!("the header {name} is left out, as HTTP cannot carry its value"))
    } else {
        Some(format!("the header {name} is left out, as Consign sets it itself"))
    }
}
