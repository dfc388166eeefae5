//! Changing a station's key in steps: add one on standby, switch signing to it, retire the old one.

use std::collections::BTreeSet;
use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, State};
use consign_catalog::{CertificateUse, Purpose};
use consign_config::Section;
use consign_runtime::{HubError, Rejection};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};

use super::certificates::{CertificateInfo, CertificateState, of_station};
use super::change::{ChangeOptions, ChangeRequest, Outcome};
use super::station;
use crate::app::{App, Shared};
use crate::arguments::Arguments;
use crate::partners::certificate_use::current_uses;
use crate::problem::{Problem, choices};
use crate::values::Time;

#[derive(Serialize, ToSchema)]
pub(crate) struct StationKeys {
    /// As they are now, in the order of the file.
    items: Vec<CertificateInfo>,
    dry_run: bool,
}

type Answer = Result<Json<StationKeys>, Problem>;

fn keys_of(app: &App, name: &str) -> Result<Vec<CertificateInfo>, Problem> {
    Ok(of_station(station(&app.hub.config(), name)?))
}

/// The key and its position among the station's.
fn find(app: &App, name: &str, fingerprint: &str) -> Result<(usize, CertificateInfo), Problem> {
    let mut keys = keys_of(app, name)?.into_iter().enumerate();
    keys.find(|(_, key)| key.facts.fingerprint.eq_ignore_ascii_case(fingerprint)).ok_or_else(|| {
        Problem::not_found(format_args!("station {name} has no key with that fingerprint"))
    })
}

fn ask(doubt: String) -> Problem {
    HubError::Rejected(Rejection::NeedsConfirmation(doubt)).into()
}

/// `change` gets the station's `keys`, while the configuration in force is still the file's.
async fn edit_keys(
    app: &Arc<App>,
    request: ChangeRequest,
    name: String,
    change: impl FnOnce(&App, &mut Vec<Value>) -> Result<(), Problem> + Send + 'static,
) -> Answer {
    app.blocking(move |app| {
        let outcome = app.edit(&request, (Section::Stations, Some(&name)), |file| {
            let mut entry = file.get(Section::Stations, Some(&name))?;
            let mut keys = match entry["keys"].take() {
                Value::Array(keys) => keys,
                Value::Null => Vec::new(),
                single => vec![single],
            };
            change(app, &mut keys)?;
            entry["keys"] = keys.into();
            Ok(file.put(Section::Stations, Some(&name), &entry)?)
        })?;
        let dry_run = matches!(outcome, Outcome::DryRun(_));
        Ok(Json(StationKeys { items: keys_of(app, &name)?, dry_run }))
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
async fn uses_of(app: &Arc<App>, name: &str) -> Result<Vec<(String, CertificateUse)>, Problem> {
    let (keys, config) = (keys_of(app, name)?, app.hub.config());
    app.query(move |catalog| current_uses(catalog, &config, &keys)).await
}

fn partners<'a>(uses: impl Iterator<Item = &'a (String, CertificateUse)>) -> BTreeSet<&'a str> {
    uses.map(|(_, used)| used.partner.as_str()).collect()
}

/// Makes a key as `POST /keys` does, and adds it on standby: it decrypts, and signs only after a
/// switch. A station's first key signs at once.
#[utoipa::path(post, path = "/stations/{name}/keys", params(("name" = String, Path)),
    responses((status = 200, description = "The station's keys, the new one last", body = StationKeys)))]
pub(crate) async fn add_station_key(
    State(app): Shared,
    Path(name): Path<String>,
    request: ChangeRequest,
) -> Answer {
    let (own, user) = (name.clone(), request.user.name.clone());
    edit_keys(&app, request, name, move |app, keys| {
        keys.push(json!({ "certificate": super::keys::make(app, &own, &user)?.path }));
        let position = keys.len() - 1;
        set(keys, position, position == 0, None);
        Ok(())
    })
    .await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Start {
    /// Now, if left out.
    from: Option<Time>,
}

/// Has the station sign with this key. That needs confirming while a partner has not been seen to
/// have its certificate.
#[utoipa::path(post, path = "/stations/{name}/keys/{fingerprint}/switch",
    params(("name" = String, Path), ("fingerprint" = String, Path), Start, ChangeOptions),
    responses((status = 200, description = "The station's keys", body = StationKeys)))]
pub(crate) async fn switch_station_key(
    State(app): Shared,
    Path((name, fingerprint)): Path<(String, String)>,
    request: ChangeRequest,
    mut arguments: Arguments,
) -> Answer {
    let now = consign_runtime::now();
    let from = arguments.take::<Start>()?.from.map_or(now, |from| from.0);
    let (_, key) = find(&app, &name, &fingerprint)?;
    if key.state == CertificateState::Signing {
        return Err(Problem::conflict("that key signs already"));
    }
    Problem::if_past("from", from)?;
    if from.max(now) >= key.facts.not_after.0 {
        let end = key.facts.not_after.0;
        return Err(Problem::at("from", format_args!("is after the certificate's end, {end}")));
    }
    if !request.is_confirmed {
        let uses = uses_of(&app, &name).await?;
        let all = partners(uses.iter());
        let ready = partners(uses.iter().filter(|(own, _)| *own == key.facts.fingerprint));
        if !all.is_subset(&ready) {
            return Err(ask(format!(
                "these partners have not been seen to have its certificate: {}. Any that lack it \
                 will reject our messages and receipts",
                choices(all.difference(&ready))
            )));
        }
    }
    let own = name.clone();
    edit_keys(&app, request, name, move |app, keys| {
        set(keys, find(app, &own, &fingerprint)?.0, true, Some(Time(from.max(now))));
        Ok(())
    })
    .await
}

/// Finds a key that may stop being one that signs.
fn find_idle(app: &App, name: &str, fingerprint: &str) -> Result<usize, Problem> {
    match find(app, name, fingerprint)? {
        (_, key) if key.state == CertificateState::Signing => {
            Err(Problem::conflict("that key signs now; switch signing to another one first"))
        }
        (position, _) => Ok(position),
    }
}

/// Puts a key on standby, which calls off a switch that is scheduled.
#[utoipa::path(post, path = "/stations/{name}/keys/{fingerprint}/standby",
    params(("name" = String, Path), ("fingerprint" = String, Path), ChangeOptions),
    responses((status = 200, description = "The station's keys", body = StationKeys)))]
pub(crate) async fn stand_by_station_key(
    State(app): Shared,
    Path((name, fingerprint)): Path<(String, String)>,
    request: ChangeRequest,
) -> Answer {
    let own = name.clone();
    edit_keys(&app, request, name, move |app, keys| {
        set(keys, find_idle(app, &own, &fingerprint)?, false, None);
        Ok(())
    })
    .await
}

/// Takes a key out of the station; its file stays. That needs confirming while a partner still
/// encrypts to it.
#[utoipa::path(delete, path = "/stations/{name}/keys/{fingerprint}",
    params(("name" = String, Path), ("fingerprint" = String, Path), ChangeOptions),
    responses((status = 200, description = "The station's keys", body = StationKeys)))]
pub(crate) async fn retire_station_key(
    State(app): Shared,
    Path((name, fingerprint)): Path<(String, String)>,
    request: ChangeRequest,
) -> Answer {
    find_idle(&app, &name, &fingerprint)?;
    if !request.is_confirmed {
        let uses = uses_of(&app, &name).await?;
        let partners = partners(uses.iter().filter(|(own, used)| {
            own.eq_ignore_ascii_case(&fingerprint) && used.purpose == Purpose::TheyEncrypt
        }));
        if !partners.is_empty() {
            return Err(ask(format!(
                "these partners still encrypt to it: {}. Their messages would be refused",
                choices(partners)
            )));
        }
    }
    let own = name.clone();
    edit_keys(&app, request, name, move |app, keys| {
        let position = find_idle(app, &own, &fingerprint)?;
        keys.drain(position..keys.len().min(position + 1));
        Ok(())
    })
    .await
}
