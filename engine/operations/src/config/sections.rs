//! The file's sections and their entries. Their JSON has the keys of the TOML.

use std::sync::Arc;

use consign_answers::{ConfigTable, List, Role};
use consign_config::{ConfigFile, Section};
use serde_json::{Map, Value};

use super::change::{ChangeOutcome, ChangeRequest, Versioned};
use super::edit::ConfigPart;
use crate::Operations;
use crate::error::Error;

fn table(value: Value, name: Option<&str>) -> ConfigTable {
    let mut fields = if let Value::Object(fields) = value { fields } else { Map::new() };
    fields.extend(name.map(|name| ("name".into(), name.into())));
    ConfigTable(fields)
}

fn read(
    file: &ConfigFile,
    role: Role,
    section: Section,
    name: Option<&str>,
) -> Result<Value, Error> {
    Ok(match role {
        Role::Admin => file.get(section, name)?,
        _ => file.get_without_url_paths(section, name)?,
    })
}

fn show(
    ops: &Operations,
    file: &ConfigFile,
    role: Role,
    (section, name): ConfigPart,
) -> Result<Versioned<ConfigTable>, Error> {
    let value = table(read(file, role, section, name)?, name);
    Ok(Versioned { revision: ops.revision_of(file, (section, name)), value })
}

fn show_entries(
    ops: &Operations,
    file: &ConfigFile,
    role: Role,
    section: Section,
) -> Result<Versioned<List<ConfigTable>>, Error> {
    let value = match read(file, role, section, None)? {
        Value::Array(entries) => entries.into_iter().map(|entry| table(entry, None)).collect(),
        entries => {
            table(entries, None).0.into_iter().map(|(name, it)| table(it, Some(&name))).collect()
        }
    };
    Ok(Versioned { revision: ops.revision_of(file, (section, None)), value })
}

/// A caller with a scope may ask only for the partners.
pub async fn read_entries(
    ops: &Arc<Operations>,
    role: Role,
    section: Section,
) -> Result<Versioned<List<ConfigTable>>, Error> {
    let mut entries =
        ops.blocking(move |ops| show_entries(ops, &ops.open_file()?, role, section)).await?;
    let is_in_scope = |name: &str| ops.scope.has_partner(name);
    entries.value.items.retain(|entry| {
        ops.scope.is_all() || entry.0.get("name").and_then(Value::as_str).is_some_and(is_in_scope)
    });
    Ok(entries)
}

/// Reads a section or, with a name, one entry of it. A caller with a scope may ask only for a
/// partner or their defaults.
pub async fn read_part(
    ops: &Arc<Operations>,
    role: Role,
    section: Section,
    name: Option<String>,
) -> Result<Versioned<ConfigTable>, Error> {
    if let Some(name) = name.as_deref().filter(|_| !ops.scope.is_all()) {
        ops.scope.find_partner(&ops.hub.config(), name)?;
    }
    ops.blocking(move |ops| show(ops, &ops.open_file()?, role, (section, name.as_deref()))).await
}

pub async fn put_part(
    ops: &Arc<Operations>,
    request: ChangeRequest,
    section: Section,
    name: Option<String>,
    table: ConfigTable,
) -> Result<ChangeOutcome<Versioned<ConfigTable>>, Error> {
    ops.blocking(move |ops| {
        let name = name.as_deref();
        let value = Value::Object(table.0);
        let outcome =
            ops.edit(&request, (section, name), |file| Ok(file.put(section, name, &value)?))?;
        // A route that is given another `name` is renamed where it stands.
        let new_name = name.map(|name| value["name"].as_str().unwrap_or(name));
        outcome.show(|file| show(ops, file, Role::Admin, (section, new_name)))
    })
    .await
}

/// If it is saved, returns the revision that the part has without its content.
pub async fn delete_part(
    ops: &Arc<Operations>,
    request: ChangeRequest,
    section: Section,
    name: Option<String>,
) -> Result<ChangeOutcome<String>, Error> {
    ops.blocking(move |ops| {
        let part = (section, name.as_deref());
        let outcome = ops.edit(&request, part, |file| Ok(file.delete(section, part.1)?))?;
        outcome.show(|file| Ok(ops.revision_of(file, part)))
    })
    .await
}

/// Replaces all routes, which is how their order is changed.
pub async fn put_routes(
    ops: &Arc<Operations>,
    request: ChangeRequest,
    routes: Vec<ConfigTable>,
) -> Result<ChangeOutcome<Versioned<List<ConfigTable>>>, Error> {
    let routes = routes.into_iter().map(|route| Value::Object(route.0)).collect();
    ops.blocking(move |ops| {
        let section = Section::Routes;
        let outcome =
            ops.edit(&request, (section, None), |file| Ok(file.put(section, None, &routes)?))?;
        outcome.show(|file| show_entries(ops, file, Role::Admin, section))
    })
    .await
}
