//! The settings of a `file-writer`.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;

use consign_config::{
    DeliveredStage, Field, Setting, Stage, TargetSettings, Template, define_formats, formats,
};

/// Writes each message as a file.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
pub struct FileWriter {
    /// A relative path starts at the configuration file.
    #[serde(with = "formats::Path")]
    #[schemars(example = &"inbox", extend("x-group" = "Files"))]
    pub directory: PathBuf,
    /// Also {id}, {from}, {to}, {date}, {group}, {as2_message_id}, and / for folders.
    // Its own text stays inside `directory`. The values put into it are untrusted: make each safe
    // as a single path component.
    #[serde(with = "FileName")]
    #[schemars(extend("default" = "{file_name}"))]
    pub file_name: Template,
    #[serde(with = "DeliveredStage")]
    pub stage: Stage,
}

impl TargetSettings for FileWriter {
    fn directory(&self) -> Option<&Path> {
        Some(&self.directory)
    }

    fn shared_directory(&self) -> Option<&Path> {
        Some(&self.directory)
    }

    fn file_name(&self) -> Option<&Template> {
        Some(&self.file_name)
    }

    fn stage(&self) -> Stage {
        self.stage
    }
}

define_formats! {
    FileName: Template = file_name, written as formats::Text {};
}

fn file_name(setting: &Setting) -> Option<Template> {
    let template = formats::template(setting, Field::FILE_NAME)?;
    let sample = template.render(|_| "x");
    if sample.contains('\\')
        || sample.split('/').any(|part| part.is_empty() || part.starts_with('.'))
    {
        return setting.refuse(
            "must name a visible file inside `directory`; write it like \"{from}/{file_name}\", \
             with no part that is empty or starts with a dot",
        );
    }
    Some(template)
}
