//! Builds the model from the file, one section per module.

mod connection;
mod cycles;
mod needs;
mod party;
mod route;
mod settings;
mod source;
mod target;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use smol_str::SmolStr;

use crate::edit::Origin;
use crate::model::RouteIndex;
use crate::read::{self, Lines, Node, Reader, Setting, Table};
use crate::{API_SOURCE, Config, ConfigError, Endpoint, Problem};

pub(crate) use route::default_name as default_route_name;

const NAME_BYTES_MAX: usize = 128;

impl Config {
    /// Reads and checks the file, and loads the keys and secrets that it names.
    pub fn load(path: &Path) -> Result<Self, ConfigError> {
        Self::parse(&read::load_text(path)?, path)
    }

    /// Checks `text` as if it were the content of `path`, which need not exist: relative paths
    /// start at its directory, and problems name it.
    pub fn parse(text: &str, path: &Path) -> Result<Self, ConfigError> {
        let document = read::document(text, path)?;
        let root = Node::root(document.as_table(), &Lines::new(text.as_bytes()));
        let mut directory = std::path::absolute(path).map_err(|error| Problem {
            file: path.into(),
            line: None,
            key: String::new(),
            message: format!("its directory is unknown: {error}; give an absolute path"),
        })?;
        directory.pop();
        let reader = Reader { file: path.into(), directory, ..Reader::default() };
        let root = Setting { reader: &reader, node: &root };

        // A failed copy leaves this, and a reload of it would switch everything off.
        if root.entries().next().is_none() {
            root.error("the file sets nothing; restore it, or delete it to start afresh");
        }
        let mut config = root.table(|table| Some(config(table)));
        // An entry with a mistake is incomplete, and would seem to lack what it needs.
        if let Some(config) = config.as_mut().filter(|_| reader.errors.borrow().is_empty()) {
            needs::check(config, root);
            config.own_files = crate::folders::check(config, root);
        }
        let in_file_order = |mut problems: Vec<Problem>| {
            problems.sort_by_key(|problem| problem.line);
            problems
        };
        let problems = in_file_order(reader.errors.take());
        let Some(mut config) = config.filter(|_| problems.is_empty()) else {
            return Err(ConfigError { problems });
        };
        config.warnings = in_file_order(reader.warnings.take());
        config.files = reader.files_read.take().into_iter().collect();
        config.origin = Origin::new(text, &config.files);
        Ok(config)
    }
}

/// What one section needs to know of the others. An entry is named here even if it has mistakes,
/// so that these are not reported again wherever it is used.
struct Context<'a> {
    stations: BTreeSet<&'a str>,
    partners: BTreeSet<&'a str>,
    parties: BTreeSet<&'a str>,
    sources: BTreeSet<&'a str>,
    targets: BTreeSet<&'a str>,
    has_smtp: bool,
    proxy: Option<Endpoint>,
}

impl<'a> Context<'a> {
    fn new(root: Setting<'a>) -> Self {
        let names = |section| {
            root.child(section).into_iter().flat_map(Setting::entries).map(|(name, _)| name)
        };
        Self {
            stations: names("stations").collect(),
            partners: names("partners").collect(),
            parties: names("stations").chain(names("partners")).collect(),
            sources: names("sources").chain([API_SOURCE]).collect(),
            targets: names("targets").collect(),
            has_smtp: root.child("smtp").is_some(),
            proxy: None,
        }
    }

    fn party(&self, setting: Setting<'_>) -> Option<SmolStr> {
        read::values::reference(setting, "station or partner", &self.parties)
    }

    fn target(&self, setting: Setting<'_>) -> Option<SmolStr> {
        read::values::reference(setting, "target", &self.targets)
    }
}

fn config(root: &mut Table<'_>) -> Config {
    let mut context = Context::new(root.setting);
    let api = root.get("api", |api| api.table(settings::api)).unwrap_or_default();
    let settings = root.get("settings", |it| it.table(|table| settings::settings(table, &context)));
    let settings = settings.unwrap_or_default();
    context.proxy = settings.proxy.clone();
    let context = &context;

    let smtp = root.get("smtp", |smtp| smtp.table(settings::smtp));
    let stations = named(root, "stations", party::station);
    let partners = named(root, "partners", |name, table| party::partner(name, table, context));
    let sources = named(root, "sources", |name, table| source::source(name, table, context));
    let targets = named(root, "targets", |name, table| target::target(name, table, context));
    let routes = root.get("routes", |it| Some(route::routes(it, context))).unwrap_or_default();
    cycles::check(root.setting);

    Config {
        read_at: jiff::Timestamp::now(),
        stations_by_as2_id: by_as2_id(root.setting.at("stations"), &stations, |it| &it.as2_id),
        partners_by_as2_id: by_as2_id(root.setting.at("partners"), &partners, |it| &it.as2_id),
        route_index: RouteIndex::new(&routes, |name| partners.contains_key(name)),
        api,
        settings,
        smtp,
        stations,
        partners,
        sources,
        targets,
        routes,
        origin: Origin::default(),
        own_files: Default::default(),
        files: Vec::new(),
        warnings: Vec::new(),
    }
}

/// Reads the `[section.name]` tables.
fn named<'a, T>(
    root: &mut Table<'a>,
    section: &'static str,
    read: impl Fn(SmolStr, &mut Table<'a>) -> Option<T>,
) -> BTreeMap<SmolStr, Arc<T>> {
    let Some(setting) = root.setting(section) else { return BTreeMap::new() };
    let form = format!("each entry under its own heading, as [{section}.NAME]");
    if !setting.is_table() {
        return setting.mistyped(&form).unwrap_or_default();
    }
    let entry = |(name, entry): (&str, Setting<'a>)| {
        if !entry.is_table() {
            return entry.mistyped(&form);
        }
        check_name(name, entry);
        Some((name.into(), Arc::new(entry.table(|table| read(name.into(), table))?)))
    };
    setting.entries().filter_map(entry).collect()
}

/// Names become parts of URLs and paths.
fn check_name(name: &str, setting: Setting<'_>) {
    let has_odd_character = name.contains(|c: char| c.is_control() || c == '/' || c == '\\');
    let has_odd_end = name.trim() != name || name.starts_with('.');
    if has_odd_character || has_odd_end || !(1..=NAME_BYTES_MAX).contains(&name.len()) {
        setting.error(format!(
            "is not a usable name; use 1 to {NAME_BYTES_MAX} characters, with no slash, no dot \
             first and no space at either end"
        ));
    }
}

fn by_as2_id<T>(
    section: Setting<'_>,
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
