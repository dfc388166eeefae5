//! Which targets a message gets, in which order and group.

use std::fmt::Write;

use consign_config::{Config, Direction, RouteInput};

use crate::site::{PARTIES, Site};

const TARGETS: &str =
    "[targets]\na.type = 'as2-sender'\nb.type = 'as2-sender'\nc.type = 'as2-sender'\n";

fn config(routes: &[&str]) -> Config {
    let routes: String = routes.iter().map(|route| format!("[[routes]]\n{route}\n")).collect();
    Site::new().load([PARTIES, TARGETS, &routes].concat()).unwrap()
}

fn order() -> RouteInput<'static> {
    static TYPES: [smol_str::SmolStr; 2] =
        [smol_str::SmolStr::new_static("850"), smol_str::SmolStr::new_static("860")];
    RouteInput {
        direction: Direction::Inbound,
        source: "api",
        from: "acme",
        to: "hub",
        file_name: Some("PO-1.EDI"),
        content_type: Some("Application/EDI-X12; charset=utf-8"),
        document_types: &TYPES,
        ..RouteInput::default()
    }
}

#[test]
fn each_condition_matches_or_is_named_as_the_reason() {
    for (key, matching, other) in [
        ("direction", "['outbound', 'inbound']", "'outbound'"),
        ("from", "'acme'", "'hub'"),
        ("to", "['acme', 'hub']", "'acme'"),
        ("file_name", "['*.xml', 'po-*.edi']", "'*.xml'"),
        ("content_type", "'application/edi-*'", "'application/edi'"),
        ("group", "'default'", "'orders'"),
        ("document_type", "860", "'810'"),
        ("usage", "'production'", "'test'"),
    ] {
        let routes = [matching, other].map(|value| format!("{key} = {value}\ntargets = 'a'"));
        let config = config(&[&routes[0], &routes[1]]);
        assert_eq!(config.route(&order()).routes, ["route-1"], "{key}");
        let verdicts = config.explain(&order());
        assert_eq!(verdicts[0].mismatches, []);
        assert_eq!(verdicts[1].mismatches[0].condition, key);
    }
}

#[test]
fn a_file_that_mixes_test_and_production_is_neither() {
    let config = config(&["usage = 'test'\ntargets = 'a'", "usage = 'production'\ntargets = 'b'"]);
    let usages = ["test".into(), "production".into()];
    let test = RouteInput { edi_usages: &usages[..1], ..order() };
    assert_eq!(config.route(&test).routes, ["route-1"]);
    let mixed = RouteInput { edi_usages: &usages, ..order() };
    assert_eq!(config.route(&mixed).targets, []);
    assert_eq!(
        config.explain(&mixed)[0].mismatches[0].to_string(),
        "usage is test mixed with production, and the route asks for test"
    );
}

#[test]
fn a_tag_is_that_of_the_partner_on_the_far_side() {
    let partner = "[partners.shop]\nas2_id = 'SHOP'\ntags = ['north', 'Retail']\n";
    let routes =
        "[[routes]]\ntag = 'RETAIL'\ntargets = 'a'\n[[routes]]\ntag = 'retial'\ntargets = 'b'";
    let config = Site::new().load([PARTIES, partner, TARGETS, routes].concat()).unwrap();
    for (direction, from, to, matches) in [
        (Direction::Inbound, "shop", "hub", true),
        (Direction::Outbound, "hub", "shop", true),
        (Direction::Inbound, "acme", "hub", false),
        (Direction::Inbound, "stranger", "shop", false),
    ] {
        let routes = config.route(&RouteInput { direction, from, to, ..order() }).routes;
        assert_eq!(routes.len(), usize::from(matches), "{from} to {to}");
    }
    let warning = "no partner has the tag `retial`; did you mean `retail`?";
    assert!(config.warnings.iter().any(|it| it.message == warning), "{:?}", config.warnings);
}

#[test]
fn a_fallback_takes_only_what_no_other_route_gives_a_target() {
    let config = config(&[
        "fallback = true\ndirection = 'inbound'\ntargets = 'b'",
        "document_type = '850'\ntargets = 'a'",
        "set_group = 'all'",
    ]);
    assert_eq!(config.route(&order()).routes, ["route-2", "route-3"]);
    assert_eq!(
        config.explain(&order())[0].mismatches[0].to_string(),
        "it is a fallback, and route-2 took the message"
    );
    let letter = RouteInput { document_types: &[], ..order() };
    assert_eq!(config.route(&letter).routes, ["route-1", "route-3"]);
    assert_eq!(config.explain(&letter)[0].mismatches, []);
    assert_eq!(config.route(&RouteInput { direction: Direction::Outbound, ..letter }).targets, []);
}

#[test]
fn a_value_that_the_message_lacks_matches_nothing() {
    let config = config(&["file_name = '*'\nedi_sender = 'S'\ntargets = 'a'"]);
    let nameless = RouteInput { file_name: None, ..order() };
    assert_eq!(config.route(&nameless).targets, []);
    let reasons: Vec<_> =
        config.explain(&nameless)[0].mismatches.iter().map(ToString::to_string).collect();
    assert_eq!(
        reasons,
        [
            "edi_sender is not set, and the route asks for S",
            "file_name is not set, and the route asks for *"
        ]
    );
}

#[test]
fn a_target_comes_once_and_waits_if_any_route_says_so() {
    let config = config(&[
        "to = 'hub'\ntargets = ['c', 'a', 'a']",
        "from = 'acme'\ntargets = ['a', 'b']\nthen = 'c'",
    ]);
    let targets = config.route(&order()).targets;
    let plan: Vec<_> =
        targets.iter().map(|it| format!("{}<{}", it.name, it.follows.join("+"))).collect();
    assert_eq!(plan, ["c<a+b", "a<", "b<"]);
}

#[test]
fn the_group_is_the_senders_or_else_the_first_routes() {
    let config = config(&[
        "set_group = '{business_number}'",
        "group = '{from}/{document_type}'\ntargets = 'a'",
        "set_group = 'late'",
    ]);
    assert_eq!(config.route(&order()).group, "acme/850");
    assert_eq!(config.route(&RouteInput { group: Some("mine"), ..order() }).group, "mine");
    assert_eq!(
        config.route(&RouteInput { business_numbers: &["PO7".into()], ..order() }).group,
        "PO7"
    );
}

#[test]
fn the_index_finds_the_same_routes_as_a_walk_through_all() {
    let mut text = [PARTIES, TARGETS].concat();
    for n in 0..1000 {
        let condition = [
            "from = 'p#'",
            "to = 'p#'",
            "from = 'hub'\nto = 'p#'",
            "from = ['p#', 'p1']\nto = 'hub'",
        ][n % 4];
        let condition = condition.replace('#', &n.to_string());
        write!(text, "[partners.p{n}]\nas2_id = 'P{n}'\n[[routes]]\n{condition}\ntargets = 'a'\n")
            .unwrap();
    }
    let config = Site::new().load(text + "[[routes]]\ntargets = 'b'").unwrap();
    assert_eq!(config.partner_by_as2_id("P999").unwrap().name, "p999");
    let parties = ["hub", "p0", "p1", "p2", "p3", "stranger"];
    for (from, to) in parties.iter().flat_map(|from| parties.map(|to| (*from, to))) {
        let input = RouteInput { from, to, ..order() };
        let walked = config.explain(&input).into_iter().filter(|it| it.mismatches.is_empty());
        assert_eq!(config.route(&input).routes, walked.map(|it| it.route).collect::<Vec<_>>());
    }
}
