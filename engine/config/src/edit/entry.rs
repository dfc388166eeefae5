//! Finds, puts and deletes one section or one entry of it.

use serde_json::{Value as Json, json};
use toml_edit::{ArrayOfTables, DocumentMut, Table};

use super::error::EditError;
use super::{json as convert, layout};
use crate::model::default_route_name;
use crate::problem::ConfigError;
use crate::read::child_key;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Section {
    Api,
    Settings,
    Smtp,
    Stations,
    Partners,
    Sources,
    Targets,
    Routes,
}

impl Section {
    /// Its key in the file.
    pub fn name(self) -> &'static str {
        match self {
            Self::Api => "api",
            Self::Settings => "settings",
            Self::Smtp => "smtp",
            Self::Stations => "stations",
            Self::Partners => "partners",
            Self::Sources => "sources",
            Self::Targets => "targets",
            Self::Routes => "routes",
        }
    }

    /// What one of its entries is called.
    pub fn noun(self) -> &'static str {
        self.name().trim_end_matches('s')
    }

    fn has_entries(self) -> bool {
        !matches!(self, Self::Api | Self::Settings | Self::Smtp)
    }
}

pub(super) fn get(
    document: &DocumentMut,
    section: Section,
    name: Option<&str>,
) -> Result<Json, EditError> {
    let mut whole = document.get(section.name()).map(convert::from_item);
    if section == Section::Routes {
        let routes = whole.get_or_insert(json!([])).as_array_mut().into_iter().flatten();
        for (position, route) in routes.enumerate() {
            if let Some(route) = route.as_object_mut() {
                route.entry("name").or_insert(default_route_name(position).as_str().into());
            }
        }
    }
    let whole = whole.unwrap_or(json!({}));
    let Some(name) = name else { return Ok(whole) };
    let entry = match section {
        Section::Routes => route_position(document, name).and_then(|position| whole.get(position)),
        _ => whole.get(name),
    };
    entry.cloned().ok_or_else(|| not_found(section, Some(name)))
}

pub(super) fn put(document: &mut DocumentMut, section: Section, name: Option<&str>, value: &Json) {
    let position = name.and_then(|name| route_position(document, name));
    let item = document.entry(section.name()).or_insert_with(|| match section {
        Section::Routes => ArrayOfTables::new().into(),
        _ if section.has_entries() => {
            let mut table = Table::new();
            table.set_implicit(true);
            table.into()
        }
        _ => layout::new_table().into(),
    });
    let Some(name) = name else { return convert::merge(item, value) };

    let mut value = value.clone();
    if let Some(fields) = value.as_object_mut() {
        if section == Section::Routes {
            fields.entry("name").or_insert(name.into());
        } else if fields.get("name").is_some_and(|given| given == name) {
            fields.remove("name");
        }
    }
    if section != Section::Routes {
        return convert::merge_key(item, name, &value);
    }
    match position.and_then(|position| item.get_mut(position)) {
        Some(route) => convert::merge(route, &value),
        None => convert::push(item, &value),
    }
}

pub(super) fn delete(
    document: &mut DocumentMut,
    section: Section,
    name: Option<&str>,
) -> Result<(), EditError> {
    let position = name.and_then(|name| route_position(document, name));
    let removed = match (document.get_mut(section.name()), name, position) {
        (None, ..) => false,
        (Some(_), None, _) => layout::remove_key(document.as_item_mut(), section.name()),
        (Some(routes), _, Some(position)) if section == Section::Routes => {
            layout::remove_element(routes, position);
            true
        }
        (Some(entries), Some(name), _) => layout::remove_key(entries, name),
    };
    if removed { Ok(()) } else { Err(not_found(section, name)) }
}

/// Words the mistakes that a removal would cause by the entries that they are in.
pub(super) fn in_use(
    rest: &DocumentMut,
    section: Section,
    name: Option<&str>,
    cause: ConfigError,
) -> EditError {
    let is_blamed = |key: &str| {
        let rests = cause.problems.iter().filter_map(|problem| problem.key.strip_prefix(key));
        rests.into_iter().any(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
    };
    let mut users = Vec::new();
    for other in [Section::Stations, Section::Partners, Section::Sources, Section::Targets] {
        let entries = rest.get(other.name()).and_then(|entries| entries.as_table_like());
        let names = entries.into_iter().flat_map(|entries| entries.iter()).map(|(name, _)| name);
        let blamed = names.filter(|name| is_blamed(&child_key(other.name(), name)));
        users.extend(blamed.map(|name| format!("{} {name}", other.noun())));
    }
    let routes = get(rest, Section::Routes, None).unwrap_or_default();
    for (position, route) in routes.as_array().into_iter().flatten().enumerate() {
        if is_blamed(&format!("routes[{position}]")) {
            let name = &route["name"];
            users.push(format!("route {}", name.as_str().map_or(name.to_string(), Into::into)));
        }
    }
    if is_blamed(Section::Settings.name()) {
        users.push("the settings".into());
    }
    let entry = match name {
        Some(name) => format!("{} {name}", section.noun()),
        None => format!("[{}]", section.name()),
    };
    if users.is_empty() { cause.into() } else { EditError::InUse { entry, users, cause } }
}

fn route_position(document: &DocumentMut, name: &str) -> Option<usize> {
    let routes = convert::from_item(document.get(Section::Routes.name())?);
    routes.as_array()?.iter().enumerate().position(|(position, route)| match route.get("name") {
        Some(Json::String(given)) => given.trim() == name,
        Some(number) => name.parse::<Json>().is_ok_and(|name| name == *number),
        None => default_route_name(position) == name,
    })
}

fn not_found(section: Section, name: Option<&str>) -> EditError {
    EditError::NotFound(match name {
        Some(name) => format!("entry `{name}` under {}", section.name()),
        None => format!("[{}] section", section.name()),
    })
}
