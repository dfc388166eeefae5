//! A party's certificates: reading them, and warning of their dates and key sizes.

use consign_cms::Certificate;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Deserialize;
use smol_str::SmolStr;

use super::certificate_choice::Candidate;
use crate::define_formats;
use crate::formats::{self, Either, List, leaf_certificates};
use crate::read::Setting;
use crate::values::Secret;

const EXPIRY_WARNING: SignedDuration = SignedDuration::from_hours(30 * 24);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PartnerCertificate {
    pub certificate: Certificate,
    /// As the configuration names it.
    pub file: SmolStr,
    /// We encrypt to it from this time on. It verifies at once.
    pub from: Option<Timestamp>,
}

impl PartnerCertificate {
    pub(super) fn candidate(&self) -> Candidate<'_> {
        Candidate { certificate: &self.certificate, file: &self.file, from: self.from }
    }
}

#[derive(Deserialize, JsonSchema)]
struct CertificateKeys {
    /// The file.
    #[serde(with = "formats::Text")]
    #[schemars(example = &"partner.crt")]
    certificate: SmolStr,
    /// We encrypt to it from this time on. It verifies at once.
    #[serde(default, with = "formats::Time")]
    from: Option<Timestamp>,
    /// Opens a PKCS#12 file.
    #[serde(default, with = "formats::Password")]
    password: Option<Secret>,
}

define_formats! {
    pub(super) PartnerCertificates: Vec<PartnerCertificate> = partner_certificates,
        written as List<Either<formats::Path, CertificateKeys>> { "x-input": "certificates" };
    pub(super) ClientCertificates: Vec<Certificate> = client_certificates,
        written as List<formats::Path> {};
}

/// Keeps repeats, since their `from` may differ, and warns of them.
fn partner_certificates(setting: &Setting) -> Option<Vec<PartnerCertificate>> {
    let all: Vec<_> =
        setting.elements().iter().filter_map(certificates_in_file).flatten().collect();
    for (position, entry) in all.iter().enumerate() {
        if all[..position].iter().any(|earlier| earlier.certificate == entry.certificate) {
            let PartnerCertificate { file, certificate, .. } = entry;
            setting.warn(format!("{file} repeats certificate {certificate}; remove it"));
        }
    }
    Some(all)
}

fn certificates_in_file(setting: &Setting) -> Option<Vec<PartnerCertificate>> {
    let keys: Option<CertificateKeys> =
        if setting.is_table() { Some(setting.read()?) } else { None };
    let password = keys.as_ref().and_then(|keys| keys.password.as_ref());
    let leaves = leaf_certificates(&setting.at("certificate"), password)?;
    let from = keys.as_ref().and_then(|keys| keys.from);
    let file = keys.map(|keys| keys.certificate).or_else(|| setting.text())?;
    for leaf in &leaves {
        warn_of_dates(setting, leaf, from);
        warn_of_key_size(setting, leaf);
    }
    let entry = |certificate| PartnerCertificate { certificate, file: file.clone(), from };
    Some(leaves.into_iter().map(entry).collect())
}

fn client_certificates(setting: &Setting) -> Option<Vec<Certificate>> {
    Some(setting.elements().iter().filter_map(|it| leaf_certificates(it, None)).flatten().collect())
}

pub(super) fn warn_of_key_size(setting: &Setting, certificate: &Certificate) {
    if certificate.has_weak_key() {
        setting.warn(format!(
            "certificate {certificate} has a weak key of {} bits; replace it with RSA of 2048 bits \
             or more",
            certificate.public_key().bits()
        ));
    }
}

/// Whether a certificate's end is near enough for a warning, or has passed.
pub fn expires_soon(end: Timestamp, now: Timestamp) -> bool {
    now.duration_until(end) < EXPIRY_WARNING
}

pub(super) fn warn_of_dates(setting: &Setting, certificate: &Certificate, from: Option<Timestamp>) {
    let now = Timestamp::now();
    let end = certificate.not_after();
    let day = end.strftime("%F");
    if end < now {
        setting.warn(format!("certificate {certificate} expired on {day}; replace it"));
    } else if expires_soon(end, now) {
        setting.warn(format!(
            "certificate {certificate} expires on {day}; add its successor beside it"
        ));
    } else if from.is_some_and(|from| from > end) {
        setting.warn(format!(
            "certificate {certificate} expires on {day}, before `from`; correct `from`"
        ));
    }
}
