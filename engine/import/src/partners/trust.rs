//! Which TLS servers OpenAS2 trusts, as a partner's `tls.ca`.
//!
//! With a trust store, OpenAS2 trusts nothing else: a server must show one of its certificates, or
//! chain to one and have the right name. `tls.ca` means the same.

use anyhow::{Result, ensure};
use jiff::Timestamp;
use toml_edit::{InlineTable, Table, value};

use super::directions::Directions;
use super::url_of;
use crate::draft::ImportDraft;
use crate::keys;
use crate::openas2::Installation;

pub enum Trust {
    /// The file with the trust store's certificates.
    Store(String),
    /// The system's authorities, and any self-signed certificate at the hosts in this list.
    System { self_signed_hosts: String },
}

impl Trust {
    pub fn read(from: &Installation, draft: &mut ImportDraft) -> Result<Self> {
        // Of several, the last replaces the others.
        let Some(settings) = from.trust_stores.last() else {
            return Ok(Self::System { self_signed_hosts: from.self_signed_hosts() });
        };
        let (path, password) = (settings.require("filename")?, settings.require("password")?);
        let certificates = from.open_keystore(path, password).and_then(|store| {
            let certificates = store.trusted_certificates();
            ensure!(!certificates.is_empty(), "it holds no certificate");
            Ok(certificates)
        });
        match certificates {
            Ok(certificates) => {
                let path = keys::save_certificates("tls-trusted", &certificates, draft)?;
                let text = format!(
                    "the TLS trust store is now {path}, the `tls.ca` of each partner that may be \
                     reached over HTTPS; as before, the system's authorities do not count for them"
                );
                settings.leave_out(&text, &mut draft.report);
                // OpenAS2 does not look at the dates of a certificate that is in the store.
                for expired in certificates.iter().filter(|it| it.not_after() < Timestamp::now()) {
                    let text = format!(
                        "the trusted certificate {} has expired; if a partner's server still shows \
                         it, set allow_expired_certificates on that partner",
                        expired.subject()
                    );
                    draft.report.note(&settings.place, text);
                }
                Ok(Self::Store(path))
            }
            Err(why) => {
                let text = format!(
                    "the TLS trust store is left out, so the system's authorities are trusted in \
                     its place until partners have a `tls.ca`: {why:#}"
                );
                settings.leave_out(&text, &mut draft.report);
                Ok(Self::System { self_signed_hosts: String::new() })
            }
        }
    }

    pub fn add(&self, directions: &Directions<'_>, entry: &mut Table, draft: &mut ImportDraft) {
        let url = url_of(entry);
        match self {
            Self::Store(path) => {
                // Any partner that sends to us may ask for its receipts at an HTTPS address.
                if url.is_none_or(|url| url.scheme() == "https") || !directions.inbound.is_empty() {
                    let tls = entry.entry("tls").or_insert(value(InlineTable::new()));
                    tls["ca"] = value(path);
                }
            }
            Self::System { self_signed_hosts } => {
                let host =
                    url.as_ref().filter(|it| it.scheme() == "https").and_then(|it| it.host_str());
                if let Some(partnership) = directions.outbound.first()
                    && host.is_some_and(|host| self_signed_hosts.contains(host))
                {
                    let text = "TrustSelfSignedCN is not carried over, as anyone can make a \
                                certificate with a given name; get their server's certificate \
                                with `consign partners diagnose`, and name it in `tls.ca`";
                    draft.report.note(&partnership.settings.place, text);
                }
            }
        }
    }
}
