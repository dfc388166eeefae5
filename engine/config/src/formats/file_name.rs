//! The template by which a writer names its files.

use super::scalars::{Text, template};
use crate::define_formats;
use crate::read::Setting;
use crate::values::{Field, Template};

define_formats! {
    /// Its own text stays inside the writer's folder. The values put into it are untrusted.
    pub FileName: Template = file_name, written as Text {};
}

fn file_name(setting: &Setting) -> Option<Template> {
    let template = template(setting, Field::FILE_NAME)?;
    let sample = template.render(|_| "x");
    if sample.contains('\\')
        || sample.split('/').any(|part| part.is_empty() || part.starts_with('.'))
    {
        return setting.refuse(
            "must name a visible file inside the writer's folder; write it like \"{from}/{file_name}\", \
             with no part that is empty or starts with a dot",
        );
    }
    Some(template)
}
