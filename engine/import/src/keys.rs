//! Keystore entries as key files, and the settings that name them.

use anyhow::Result;
use consign_cms::Certificate;
use jiff::Timestamp;
use toml_edit::InlineTable;

use crate::draft::ImportDraft;
use crate::openas2::{Installation, Keystore, KeystoreEntry, Party};

/// The entries that the parties' aliases name, in order and each once. Reports those that it lacks.
pub fn look_up<'a>(
    parties: &[&Party],
    needs_private_key: bool,
    from: &'a Installation,
    draft: &mut ImportDraft,
) -> Vec<&'a KeystoreEntry> {
    let mut entries = Vec::<&KeystoreEntry>::new();
    for party in parties {
        for alias in &party.aliases {
            let lack = match from.keystore.get(alias) {
                None => "is not in the keystore",
                Some(entry) if needs_private_key && entry.key.is_none() => "has no private key",
                Some(entry) => {
                    if entries.iter().all(|earlier| earlier.certificate != entry.certificate) {
                        entries.push(entry);
                    }
                    continue;
                }
            };
            let text = format!("the alias `{alias}` {lack}; add the missing file by hand");
            draft.report.note(&party.place(), text);
        }
    }
    entries
}

pub fn has_expired(entry: &KeystoreEntry) -> bool {
    entry.certificate.not_after() < Timestamp::now()
}

/// An entry of a partner's `certificates`. Its private key, if we have that, stays behind.
pub fn save_certificate(entry: &KeystoreEntry, draft: &mut ImportDraft) -> Result<InlineTable> {
    save(entry, std::slice::from_ref(&entry.certificate), false, draft)
}

/// An entry of a station's `keys`.
pub fn save_key_pair(entry: &KeystoreEntry, draft: &mut ImportDraft) -> Result<InlineTable> {
    save(entry, std::slice::from_ref(&entry.certificate), true, draft)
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
