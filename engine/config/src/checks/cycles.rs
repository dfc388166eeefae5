//! Finds targets that would wait for each other, or hand a message round for ever.

use std::collections::{BTreeMap, HashMap};

use smol_str::SmolStr;

use crate::read::Setting;

/// For each target, those it leads to and the setting that says so.
type Graph = BTreeMap<SmolStr, Vec<(SmolStr, Setting)>>;

pub(crate) fn check(root: &Setting) {
    // All routes count together: whether two can match one message cannot always be told.
    let mut follows = Graph::new();
    for route in root.child("routes").iter().flat_map(Setting::elements) {
        for (first, _) in names(&route, "targets") {
            follows.entry(first).or_default().extend(names(&route, "then"));
        }
    }
    report(&follows, "each would wait for the other, so take one out of `then`");

    let Some(targets) = root.child("targets") else { return };
    let exceptions =
        targets.entries().map(|(name, it)| (name.into(), names(&it, "exception_target")));
    report(&exceptions.collect(), "end the chain at a target with no `exception_target`");
}

fn names(table: &Setting, key: &str) -> Vec<(SmolStr, Setting)> {
    let named = |setting: Setting| Some((setting.node.text()?.trim().into(), setting));
    table.child(key).iter().flat_map(Setting::elements).filter_map(named).collect()
}

/// A depth-first walk with its own stack, since a chain is as long as the file makes it.
fn report(graph: &Graph, remedy: &str) {
    let edges = |name: &str| graph.get(name).into_iter().flatten();
    let mut is_on_path = HashMap::new();
    for start in graph.keys().map(SmolStr::as_str) {
        if is_on_path.contains_key(start) {
            continue;
        }
        is_on_path.insert(start, true);
        let mut path = vec![(start, edges(start))];
        while let Some((name, remaining)) = path.last_mut() {
            let Some((next, setting)) = remaining.next() else {
                is_on_path.insert(*name, false);
                path.pop();
                continue;
            };
            let next = next.as_str();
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
