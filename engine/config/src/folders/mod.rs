//! Checks the directories of pollers and writers against the hub's own files and each other.

mod loops;
mod own_files;
mod resolve;
mod users;

use std::collections::BTreeMap;
use std::sync::Arc;

use smol_str::SmolStr;

use self::loops::{PollersByDirectory, RouteFn};
pub(crate) use self::own_files::{OwnFiles, is_data};
use self::resolve::RealDirectories;
use self::users::{Poller, Writer};
use crate::model::{Source, SourceSettings, Target};
use crate::read::Setting;

const NO_ANSWER: &str =
    "does not answer, so links in it could not be followed; check its file server";

pub(crate) fn danger_of_polling(
    own_files: &OwnFiles,
    source: &dyn SourceSettings,
) -> Option<String> {
    let place = resolve::place(source.directory()?);
    own_files.danger_of_polling(source, &place)
}

/// Returns what [`danger_of_polling`] needs later.
pub(crate) fn check(
    sources: &BTreeMap<SmolStr, Arc<Source>>,
    targets: &BTreeMap<SmolStr, Arc<Target>>,
    route: &RouteFn<'_>,
    root: &Setting,
) -> OwnFiles {
    let own_files = OwnFiles::new(&root.reader);
    let pollers: Vec<_> = sources.values().filter_map(|source| Poller::of(source)).collect();
    let writers: BTreeMap<_, _> =
        targets.iter().filter_map(|(name, it)| Some((name.as_str(), Writer::of(it)?))).collect();
    let directories = pollers.iter().map(|poller| poller.directory.to_owned());
    let directories = directories.chain(writers.values().map(|it| it.fixed_directory.clone()));
    let places = RealDirectories::resolve(directories.collect());
    let setting_of = |section, name| root.at(section).at(name).at("directory");

    let mut polled = PollersByDirectory::new();
    for poller in &pollers {
        let setting = setting_of("sources", poller.name);
        let place = places.of(poller.directory);
        if place.has_hung {
            setting.warn(NO_ANSWER);
        }
        if let Some(danger) = own_files.danger_of_polling(poller.settings, place) {
            setting.error(danger);
        }
        let others = polled.entry(&place.path).or_default();
        if let Some(other) = others.iter().find(|other| take_same_files(poller, other)) {
            setting.error(format!(
                "source `{}` takes the same files; give each its own directory or `file_name`",
                other.name
            ));
        }
        others.push(*poller);
    }
    for (name, writer) in &writers {
        let setting = setting_of("targets", name);
        let place = places.of(&writer.fixed_directory);
        if place.has_hung {
            setting.warn(NO_ANSWER);
        }
        if let Some(danger) = own_files.danger_of_writing(place, writer.has_variable_directory) {
            setting.error(danger);
        }
    }
    let folders =
        loops::Folders { pollers: &pollers, polled: &polled, writers: &writers, places: &places };
    if let Some(found) = loops::find(folders, route, root) {
        setting_of("sources", found.source).error(format!(
            "a file would go round for ever ({}); give the source and the target different \
             directories, or exclude the written files with `file_name` or the route's conditions",
            found.steps.join(" → ")
        ));
    }
    own_files
}

/// For two pollers of one directory.
fn take_same_files(one: &Poller<'_>, other: &Poller<'_>) -> bool {
    let patterns = one.settings.file_patterns().zip(other.settings.file_patterns());
    one.enabled && other.enabled && patterns.is_none_or(|(ours, theirs)| ours == theirs)
}
