//! Keystore entries as key files, and the settings that name them.

use anyhow::Result;
use consign_cms::Certificate;
use jiff::Timestamp;
use toml_edit::{Datetime, InlineTable, Value};

use crate::draft::ImportDraft;
use crate::openas2::{Installation, Keystore, KeystoreEntry, Party};

/// A party's keys, the one that OpenAS2 uses first.
pub struct Keys<'a>(Vec<&'a KeystoreEntry>);

impl<'a> Keys<'a> {
    pub fn of(
        party: &Party,
        is_ours: bool,
        from: &'a Installation,
        draft: &mut ImportDraft,
    ) -> Self {
        let mut entries = Vec::new();
        for alias in &party.aliases {
            let lack = match from.keystore.get(alias) {
                None => "is not in the keystore",
                Some(entry) if is_ours && entry.key.is_none() => "has no private key",
                Some(entry) => {
                    entries.push(entry);
                    continue;
                }
            };
            let text = format!("the alias `{alias}` {lack}; add the missing file by hand");
            draft.report.note(&format!("partner {}", party.name), text);
        }
        Self(entries)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has_expired(&self) -> bool {
        self.0.first().is_some_and(|entry| entry.certificate.not_after() < Timestamp::now())
    }

    /// A station's `keys`, or a partner's `certificates`.
    pub fn save(&self, is_ours: bool, draft: &mut ImportDraft) -> Result<Value> {
        let mut settings = Vec::new();
        for entry in &self.0 {
            let chain = std::slice::from_ref(&entry.certificate);
            settings.push(save(entry, chain, is_ours, draft)?);
        }
        // Of two valid keys Consign uses the one that started last, which must not be the fallback.
        if let ([first, fallback], [setting, _]) = (&self.0[..], &mut settings[..])
            && fallback.certificate.not_before() >= first.certificate.not_before()
        {
            let now: Datetime = Timestamp::now().strftime("%FT%TZ").to_string().parse()?;
            setting.insert("from", now.into());
        }
        Ok(settings.into_iter().collect())
    }
}

pub fn save_certificates(
    name: &str,
    all: &[Certificate],
    draft: &mut ImportDraft,
) -> Result<String> {
    let blocks: Result<Vec<_>, _> = all.iter().map(|it| it.x509().to_pem()).collect();
    Ok(draft.add_key_file(name, "crt", blocks?.concat()))
}

/// Writes `chain` as the entry's certificate file.
fn save(
    entry: &KeystoreEntry,
    chain: &[Certificate],
    with_private_key: bool,
    draft: &mut ImportDraft,
) -> Result<InlineTable> {
    let mut setting = InlineTable::new();
    setting.insert("certificate", save_certificates(&entry.alias, chain, draft)?.into());
    if let Some(key) = entry.key.as_ref().filter(|_| with_private_key) {
        let path = draft.add_key_file(&entry.alias, "key", key.private_key_to_pem_pkcs8()?);
        setting.insert("private_key", path.into());
    }
    Ok(setting)
}

/// The `tls` setting for a keystore's private key.
pub fn save_for_tls(
    store: &Keystore,
    alias: Option<&str>,
    draft: &mut ImportDraft,
) -> Result<InlineTable> {
    let entry = store.private_entry(alias)?;
    save(entry, &store.chain(entry), true, draft)
}
