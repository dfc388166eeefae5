//! Checks the directories of pollers and writers against the hub's own files and each other.

mod loops;
mod own_files;
mod resolve;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use self::resolve::Places;
use crate::read::Setting;
use crate::{Config, FilePoller, FileWriter, SourceKind, TargetKind};

pub(crate) use own_files::OwnFiles;

impl Config {
    /// Why a poller must not take files from its directory as that is now, if it must not. A link
    /// can have been changed since the configuration was checked. This blocks on the directory.
    pub fn danger_of_polling(&self, poller: &FilePoller) -> Option<String> {
        self.own_files.danger_of_polling(poller, &resolve::place(&poller.directory))
    }
}

/// Returns what [`Config::danger_of_polling`] needs later.
pub(crate) fn check(config: &Config, root: Setting<'_>) -> OwnFiles {
    let own_files = OwnFiles::new(root.reader);
    let directories = pollers(config).map(|(_, poller)| poller.directory.clone());
    let directories = directories.chain(writers(config).map(|(_, writer)| fixed_directory(writer)));
    let places = Places::resolve(directories.collect());
    let setting_of = |section, name| root.at(section).at(name).at("directory");

    let mut polled: HashMap<&Path, Vec<(&str, &FilePoller)>> = HashMap::new();
    for (name, poller) in pollers(config) {
        let (setting, place) = (setting_of("sources", name), places.of(&poller.directory));
        if place.has_hung {
            setting.warn(NO_ANSWER);
        }
        if let Some(danger) = own_files.danger_of_polling(poller, place) {
            setting.error(danger);
        }
        let others = polled.entry(&place.path).or_default();
        let clashes = |(other, theirs): &&(&str, &FilePoller)| {
            let are_enabled = config.sources[name].enabled && config.sources[*other].enabled;
            let (ours, theirs) = (&poller.file_name, &theirs.file_name);
            are_enabled && (ours.is_none() || theirs.is_none() || ours == theirs)
        };
        if let Some((other, _)) = others.iter().find(clashes) {
            setting.error(format!(
                "source `{other}` takes the same files; give each its own directory or `file_name`"
            ));
        }
        others.push((name, poller));
    }
    for (name, writer) in writers(config) {
        let (setting, place) = (setting_of("targets", name), places.of(&fixed_directory(writer)));
        if place.has_hung {
            setting.warn(NO_ANSWER);
        }
        if let Some(danger) = own_files.danger_of_writing(place, has_variable_directory(writer)) {
            setting.error(danger);
        }
    }
    if let Some(found) = loops::find(config, root, &places, &polled) {
        setting_of("sources", found.source).error(format!(
            "a file would go round for ever ({}); give the source and the target different \
             directories, or exclude the written files with `file_name` or the route's conditions",
            found.steps.join(" → ")
        ));
    }
    own_files
}

const NO_ANSWER: &str =
    "does not answer, so links in it could not be followed; check its file server";

fn pollers(config: &Config) -> impl Iterator<Item = (&str, &FilePoller)> {
    config.sources.iter().filter_map(|(name, source)| match &source.kind {
        SourceKind::FilePoller(poller) => Some((name.as_str(), poller)),
        SourceKind::As2Receiver(_) => None,
    })
}

fn writers(config: &Config) -> impl Iterator<Item = (&str, &FileWriter)> {
    config.targets.iter().filter_map(|(name, target)| match &target.kind {
        TargetKind::FileWriter(writer) => Some((name.as_str(), writer)),
        _ => None,
    })
}

/// Stands for a placeholder's value in a rendered template.
const VARIABLE: &str = "\0";

/// The directories that a writer's `file_name` adds, with [`VARIABLE`] for each placeholder.
fn subdirectories(writer: &FileWriter) -> Vec<String> {
    let template = writer.file_name.render(|_| VARIABLE);
    let mut names: Vec<_> = template.split('/').map(str::to_owned).collect();
    names.pop();
    names
}

/// The deepest directory that holds all of a writer's files.
fn fixed_directory(writer: &FileWriter) -> PathBuf {
    let mut directory = writer.directory.clone();
    directory.extend(subdirectories(writer).iter().take_while(|name| !name.contains(VARIABLE)));
    directory
}

fn has_variable_directory(writer: &FileWriter) -> bool {
    subdirectories(writer).iter().any(|name| name.contains(VARIABLE))
}
