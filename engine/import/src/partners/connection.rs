//! Time-outs, and how we identify ourselves to a partner's server.

use anyhow::Result;
use toml_edit::{InlineTable, Table, value};

use crate::draft::ImportDraft;
use crate::keys;
use crate::openas2::{Installation, Settings};

pub fn add(
    settings: &Settings,
    from: &Installation,
    entry: &mut Table,
    draft: &mut ImportDraft,
) -> Result<()> {
    for module in from.modules("AS2SenderModule") {
        for (theirs, ours) in [("readtimeout", "timeout"), ("connecttimeout", "connect_timeout")] {
            if let Some(millis) = module.number(theirs)?.filter(|&millis| millis > 0) {
                entry[ours] = value(format!("{}s", (millis + 999) / 1000));
            }
        }
    }
    if let Some(login) = login(settings)? {
        entry["auth"] = value(login);
    }
    if let Some(key) = client_key(settings, from, draft)? {
        entry["tls"] = value(key);
    }
    Ok(())
}

/// A partnership's login, as `auth` has it.
pub fn login(settings: &Settings) -> Result<Option<InlineTable>> {
    let Some(user) = settings.get("http_user")? else { return Ok(None) };
    let password = settings.get("http_password")?.unwrap_or_default();
    Ok(Some(InlineTable::from_iter([("username", user), ("password", password)])))
}

/// A partnership's TLS client key, as `tls` has it.
pub fn client_key(
    settings: &Settings,
    from: &Installation,
    draft: &mut ImportDraft,
) -> Result<Option<InlineTable>> {
    let Some(path) = from.setting_or_property(settings, "https_client_keystore")? else {
        return Ok(None);
    };
    let password = from.setting_or_property(settings, "https_client_keystore_password")?;
    let alias = from.setting_or_property(settings, "https_client_cert_alias")?;
    let store = from.open_keystore(&path, &password.unwrap_or_default());
    match store.and_then(|store| keys::save_for_tls(&store, alias.as_deref(), draft)) {
        Ok(key) => Ok(Some(key)),
        Err(why) => {
            draft.report.note(&settings.place, format!("no client key: {why:#}"));
            Ok(None)
        }
    }
}
