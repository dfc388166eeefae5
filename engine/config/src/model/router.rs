//! Matches a message against all routes.

use std::collections::HashMap;

use smol_str::SmolStr;

use super::conditions::{FALLBACK, Mismatch, RouteInput};
use super::route::Route;
use crate::values::Field;
use consign_model::DEFAULT_GROUP;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Routing {
    /// Each target once, in the order that the routes name them. Empty means Not routed.
    pub targets: Vec<RoutedTarget>,
    /// The group the message came with, else that of the first matching route that sets one.
    pub group: SmolStr,
    /// The names of the routes that matched.
    pub routes: Vec<SmolStr>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RoutedTarget {
    pub name: SmolStr,
    /// Targets of the same routing that must have the message first. They never form a cycle.
    pub follows: Vec<SmolStr>,
    /// Only routes with `edi_sender` or `edi_receiver` name it.
    pub is_for_edi_parties: bool,
    /// Why it must not get the document, which also holds EDI of other parties.
    pub objection: Option<String>,
}

/// Why one route does or does not take a message.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RouteVerdict {
    pub route: SmolStr,
    /// Empty if the route matches.
    pub mismatches: Vec<Mismatch>,
}

impl RouteIndex {
    /// `routes` are those that the index was made from, and `tags` those of the message's partner.
    pub(crate) fn route(
        &self,
        routes: &[Route],
        input: &RouteInput<'_>,
        tags: &[SmolStr],
    ) -> Routing {
        let mut group = input.group.filter(|group| *group != DEFAULT_GROUP).map(SmolStr::new);
        let mut targets = Vec::new();
        let candidates = self.candidates(input).into_iter().filter_map(|at| routes.get(at));
        let mut matched: Vec<_> =
            candidates.filter(|route| route.conditions.are_met(input, tags)).collect();
        if matched.iter().any(|route| route.overrides_fallbacks()) {
            matched.retain(|route| !route.fallback);
        }
        for route in &matched {
            for name in &route.targets {
                add_target(&mut targets, name, &[]);
            }
            for name in &route.then {
                add_target(&mut targets, name, &route.targets);
            }
            group = group.or_else(|| group_of(route, input));
        }
        for target in &mut targets {
            check_edi_parties(target, &matched, input);
        }
        let routes = matched.iter().map(|route| route.name.clone()).collect();
        Routing { targets, group: group.unwrap_or(SmolStr::new_static(DEFAULT_GROUP)), routes }
    }
}

impl Route {
    /// A route that only sets the group takes no message.
    fn overrides_fallbacks(&self) -> bool {
        !self.fallback && !self.targets.is_empty()
    }
}

/// One verdict for each route. `tags` are those of the message's partner.
pub(crate) fn explain(
    routes: &[Route],
    input: &RouteInput<'_>,
    tags: &[SmolStr],
) -> Vec<RouteVerdict> {
    let takes = |it: &&Route| it.overrides_fallbacks() && it.conditions.are_met(input, tags);
    let takers: Vec<_> = routes.iter().filter(takes).map(|it| it.name.to_string()).collect();
    let verdict = |route: &Route| {
        let mut mismatches = route.conditions.mismatches(input, tags);
        if route.fallback && !takers.is_empty() {
            let actual = takers.clone();
            mismatches.push(Mismatch { condition: FALLBACK, expected: Vec::new(), actual });
        }
        RouteVerdict { route: route.name.clone(), mismatches }
    };
    routes.iter().map(verdict).collect()
}

fn add_target(targets: &mut Vec<RoutedTarget>, name: &SmolStr, follows: &[SmolStr]) {
    let Some(known) = targets.iter_mut().find(|target| target.name == *name) else {
        targets.push(RoutedTarget {
            name: name.clone(),
            follows: follows.to_vec(),
            is_for_edi_parties: false,
            objection: None,
        });
        return;
    };
    for earlier in follows {
        if !known.follows.contains(earlier) {
            known.follows.push(earlier.clone());
        }
    }
}

/// A document goes whole, so each of its envelopes must be one that a route sends to the target.
fn check_edi_parties(target: &mut RoutedTarget, matched: &[&Route], input: &RouteInput<'_>) {
    let name = &target.name;
    let routes = matched.iter().filter(|it| it.targets.contains(name) || it.then.contains(name));
    target.is_for_edi_parties = routes.clone().all(|route| route.conditions.ask_for_edi_parties());
    let is_taken = |parties| routes.clone().any(|route| route.conditions.take_envelope(parties));
    target.objection = input.edi_envelopes.iter().find(|it| !is_taken(it)).map(|foreign| {
        format!(
            "the document mixes interchanges of several EDI parties, and no route sends the one \
             from {} to {} to {name}, so it is not sent whole; submit each interchange as a \
             message of its own and discard this one, or add that party to the route and redeliver",
            distinct(&foreign.senders),
            distinct(&foreign.receivers),
        )
    });
}

fn distinct(names: &[SmolStr]) -> String {
    let mut names = names.to_vec();
    names.dedup();
    names.join("/")
}

fn group_of(route: &Route, input: &RouteInput<'_>) -> Option<SmolStr> {
    fn first(values: &[SmolStr]) -> &str {
        values.first().map_or("", |value| value.trim())
    }
    let group = route.set_group.as_ref()?.render(|field| match field {
        Field::From => input.from,
        Field::To => input.to,
        Field::Source => input.source,
        Field::DocumentType => first(input.document_types),
        Field::EdiSender => first(input.edi_senders),
        Field::EdiReceiver => first(input.edi_receivers),
        Field::BusinessNumber => first(input.business_numbers),
        Field::FileName | Field::Id | Field::Date | Field::Group | Field::As2MessageId => "",
    });
    (!group.is_empty()).then(|| group.into())
}

/// Positions of routes by party, so that a route per partner costs a message nothing.
#[derive(Debug, Default)]
pub(crate) struct RouteIndex {
    by_from: HashMap<SmolStr, Vec<usize>>,
    by_to: HashMap<SmolStr, Vec<usize>>,
    for_any_party: Vec<usize>,
}

impl RouteIndex {
    pub(crate) fn new(routes: &[Route], is_partner: impl Fn(&str) -> bool) -> Self {
        let mut index = Self::default();
        for (position, Route { conditions, .. }) in routes.iter().enumerate() {
            // Nearly every route shares the station, so the partner is the side that tells them apart.
            let names_receiver = conditions.to.iter().any(|name| is_partner(name));
            let (map, names) = if names_receiver || conditions.from.is_empty() {
                (&mut index.by_to, &conditions.to)
            } else {
                (&mut index.by_from, &conditions.from)
            };
            if names.is_empty() {
                index.for_any_party.push(position);
            }
            for name in names {
                map.entry(name.clone()).or_default().push(position);
            }
        }
        index
    }

    fn candidates(&self, input: &RouteInput<'_>) -> Vec<usize> {
        let lists =
            [Some(&self.for_any_party), self.by_from.get(input.from), self.by_to.get(input.to)];
        let mut positions: Vec<usize> = lists.into_iter().flatten().flatten().copied().collect();
        positions.sort();
        positions.dedup();
        positions
    }
}
