//! The registry of the kinds of source and target, and the JSON Schema that follows from it.

use std::fmt;
use std::sync::{Arc, OnceLock};

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use crate::formats::names::API_SOURCE;
use crate::formats::{List, Text};
use crate::model::{
    AnySettings, Api, KindSettings, Partner, Route, Settings, SmtpKeys, Source, SourceSettings,
    Station, Target, TargetSettings,
};
use crate::read::{Setting, Shape};
use crate::stored_files::{FileLookup, NodeFiles, StoredFiles};
use crate::{partner_defaults, schema};

/// The values that `type` can have, each with its settings type. It is cheap to clone.
///
/// ```
/// use consign_config::{Config, Kinds, TargetSettings, formats};
///
/// /// Prints each message.
/// #[derive(Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
/// struct Printer {
///     /// How many of each.
///     #[serde(with = "formats::Count")]
///     #[schemars(extend("default" = 1))]
///     copies: u32,
/// }
///
/// impl TargetSettings for Printer {}
///
/// let mut kinds = Kinds::default();
/// kinds.add_target::<Printer>("printer");
/// let config = Config::from_text("targets.office.type = 'printer'", "consign.toml".as_ref(), &kinds)?;
/// assert_eq!(config.targets["office"].settings.get(), Some(&Printer { copies: 1 }));
/// # Ok::<(), consign_config::ConfigError>(())
/// ```
#[derive(Clone, Default)]
pub struct Kinds {
    sources: Arc<[Kind<dyn SourceSettings>]>,
    targets: Arc<[Kind<dyn TargetSettings>]>,
    /// Made on first use, and shared by clones.
    shape: Arc<OnceLock<Arc<Shape>>>,
    /// Only on a node of a cluster.
    pub(crate) node_files: Option<NodeFiles>,
}

struct Kind<S: ?Sized> {
    name: &'static str,
    schema: fn() -> Json,
    read: fn(&Setting) -> Option<Arc<S>>,
}

impl Kinds {
    /// Adds a kind of source, or replaces the one of that name. The keys of `T` stand beside those
    /// of [`Source`] in one table, so they must differ from them and from `type` and `name`.
    pub fn add_source<T>(&mut self, name: &'static str)
    where
        T: SourceSettings + DeserializeOwned + JsonSchema,
    {
        let read = |table: &Setting| -> Option<Arc<dyn SourceSettings>> {
            let mut settings: T = table.read()?;
            settings.complete(table);
            Some(Arc::new(settings))
        };
        self.sources = with_kind(&self.sources, Kind { name, schema: schema::of::<T>, read });
        self.shape = Arc::default();
    }

    /// Adds a kind of target, or replaces the one of that name. The keys of `T` stand beside those
    /// of [`Target`] in one table, so they must differ from them and from `type` and `name`.
    pub fn add_target<T>(&mut self, name: &'static str)
    where
        T: TargetSettings + DeserializeOwned + JsonSchema,
    {
        let read = |table: &Setting| -> Option<Arc<dyn TargetSettings>> {
            let mut settings: T = table.read()?;
            settings.complete(table);
            Some(Arc::new(settings))
        };
        self.targets = with_kind(&self.targets, Kind { name, schema: schema::of::<T>, read });
        self.shape = Arc::default();
    }

    /// What is read with the result takes its relative paths, and the files that it names, from
    /// `stored`.
    pub fn with_stored_files(&self, stored: Arc<StoredFiles>, lookup: FileLookup) -> Kinds {
        Kinds { node_files: Some(NodeFiles { stored, lookup }), ..self.clone() }
    }

    /// The JSON Schema of the whole file. It holds no references, so each part stands alone.
    pub fn schema(&self) -> Json {
        let named = |entry| json!({ "type": "object", "additionalProperties": entry });
        let always_present = |mut section: Json| {
            section["default"] = json!({});
            section
        };
        let (partner, partner_defaults) = partner_defaults::schemas(schema::of::<Partner>());
        let mut include = schema::of::<List<Text>>();
        include["description"] = "Further files, such as \"partners/*.toml\".".into();
        json!({
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "title": "Consign's configuration",
            "type": "object",
            "properties": {
                "include": include,
                "api": always_present(schema::of::<Api>()),
                "settings": always_present(schema::of::<Settings>()),
                "smtp": schema::of::<SmtpKeys>(),
                "stations": named(schema::of::<Station>()),
                "partner_defaults": partner_defaults,
                "partners": named(partner),
                "sources": named(entry_schema::<Source, _>("Source", &self.sources)),
                "targets": named(entry_schema::<Target, _>("Target", &self.targets)),
                "routes": { "type": "array", "items": schema::of::<Route>() },
            },
            "x-order": [
                "include", "api", "settings", "smtp", "stations", "partner_defaults", "partners",
                "sources", "targets", "routes",
            ],
            "additionalProperties": false,
        })
    }

    pub(crate) fn shape(&self) -> &Arc<Shape> {
        self.shape.get_or_init(|| Shape::new(&self.schema()))
    }

    pub(crate) fn read_source(&self, name: &str, table: &Setting) -> Option<Source> {
        if name == API_SOURCE {
            table.error("`api` is the built-in source of posted messages; choose another name");
        }
        let (shared, settings) = read_entry(&self.sources, table)?;
        Some(Source { name: name.into(), settings, ..shared })
    }

    pub(crate) fn read_target(&self, name: &str, table: &Setting) -> Option<Target> {
        let (shared, settings) = read_entry(&self.targets, table)?;
        Some(Target { name: name.into(), settings, ..shared })
    }
}

impl fmt::Debug for Kinds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(names(&self.sources)).entries(names(&self.targets)).finish()
    }
}

fn names<S: ?Sized>(kinds: &[Kind<S>]) -> Vec<&'static str> {
    kinds.iter().map(|kind| kind.name).collect()
}

fn with_kind<S: ?Sized>(kinds: &[Kind<S>], added: Kind<S>) -> Arc<[Kind<S>]> {
    let name = added.name;
    let others = kinds.iter().filter(|kind| kind.name != name);
    others.map(|kind| Kind { ..*kind }).chain([added]).collect()
}

/// Reads the keys that all kinds share, and those of the kind that `type` names.
fn read_entry<Shared: DeserializeOwned, S: AnySettings + ?Sized>(
    kinds: &[Kind<S>],
    table: &Setting,
) -> Option<(Shared, KindSettings<S>)> {
    let names = names(kinds);
    let example = match names.split_last() {
        Some((last, others @ [_, ..])) => format!("\"{}\" or {last:?}", others.join("\", \"")),
        _ => format!("{:?}", names.concat()),
    };
    let name = table.require("type", &example)?.choice(&names)?;
    let kind = kinds.iter().find(|kind| kind.name == name)?;
    // Both are read before either can give up, so that all mistakes are reported.
    let settings = (kind.read)(table);
    let shared = table.read();
    Some((shared?, KindSettings::new(name, settings?)))
}

/// One alternative for each kind, with `type`, the kind's own keys, and the shared ones.
fn entry_schema<Shared: JsonSchema, S: ?Sized>(title: &str, kinds: &[Kind<S>]) -> Json {
    let shared = schema::of::<Shared>();
    let alternative = |kind: &Kind<S>| {
        let mut type_key = Json::from(schema::choice(&[kind.name.to_owned()]));
        type_key["x-group"] = title.into();
        let leading = json!({
            "properties": { "type": type_key },
            "required": ["type"],
            "x-order": ["type", "enabled"],
        });
        let mut own = (kind.schema)();
        // The console tells a kind's keys from the shared ones by their group.
        if let Some(first) = own["x-order"][0].as_str().map(str::to_owned)
            && let Some(key) = own["properties"][first].as_object_mut()
        {
            key.entry("x-group").or_insert("Settings".into());
        }
        let mut table = schema::joined(&[&leading, &own, &shared]);
        table["x-kind"] = kind.name.into();
        if let Some(has_test) = own.get("x-connection-test") {
            table["x-connection-test"] = has_test.clone();
        }
        table["description"] = own["description"].as_str().unwrap_or(kind.name).into();
        table
    };
    let alternatives: Vec<_> = kinds.iter().map(alternative).collect();
    json!({ "description": shared["description"], "oneOf": alternatives })
}
