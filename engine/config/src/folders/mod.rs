//! Checks the directories of pollers and writers against the hub's own files and each other.

mod loops;
mod own_files;
mod partner_folders;
mod resolve;
mod users;

use std::collections::BTreeMap;
use std::path::Path;

use self::loops::PollersByDirectory;
pub(crate) use self::own_files::{OwnFiles, is_data};
use self::resolve::RealDirectories;
use self::users::{Poller, Writer};
use crate::config::Config;
use crate::model::SourceSettings;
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
pub(crate) fn check(config: &Config, root: &Setting) -> OwnFiles {
    let Config { sources, targets, .. } = config;
    let own_files = OwnFiles::new(&root.reader);
    let remote_folders: Vec<_> = sources.values().map(|it| it.settings.remote_folder()).collect();
    let pollers = sources.values().zip(&remote_folders);
    let pollers: Vec<_> =
        pollers.filter_map(|(it, remote)| Poller::of(it, remote.as_deref())).collect();
    let writers: BTreeMap<_, _> =
        targets.iter().filter_map(|(name, it)| Some((name.as_str(), Writer::of(it)?))).collect();
    let directories = pollers.iter().map(|poller| (poller.directory, poller.is_remote()));
    let directories =
        directories.chain(writers.values().map(|it| (&*it.fixed_directory, it.is_remote)));
    let (remote, local): (Vec<_>, Vec<_>) = directories.partition(|(_, is_remote)| *is_remote);
    let mut places =
        RealDirectories::resolve(local.iter().map(|(it, _)| it.to_path_buf()).collect());
    for (folder, _) in remote {
        places.add_remote(folder);
    }
    let setting_of = |section, name| {
        let entry = root.at(section).at(name);
        entry.child("url").unwrap_or_else(|| entry.at("directory"))
    };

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
        polled.entry(&place.path).or_default().push(*poller);
    }
    for poller in &pollers {
        if let Some(other) = rival_of(poller, &places.of(poller.directory).path, &polled, config) {
            setting_of("sources", poller.name).error(format!(
                "source `{}` takes the same files; give each its own directory or `file_name`",
                other.name
            ));
        }
    }
    if let Some(poller) = pollers.iter().find(|it| it.settings.has_partner_folders()) {
        partner_folders::check_names(config, poller.name, root);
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
    if let Some(found) = loops::find(folders, config, root) {
        setting_of("sources", found.source).error(format!(
            "a file would go round for ever ({}); give the source and the target different \
             directories, or exclude the written files with `file_name` or the route's conditions",
            found.steps.join(" → ")
        ));
    }
    own_files
}

/// An earlier poller of the same kind in `directory`, or one that has it as a partner's folder.
fn rival_of<'a>(
    poller: &Poller<'_>,
    directory: &Path,
    polled: &PollersByDirectory<'a>,
    config: &Config,
) -> Option<Poller<'a>> {
    let has_folders = poller.settings.has_partner_folders();
    let earlier =
        polled.get(directory).into_iter().flatten().take_while(|it| it.name != poller.name);
    let alike =
        earlier.filter(|other| other.settings.has_partner_folders() == has_folders).copied();
    let above = partner_folders::pollers_above(directory, polled, config).filter(|_| !has_folders);
    alike.chain(above.map(|(other, _)| other)).find(|other| take_same_files(poller, other))
}

/// For two pollers of one directory.
fn take_same_files(one: &Poller<'_>, other: &Poller<'_>) -> bool {
    let patterns = one.settings.file_patterns().zip(other.settings.file_patterns());
    one.enabled && other.enabled && patterns.is_none_or(|(ours, theirs)| ours == theirs)
}
