//! `[stations.*]`: our own AS2 identities.

use consign_cms::Identity;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;
use smol_str::SmolStr;

use super::certificates::{in_force, warn_of_dates};
use crate::define_formats;
use crate::formats::{self, KeyPair, List};
use crate::read::Setting;

/// RFC 4130, section 6.2.
const AS2_ID_BYTES_MAX: usize = 128;

/// One of your own AS2 identities.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Station {
    #[serde(skip)]
    pub name: SmolStr,
    /// What partners know you by.
    #[serde(with = "As2Id")]
    #[schemars(title = "AS2 ID", example = &"OUR-AS2-ID", extend("x-group" = "Identity"))]
    pub as2_id: SmolStr,
    /// Every key decrypts. The valid one that started last signs.
    #[serde(default, with = "List::<KeyEntry>")]
    #[schemars(extend("x-input" = "keys"))]
    pub keys: Vec<StationKey>,
}

#[derive(Debug, Clone)]
pub struct StationKey {
    pub identity: Identity,
    /// The file with its certificate, as the configuration names it.
    pub file: SmolStr,
    /// False for a key on standby, which only decrypts.
    pub signs: bool,
    /// It signs from this time on. It decrypts at once.
    pub from: Option<Timestamp>,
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
        Some(station)
    }

    /// The newest valid key that has started. If all of those have expired, the one that lasted
    /// longest: whether that will do is for the partner to say.
    pub fn signing_key(&self, now: Timestamp) -> Option<&Identity> {
        let keys = self.keys.iter().filter(|key| key.signs);
        in_force(keys.map(|key| (&key.identity, key.identity.certificate(), key.from)), now)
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
    let (identity, _) = key_pair.open(table)?;
    warn_of_dates(table, identity.certificate(), from);
    let file = table.child("pkcs12").unwrap_or(table.at("certificate")).text()?;
    Some(StationKey { identity, file, signs, from })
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
