//! Finds pollers and writers that would hand a file round for ever.
//!
//! Sharing a directory is not yet a loop: a name pattern or a route's condition may end it. So
//! sample files are sent through the real routes, and a loop is reported only if one keeps coming
//! back.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use smol_str::SmolStr;

use super::partner_folders::pollers_above;
use super::resolve::RealDirectories;
use super::users::{Poller, Writer};
use crate::EDI_RECEIVER;
use crate::config::Config;
use crate::model::{RouteInput, Stage};
use crate::read::Setting;
use crate::values::{Field, Globs, NO_DOCUMENT_TYPE};

/// A name can change on its first round, as from `a.edi` to `a.edi.done`, and match no more.
const ROUNDS_MIN: usize = 3;
/// These bound the search in a huge configuration.
const STEPS_MAX: usize = 200_000;
const DEPTH_MAX: usize = 200;

pub(super) struct Loop<'a> {
    pub source: &'a str,
    /// Such as "source `a`", "target `b`", "source `a`".
    pub steps: Vec<String>,
}

/// The pollers of each real directory.
pub(super) type PollersByDirectory<'a> = HashMap<&'a Path, Vec<Poller<'a>>>;

#[derive(Clone, Copy)]
pub(super) struct Folders<'a> {
    pub pollers: &'a [Poller<'a>],
    pub polled: &'a PollersByDirectory<'a>,
    /// By the name of their target.
    pub writers: &'a BTreeMap<&'a str, Writer>,
    pub places: &'a RealDirectories,
}

/// What a file's content shows to the routes. It is the same in every round.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct SampleEdi {
    document_types: Vec<SmolStr>,
    senders: Vec<SmolStr>,
    receivers: Vec<SmolStr>,
    usages: Vec<SmolStr>,
}

pub(super) fn find<'a>(
    folders: Folders<'a>,
    config: &'a Config,
    root: &Setting,
) -> Option<Loop<'a>> {
    let real_path = |directory| folders.places.of(directory).path.as_path();
    let written: BTreeSet<&Path> =
        folders.writers.values().map(|writer| real_path(&writer.fixed_directory)).collect();
    let is_fed = |poller: &Poller<'a>| {
        let directory = real_path(poller.directory);
        let is_just_below = |it: &&Path| it.parent() == Some(directory);
        directory.ancestors().any(|it| written.contains(it))
            || poller.settings.has_partner_folders() && written.iter().any(is_just_below)
    };
    let fed: Vec<_> = folders.pollers.iter().copied().filter(is_fed).collect();

    let routes = root.child("routes").map(|list| list.elements()).unwrap_or_default();
    let patterns =
        fed.iter().filter_map(|it| it.settings.file_patterns()).flat_map(Globs::patterns);
    let mut names: BTreeSet<SmolStr> = patterns.map(|pattern| sample_of(pattern).into()).collect();
    names.extend(routes.iter().flat_map(|route| samples(route, "file_name")));
    names.insert("x".into());
    let first = |route, key| samples(route, key).into_iter().take(1).collect();
    let content = |route| SampleEdi {
        document_types: first(route, "document_type"),
        senders: first(route, "edi_sender"),
        receivers: first(route, "edi_receiver"),
        usages: first(route, "usage"),
    };
    let contents: BTreeSet<_> = routes.iter().map(content).collect();

    let has_any_receiver = |poller: &Poller<'a>| {
        poller.settings.has_partner_folders() || poller.settings.route_input().to == EDI_RECEIVER
    };
    let partners = match fed.iter().any(has_any_receiver) {
        true => config.partners.keys().map(SmolStr::as_str).collect(),
        false => vec![""],
    };

    let mut search =
        Search { folders, config, partner: "", path: Vec::new(), steps_left: STEPS_MAX };
    let samples = contents.iter().flat_map(|content| names.iter().map(move |name| (content, name)));
    for (content, name) in samples {
        for &partner in &partners {
            search.partner = partner;
            if search.steps_left == 0 {
                return None;
            }
            let found =
                fed.iter().find_map(|&poller| search.follow(poller, partner, name, content));
            if found.is_some() {
                return found;
            }
        }
    }
    None
}

/// For each pattern under `key`, a text that matches it.
fn samples(table: &Setting, key: &str) -> Vec<SmolStr> {
    let sample = |setting: Setting| Some(sample_of(setting.node.text()?.trim()).into());
    table.child(key).iter().flat_map(Setting::elements).filter_map(sample).collect()
}

fn sample_of(pattern: &str) -> String {
    let Some(at) = pattern.find(['*', '?', '[', '{']) else { return pattern.to_owned() };
    let before = &pattern[..at];
    let rest = &pattern[at + 1..];
    let (chosen, after) = match pattern.as_bytes()[at] {
        b'[' => {
            let (class, after) = rest.split_once(']').unwrap_or((rest, ""));
            (class.chars().take(1).collect(), after)
        }
        b'{' => {
            let (choices, after) = rest.split_once('}').unwrap_or((rest, ""));
            (choices.split(',').take(1).collect::<String>().replace(['*', '?'], "x"), after)
        }
        _ => ("x".to_owned(), rest),
    };
    format!("{before}{chosen}{}", after.replace(['*', '?'], "x"))
}

struct Search<'a> {
    folders: Folders<'a>,
    config: &'a Config,
    /// The sample's receiver, wherever neither a poller's settings nor a folder name one.
    partner: &'a str,
    /// Each source that the sample has passed, with the target that it went to from there.
    path: Vec<(&'a str, SmolStr)>,
    steps_left: usize,
}

impl<'a> Search<'a> {
    /// Follows a file that lies in the poller's directory under `name`, or else in its `folder`.
    fn follow(
        &mut self,
        poller: Poller<'a>,
        folder: &str,
        name: &str,
        content: &SampleEdi,
    ) -> Option<Loop<'a>> {
        let source = poller.name;
        self.steps_left = self.steps_left.checked_sub(1)?;
        if self.path.len() == DEPTH_MAX || !poller.settings.takes_file(name) {
            return None;
        }
        if self.path.iter().filter(|(passed, _)| *passed == source).count() == ROUNDS_MIN {
            let start = self.path.iter().rposition(|(passed, _)| *passed == source)?;
            let steps = self.path[start..].iter().flat_map(|(source, target)| {
                [format!("source `{source}`"), format!("target `{target}`")]
            });
            return Some(Loop {
                source,
                steps: steps.chain([format!("source `{source}`")]).collect(),
            });
        }
        let fixed = poller.settings.route_input();
        let to = match fixed.to {
            _ if poller.settings.has_partner_folders() => folder,
            EDI_RECEIVER => self.partner,
            to => to,
        };
        let message = RouteInput {
            source,
            to,
            file_name: Some(name),
            document_types: &content.document_types,
            edi_senders: &content.senders,
            edi_receivers: &content.receivers,
            edi_usages: &content.usages,
            ..fixed
        };
        let routing = self.config.route(&message);
        for target in routing.targets {
            let writer = self.folders.writers.get(target.name.as_str());
            // A polled file has no other stage, so a writer of one fails instead.
            let Some(writer) = writer.filter(|it| it.stage == Stage::Unpacked) else { continue };
            let relative = writer.file_name.render(|field| match field {
                Field::FileName => name,
                Field::From => message.from,
                Field::To => message.to,
                Field::Group => routing.group.as_str(),
                Field::DocumentType => {
                    content.document_types.first().map_or(NO_DOCUMENT_TYPE, |it| it)
                }
                _ => "0",
            });
            let mut directory = self.folders.places.of(&writer.fixed_directory).path.clone();
            directory.extend(relative.split('/').skip(writer.fixed_parts));
            directory.pop();
            let written = relative.rsplit('/').next().unwrap_or_default();

            self.path.push((source, target.name));
            let polled = self.folders.polled;
            let here = polled.get(directory.as_path()).into_iter().flatten();
            let here = here.filter(|it| !it.settings.has_partner_folders()).map(|&it| (it, ""));
            let mut takers = here.chain(pollers_above(&directory, polled, self.config));
            let found =
                takers.find_map(|(taker, folder)| self.follow(taker, folder, written, content));
            self.path.pop();
            if found.is_some() {
                return found;
            }
        }
        None
    }
}
