//! What all files of a configuration set, as JSON, with the file that each part is in.

use std::borrow::Cow;
use std::path::Path;

use serde_json::{Map, Value as Json, json};

use super::entry::{Section, not_found};
use super::error::EditError;
use super::secrecy::SecretRules;
use super::{json as convert, mask};
use crate::model::default_route_name;
use crate::problem::Problem;
use crate::read;
use crate::texts::{MAIN_FILE, Texts, path_of};

/// Beside the keys of a part that is in an included file, this one has that file's name.
pub const FILE_KEY: &str = "file";

/// The files in their order, each with its name.
#[derive(Default)]
pub(super) struct View(Vec<(String, Json)>);

pub(super) struct Entry<'a> {
    pub name: Cow<'a, str>,
    pub file: &'a str,
    /// Among the section's entries in that file. It means something only for a route.
    pub position: usize,
    pub value: &'a Json,
}

impl View {
    /// With `rules`, the secrets are masked.
    pub fn of(
        texts: &Texts,
        path: &Path,
        rules: Option<&SecretRules<'_>>,
    ) -> Result<View, Problem> {
        let json = |text: &str, path: &Path| {
            let masked = rules.map(|rules| mask::hide(text, path, rules)).transpose()?;
            let document = read::document(masked.as_deref().unwrap_or(text), path)?;
            Ok::<_, Problem>(convert::from_item(document.as_item()))
        };
        let file = |(name, text): (&str, &str)| match json(text, &path_of(path, name)) {
            Ok(json) => Ok((name.to_owned(), json)),
            Err(problem) => Err(problem.within(name)),
        };
        texts.in_order(path).into_iter().map(file).collect::<Result<_, _>>().map(View)
    }

    /// As if all were written in one file. Of two parts with one name, the first counts.
    pub fn joined(&self) -> Json {
        let mut whole = Map::new();
        for (key, part) in self.0.iter().filter_map(|(_, file)| file.as_object()).flatten() {
            match (whole.get_mut(key), part) {
                (None, _) => _ = whole.insert(key.clone(), part.clone()),
                (Some(Json::Array(all)), Json::Array(more)) => all.extend(more.iter().cloned()),
                (Some(Json::Object(all)), Json::Object(more)) => {
                    for (name, entry) in more {
                        all.entry(name).or_insert_with(|| entry.clone());
                    }
                }
                _ => {}
            }
        }
        whole.into()
    }

    /// Each file that has some of the section, with what it has.
    pub fn parts(&self, section: Section) -> impl Iterator<Item = (&str, &Json)> {
        self.0.iter().filter_map(move |(name, file)| Some((&**name, file.get(section.name())?)))
    }

    /// A route without a name has the one that its position gives it.
    pub fn entries(&self, section: Section) -> impl Iterator<Item = Entry<'_>> {
        let in_files = self.parts(section).flat_map(move |(file, part)| {
            let is_list = section == Section::Routes;
            let listed = part.as_array().filter(|_| is_list).into_iter().flatten();
            let named = part.as_object().filter(|_| !is_list).into_iter().flatten();
            let all = listed.map(|it| (None, it)).chain(named.map(|(name, it)| (Some(name), it)));
            all.enumerate().map(move |(position, (name, value))| (file, position, name, value))
        });
        in_files.enumerate().map(|(overall, (file, position, name, value))| {
            let name = match (name, value.get("name")) {
                (Some(name), _) => name.as_str().into(),
                (None, Some(Json::String(name))) => name.trim().into(),
                (None, Some(number)) => number.to_string().into(),
                (None, None) => default_route_name(overall).to_string().into(),
            };
            Entry { name, file, position, value }
        })
    }

    pub fn entry(&self, section: Section, name: &str) -> Option<Entry<'_>> {
        self.entries(section).find(|entry| entry.name == name)
    }

    /// A whole section, or with `name` one entry of it, as the API shows it.
    pub fn get(&self, section: Section, name: Option<&str>) -> Result<Json, EditError> {
        let entries = self.entries(section);
        Ok(match name {
            Some(name) => {
                let entry = self.entry(section, name);
                entry.ok_or_else(|| not_found(section, Some(name)))?.shown(section)
            }
            None if section == Section::Routes => entries.map(|it| it.shown(section)).collect(),
            None if section.has_entries() => {
                entries.map(|it| (it.name.to_string(), it.shown(section))).collect()
            }
            None => self.parts(section).next().map_or(json!({}), |(file, it)| with_file(it, file)),
        })
    }
}

impl Entry<'_> {
    pub fn shown(&self, section: Section) -> Json {
        let mut shown = with_file(self.value, self.file);
        if let Some(route) = shown.as_object_mut().filter(|_| section == Section::Routes) {
            route.entry("name").or_insert(self.name.as_ref().into());
        }
        shown
    }
}

fn with_file(value: &Json, file: &str) -> Json {
    let mut value = value.clone();
    if let Some(keys) = value.as_object_mut().filter(|_| file != MAIN_FILE) {
        keys.insert(FILE_KEY.into(), file.into());
    }
    value
}
