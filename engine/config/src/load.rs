//! Builds a [`Config`] from the file, section by section, and then checks it as a whole.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use smol_str::SmolStr;

use crate::config::Config;
use crate::includes::Includes;
use crate::kinds::Kinds;
use crate::model::{EdiIdIndex, Partner, Route, RouteIndex, Smtp, Station};
use crate::origin::Origin;
use crate::problem::{ConfigError, Problem};
use crate::read::{self, Data, Options, Setting};
use crate::texts::{Texts, path_of};
use crate::{checks, folders, formats, partner_defaults};

impl Config {
    /// Reads and checks the file and those that it includes, and loads the keys and secrets that
    /// they name.
    pub fn read(path: &Path, kinds: &Kinds) -> Result<Self, ConfigError> {
        Self::from_texts(Texts::read(path)?, path, kinds)
    }

    /// Checks `text` as if it were the content of `path`, which need not exist: relative paths
    /// start at its directory, and problems name it.
    pub fn from_text(text: &str, path: &Path, kinds: &Kinds) -> Result<Self, ConfigError> {
        Self::from_texts(Texts::with_files_beside(text.to_owned(), path)?, path, kinds)
    }

    /// As [`Config::from_text`], but no included file is looked for on disk.
    pub fn from_texts(texts: Texts, path: &Path, kinds: &Kinds) -> Result<Self, ConfigError> {
        Self::from_root(&root(&texts, path, kinds, Options::default())?, texts, kinds)
    }

    pub(crate) fn from_root(
        root: &Setting,
        texts: Texts,
        kinds: &Kinds,
    ) -> Result<Self, ConfigError> {
        let reader = &root.reader;

        // A failed copy leaves this, and a reload of it would switch everything off.
        if root.entries().next().is_none() {
            root.error("the file sets nothing; restore it, or delete it to start afresh");
        }
        root.check_keys();
        let mut config = read_sections(root, kinds);
        checks::cycles(root);
        // An entry with a mistake is incomplete, and would seem to lack what it needs.
        if let Some(config) = config.as_mut().filter(|_| reader.errors.borrow().is_empty()) {
            checks::needs(config, root);
            config.own_files = folders::check(config, root);
        }
        let problems = reader.errors.take().in_file_order();
        let Some(mut config) = config.filter(|_| problems.is_empty()) else {
            return Err(ConfigError { problems });
        };
        config.warnings = reader.warnings.take().in_file_order();
        for (name, _) in texts.included.iter().filter(|(_, text)| text.is_empty()) {
            let message = "is empty, as a failed copy would be; restore it or delete it";
            config
                .warnings
                .push(Problem::new(&path_of(&reader.file, name), None, message).within(name));
        }
        config.files = reader.files_read.take().into_iter().collect();
        config.origin = Origin::new(texts, &config.files, reader);
        Ok(config)
    }
}

/// The tree of all files. It fails where a file is missing or is not TOML, since all that refer to
/// its entries would seem wrong too.
pub(crate) fn root(
    texts: &Texts,
    path: &Path,
    kinds: &Kinds,
    options: Options,
) -> Result<Setting, ConfigError> {
    texts.check_size(path)?;
    let includes = Includes::of(&texts.main, path)?;
    let mut problems = includes.missing(|name| texts.included.contains_key(name));
    for name in texts.included.keys().filter(|name| includes.position(name).is_none()) {
        let message = format!(
            "`include` does not take in {name:?}; add a pattern for it, or choose a name that ends \
             in .toml and fits one"
        );
        problems.push(Problem::new(path, None, message));
    }
    if !problems.is_empty() {
        return Err(ConfigError { problems });
    }
    let mut directory = std::path::absolute(path).map_err(|error| {
        Problem::new(
            path,
            None,
            format!("its directory is unknown: {error}; give an absolute path"),
        )
    })?;
    directory.pop();
    if let Some(files) = &kinds.node_files {
        directory.clone_from(&files.stored.directory);
    }
    Ok(Setting::whole_file(
        read::join(texts, path)?,
        includes,
        options,
        kinds,
        path.into(),
        directory,
    ))
}

pub(crate) fn read_sections(root: &Setting, kinds: &Kinds) -> Option<Config> {
    let api = root.child_or_default("api").and_then(|table| table.read());
    let settings = root.child_or_default("settings").and_then(|table| table.read());
    let smtp = root.child("smtp").and_then(|table| Smtp::read(&table));
    let stations = named(root, "stations", Station::read);
    let partner_defaults = partner_defaults::read(root);
    let partners = named(root, "partners", Partner::read);
    let sources = named(root, "sources", |name, table| kinds.read_source(name, table));
    let targets = named(root, "targets", |name, table| kinds.read_target(name, table));
    let routes = root.child("routes").map(|list| routes(&list)).unwrap_or_default();
    Some(Config {
        read_at: jiff::Timestamp::now(),
        stations_by_as2_id: by_as2_id(&root.at("stations"), &stations, |it| &it.as2_id),
        partners_by_as2_id: by_as2_id(&root.at("partners"), &partners, |it| &it.as2_id),
        partners_by_edi_id: EdiIdIndex::new(&root.at("partners"), &partners),
        partners_by_lower_case: partners
            .values()
            .map(|it| (it.name.to_lowercase(), it.clone()))
            .collect(),
        route_index: RouteIndex::new(&routes, |name| partners.contains_key(name)),
        api: api?,
        settings: settings?,
        smtp,
        stations,
        partners,
        sources,
        targets,
        routes,
        stored_version: 0,
        kinds: kinds.clone(),
        partner_defaults,
        origin: Origin::default(),
        own_files: Default::default(),
        files: Vec::new(),
        warnings: Vec::new(),
    })
}

/// Reads the `[section.name]` tables.
fn named<T>(
    root: &Setting,
    section: &str,
    read: impl Fn(&str, &Setting) -> Option<T>,
) -> BTreeMap<SmolStr, Arc<T>> {
    let Some(setting) = root.child(section) else { return BTreeMap::new() };
    let form = format!("each entry under its own heading, as [{section}.NAME]");
    if !setting.is_table() {
        return setting.mistyped(&form).unwrap_or_default();
    }
    let entry = |(name, entry): (&str, Setting)| {
        if !entry.is_table() {
            return entry.mistyped(&form);
        }
        formats::check_name(name, &entry);
        Some((name.into(), Arc::new(read(name, &entry)?)))
    };
    setting.entries().filter_map(entry).collect()
}

fn routes(setting: &Setting) -> Vec<Route> {
    if !matches!(setting.data(), Data::List(_)) {
        let form = "each route under its own [[routes]] heading, with double brackets";
        return setting.mistyped(form).unwrap_or_default();
    }
    let mut named = HashMap::new();
    let read = |(position, entry): (usize, Setting)| {
        let route = Route::read(position, &entry)?;
        let name = entry.at("name");
        if let Some(other) = named.insert(route.name.clone(), name.clone()) {
            let file = path_of(&other.reader.file, other.file_name());
            let place = match other.file_name() == name.file_name() {
                true => String::new(),
                false => format!(", at {}:{}", file.display(), other.node.line),
            };
            name.error(format!("another route is named `{}` too{place}; rename one", route.name));
        }
        Some(route)
    };
    setting.elements().into_iter().enumerate().filter_map(read).collect()
}

fn by_as2_id<T>(
    section: &Setting,
    profiles: &BTreeMap<SmolStr, Arc<T>>,
    as2_id: impl Fn(&T) -> &SmolStr,
) -> HashMap<SmolStr, Arc<T>> {
    let mut claims = HashMap::new();
    for (name, setting) in section.entries() {
        let Some(profile) = profiles.get(name) else { continue };
        let id = as2_id(profile);
        if let Some((other, _)) = claims.insert(id.clone(), (name, profile.clone())) {
            setting.at("as2_id").error(format!(
                "`{other}` has the AS2 ID {id:?} too, so a message could belong to either; merge \
                 the two or change one ID"
            ));
        }
    }
    claims.into_iter().map(|(id, (_, profile))| (id, profile)).collect()
}
