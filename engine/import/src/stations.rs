//! Our own stations, and which of their keys signs for whom.
//!
//! In OpenAS2 each partnership names a key. In Consign a station has one key that signs and others
//! that only decrypt, and a partner's `sign_with` can choose one of those others.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use consign_cms::Certificate;
use toml_edit::{Array, Value};

use crate::draft::{ImportDraft, table};
use crate::keys;
use crate::openas2::{Installation, KeystoreEntry, Mentions, Partnership, Party};
use crate::sides::Sides;

pub struct Stations<'a> {
    from: &'a Installation,
    /// By AS2 ID. A station's first key is the one that signs.
    keys: BTreeMap<&'a String, Vec<SavedKey<'a>>>,
}

struct SavedKey<'a> {
    entry: &'a KeystoreEntry,
    certificate_file: String,
}

impl<'a> Stations<'a> {
    pub fn add(from: &'a Installation, sides: &Sides, draft: &mut ImportDraft) -> Result<Self> {
        let mut stations = Self { from, keys: BTreeMap::new() };
        for mentions in from.parties_by_id().iter().filter(|it| sides.is_ours(it.first)) {
            let as2_id = &mentions.first.as2_id;
            let (mut saved, mut settings) = (Vec::new(), Array::new());
            for entry in signer_first(mentions, from, draft) {
                let mut setting = keys::save_key_pair(entry, draft)?;
                if !saved.is_empty() {
                    setting.insert("signs", false.into());
                }
                let file = setting.get("certificate").and_then(Value::as_str).unwrap_or_default();
                saved.push(SavedKey { entry, certificate_file: file.to_owned() });
                settings.push(setting);
            }
            let entry = table([("as2_id", as2_id.into()), ("keys", settings.into())]);
            draft.add("stations", sides.name(mentions.first), entry);
            draft.report.stations.push(as2_id.clone());
            stations.keys.insert(as2_id, saved);
        }
        Ok(stations)
    }

    /// The `sign_with` of the partner with these partnerships, if it needs one.
    ///
    /// OpenAS2 signs messages with the key that the outbound partnership names, and receipts with
    /// that of the inbound one. Consign has one key for both, so that for messages counts.
    pub fn sign_with(
        &self,
        outbound: &[&Partnership],
        inbound: &[&Partnership],
        draft: &mut ImportDraft,
    ) -> Option<&str> {
        let messages = outbound.iter().map(|it| (&it.sender, &it.settings.place, "messages"));
        let receipts = inbound.iter().map(|it| (&it.receiver, &it.settings.place, "receipts"));
        let uses: Vec<_> = messages.chain(receipts).collect();

        let sends_from = |party: &Party| outbound.iter().any(|it| it.sender.as2_id == party.as2_id);
        let only_receiving = inbound.iter().map(|it| &it.receiver).filter(|it| !sends_from(it));
        let mut deciding = outbound.iter().map(|it| &it.sender).chain(only_receiving);
        let sign_with = deciding.find_map(|party| {
            let named = self.named_key(party)?;
            let usual = self.signer(party, None)?;
            (named.certificate_file != usual.certificate_file).then_some(&*named.certificate_file)
        });

        for (party, place, what) in uses {
            if let (Some(named), Some(signer)) =
                (self.named_key(party), self.signer(party, sign_with))
                && named.certificate_file != signer.certificate_file
            {
                let text = format!(
                    "{what} are now signed with `{}` in place of `{}`, as one key signs all that a \
                     partner gets; check that they have its certificate",
                    signer.entry.alias, named.entry.alias
                );
                draft.report.note(place, text);
            }
        }
        sign_with
    }

    /// The key that OpenAS2 signs with where `party` is our side.
    fn named_key(&self, party: &Party) -> Option<&SavedKey<'a>> {
        let named = &self.from.main_entry(party)?.certificate;
        self.keys.get(&party.as2_id)?.iter().find(|key| key.entry.certificate == *named)
    }

    /// The key that Consign signs with.
    fn signer(&self, party: &Party, sign_with: Option<&str>) -> Option<&SavedKey<'a>> {
        let keys = self.keys.get(&party.as2_id)?;
        keys.iter().find(|key| Some(&*key.certificate_file) == sign_with).or(keys.first())
    }
}

/// A station's keys. The first is the one for partners that are added later: that of its
/// `<partner>`, or of several the one that most partnerships use.
fn signer_first<'a>(
    mentions: &Mentions<'_>,
    from: &'a Installation,
    draft: &mut ImportDraft,
) -> Vec<&'a KeystoreEntry> {
    let count = |parties: &[&Party], certificate: &Certificate| {
        let named = parties.iter().filter_map(|party| from.main_entry(party));
        named.filter(|entry| entry.certificate == *certificate).count()
    };
    let parties = [&mentions.declared[..], &mentions.in_partnerships[..]].concat();
    let mut entries = keys::look_up(&parties, true, from, draft);
    entries.sort_by_cached_key(|entry| {
        let is_declared = count(&mentions.declared, &entry.certificate) > 0;
        let uses = count(&mentions.in_partnerships, &entry.certificate);
        let is_fallback_only = !is_declared && uses == 0;
        let allows_signing = entry.certificate.allows_signing();
        Reverse((!is_fallback_only, allows_signing, is_declared, uses))
    });
    entries
}
