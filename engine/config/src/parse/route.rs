//! `[[routes]]`.

use std::collections::HashSet;

use smol_str::{SmolStr, format_smolstr};

use super::Context;
use crate::read::{Data, Setting, Table, values};
use crate::{Conditions, Direction, Field, Globs, Route, Template};

const DIRECTIONS: &[(&str, Direction)] =
    &[("inbound", Direction::Inbound), ("outbound", Direction::Outbound)];

/// The name of a route that has none.
pub(crate) fn default_name(position: usize) -> SmolStr {
    format_smolstr!("route-{}", position + 1)
}

pub(super) fn routes(setting: Setting<'_>, context: &Context<'_>) -> Vec<Route> {
    if !matches!(setting.node.data, Data::List(_)) {
        let form = "each route under its own [[routes]] heading, with double brackets";
        return setting.mistyped(form).unwrap_or_default();
    }
    let mut names = HashSet::new();
    let read = |(position, entry): (usize, Setting<'_>)| {
        let route = entry.table(|table| Some(route(position, table, context)))?;
        if !names.insert(route.name.clone()) {
            entry
                .at("name")
                .error(format!("another route is named `{}` too; rename one", route.name));
        }
        Some(route)
    };
    setting.elements().into_iter().enumerate().filter_map(read).collect()
}

fn route(position: usize, table: &mut Table<'_>, context: &Context<'_>) -> Route {
    let name = table.get("name", values::text).unwrap_or_else(|| default_name(position));
    super::check_name(&name, table.setting.at("name"));
    let (group, set_group) = groups(table);
    let conditions = Conditions {
        direction: table.list("direction", direction),
        source: table.list("source", |it| values::reference(it, "source", &context.sources)),
        from: table.list("from", |it| context.party(it)),
        to: table.list("to", |it| context.party(it)),
        file_name: table.get("file_name", values::globs),
        content_type: table.get("content_type", media_types),
        group,
        document_type: table.list("document_type", document_type),
        edi_sender: table.list("edi_sender", whole_value),
        edi_receiver: table.list("edi_receiver", whole_value),
    };
    let only_groups = set_group.is_some() && table.setting.child("then").is_none();
    if !only_groups {
        table.require("targets", "[\"NAME\"]", |it| match it.elements().len() {
            0 => it.refuse("is empty; name at least one target"),
            _ => Some(()),
        });
    }
    refuse_empty_conditions(table.setting);
    let targets = table.list("targets", |it| context.target(it));
    let then = table.list("then", |it| context.target(it));
    Route { name, conditions, targets: distinct(targets), then: distinct(then), set_group }
}

/// `from = []` could mean nobody or anybody, and a wrong guess misdelivers.
fn refuse_empty_conditions(route: Setting<'_>) {
    for (key, setting) in route.entries() {
        if !matches!(key, "targets" | "then") && setting.elements().is_empty() {
            setting.error("is an empty list; name a value, or remove the key to match any");
        }
    }
}

/// For a condition that is compared whole. A pattern in it would never match.
fn whole_value(setting: Setting<'_>) -> Option<SmolStr> {
    match values::text(setting)? {
        text if text.starts_with('!') => setting.refuse(format!(
            "{text:?} would never match, as a condition cannot be negated; list the values that \
             should match"
        )),
        text if text.contains(['*', '?']) => setting.refuse(format!(
            "{text:?} would never match, as this condition takes no pattern; list the values, or \
             remove the key to match any"
        )),
        text => Some(text),
    }
}

fn document_type(setting: Setting<'_>) -> Option<SmolStr> {
    let text = whole_value(setting)?;
    if text.chars().all(|it| it.is_alphanumeric() || matches!(it, '_' | '-')) {
        return Some(text);
    }
    setting.refuse(format!(
        "{text:?} is not a document type; write one such as \"850\" or \"ORDERS\", and several as \
         [\"850\", \"810\"]"
    ))
}

fn media_types(setting: Setting<'_>) -> Option<Globs> {
    let globs = values::globs(setting)?;
    match globs.patterns().iter().find(|pattern| pattern.contains(';')) {
        Some(pattern) => setting.refuse(format!(
            "{pattern:?} would never match, as parameters such as charset are ignored; keep only \
             what comes before the semicolon"
        )),
        None => Some(globs),
    }
}

fn distinct(mut names: Vec<SmolStr>) -> Vec<SmolStr> {
    let mut seen = HashSet::new();
    names.retain(|name| seen.insert(name.clone()));
    names
}

pub(super) fn direction(setting: Setting<'_>) -> Option<Direction> {
    values::choice(setting, DIRECTIONS)
}

pub(super) fn fixed_group(setting: Setting<'_>) -> Option<SmolStr> {
    let group = Some(values::text(setting)?).filter(|group| !group.contains('{'));
    group.or_else(|| setting.refuse("cannot hold a placeholder here; use a route's `set_group`"))
}

/// The `group` condition and the `set_group` template. A `group` with a placeholder is the latter.
fn groups(table: &mut Table<'_>) -> (Vec<SmolStr>, Option<Template>) {
    let template = |setting| values::template(setting, Field::GROUP);
    let is_template = |setting: &Setting<'_>| matches!(&setting.node.data, Data::Text(text) if text.contains('{'));
    match (table.setting("group").filter(is_template), table.setting("set_group")) {
        (Some(group), Some(_)) => {
            (Vec::new(), group.refuse("sets the group, as `set_group` does; keep one"))
        }
        (Some(group), None) => (Vec::new(), template(group)),
        (None, set_group) => (
            table.list("group", |it| whole_value(it).and_then(|_| fixed_group(it))),
            set_group.and_then(template),
        ),
    }
}
