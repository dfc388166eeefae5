//! Finds pollers and writers that would hand a file round for ever.
//!
//! Sharing a directory is not yet a loop: a name pattern or a route's condition may end it. So
//! sample files are sent through the real routes, and a loop is reported only if one keeps coming
//! back.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use smol_str::SmolStr;

use super::resolve::Places;
use super::{VARIABLE, fixed_directory, pollers, subdirectories, writers};
use crate::read::{Data, Setting};
use crate::{Config, Field, FilePoller, FileWriter, RouteInput, Stage, TargetKind};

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
type Polled<'a> = HashMap<&'a Path, Vec<(&'a str, &'a FilePoller)>>;

/// What a file's content shows to the routes. It is the same in every round.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Content {
    document_types: Vec<SmolStr>,
    senders: Vec<SmolStr>,
    receivers: Vec<SmolStr>,
}

pub(super) fn find<'a>(
    config: &'a Config,
    root: Setting<'_>,
    places: &'a Places,
    polled: &'a Polled<'a>,
) -> Option<Loop<'a>> {
    let written: BTreeSet<&Path> =
        writers(config).map(|(_, it)| places.of(&fixed_directory(it)).path.as_path()).collect();
    let is_fed = |poller: &FilePoller| {
        places.of(&poller.directory).path.ancestors().any(|it| written.contains(it))
    };
    let fed: Vec<_> = pollers(config).filter(|(_, poller)| is_fed(poller)).collect();

    let routes = root.child("routes").map(Setting::elements).unwrap_or_default();
    let named = fed.iter().map(|(name, _)| root.at("sources").at(name)).chain(routes.clone());
    let mut names: BTreeSet<_> = named.flat_map(|table| samples(table, "file_name")).collect();
    names.insert("x".into());
    let first = |route, key| samples(route, key).into_iter().take(1).collect();
    let content = |route| Content {
        document_types: first(route, "document_type"),
        senders: first(route, "edi_sender"),
        receivers: first(route, "edi_receiver"),
    };
    let contents: BTreeSet<_> = routes.into_iter().map(content).collect();

    let mut search = Search { config, places, polled, path: Vec::new(), steps_left: STEPS_MAX };
    for content in &contents {
        for name in &names {
            if search.steps_left == 0 {
                return None;
            }
            let found = fed.iter().find_map(|&poller| search.follow(poller, name, content));
            if found.is_some() {
                return found;
            }
        }
    }
    None
}

/// For each pattern under `key`, a text that matches it.
fn samples(table: Setting<'_>, key: &str) -> Vec<SmolStr> {
    let patterns = table.child(key).into_iter().flat_map(Setting::elements);
    let sample = |setting: Setting<'_>| match &setting.node.data {
        Data::Text(pattern) => Some(sample_of(pattern.trim()).into()),
        _ => None,
    };
    patterns.filter_map(sample).collect()
}

fn sample_of(pattern: &str) -> String {
    let Some(at) = pattern.find(['*', '?', '[', '{']) else { return pattern.to_owned() };
    let (before, rest) = (&pattern[..at], &pattern[at + 1..]);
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
    config: &'a Config,
    places: &'a Places,
    polled: &'a Polled<'a>,
    /// Each source that the sample has passed, with the target that it went to from there.
    path: Vec<(&'a str, SmolStr)>,
    steps_left: usize,
}

impl<'a> Search<'a> {
    /// Follows a file that lies in the poller's directory under `name`.
    fn follow(
        &mut self,
        (source, poller): (&'a str, &'a FilePoller),
        name: &str,
        content: &Content,
    ) -> Option<Loop<'a>> {
        self.steps_left = self.steps_left.checked_sub(1)?;
        if self.path.len() == DEPTH_MAX || !poller.takes(name) {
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
        let routing = self.config.route(&RouteInput {
            direction: poller.direction,
            source,
            from: &poller.from,
            to: &poller.to,
            file_name: Some(name),
            content_type: poller.content_type.as_deref().or(Some("application/octet-stream")),
            group: poller.group.as_deref(),
            document_types: &content.document_types,
            edi_senders: &content.senders,
            edi_receivers: &content.receivers,
            ..RouteInput::default()
        });
        for target in routing.targets {
            let kind = self.config.targets.get(&target.name).map(|it| &it.kind);
            // A polled file has no other stage, so such a writer fails instead.
            let Some(TargetKind::FileWriter(writer @ FileWriter { stage: Stage::Unpacked, .. })) =
                kind
            else {
                continue;
            };
            let relative = writer.file_name.render(|field| match field {
                Field::FileName => name,
                Field::From => poller.from.as_str(),
                Field::To => poller.to.as_str(),
                Field::Group => routing.group.as_str(),
                _ => "0",
            });
            let fixed =
                subdirectories(writer).iter().take_while(|it| !it.contains(VARIABLE)).count();
            let mut directory = self.places.of(&fixed_directory(writer)).path.clone();
            directory.extend(relative.split('/').skip(fixed));
            directory.pop();
            let written = relative.rsplit('/').next().unwrap_or_default();

            self.path.push((source, target.name));
            let polled = self.polled;
            let mut takers = polled.get(directory.as_path()).into_iter().flatten();
            let found = takers.find_map(|&taker| self.follow(taker, written, content));
            self.path.pop();
            if found.is_some() {
                return found;
            }
        }
        None
    }
}
