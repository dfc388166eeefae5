//! The checks of a poller that has a folder for each partner, or finds its partners by their EDI IDs.

use crate::folders::{poller, route, writer};
use crate::site::{PARTIES, Site};

fn tree(name: &str, directory: &str) -> String {
    poller(name, directory, "").replace("to = \"acme\"\n", "")
}

fn splitting(name: &str, directory: &str) -> String {
    poller(name, directory, "").replace("\"acme\"", "\"{edi_receiver}\"")
}

#[test]
fn each_mistake_is_named() {
    let (site, outbox) = (Site::new(), tree("p", "out/{to}"));
    let by_receiver = "file_name = \"{to}/{file_name}\"";
    for (entries, expected) in [
        (tree("p", "out"), "sources.p.to: is missing"),
        (poller("p", "out/{to}", ""), "sources.p.to: is given by each file's folder"),
        (tree("p", "{to}/out"), "whole last part"),
        (tree("p", "out/to-{to}"), "whole last part"),
        (tree("p", "out/{TO}"), "whole last part"),
        (tree("p", "{to}"), "consign.toml"),
        (tree("p", "../{to}"), "consign.toml"),
        (tree("p", "blobs/{to}"), "its data"),
        (outbox.clone() + &tree("q", "out/{to}/"), "source `p` takes the same files"),
        (outbox.clone() + &poller("a", "out/ACME", ""), "source `p` takes the same files"),
        (outbox.clone() + "[partners.Acme]\nas2_id = \"OTHER\"\n", "only in letter case"),
        (outbox.clone() + &writer("w", "out", by_receiver) + &route("w", ""), "round for ever"),
        (
            outbox.clone() + &writer("w", "out/Acme", "") + &route("w", "to = \"acme\""),
            "round for ever",
        ),
        (
            splitting("p", "a") + &writer("w", "a", "") + &route("w", "to = \"acme\""),
            "round for ever",
        ),
    ] {
        let mistakes = site.mistakes(format!("{PARTIES}{entries}"));
        let [mistake] = &mistakes[..] else { panic!("{entries}: {mistakes:?}") };
        assert!(mistake.contains(expected), "{entries}: {mistake}");
    }
}

#[test]
fn other_sources_and_targets_may_use_what_is_no_partners_folder() {
    let (site, outbox) = (Site::new(), tree("p", "out/{to}"));
    for entries in [
        splitting("q", "out") + &splitting("r", "out/mixed"),
        writer("w", "out/archive", "") + &route("w", ""),
        writer("w", "out/acme", "") + &route("w", "direction = \"inbound\""),
    ] {
        site.load(format!("{PARTIES}{outbox}{entries}")).unwrap();
    }
}
