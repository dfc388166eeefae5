//! Numbers, durations, sizes, times, paths, addresses and patterns.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time;

use jiff::Timestamp;
use smol_str::SmolStr;

use super::definition::{Format, List};
use crate::read::{Data, Setting};
use crate::values::{Field, Globs, Template, WrittenDuration};
use crate::{define_formats, includes};

/// A century, so that adding any duration to the clock is safe.
const DURATION_MAX: time::Duration = time::Duration::from_secs(36_525 * 86_400);

define_formats! {
    /// One line of text, trimmed. A whole number counts as its digits.
    pub Text: SmolStr = Setting::text, written as String { "type": ["string", "integer"] };
    /// A whole number from 1 on.
    pub Count: u32 = count, written as u32 { "minimum": 1, "maximum": u32::MAX };
    /// A number with its unit, from a millisecond to a century.
    pub Duration: time::Duration = duration, written as String {};
    pub DurationOrZero: time::Duration = duration_or_zero, written as String {};
    /// A duration that messages quote as it was written.
    pub QuotedDuration: WrittenDuration = written_duration, written as String {};
    /// A number of bytes above zero, with or without a unit.
    pub Size: u64 = size, written as Text {};
    pub SizeOrZero: u64 = size_or_zero, written as Text {};
    pub Time: Timestamp = timestamp, written as String {};
    /// A relative path starts at the directory of the file that holds it.
    pub Path: PathBuf = path, written as Text {};
    pub ListenAddress: SocketAddr = listen_address, written as String {};
    pub MailAddress: String = mail_address, written as String {};
    /// Addresses that the hub writes to, which needs a mail server.
    pub MailRecipients: Vec<String> = mail_recipients, written as List<MailAddress> {};
    pub ContentType: SmolStr = content_type, written as String {};
    pub Patterns: Globs = globs, written as List<Text> {};
}

fn count(setting: &Setting) -> Option<u32> {
    let number: i64 = setting.read()?;
    let count = u32::try_from(number).ok().filter(|count| *count > 0);
    count.or_else(|| setting.refuse(format!("{number} is out of range; use 1 to {}", u32::MAX)))
}

fn duration_or_zero(setting: &Setting) -> Option<time::Duration> {
    const FORM: &str =
        "a number with its unit, such as \"500ms\", \"90s\", \"10m\", \"24h\" or \"30d\"";
    let Data::Text(text) = setting.data() else { return setting.mistyped(FORM) };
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

fn duration(setting: &Setting) -> Option<time::Duration> {
    let duration =
        Some(duration_or_zero(setting)?).filter(|d| *d >= time::Duration::from_millis(1));
    duration.or_else(|| setting.refuse("is too short; use \"1ms\" or more"))
}

fn written_duration(setting: &Setting) -> Option<WrittenDuration> {
    Some(WrittenDuration { duration: duration(setting)?, text: setting.text()? })
}

fn size_or_zero(setting: &Setting) -> Option<u64> {
    let text = setting.text()?;
    let size = text.parse::<bytesize::ByteSize>().map_err(|_| {
        format!(
            "{text:?} is not a size; write a number with its unit, such as \"64KiB\" or \"2GiB\""
        )
    });
    setting.accept(size).map(|size| size.0)
}

fn size(setting: &Setting) -> Option<u64> {
    let size = Some(size_or_zero(setting)?).filter(|size| *size > 0);
    size.or_else(|| setting.refuse("would refuse every message; use a size such as \"4GiB\""))
}

/// A date, taken as midnight UTC, or a time with its offset.
fn timestamp(setting: &Setting) -> Option<Timestamp> {
    const FORM: &str =
        "a date such as 2027-03-01, or a time with its zone such as 2027-03-01T08:00:00Z";
    let (Data::Text(text) | Data::Time(text)) = setting.data() else {
        return setting.mistyped(FORM);
    };
    let text = text.trim();
    let time = text.parse().or_else(|_| format!("{text}T00:00:00Z").parse());
    setting.accept(time.map_err(|_| format!("{text:?} is not a definite time; write {FORM}")))
}

fn path(setting: &Setting) -> Option<PathBuf> {
    if setting.exact_text()?.contains("-----BEGIN") {
        return setting
            .refuse("holds a certificate or key itself; save that in a file and name the file");
    }
    let text = setting.text()?;
    if text.starts_with("~/") {
        return setting.refuse("starts with ~, which only a shell expands; write the whole path");
    }
    let path = includes::from_main(setting.file_name(), text.as_str().as_ref());
    Some(setting.reader.directory.join(path).components().collect())
}

fn listen_address(setting: &Setting) -> Option<SocketAddr> {
    let text = setting.text()?;
    // Of a name's addresses, such as localhost's, clients try IPv4 most reliably.
    let address = text.to_socket_addrs().ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
    address.or_else(|| {
        setting.refuse(format!(
            "{text:?} is not an address with a port; write one such as \"127.0.0.1:4080\", or \
             \"0.0.0.0:4080\" for all interfaces"
        ))
    })
}

fn mail_address(setting: &Setting) -> Option<String> {
    let text = setting.text()?;
    let bracketed = text.strip_suffix('>').and_then(|rest| rest.rsplit_once('<'));
    let address = bracketed.map_or(&*text, |(_, address)| address);
    let is_plain = |part: &str| !part.is_empty() && !part.contains(['@', ' ', ',', ';', '<', '>']);
    if address.split_once('@').is_some_and(|(user, host)| is_plain(user) && is_plain(host)) {
        return Some(text.into());
    }
    setting.refuse(format!("{text:?} is not one e-mail address; write each as \"edi@example.com\""))
}

fn content_type(setting: &Setting) -> Option<SmolStr> {
    let text = setting.text()?;
    if text.is_ascii() && text.split_once('/').is_some_and(|(a, b)| !a.is_empty() && !b.is_empty())
    {
        return Some(text);
    }
    setting.refuse(format!(
        "{text:?} is not a content type; write one such as \"application/edi-x12\""
    ))
}

/// An empty list gives `None`, as if the key were absent.
fn globs(setting: &Setting) -> Option<Globs> {
    let patterns = List::<Text>::read(setting)?.into_iter().map(String::from);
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

/// Text whose placeholders are among `allowed`.
pub fn template(setting: &Setting, allowed: &[Field]) -> Option<Template> {
    setting.accept(Template::parse(&setting.text()?, allowed))
}

fn mail_recipients(setting: &Setting) -> Option<Vec<String>> {
    let addresses = List::<MailAddress>::read(setting)?;
    if !addresses.is_empty() && setting.root().child("smtp").is_none() {
        setting.error("needs a mail server; add [smtp] with `url` and `from`");
    }
    Some(addresses)
}
