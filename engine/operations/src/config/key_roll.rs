//! Changing a station's key in steps: add one on standby, switch signing to it, retire the old one.

use std::collections::BTreeSet;
use std::sync::Arc;

use consign_answers::{CertificateInfo, CertificateState, StationKeys, Time, choices};
use consign_config::{Section, StationKey};
use consign_hub::{HubError, Rejection};
use consign_search::{CertificateUse, Purpose};
use serde_json::{Value, json};

use super::certificate_use::current_uses;
use super::certificates::{find_station, station_certificates};
use super::change::{ChangeOutcome, ChangeRequest};
use super::keys::generate_key;
use crate::Operations;
use crate::error::Error;
use crate::validate::refuse_if_past;

fn keys_of(ops: &Operations, name: &str) -> Result<Vec<CertificateInfo>, Error> {
    Ok(station_certificates(find_station(&ops.hub.config(), name)?))
}

/// The key and its position among the station's.
fn find(
    ops: &Operations,
    name: &str,
    fingerprint: &str,
) -> Result<(usize, CertificateInfo), Error> {
    let mut keys = keys_of(ops, name)?.into_iter().enumerate();
    keys.find(|(_, key)| key.facts.fingerprint.eq_ignore_ascii_case(fingerprint)).ok_or_else(|| {
        Error::not_found(format_args!("station {name} has no key with that fingerprint"))
    })
}

/// `change` gets the station's `keys`, while the configuration in force is still the file's.
async fn edit_keys(
    ops: &Arc<Operations>,
    request: ChangeRequest,
    name: String,
    change: impl Fn(&Operations, &mut Vec<Value>) -> Result<(), Error> + Send + 'static,
) -> Result<StationKeys, Error> {
    ops.blocking(move |ops| {
        let outcome = ops.edit(&request, (Section::Stations, Some(&name)), |file| {
            let mut entry = file.get(Section::Stations, Some(&name))?;
            let mut keys = match entry["keys"].take() {
                Value::Array(keys) => keys,
                Value::Null => Vec::new(),
                single => vec![single],
            };
            change(ops, &mut keys)?;
            entry["keys"] = keys.into();
            Ok(ops.with_latest_uploads(file)?.put(Section::Stations, Some(&name), &entry)?)
        })?;
        let dry_run = matches!(outcome, ChangeOutcome::DryRun(_));
        Ok(StationKeys { items: keys_of(ops, &name)?, dry_run })
    })
    .await
}

fn set(keys: &mut [Value], position: usize, signs: bool, from: Option<Time>) {
    let Some(key) = keys.get_mut(position).and_then(Value::as_object_mut) else { return };
    key.retain(|name, _| name != "signs" && name != "from");
    key.extend(from.map(|from| ("from".to_owned(), json!(from))));
    key.extend((!signs).then(|| ("signs".to_owned(), json!(false))));
}

/// The current uses of the station's keys, each with the key's fingerprint.
async fn uses_of(
    ops: &Arc<Operations>,
    name: &str,
) -> Result<Vec<(String, CertificateUse)>, Error> {
    let keys = keys_of(ops, name)?;
    let config = ops.hub.config();
    ops.search.query(move |index| current_uses(index, &config, &keys)).await
}

fn partners<'a>(uses: impl Iterator<Item = &'a (String, CertificateUse)>) -> BTreeSet<&'a str> {
    uses.map(|(_, used)| used.partner.as_str()).collect()
}

/// Makes a key as `POST /keys` does, and adds it on standby: it decrypts, and signs only after a
/// switch. A station's first key signs at once.
pub async fn add_station_key(
    ops: &Arc<Operations>,
    name: String,
    request: ChangeRequest,
) -> Result<StationKeys, Error> {
    let own = name.clone();
    let user = request.user.name.clone();
    edit_keys(ops, request, name, move |ops, keys| {
        keys.push(json!({ "certificate": generate_key(ops, &own, &user)?.path }));
        let position = keys.len() - 1;
        set(keys, position, position == 0, None);
        Ok(())
    })
    .await
}

/// Has the station sign with this key. That needs confirming while a partner has not been seen to
/// have its certificate.
pub async fn switch_station_key(
    ops: &Arc<Operations>,
    name: String,
    fingerprint: String,
    request: ChangeRequest,
    from: Option<Time>,
) -> Result<StationKeys, Error> {
    let now = consign_model::Time::now();
    let from = from.map_or(now, |from| from.0);
    let (position, key) = find(ops, &name, &fingerprint)?;
    if key.state == CertificateState::Signing {
        return Err(Error::conflict("that key signs already"));
    }
    let config = ops.hub.config();
    let station = find_station(&config, &name)?;
    let is_for_signing = |key: &StationKey| key.identity.certificate().allows_signing();
    if station.keys.iter().any(is_for_signing)
        && !station.keys.get(position).is_some_and(is_for_signing)
    {
        return Err(Error::conflict("its key usage does not allow signing; choose another key"));
    }
    refuse_if_past("from", from)?;
    if from.max(now) >= key.facts.not_after.0 {
        let end = key.facts.not_after.0;
        return Err(Error::in_field("from", format_args!("is after the certificate's end, {end}")));
    }
    if !request.is_confirmed {
        let uses = uses_of(ops, &name).await?;
        let mut all = partners(uses.iter());
        // A switch changes nothing for a partner whose `sign_with` names a key.
        all.retain(|it| config.partners.get(*it).and_then(|it| station.key_named_by(it)).is_none());
        let ready = partners(uses.iter().filter(|(own, _)| *own == key.facts.fingerprint));
        if !all.is_subset(&ready) {
            return Err(Error::from(HubError::Rejected(Rejection::NeedsConfirmation(format!(
                "these partners have not been seen to have its certificate: {}. Any that lack it \
                 will reject our messages and receipts",
                choices(all.difference(&ready))
            )))));
        }
    }
    let own = name.clone();
    edit_keys(ops, request, name, move |ops, keys| {
        set(keys, find(ops, &own, &fingerprint)?.0, true, Some(Time(from.max(now))));
        Ok(())
    })
    .await
}

/// The position of a key, unless it is the one that the station signs with now.
fn find_non_signing(ops: &Operations, name: &str, fingerprint: &str) -> Result<usize, Error> {
    match find(ops, name, fingerprint)? {
        (_, key) if key.state == CertificateState::Signing => {
            Err(Error::conflict("that key signs now; switch signing to another one first"))
        }
        (position, _) => Ok(position),
    }
}

/// Puts a key on standby, which calls off a switch that is scheduled.
pub async fn stand_by_station_key(
    ops: &Arc<Operations>,
    name: String,
    fingerprint: String,
    request: ChangeRequest,
) -> Result<StationKeys, Error> {
    let own = name.clone();
    edit_keys(ops, request, name, move |ops, keys| {
        set(keys, find_non_signing(ops, &own, &fingerprint)?, false, None);
        Ok(())
    })
    .await
}

/// Takes a key out of the station; its file stays. That needs confirming while a partner still
/// encrypts to it.
pub async fn retire_station_key(
    ops: &Arc<Operations>,
    name: String,
    fingerprint: String,
    request: ChangeRequest,
) -> Result<StationKeys, Error> {
    find_non_signing(ops, &name, &fingerprint)?;
    if !request.is_confirmed {
        let uses = uses_of(ops, &name).await?;
        let partners = partners(uses.iter().filter(|(own, used)| {
            own.eq_ignore_ascii_case(&fingerprint) && used.purpose == Purpose::TheyEncrypt
        }));
        if !partners.is_empty() {
            return Err(Error::from(HubError::Rejected(Rejection::NeedsConfirmation(format!(
                "these partners still encrypt to it: {}. Their messages would be refused",
                choices(partners)
            )))));
        }
    }
    let own = name.clone();
    edit_keys(ops, request, name, move |ops, keys| {
        let position = find_non_signing(ops, &own, &fingerprint)?;
        keys.drain(position..keys.len().min(position + 1));
        Ok(())
    })
    .await
}
