//! Reading and setting cookies. Scripts in the page can read none of them.

use std::time::Duration;

use axum::http::{HeaderMap, HeaderName, header};

pub(crate) fn cookie<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let lines = headers.get_all(header::COOKIE).iter();
    let cookies = lines.flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
    let mut cookies =
        cookies.filter_map(|cookie| str::from_utf8(cookie).ok()?.trim().split_once('='));
    cookies.find(|(own, _)| *own == name).map(|(_, value)| value)
}

pub(crate) struct Cookie<'a> {
    pub name: &'a str,
    pub path: &'a str,
    /// Whether a browser also sends it when another site has led it here.
    pub is_lax: bool,
    pub is_secure: bool,
}

impl Cookie<'_> {
    pub fn set(&self, value: &str, age: Duration) -> (HeaderName, String) {
        let (Cookie { name, path, .. }, age) = (self, age.as_secs());
        let same_site = if self.is_lax { "Lax" } else { "Strict" };
        let secure = if self.is_secure { "; Secure" } else { "" };
        let line = format!(
            "{name}={value}; Path={path}; Max-Age={age}; HttpOnly; SameSite={same_site}{secure}"
        );
        (header::SET_COOKIE, line)
    }

    pub fn remove(&self) -> (HeaderName, String) {
        self.set("", Duration::ZERO)
    }
}
