//! A partner's `headers`, and the names that they may not have.

use std::collections::{BTreeMap, HashSet};

use super::partner::Partner;
use crate::define_formats;
use crate::formats::{self, Password};
use crate::read::Setting;
use crate::values::ExtraHeaders;

/// These make up an AS2 message or receipt, or frame the request that carries it.
const RESERVED: &[&str] = &[
    "AS2-From",
    "AS2-Product",
    "AS2-To",
    "AS2-Version",
    "Connection",
    "Content-Disposition",
    "Content-Encoding",
    "Content-Length",
    "Content-Transfer-Encoding",
    "Content-Type",
    "Date",
    "Disposition-Notification-Options",
    "Disposition-Notification-To",
    "EDIINT-Features",
    "Expect",
    "Host",
    "Message-ID",
    "MIME-Version",
    "Proxy-Authorization",
    "Receipt-Delivery-Option",
    "Subject",
    "Transfer-Encoding",
    "Upgrade",
];

define_formats! {
    pub(super) PartnerHeaders: ExtraHeaders = |it| formats::extra_headers(it, RESERVED),
        written as BTreeMap<String, Password> {};
}

/// Reports a header that another one, or the login, would replace.
pub(super) fn check(partner: &Partner, table: &Setting) {
    let mut seen = HashSet::new();
    for (name, _) in partner.headers.iter() {
        let setting = table.at("headers").at(name);
        if !seen.insert(name.to_ascii_lowercase()) {
            setting.error("is there twice, since letter case does not count; remove one");
        } else if partner.auth.is_some() && name.eq_ignore_ascii_case("Authorization") {
            setting.error("is set by Consign from `auth`; remove one of the two");
        }
    }
}
