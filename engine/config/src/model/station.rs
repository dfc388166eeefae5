//! `[stations.*]`: our own AS2 identities.

use std::path::PathBuf;

use consign_cms::{Certificate, Identity};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;
use smol_str::SmolStr;

use super::certificate_choice::{self, Candidate, Purpose};
use super::certificates::{warn_of_dates, warn_of_key_size};
use super::partner::Partner;
use crate::define_formats;
use crate::formats::{self, Format, KeyPair, List};
use crate::read::Setting;

/// RFC 4130, section 6.2.
const AS2_ID_BYTES_MAX: usize = 128;

/// One of your own AS2 identities.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
pub struct Station {
    #[serde(skip)]
    pub name: SmolStr,
    /// What partners know you by.
    #[serde(with = "As2Id")]
    #[schemars(title = "AS2 ID", example = &"OUR-AS2-ID", extend("x-group" = "Identity"))]
    pub as2_id: SmolStr,
    /// Every key decrypts. Of those for signing, the valid one that started last signs.
    #[serde(default, with = "List::<KeyEntry>")]
    #[schemars(extend("x-input" = "keys"))]
    pub keys: Vec<StationKey>,
}

#[derive(Debug, Clone)]
pub struct StationKey {
    pub identity: Identity,
    /// The file with its certificate, as the configuration names it.
    pub file: SmolStr,
    /// The same, as an absolute path.
    pub path: PathBuf,
    /// False for a key on standby, which only decrypts.
    pub signs: bool,
    /// It signs from this time on. It decrypts at once.
    pub from: Option<Timestamp>,
}

/// A certificate has only one private key.
impl PartialEq for StationKey {
    fn eq(&self, other: &Self) -> bool {
        self.identity.certificate() == other.identity.certificate()
            && (&self.path, self.signs, self.from) == (&other.path, other.signs, other.from)
    }
}

impl StationKey {
    /// Whether it waits for a person to switch signing to it.
    pub fn is_on_standby(&self) -> bool {
        !self.signs && self.identity.certificate().allows_signing()
    }

    fn candidate(&self) -> Candidate<'_> {
        Candidate { certificate: self.identity.certificate(), file: &self.file, from: self.from }
    }
}

#[derive(Deserialize, JsonSchema)]
struct KeyEntryKeys {
    #[schemars(flatten)]
    key_pair: KeyPair,
    /// The key signs from this time on. It decrypts at once.
    #[serde(default, with = "formats::Time")]
    from: Option<Timestamp>,
    /// With false the key is on standby, and only decrypts.
    #[schemars(extend("default" = true))]
    signs: bool,
}

define_formats! {
    pub(super) As2Id: SmolStr = as2_id, written as formats::Text {};
    KeyEntry: StationKey = station_key, written as KeyEntryKeys {};
}

impl Station {
    pub(crate) fn read(name: &str, table: &Setting) -> Option<Self> {
        let station = Self { name: name.into(), ..table.read()? };
        if !station.keys.is_empty() && !station.keys.iter().any(|key| key.signs) {
            table.at("keys").warn("no key signs; remove `signs = false` from one");
        }
        if !table.is_without_secrets() {
            station.warn_of_certificates(&table.at("keys"));
        }
        Some(station)
    }

    fn warn_of_certificates(&self, setting: &Setting) {
        let all: Vec<_> = self.keys.iter().map(StationKey::candidate).collect();
        let signing = self.keys.iter().filter(|key| key.signs).map(StationKey::candidate);
        let signing: Vec<_> = signing.collect();
        let remedy = "set signs = false on the one that only decrypts, or give one a later `from`";
        certificate_choice::warn_of_unfit(&all, setting);
        certificate_choice::warn_if_none_is_for(Purpose::Encryption, &all, setting);
        certificate_choice::warn_if_none_is_for(Purpose::Signing, &signing, setting);
        certificate_choice::warn_of_pairs(Purpose::Signing, &signing, setting, remedy);
    }

    /// The key that key usage and dates choose. If all for signing have expired, the one that lasted
    /// longest: whether that will do is for the partner to say.
    pub fn signing_key(&self, now: Timestamp) -> Option<&Identity> {
        let keys = self.keys.iter().filter(|key| key.signs);
        let candidates = keys.map(|key| (&key.identity, key.candidate()));
        certificate_choice::in_force(candidates, Purpose::Signing, now)
    }

    /// The key that signs messages and receipts for `partner`.
    pub fn signing_key_for(&self, partner: &Partner, now: Timestamp) -> Option<&Identity> {
        self.key_named_by(partner).map(|key| &key.identity).or_else(|| self.signing_key(now))
    }

    /// The key that the partner's `sign_with` names, if it is one of this station's.
    pub fn key_named_by(&self, partner: &Partner) -> Option<&StationKey> {
        let path = partner.sign_with.as_ref()?;
        self.keys.iter().find(|key| key.path == *path)
    }

    /// The key that partners should encrypt to. One on standby is not, unless it could never sign.
    pub fn encryption_key(&self, now: Timestamp) -> Option<&Identity> {
        let keys = self.keys.iter().filter(|key| !key.is_on_standby());
        let candidates = keys.map(|key| (&key.identity, key.candidate()));
        certificate_choice::in_force(candidates, Purpose::Encryption, now)
    }

    /// Every key, started or not, since partners switch when they please.
    pub fn decryption_keys(&self) -> impl Iterator<Item = &Identity> + Clone {
        self.keys.iter().map(|key| &key.identity)
    }
}

fn station_key(table: &Setting) -> Option<StationKey> {
    if !table.is_table() {
        return table.mistyped("{ certificate = \"hub.crt\", private_key = \"hub.key\" }");
    }
    let KeyEntryKeys { key_pair, from, signs } = table.read()?;
    let (identity, others) = key_pair.open(table)?;
    let real = others.into_iter().next().filter(|_| table.is_without_secrets());
    let real = real.and_then(|it| Certificate::from_x509(it).ok());
    let certificate = real.as_ref().unwrap_or(identity.certificate());
    warn_of_dates(
        table,
        certificate,
        from.filter(|_| real.is_some() || !table.is_without_secrets()),
    );
    warn_of_key_size(table, certificate);
    let file = table.child("pkcs12").unwrap_or(table.at("certificate"));
    let path = formats::Path::read(&file)?;
    Some(StationKey { identity, file: file.text()?, path, signs, from })
}

fn as2_id(setting: &Setting) -> Option<SmolStr> {
    let id = setting.text()?;
    if id.is_ascii() && id.len() <= AS2_ID_BYTES_MAX {
        return Some(id);
    }
    setting.refuse(format!(
        "{id:?} is not an AS2 ID; use 1 to {AS2_ID_BYTES_MAX} printable ASCII characters"
    ))
}
