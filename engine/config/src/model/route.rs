//! `[[routes]]`.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::Deserialize;
use smol_str::{SmolStr, format_smolstr};

use super::conditions::{Conditions, is_group_template};
use crate::define_formats;
use crate::formats::{self, Format, List, TargetName};
use crate::read::Setting;
use crate::values::{Field, Template};

/// Every route that matches a message adds its targets.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
pub struct Route {
    /// Unique among routes. Without one it is route-1, route-2 and so on.
    #[serde(default, with = "formats::Text")]
    pub name: SmolStr,
    #[schemars(flatten)]
    pub conditions: Conditions,
    /// Take only the messages that no ordinary route gives a target.
    #[serde(default)]
    pub fallback: bool,
    #[serde(default, with = "TargetNames")]
    #[schemars(title = "To these targets", extend("x-group" = "Deliver"))]
    pub targets: Vec<SmolStr>,
    #[serde(default, with = "TargetNames")]
    #[schemars(title = "And once they have it, to")]
    pub then: Vec<SmolStr>,
    /// A sequential queue keeps each group in order.
    #[serde(default, with = "GroupTemplate")]
    #[schemars(title = "Set the group", example = &"{from}-{business_number}")]
    pub set_group: Option<Template>,
}

define_formats! {
    TargetNames: Vec<SmolStr> = |it| List::<TargetName>::read(it).map(distinct),
        written as List<TargetName> { "x-input": "choices" };
    GroupTemplate: Template = |it| formats::template(it, Field::GROUP), written as formats::Text {};
}

/// The name of a route that has none.
pub(crate) fn default_route_name(position: usize) -> SmolStr {
    format_smolstr!("route-{}", position + 1)
}

impl Route {
    pub(crate) fn read(position: usize, table: &Setting) -> Option<Self> {
        let mut route: Self = table.read()?;
        if table.child_or_default("name").is_none() {
            route.name = default_route_name(position);
        }
        formats::check_name(&route.name, &table.at("name"));
        if let Some(group) = table.child("group").filter(is_group_template) {
            route.set_group = match table.child("set_group") {
                Some(_) => group.refuse("sets the group, as `set_group` does; keep one"),
                None => GroupTemplate::read(&group),
            };
        }
        let only_sets_group = route.set_group.is_some() && table.child("then").is_none();
        if !only_sets_group
            && let Some(targets) = table.require("targets", "[\"NAME\"]")
            && targets.elements().is_empty()
        {
            targets.error("is empty; name at least one target");
        }
        refuse_empty_conditions(table);
        Some(route)
    }
}

/// `from = []` could mean nobody or anybody, and a wrong guess misdelivers.
fn refuse_empty_conditions(route: &Setting) {
    for (key, setting) in route.entries() {
        if !matches!(key, "targets" | "then") && setting.elements().is_empty() {
            setting.error("is an empty list; name a value, or remove the key to match any");
        }
    }
}

fn distinct(mut names: Vec<SmolStr>) -> Vec<SmolStr> {
    let mut seen = HashSet::new();
    names.retain(|name| seen.insert(name.clone()));
    names
}
