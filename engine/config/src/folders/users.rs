//! The sources and targets that use a local directory or a folder on a server, as the checks see them.

use std::path::{Path, PathBuf};

use crate::model::{Source, SourceSettings, Stage, Target};
use crate::values::{Field, Template};

/// Stands for a placeholder's value in a rendered template.
const VARIABLE: &str = "\0";

#[derive(Clone, Copy)]
pub(super) struct Poller<'a> {
    pub name: &'a str,
    pub enabled: bool,
    pub directory: &'a Path,
    pub settings: &'a dyn SourceSettings,
}

impl<'a> Poller<'a> {
    pub fn of(source: &'a Source, remote_folder: Option<&'a Path>) -> Option<Self> {
        let settings = &*source.settings;
        let directory = settings.directory().or(remote_folder)?;
        Some(Self { name: &source.name, enabled: source.enabled, directory, settings })
    }

    pub fn is_remote(&self) -> bool {
        self.settings.directory().is_none()
    }
}

pub(super) struct Writer {
    pub file_name: Template,
    /// The deepest directory that holds all of its files.
    pub fixed_directory: PathBuf,
    /// How many parts of `file_name` have gone into `fixed_directory`.
    pub fixed_parts: usize,
    /// Placeholders name further directories below the fixed one.
    pub has_variable_directory: bool,
    pub stage: Stage,
    pub is_remote: bool,
}

impl Writer {
    pub fn of(target: &Target) -> Option<Self> {
        let local = target.settings.directory();
        let mut fixed_directory =
            local.map(Path::to_owned).or_else(|| target.settings.remote_folder())?;
        let file_name =
            target.settings.file_name().cloned().unwrap_or(Template::of(Field::FileName));
        let rendered = file_name.render(|_| VARIABLE);
        let mut subdirectories: Vec<_> = rendered.split('/').collect();
        subdirectories.pop();
        let fixed_parts = subdirectories.iter().take_while(|it| !it.contains(VARIABLE)).count();
        fixed_directory.extend(&subdirectories[..fixed_parts]);
        Some(Self {
            file_name,
            fixed_directory,
            fixed_parts,
            has_variable_directory: fixed_parts < subdirectories.len(),
            stage: target.settings.stage(),
            is_remote: local.is_none(),
        })
    }
}
