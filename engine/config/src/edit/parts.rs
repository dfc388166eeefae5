//! Changes sections and entries, each in the file that it is in.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use serde_json::Value as Json;
use toml_edit::DocumentMut;

use super::entry::{self, Section, not_found};
use super::error::EditError;
use super::file::{ConfigDraft, ConfigFile};
use super::view::{FILE_KEY, View};
use super::{json, layout, mask};
use crate::includes::{Includes, rebase_path};
use crate::keys;
use crate::problem::Problem;
use crate::read::{self, child_key};
use crate::texts::{MAIN_FILE, Texts, path_of};

impl ConfigFile {
    /// Makes a section, or with `name` one entry, equal to `value`. Keys that are absent or null
    /// go back to their defaults; lines whose values stay are not touched.
    ///
    /// What is new goes into the main file, or into the one that the key `file` names.
    pub fn put(
        &self,
        section: Section,
        name: Option<&str>,
        value: &Json,
    ) -> Result<ConfigDraft, EditError> {
        let mut edit = Edit::new(self, section)?;
        match name {
            Some(name) if section == Section::Routes => edit.put_route(name, value)?,
            Some(name) => edit.put_entries([(name, value)])?,
            None if section == Section::Routes => edit.put_routes(value)?,
            None if section.has_entries() => edit.put_only_entries(value)?,
            None => edit.put_section(value)?,
        }
        self.draft(edit.texts()?)
    }

    /// As [`ConfigFile::put`] for each of these stations, partners, sources or targets, in one
    /// change. Each file is parsed and written once, however many of them it holds.
    ///
    /// The `uploads` are key files that the entries name, each under its [`keys::upload_name`]. They
    /// are stored when the draft is saved.
    pub fn put_entries<'e>(
        &self,
        section: Section,
        entries: impl IntoIterator<Item = (&'e str, &'e Json)>,
        uploads: &BTreeMap<String, Vec<u8>>,
    ) -> Result<ConfigDraft, EditError> {
        let mut edit = Edit::new(self, section)?;
        edit.put_entries(entries)?;
        self.draft_with_uploads(edit.texts()?, uploads)
    }

    pub fn delete(&self, section: Section, name: Option<&str>) -> Result<ConfigDraft, EditError> {
        let mut edit = Edit::new(self, section)?;
        edit.delete(name)?;
        let changed = edit.texts()?;
        match self.draft(changed.clone()) {
            Err(EditError::Invalid(cause)) => {
                let mut rest: Texts = self.texts.clone();
                rest.set_all(changed);
                Err(entry::in_use(&View::of(&rest, &self.path, None)?, section, name, cause))
            }
            other => other,
        }
    }
}

/// A change of one section that is under way.
struct Edit<'a> {
    source: &'a ConfigFile,
    section: Section,
    /// As it was before, with the secrets masked.
    view: View,
    documents: Documents<'a>,
}

/// The files that have been changed so far, with the secrets masked.
struct Documents<'a> {
    source: &'a ConfigFile,
    by_name: BTreeMap<String, DocumentMut>,
}

impl Documents<'_> {
    fn open(&mut self, name: &str) -> Result<&mut DocumentMut, Problem> {
        let document = match self.by_name.remove(name) {
            Some(document) => document,
            None => {
                let path = path_of(&self.source.path, name);
                let text = self.source.texts.get(name).unwrap_or_default();
                let masked = mask::hide(text, &path, &self.source.secret_rules())?;
                read::document(&masked, &path)?.into_mut()
            }
        };
        Ok(self.by_name.entry(name.to_owned()).or_insert(document))
    }
}

impl<'a> Edit<'a> {
    fn new(source: &'a ConfigFile, section: Section) -> Result<Self, Problem> {
        let documents = Documents { source, by_name: BTreeMap::new() };
        Ok(Edit { source, section, view: source.masked_view()?, documents })
    }

    /// The new text of each changed file, with its secrets.
    fn texts(&self) -> Result<BTreeMap<String, String>, EditError> {
        let text = |(name, document): (&String, &DocumentMut)| {
            let text = match self.source.texts.get(name) {
                Some(old) => layout::render(document, old),
                None => layout::render(document, "").trim_start().to_owned(),
            };
            Ok((name.clone(), self.source.unmasked(name, &text)?))
        };
        self.documents.by_name.iter().map(text).collect()
    }

    /// Takes the key `file` out of `value`, and gives the name that it had.
    fn take_file(&self, key: &str, value: &mut Json) -> Result<Option<String>, Problem> {
        match value.as_object_mut().and_then(|keys| keys.remove(FILE_KEY)) {
            None | Some(Json::Null) => Ok(None),
            Some(Json::String(name)) => Ok(Some(self.source.name_of(&name).to_owned())),
            Some(_) => {
                Err(self.refusal(key, "is not text; name a file such as partners/acme.toml"))
            }
        }
    }

    /// The file that the part at `key` goes into, and the value to write there. `old` is the part
    /// as it is now, with its file.
    fn place(
        &self,
        key: &str,
        value: &Json,
        old: Option<(&str, &Json)>,
    ) -> Result<(String, Json), Problem> {
        let mut value = value.clone();
        let file = match (self.take_file(key, &mut value)?, old) {
            // Its relative paths would lead elsewhere, and its comments would be lost.
            (Some(wanted), Some((file, _))) if wanted != file => {
                let file = self.source.shown_name(file);
                let message =
                    format!("cannot be changed here, and is {file}; move the text itself");
                return Err(self.refusal(key, &message));
            }
            (_, Some((file, _))) => file.to_owned(),
            (wanted, None) => wanted.unwrap_or(MAIN_FILE.into()),
        };
        if file.contains('/') {
            let mut kept = HashSet::new();
            collect_texts(old.map_or(&Json::Null, |(_, old)| old), &mut kept);
            rebase_uploads(&mut value, &file, &kept);
        }
        Ok((file, value))
    }

    fn refusal(&self, key: &str, message: &str) -> Problem {
        Problem { key: child_key(key, FILE_KEY), ..Problem::new(&self.source.path, None, message) }
    }

    fn put_section(&mut self, value: &Json) -> Result<(), Problem> {
        let old = self.view.parts(self.section).next();
        let (file, value) = self.place(self.section.name(), value, old)?;
        json::merge(entry::item_of(self.documents.open(&file)?, self.section), &value);
        Ok(())
    }

    fn put_entries<'e>(
        &mut self,
        entries: impl IntoIterator<Item = (&'e str, &'e Json)>,
    ) -> Result<(), Problem> {
        let old: HashMap<_, _> =
            self.view.entries(self.section).map(|it| (it.name, (it.file, it.value))).collect();
        let mut by_file: BTreeMap<String, Vec<(&str, Json)>> = BTreeMap::new();
        for (name, value) in entries {
            let key = child_key(self.section.name(), name);
            let (file, mut value) = self.place(&key, value, old.get(name).copied())?;
            if let Some(keys) = value.as_object_mut() {
                keys.retain(|key, given| key != "name" || given != name);
            }
            by_file.entry(file).or_default().push((name, value));
        }
        for (file, entries) in by_file {
            let item = entry::item_of(self.documents.open(&file)?, self.section);
            json::merge_keys(item, entries.iter().map(|(name, value)| (*name, value)));
        }
        Ok(())
    }

    /// Also removes the entries that `value` lacks.
    fn put_only_entries(&mut self, value: &Json) -> Result<(), Problem> {
        let is_kept = |name: &str| value.get(name).is_some_and(|it| !it.is_null());
        for gone in self.view.entries(self.section).filter(|entry| !is_kept(&entry.name)) {
            entry::delete(self.documents.open(gone.file)?, self.section, Some(&gone.name), 0);
        }
        let entries = value.as_object().into_iter().flatten().map(|(name, it)| (&**name, it));
        self.put_entries(entries.filter(|(name, _)| is_kept(name)))
    }

    fn put_route(&mut self, name: &str, value: &Json) -> Result<(), Problem> {
        let old = self.view.entry(self.section, name);
        let key = self.section.name();
        let (file, mut value) =
            self.place(key, value, old.as_ref().map(|it| (it.file, it.value)))?;
        if let Some(keys) = value.as_object_mut() {
            keys.entry("name").or_insert(name.into());
        }
        entry::put_route(self.documents.open(&file)?, old.map(|it| it.position), &value);
        Ok(())
    }

    /// A route stays in its file unless it names another. A new one joins the route before it.
    fn put_routes(&mut self, routes: &Json) -> Result<(), Problem> {
        let old: Vec<_> = self.view.entries(self.section).collect();
        let homes: HashMap<_, _> = old.iter().map(|it| (it.name.as_ref(), it.file)).collect();
        let includes = Includes::of(&self.source.texts.main, &self.source.path).unwrap_or_default();
        let mut by_file: BTreeMap<String, Vec<Json>> =
            old.iter().map(|it| (it.file.to_owned(), Vec::new())).collect();
        let mut changed = HashSet::new();
        let mut previous = MAIN_FILE.to_owned();
        let routes = routes.as_array().map_or(&[][..], Vec::as_slice);
        for (position, route) in routes.iter().enumerate() {
            let key = format!("routes[{position}]");
            let mut route = route.clone();
            let home = route["name"].as_str().and_then(|name| homes.get(name.trim()));
            let home = home.map_or(previous.clone(), |file| file.to_string());
            let file = self.take_file(&key, &mut route)?.unwrap_or(home);
            if (includes.position(&file), &file) < (includes.position(&previous), &previous) {
                let (file, previous) =
                    (self.source.shown_name(&file), self.source.shown_name(&previous));
                let message = format!(
                    "the routes of {file} come before those of {previous}; keep each file's routes \
                     together, or change the order in `include`"
                );
                return Err(self.refusal(&key, &message));
            }
            let was = old.get(position);
            let mut as_shown = was.map(|it| it.shown(self.section)).unwrap_or_default();
            self.take_file(&key, &mut as_shown)?;
            if was.is_none_or(|it| it.file != file) || as_shown != route {
                changed.extend([file.clone()].into_iter().chain(was.map(|it| it.file.to_owned())));
            }
            by_file.entry(file.clone()).or_default().push(route);
            previous = file;
        }
        changed.extend(old.iter().skip(routes.len()).map(|it| it.file.to_owned()));
        for (file, routes) in by_file.into_iter().filter(|(file, _)| changed.contains(file)) {
            let document = self.documents.open(&file)?;
            match routes.is_empty() {
                true => entry::delete(document, self.section, None, 0),
                false => json::merge(entry::item_of(document, self.section), &routes.into()),
            }
        }
        Ok(())
    }

    fn delete(&mut self, name: Option<&str>) -> Result<(), EditError> {
        let places: Vec<_> = match name {
            Some(name) => self
                .view
                .entry(self.section, name)
                .iter()
                .map(|it| (it.file, it.position))
                .collect(),
            None => self.view.parts(self.section).map(|(file, _)| (file, 0)).collect(),
        };
        for (file, position) in &places {
            entry::delete(self.documents.open(file)?, self.section, name, *position);
        }
        if places.is_empty() { Err(not_found(self.section, name)) } else { Ok(()) }
    }
}

fn collect_texts<'v>(value: &'v Json, texts: &mut HashSet<&'v str>) {
    match value {
        Json::String(text) => _ = texts.insert(text),
        Json::Array(values) => values.iter().for_each(|it| collect_texts(it, texts)),
        Json::Object(keys) => keys.values().for_each(|it| collect_texts(it, texts)),
        _ => {}
    }
}

/// An upload's name starts at the main file's directory, so a `file` elsewhere must write it
/// differently. What the part had before is `kept` as it is.
fn rebase_uploads(value: &mut Json, file: &str, kept: &HashSet<&str>) {
    match value {
        Json::String(text) if kept.contains(text.as_str()) => {}
        Json::String(text) if keys::is_upload(Path::new(""), Path::new(text)) => {
            *text = rebase_path(text, MAIN_FILE, file);
        }
        Json::Array(values) => values.iter_mut().for_each(|it| rebase_uploads(it, file, kept)),
        Json::Object(keys) => keys.values_mut().for_each(|it| rebase_uploads(it, file, kept)),
        _ => {}
    }
}
