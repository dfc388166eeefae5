//! Puts and deletes one section or one entry of it, within one file.

use serde_json::Value as Json;
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table};

use super::error::EditError;
use super::view::View;
use super::{json as convert, layout};
use crate::partner_defaults;
use crate::problem::ConfigError;
use crate::read::child_key;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Section {
    Api,
    Settings,
    Smtp,
    Stations,
    PartnerDefaults,
    Partners,
    Sources,
    Targets,
    Routes,
}

impl Section {
    pub(crate) const ALL: [Section; 9] = [
        Self::Api,
        Self::Settings,
        Self::Smtp,
        Self::Stations,
        Self::PartnerDefaults,
        Self::Partners,
        Self::Sources,
        Self::Targets,
        Self::Routes,
    ];

    /// Its key in the file.
    pub fn name(self) -> &'static str {
        match self {
            Self::Api => "api",
            Self::Settings => "settings",
            Self::Smtp => "smtp",
            Self::Stations => "stations",
            Self::PartnerDefaults => partner_defaults::SECTION,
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

    pub fn has_entries(self) -> bool {
        !matches!(self, Self::Api | Self::Settings | Self::Smtp | Self::PartnerDefaults)
    }
}

/// The section's item, which is added if the file has none.
pub(super) fn item_of(document: &mut DocumentMut, section: Section) -> &mut Item {
    document.entry(section.name()).or_insert_with(|| match section {
        Section::Routes => ArrayOfTables::new().into(),
        _ if section.has_entries() => {
            let mut table = Table::new();
            table.set_implicit(true);
            table.into()
        }
        _ => layout::new_table().into(),
    })
}

/// Replaces the route at this position among the file's own, or else adds one.
pub(super) fn put_route(document: &mut DocumentMut, position: Option<usize>, value: &Json) {
    let routes = item_of(document, Section::Routes);
    match position.and_then(|position| routes.get_mut(position)) {
        Some(route) => convert::merge(route, value),
        None => convert::push(routes, value),
    }
}

/// `position` is that of a route among the file's own.
pub(super) fn delete(
    document: &mut DocumentMut,
    section: Section,
    name: Option<&str>,
    position: usize,
) {
    match name {
        None => _ = layout::remove_key(document.as_item_mut(), section.name()),
        Some(_) if section == Section::Routes => {
            layout::remove_element(item_of(document, section), position);
        }
        Some(name) => _ = layout::remove_key(item_of(document, section), name),
    }
}

/// Words the mistakes that a removal would cause by the entries that they are in.
pub(super) fn in_use(
    rest: &View,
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
        let names = rest.entries(other).map(|entry| entry.name);
        let blamed = names.filter(|name| is_blamed(&child_key(other.name(), name)));
        users.extend(blamed.map(|name| format!("{} {name}", other.noun())));
    }
    for (position, route) in rest.entries(Section::Routes).enumerate() {
        if is_blamed(&format!("routes[{position}]")) {
            users.push(format!("route {}", route.name));
        }
    }
    if is_blamed(Section::Settings.name()) {
        users.push("the settings".into());
    }
    if is_blamed(Section::PartnerDefaults.name()) {
        users.push("the partner defaults".into());
    }
    let entry = match name {
        Some(name) => format!("{} {name}", section.noun()),
        None => format!("[{}]", section.name()),
    };
    if users.is_empty() { cause.into() } else { EditError::InUse { entry, users, cause } }
}

pub(super) fn not_found(section: Section, name: Option<&str>) -> EditError {
    EditError::NotFound(match name {
        Some(name) => format!("entry `{name}` under {}", section.name()),
        None => format!("[{}] section", section.name()),
    })
}
