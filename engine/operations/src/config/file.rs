//! The configuration file as a whole.

use std::sync::Arc;

use consign_answers::{ConfigChange, Configuration, HandEdit, Principal};
use consign_config::{Config, ConfigFile, MAIN_FILE};

use super::change::{ChangeOutcome, ChangeRequest};
use crate::Operations;
use crate::error::{Error, mistake};

fn hand_edit(ops: &Operations, file: &ConfigFile, in_force: &Config) -> Option<HandEdit> {
    if file.is_source_of(in_force) {
        return None;
    }
    let problems = ops.read_config().err().map(|error| error.problems);
    Some(HandEdit {
        changed_keys: file.keys_changed_since(in_force),
        changed_files: file.files_changed_since(in_force),
        errors: problems.iter().flatten().map(mistake).collect(),
        is_unreadable: file.is_stand_in(),
    })
}

fn show(
    ops: &Operations,
    file: &ConfigFile,
    in_force: &Config,
    name: &str,
) -> Result<Configuration, Error> {
    Ok(Configuration {
        revision: file.revision_of_file(ops.revision_key(), name),
        file: file.shown_name(name),
        files: file.file_names(),
        text: file.masked_text_of(name)?,
        config: file.json()?,
        warnings: ops.warnings(in_force)?,
        not_in_force: hand_edit(ops, file, in_force),
    })
}

fn show_file(ops: &Operations, name: &str) -> Result<Configuration, Error> {
    let (file, in_force) = ops.read_config_file()?;
    show(ops, &file.or_text_of(&in_force), &in_force, name)
}

/// Puts the file in force, as SIGHUP does. If it is bad, the old configuration stays.
pub async fn reload_config(
    ops: &Arc<Operations>,
    user: Principal,
    dry_run: bool,
) -> Result<ConfigChange, Error> {
    ops.blocking(move |ops| {
        let old = ops.hub.config();
        let new = match dry_run {
            true => Arc::new(ops.read_config()?),
            false => ops.reload(&user.name)?,
        };
        Ok(ops.compare(&old, &new, dry_run)?)
    })
    .await
}

/// With no `name`, the main file.
pub async fn read_file(
    ops: &Arc<Operations>,
    name: Option<String>,
) -> Result<Configuration, Error> {
    ops.blocking(move |ops| show_file(ops, name.as_deref().unwrap_or(MAIN_FILE))).await
}

/// Replaces one file and puts it in force. `config_as_read`, if given, must be unchanged.
pub async fn replace_file(
    ops: &Arc<Operations>,
    request: ChangeRequest,
    name: Option<String>,
    text: String,
    config_as_read: Option<serde_json::Value>,
) -> Result<ChangeOutcome<Configuration>, Error> {
    ops.blocking(move |ops| {
        let name = name.as_deref().unwrap_or(MAIN_FILE);
        ops.replace_file(&request, name, &text, config_as_read.as_ref())?.show(|file| {
            // A file that was left blank is gone.
            let name = if file.file_names().iter().any(|it| it == name) { name } else { MAIN_FILE };
            let in_force = ops.hub.config();
            // Another node may have changed it again already, which is no hand edit.
            if file.is_source_of(&in_force) {
                show(ops, file, &in_force, name)
            } else {
                show_file(ops, name)
            }
        })
    })
    .await
}
