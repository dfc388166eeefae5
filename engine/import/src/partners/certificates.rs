//! A partner's `certificates`.
//!
//! OpenAS2 encrypts to the alias that the outbound partnership names. Consign chooses among all of
//! a partner's certificates by key usage and dates, and has to arrive at the same one.

use anyhow::Result;
use consign_cms::Certificate;
use consign_config::PAIR_GAP_MAX;
use jiff::{SignedDuration, Timestamp};
use toml_edit::{Datetime, Value};

use super::directions::Directions;
use crate::draft::ImportDraft;
use crate::keys;
use crate::openas2::{Installation, KeystoreEntry, Mentions};

pub fn save(
    mentions: &Mentions<'_>,
    directions: &Directions<'_>,
    from: &Installation,
    draft: &mut ImportDraft,
) -> Result<Value> {
    let receivers = directions.outbound.iter().map(|it| &it.receiver);
    let senders = directions.inbound.iter().map(|it| &it.sender);
    // An alias that every partnership overrides is not trusted by OpenAS2, so it stays behind.
    let mut parties: Vec<_> = receivers.chain(senders).collect();
    if parties.is_empty() {
        parties.push(mentions.first);
    }
    let entries = keys::look_up(&parties, false, from, draft);
    let recipient = parties.first().and_then(|party| from.main_entry(party));
    if let Some(recipient) = recipient {
        report_other_recipients(recipient, &entries, directions, from, draft);
    }
    let mut settings = Vec::new();
    for entry in &entries {
        let mut setting = keys::save_certificate(entry, draft)?;
        if recipient.is_some_and(|recipient| recipient.certificate == entry.certificate)
            && let Some(start) = start_after_rivals(&entry.certificate, &entries)
        {
            setting.insert("from", start.to_string().parse::<Datetime>()?.into());
        }
        settings.push(setting);
    }
    Ok(settings.into_iter().collect())
}

/// Whether key usage would let Consign encrypt to `other` in place of `recipient`.
fn is_rival(other: &Certificate, recipient: &Certificate) -> bool {
    other != recipient
        && other.can_encrypt()
        && (other.allows_encryption() || !recipient.allows_encryption())
}

/// Of two valid certificates, Consign encrypts to the one that started last.
fn start_after_rivals(recipient: &Certificate, all: &[&KeystoreEntry]) -> Option<Timestamp> {
    let rivals = all.iter().map(|it| &it.certificate).filter(|it| is_rival(it, recipient));
    let last_start = rivals.map(Certificate::not_before).max()?;
    // `consign check` warns of certificates that start closer together, unless one has a `from`.
    if recipient.not_before().duration_since(last_start) > PAIR_GAP_MAX {
        return None;
    }
    let just_after = last_start.checked_add(SignedDuration::from_secs(1)).ok()?;
    Some(just_after.min(Timestamp::now()))
}

/// Reports where no `from` can make Consign choose as OpenAS2 did.
fn report_other_recipients(
    recipient: &KeystoreEntry,
    all: &[&KeystoreEntry],
    directions: &Directions<'_>,
    from: &Installation,
    draft: &mut ImportDraft,
) {
    let Some((first, others)) = directions.outbound.split_first() else { return };
    let (chosen, now) = (&recipient.certificate, Timestamp::now());
    for rival in all.iter().filter(|it| is_rival(&it.certificate, chosen)) {
        let why = if rival.certificate.allows_encryption() && !chosen.allows_encryption() {
            "as only its key usage allows that"
        } else if rival.certificate.not_before() > now {
            "once it is valid"
        } else if rival.certificate.is_valid_at(now) && !chosen.is_valid_at(now) {
            "as that is not valid now"
        } else {
            continue;
        };
        let text = format!(
            "Consign encrypts to `{}` in place of `{}`, {why}; check that they can decrypt that",
            rival.alias, recipient.alias
        );
        draft.report.note(&first.settings.place, text);
    }
    for other in others {
        if from.main_entry(&other.receiver).is_some_and(|it| it.certificate != *chosen) {
            let text = "all stations encrypt to one certificate of a partner; that of its first \
                        partnership is used";
            draft.report.note(&other.settings.place, text);
        }
    }
}
