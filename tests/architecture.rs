//! Holds the crate graph to the arrows of docs/architecture.md.

#![allow(clippy::unwrap_used, reason = "a test's helpers may panic too")]

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

use serde_json::Value;

/// Each crate's direct dependencies. Ours go by their directory, and others by their name.
type Graph = BTreeMap<String, BTreeSet<String>>;

const BINARY: &str = "src";

/// A crate may use those of its own layer and the layers after it.
const LAYERS: [&str; 5] = [BINARY, "api", "engine/", "store/", "protocol/"];

/// What only the embedded engine may know.
const EMBEDDED: &[&str] =
    &["engine/runtime", "engine/shard", "store/log", "store/catalog", "store/tools"];

/// What only the cluster engine may know.
const CLUSTER: &[&str] = &["engine/cluster", "store/postgres", "store/objects"];

/// What works with either engine.
const NEUTRAL: &[&str] = &[
    "api",
    "engine/hub",
    "engine/operations",
    "engine/answers",
    "engine/notify",
    "engine/oidc",
    "engine/connector",
    "engine/connectors/",
];

/// Crates, and what they must not reach, however indirectly. A name that ends in `/` is all below it.
const MUST_NOT_REACH: &[(&[&str], &[&str])] = &[
    (&["store/model"], &["store/", "protocol/", "glommio-ng", "tokio", "rustix", "rusqlite"]),
    (&["engine/core"], &["engine/", "store/log", "store/control", "glommio-ng", "tokio"]),
    (&["engine/shard", "store/tools"], &["engine/hub", "glommio-ng", "tokio"]),
    (&["engine/hub"], &["engine/connector", "glommio-ng", "tokio"]),
    (NEUTRAL, EMBEDDED),
    (NEUTRAL, CLUSTER),
    (EMBEDDED, CLUSTER),
    (CLUSTER, EMBEDDED),
    (
        &["engine/runtime", "engine/cluster", "engine/connector", "engine/config"],
        &["engine/connectors/"],
    ),
    (&["engine/", "store/", "protocol/"], &["axum"]),
    (&["protocol/"], &["glommio-ng", "tokio"]),
];

/// Dependencies of tests do not count.
fn graph() -> Graph {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let arguments = ["metadata", "--format-version", "1", "--no-deps", "--offline"];
    let output = Command::new(env!("CARGO")).args(arguments).current_dir(root).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let directory = |path: &Path| match path.strip_prefix(root).unwrap().to_str().unwrap() {
        "" => BINARY.to_owned(),
        relative => relative.to_owned(),
    };
    let name = |dependency: &Value| match dependency["path"].as_str() {
        Some(path) => directory(Path::new(path)),
        None => dependency["name"].as_str().unwrap().to_owned(),
    };
    let mut graph = Graph::new();
    for package in metadata["packages"].as_array().unwrap() {
        let manifest = Path::new(package["manifest_path"].as_str().unwrap());
        let dependencies = package["dependencies"].as_array().unwrap().iter();
        let used = dependencies.filter(|dependency| dependency["kind"] != "dev").map(name);
        graph.insert(directory(manifest.parent().unwrap()), used.collect());
    }
    graph.retain(|name, _| !name.starts_with("benches/"));
    graph
}

fn is(name: &str, pattern: &str) -> bool {
    name == pattern || pattern.ends_with('/') && name.starts_with(pattern)
}

fn reachable<'a>(graph: &'a Graph, from: &str) -> BTreeSet<&'a str> {
    let direct = graph.get(from).into_iter().flatten();
    direct.flat_map(|name| reachable(graph, name).into_iter().chain([name.as_str()])).collect()
}

fn violations(graph: &Graph) -> BTreeSet<String> {
    let layer = |name: &str| LAYERS.iter().position(|layer| is(name, layer));
    let mut found = BTreeSet::new();
    for (from, dependencies) in graph {
        let own_layer = layer(from).unwrap_or_else(|| panic!("{from} is in no layer"));
        let upward = dependencies.iter().filter(|to| layer(to).is_some_and(|it| it < own_layer));
        found.extend(upward.map(|to| format!("{from} -> {to}")));
        for (crates, banned) in MUST_NOT_REACH {
            if crates.iter().any(|pattern| is(from, pattern)) {
                let mut reached = reachable(graph, from);
                reached.retain(|to| banned.iter().any(|pattern| is(to, pattern)));
                found.extend(reached.iter().map(|to| format!("{from} -> {to}")));
            }
        }
    }
    found
}

#[test]
fn every_dependency_follows_the_arrows() {
    assert_eq!(violations(&graph()), BTreeSet::new());
}

#[test]
fn only_the_reactor_names_glommio() {
    let graph = graph();
    let users = graph.iter().filter(|(_, dependencies)| dependencies.contains("glommio-ng"));
    assert_eq!(users.map(|(name, _)| name).collect::<Vec<_>>(), ["engine/reactor"]);
}

#[test]
fn a_wrong_arrow_is_found_even_through_another_crate() {
    for (from, to, expected) in [
        ("store/durable", "engine/net", "store/durable -> engine/net"),
        ("engine/core", "store/log", "engine/core -> store/log"),
        ("store/search", "store/log", "api -> store/log"),
        ("engine/operations", "axum", "engine/operations -> axum"),
    ] {
        let mut graph = graph();
        graph.get_mut(from).unwrap().insert(to.into());
        assert!(violations(&graph).contains(expected), "{expected}");
    }
}

#[test]
fn the_rules_and_the_manual_name_the_crates_that_exist() {
    let (graph, manual) = (graph(), include_str!("../docs/architecture.md"));
    for name in graph.keys().filter(|name| *name != BINARY) {
        assert!(manual.contains(&format!("`{name}`")), "docs/architecture.md lacks {name}");
    }
    let patterns = MUST_NOT_REACH.iter().flat_map(|(crates, banned)| crates.iter().chain(*banned));
    for pattern in patterns {
        let mut names = graph.keys().chain(graph.values().flatten());
        assert!(names.any(|name| is(name, pattern)), "nothing is called {pattern}");
    }
}
