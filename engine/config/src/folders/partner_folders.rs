//! What the checks must know of a poller that has a folder for each partner.

use std::collections::HashMap;
use std::path::Path;

use super::loops::PollersByDirectory;
use super::users::Poller;
use crate::config::Config;
use crate::read::Setting;

/// The pollers for which `directory` is a partner's folder, each with that partner.
pub(super) fn pollers_above<'a, 'c>(
    directory: &Path,
    polled: &PollersByDirectory<'a>,
    config: &'c Config,
) -> impl Iterator<Item = (Poller<'a>, &'c str)> {
    let above = directory.parent().and_then(|parent| polled.get(parent)).into_iter().flatten();
    above.filter(|poller| poller.settings.has_partner_folders()).filter_map(move |poller| {
        let partner = config.partner_by_folder(directory.file_name()?.to_str()?)?;
        Some((*poller, partner.name.as_str()))
    })
}

/// On a share that ignores letter case, two such partners would have one folder.
pub(super) fn check_names(config: &Config, source: &str, root: &Setting) {
    let mut by_lower_case = HashMap::new();
    for name in config.partners.keys() {
        if let Some(other) = by_lower_case.insert(name.to_lowercase(), name) {
            root.at("partners").at(name).error(format!(
                "differs from `{other}` only in letter case, so source `{source}` could not tell \
                 their folders apart; rename one of them"
            ));
        }
    }
}
