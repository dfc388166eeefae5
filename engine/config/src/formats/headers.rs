//! Tables of HTTP headers.

use http::{HeaderName, HeaderValue};
use smol_str::SmolStr;

use super::definition::Format;
use super::secrets::Password;
use crate::read::Setting;
use crate::values::{ExtraHeaders, Secret};

/// Servers refuse a request's head long before this.
const HEADERS_BYTES_MAX: usize = 64 << 10;

/// Reads `{ Name = "value" }`. `reserved` has the names that Consign sets itself.
pub fn extra_headers(setting: &Setting, reserved: &[&str]) -> Option<ExtraHeaders> {
    if !setting.is_table() {
        return setting.mistyped("a table such as { X-Tenant = \"north\" }");
    }
    let entries = setting.entries().filter_map(|(name, entry)| header(name, &entry, reserved));
    let headers = ExtraHeaders(entries.collect());
    let bytes: usize = headers.iter().map(|(name, value)| name.len() + value.len()).sum();
    if bytes > HEADERS_BYTES_MAX {
        return setting.refuse("is more than the 64 KiB that a request can carry; remove some");
    }
    Some(headers)
}

fn header(name: &str, setting: &Setting, reserved: &[&str]) -> Option<(SmolStr, Secret)> {
    if HeaderName::try_from(name).is_err() {
        return setting.refuse("is not a header name; use letters, digits and hyphens");
    }
    if reserved.iter().any(|reserved| reserved.eq_ignore_ascii_case(name)) {
        return setting.refuse("is set by Consign for each delivery; remove it");
    }
    let value = Password::read(setting)?;
    if HeaderValue::from_str(value.expose()).is_err() {
        return setting.refuse("holds a line break or other control character; remove it");
    }
    Some((name.into(), value))
}
