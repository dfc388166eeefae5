//! The kinds of value that settings share.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use smol_str::SmolStr;

use super::{Data, Setting};
use crate::{Field, Globs, Secret, Template, WrittenDuration, suggest};

/// A century, so that adding any duration to the clock is safe.
const DURATION_MAX: Duration = Duration::from_secs(36_525 * 86_400);
const SECRET_BYTES_MAX: u64 = 64 << 10;

/// Text as it was written. A number counts too, as in `document_type = 850`.
pub(crate) fn exact_text(setting: Setting<'_>) -> Option<String> {
    match &setting.node.data {
        Data::Text(text) => Some(text.clone()),
        Data::Integer(number) => Some(number.to_string()),
        _ => setting.mistyped("text in \"quotes\""),
    }
}

/// One line of text, trimmed.
pub(crate) fn text(setting: Setting<'_>) -> Option<SmolStr> {
    match exact_text(setting)?.trim() {
        "" => setting.refuse("is empty; give a value or remove it"),
        text if text.contains(char::is_control) => setting.refuse(
            "holds a line break or other control character; remove it, or if it is a backslash \
             sequence, use 'single quotes'",
        ),
        text => Some(text.into()),
    }
}

pub(crate) fn flag(setting: Setting<'_>) -> Option<bool> {
    match setting.node.data {
        Data::Flag(flag) => Some(flag),
        _ => setting.mistyped("true or false, without quotes"),
    }
}

pub(crate) fn count(setting: Setting<'_>) -> Option<u32> {
    let Data::Integer(number) = setting.node.data else {
        return setting.mistyped("a whole number, without quotes");
    };
    let count = u32::try_from(number).ok().filter(|count| *count > 0);
    count.or_else(|| setting.refuse(format!("{number} is out of range; use 1 to {}", u32::MAX)))
}

/// One of a few words, in any letter case, with `-` or `_`.
pub(crate) fn choice<T: Copy>(setting: Setting<'_>, choices: &[(&str, T)]) -> Option<T> {
    let names = || choices.iter().map(|(name, _)| *name).collect::<Vec<_>>();
    let Data::Text(given) = &setting.node.data else {
        return setting.mistyped(&format!("one of \"{}\"", names().join("\", \"")));
    };
    let word = given.trim().replace(['_', ' '], "-");
    let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(&word));
    found.map(|(_, value)| *value).or_else(|| {
        setting.refuse(format!("{given:?} is not known; use one of: {}", names().join(", ")))
    })
}

pub(crate) fn duration_or_zero(setting: Setting<'_>) -> Option<Duration> {
    const FORM: &str =
        "a number with its unit, such as \"500ms\", \"90s\", \"10m\", \"24h\" or \"30d\"";
    let Data::Text(text) = &setting.node.data else { return setting.mistyped(FORM) };
    if text.split(|c: char| !c.is_alphabetic()).any(|unit| unit == "M") {
        return setting
            .refuse(format!("{text:?} may mean minutes or months; use m for minutes, d for days"));
    }
    match humantime::parse_duration(&text.trim().to_lowercase()) {
        Ok(duration) if duration <= DURATION_MAX => Some(duration),
        Ok(_) => setting.refuse(format!("{text:?} is too long; use at most \"100y\"")),
        Err(_) => setting.refuse(format!("{text:?} is not a duration; write {FORM}")),
    }
}

pub(crate) fn duration(setting: Setting<'_>) -> Option<Duration> {
    let duration = Some(duration_or_zero(setting)?).filter(|d| *d >= Duration::from_millis(1));
    duration.or_else(|| setting.refuse("is too short; use \"1ms\" or more"))
}

pub(crate) fn written_duration(setting: Setting<'_>) -> Option<WrittenDuration> {
    Some(WrittenDuration { duration: duration(setting)?, text: text(setting)? })
}

pub(crate) fn size_or_zero(setting: Setting<'_>) -> Option<u64> {
    let text = text(setting)?;
    let size = text.parse::<bytesize::ByteSize>().map_err(|_| {
        format!(
            "{text:?} is not a size; write a number with its unit, such as \"64KiB\" or \"2GiB\""
        )
    });
    setting.accept(size).map(|size| size.0)
}

pub(crate) fn size(setting: Setting<'_>) -> Option<u64> {
    let size = Some(size_or_zero(setting)?).filter(|size| *size > 0);
    size.or_else(|| setting.refuse("would refuse every message; use a size such as \"4GiB\""))
}

/// A date, taken as midnight UTC, or a time with its offset.
pub(crate) fn time(setting: Setting<'_>) -> Option<Timestamp> {
    const FORM: &str =
        "a date such as 2027-03-01, or a time with its zone such as 2027-03-01T08:00:00Z";
    let (Data::Text(text) | Data::Time(text)) = &setting.node.data else {
        return setting.mistyped(FORM);
    };
    let text = text.trim();
    let time = text.parse().or_else(|_| format!("{text}T00:00:00Z").parse());
    setting.accept(time.map_err(|_| format!("{text:?} is not a definite time; write {FORM}")))
}

pub(crate) fn path(setting: Setting<'_>) -> Option<PathBuf> {
    if exact_text(setting)?.contains("-----BEGIN") {
        return setting
            .refuse("holds a certificate or key itself; save that in a file and name the file");
    }
    let text = text(setting)?;
    if text.starts_with("~/") {
        return setting.refuse("starts with ~, which only a shell expands; write the whole path");
    }
    Some(setting.reader.directory.join(text).components().collect())
}

pub(crate) fn listen_address(setting: Setting<'_>) -> Option<SocketAddr> {
    let text = text(setting)?;
    // Of a name's addresses, such as localhost's, clients try IPv4 most reliably.
    let address = text.to_socket_addrs().ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
    address.or_else(|| {
        setting.refuse(format!(
            "{text:?} is not an address with a port; write one such as \"127.0.0.1:4080\", or \
             \"0.0.0.0:4080\" for all interfaces"
        ))
    })
}

/// The text itself, `{ file = "…" }` or `{ env = "…" }`.
pub(crate) fn secret(setting: Setting<'_>) -> Option<Secret> {
    if !setting.is_table() {
        return exact_text(setting).map(Secret::new);
    }
    setting.table(|table| match (table.setting("file"), table.setting("env")) {
        (Some(file), None) => secret_from_file(file),
        (None, Some(name)) => secret_from_environment(name),
        _ => setting.refuse("needs one source; write { file = \"path\" } or { env = \"NAME\" }"),
    })
}

fn secret_from_file(setting: Setting<'_>) -> Option<Secret> {
    let path = path(setting)?;
    let bytes = setting.accept(super::file(&path, SECRET_BYTES_MAX).map_err(|error| {
        format!("{} cannot be read: {error}; check the path and its permissions", path.display())
    }))?;
    setting.note_file(&path);
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed {
        return setting.refuse(format!("{} is not UTF-8; save it as UTF-8", path.display()));
    }
    Some(Secret::new(text.trim_end_matches(['\r', '\n'])))
}

fn secret_from_environment(setting: Setting<'_>) -> Option<Secret> {
    let name = text(setting)?;
    let value = std::env::var(&*name).map_err(|_| {
        format!("the environment variable {name} is not set; set it where Consign starts")
    });
    setting.accept(value).map(Secret::new)
}

pub(crate) fn mail_address(setting: Setting<'_>) -> Option<String> {
    let text = text(setting)?;
    let bracketed = text.strip_suffix('>').and_then(|rest| rest.rsplit_once('<'));
    let address = bracketed.map_or(&*text, |(_, address)| address);
    let is_plain = |part: &str| !part.is_empty() && !part.contains(['@', ' ', ',', ';', '<', '>']);
    if address.split_once('@').is_some_and(|(user, host)| is_plain(user) && is_plain(host)) {
        return Some(text.into());
    }
    setting.refuse(format!("{text:?} is not one e-mail address; write each as \"edi@example.com\""))
}

pub(crate) fn content_type(setting: Setting<'_>) -> Option<SmolStr> {
    let text = text(setting)?;
    if text.is_ascii() && text.split_once('/').is_some_and(|(a, b)| !a.is_empty() && !b.is_empty())
    {
        return Some(text);
    }
    setting.refuse(format!(
        "{text:?} is not a content type; write one such as \"application/edi-x12\""
    ))
}

pub(crate) fn globs(setting: Setting<'_>) -> Option<Globs> {
    let patterns = setting.elements().into_iter().filter_map(text).map(String::from);
    let patterns = Some(patterns.collect::<Vec<_>>()).filter(|patterns| !patterns.is_empty())?;
    if let Some(pattern) = patterns.iter().find(|pattern| pattern.starts_with('!')) {
        return setting.refuse(format!(
            "{pattern:?} would not do what it seems to, as a pattern cannot be negated; list the \
             patterns that should match, and write \\! for a name that starts with !"
        ));
    }
    let globs = Globs::new(patterns);
    setting.accept(globs.map_err(|error| format!("{error}; write a pattern such as \"*.edi\"")))
}

pub(crate) fn template(setting: Setting<'_>, allowed: &[Field]) -> Option<Template> {
    setting.accept(Template::parse(&text(setting)?, allowed))
}

/// The name of something that is defined elsewhere in the file.
pub(crate) fn reference(
    setting: Setting<'_>,
    kind: &str,
    defined: &std::collections::BTreeSet<&str>,
) -> Option<SmolStr> {
    let name = text(setting)?;
    if defined.contains(&*name) {
        return Some(name);
    }
    let remedy = suggest::remedy(&name, defined.iter().copied());
    setting.refuse(format!("there is no {kind} named `{name}`; {remedy}"))
}
