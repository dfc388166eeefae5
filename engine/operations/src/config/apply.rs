//! Compares a whole configuration with the hub's, and puts it in its place.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use consign_answers::{ConfigBundle, ConfigDiff, ConfigDifference, choices};
use consign_config::{Bundle, Config, ConfigDraft, ConfigFile, Difference, Texts};

use super::change::ChangeRequest;
use crate::Operations;
use crate::error::Error;

/// It changes nothing.
pub async fn diff_config(ops: &Arc<Operations>, bundle: ConfigBundle) -> Result<ConfigDiff, Error> {
    ops.blocking(move |ops| {
        let _guard = ops.configuring();
        Ok(plan(ops, bundle)?.diff)
    })
    .await
}

/// Changes all files and puts them in force, or changes nothing. With a revision, it is refused
/// unless that is still the one which [`diff_config`] would give.
pub async fn apply_config(
    ops: &Arc<Operations>,
    request: ChangeRequest,
    bundle: ConfigBundle,
) -> Result<ConfigDiff, Error> {
    ops.blocking(move |ops| {
        let _guard = ops.configuring();
        let Plan { in_force, draft, diff } = plan(ops, bundle)?;
        // A pipeline that lost the answer can run again, with the revision that it had.
        let is_in_force =
            draft.config.texts() == in_force.texts() && diff.changed_key_files.is_empty();
        if is_in_force && diff.changed_files.is_empty() {
            return Ok(diff);
        }
        if request.revision.as_ref().is_some_and(|seen| *seen != diff.revision) {
            return Err(Error::Outdated(
                "the hub's configuration has changed since it was compared, so nothing is applied; \
                 compare it again"
                    .into(),
            ));
        }
        if request.is_dry_run {
            return Ok(diff);
        }
        if !diff.hand_edits.is_empty() && !request.is_confirmed {
            return Err(Error::needs_confirmation(format_args!(
                "{} has been edited on the hub and is not in force; repeat with confirm=true to \
                 overwrite that",
                choices(&diff.hand_edits)
            )));
        }
        let keys = diff.differences.iter().map(|it| it.key.clone());
        let contents = diff.changed_key_files.iter().map(|it| format!("the content of {it}"));
        let files = diff.changed_files.iter().map(|it| format!("the file {it}"));
        let details: Vec<_> = keys.chain(contents).chain(files).collect();
        let file = ops.commit(&request, &in_force, draft, |_| {
            ops.audit.record(&request.user.name, "config_applied", &ops.config_name(), details);
        })?;
        let revision = file.revision_with(ops.revision_key(), &ops.hub.config());
        Ok(ConfigDiff { revision, applied: true, ..diff })
    })
    .await
}

struct Plan {
    in_force: Arc<Config>,
    draft: ConfigDraft,
    diff: ConfigDiff,
}

fn plan(ops: &Operations, bundle: ConfigBundle) -> Result<Plan, Error> {
    ops.catch_up_with_config()?;
    let (file, in_force) = ops.read_config_file()?;
    let draft = file.replace_all(&decoded(bundle)?)?;
    let change = ops.compare(&in_force, &draft.config, true)?;
    let shown = |Difference { key, old, new }| ConfigDifference { key, old, new };
    let changed_files = draft.changed_texts();
    let diff = ConfigDiff {
        revision: file.revision_with(ops.revision_key(), &in_force),
        applied: false,
        differences: draft.config.differences_from(&in_force).into_iter().map(shown).collect(),
        changed_key_files: draft.config.key_files_changed_since(&in_force),
        hand_edits: lost_hand_edits(&file, &in_force, &changed_files),
        changed_files,
        warnings: change.warnings,
        waiting_deliveries: change.waiting_deliveries,
    };
    Ok(Plan { in_force, draft, diff })
}

/// An edit on the hub's disk is not lost if the new configuration has it too. `written` is sorted.
fn lost_hand_edits(file: &ConfigFile, in_force: &Config, written: &[String]) -> Vec<String> {
    let mut edited = file.files_changed_since(in_force);
    edited.retain(|name| written.binary_search(name).is_ok());
    edited
}

fn decoded(ConfigBundle { text, included, key_files }: ConfigBundle) -> Result<Bundle, Error> {
    if included.contains_key(consign_config::MAIN_FILE) {
        return Err(Error::in_field("included", "has a file without a name; give its path"));
    }
    let decode = |(name, content): (String, String)| match BASE64_STANDARD.decode(content) {
        Ok(content) => Ok((name, content)),
        Err(_) => Err(Error::in_field("key_files", format_args!("must have {name:?} in base64"))),
    };
    let key_files = key_files.into_iter().map(decode).collect::<Result<_, _>>()?;
    Ok(Bundle { texts: Texts { main: text, included }, key_files })
}
