//! Finds targets that would wait for each other, or hand a message round for ever.

use std::collections::{BTreeMap, HashMap};

use crate::read::{Data, Setting};

/// For each target, those it leads to and the setting that says so.
type Graph<'a> = BTreeMap<&'a str, Vec<(&'a str, Setting<'a>)>>;

pub(super) fn check(root: Setting<'_>) {
    // All routes count together: whether two can match one message cannot always be told.
    let mut follows = Graph::new();
    for route in root.child("routes").map(Setting::elements).unwrap_or_default() {
        for (first, _) in names(route, "targets") {
            follows.entry(first).or_default().extend(names(route, "then"));
        }
    }
    report(&follows, "each would wait for the other, so take one out of `then`");

    let targets = root.child("targets").into_iter().flat_map(Setting::entries);
    let exceptions = targets.map(|(name, target)| (name, names(target, "exception_target")));
    report(&exceptions.collect(), "end the chain at a target with no `exception_target`");
}

fn names<'a>(table: Setting<'a>, key: &str) -> Vec<(&'a str, Setting<'a>)> {
    let named = |setting: Setting<'a>| match &setting.node.data {
        Data::Text(name) => Some((name.trim(), setting)),
        _ => None,
    };
    table.child(key).into_iter().flat_map(Setting::elements).filter_map(named).collect()
}

/// A depth-first walk with its own stack, since a chain is as long as the file makes it.
fn report(graph: &Graph<'_>, remedy: &str) {
    let edges = |name: &str| graph.get(name).into_iter().flatten();
    let mut is_on_path = HashMap::new();
    for start in graph.keys().copied() {
        if is_on_path.contains_key(start) {
            continue;
        }
        is_on_path.insert(start, true);
        let mut path = vec![(start, edges(start))];
        while let Some((name, remaining)) = path.last_mut() {
            let Some(&(next, setting)) = remaining.next() else {
                is_on_path.insert(*name, false);
                path.pop();
                continue;
            };
            match is_on_path.get(next) {
                None => {
                    is_on_path.insert(next, true);
                    path.push((next, edges(next)));
                }
                Some(true) => {
                    let cycle = path.iter().map(|(name, _)| *name).skip_while(|name| *name != next);
                    let cycle: Vec<&str> = cycle.chain([next]).collect();
                    return setting
                        .error(format!("makes a cycle ({}); {remedy}", cycle.join(" → ")));
                }
                Some(false) => {}
            }
        }
    }
}
