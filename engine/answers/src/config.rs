//! The configuration file, and changes to it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::list::List;

/// A mistake in the configuration, or a warning about it.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Mistake {
    /// The included file that it is in. Absent for the main file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    pub line: Option<usize>,
    /// Such as `partners.acme.certificates[0]`; empty if no key is to blame.
    pub key: String,
    pub message: String,
}

/// How a configuration differs from the one that was in force when it was asked for.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct ConfigChange {
    pub dry_run: bool,
    /// The keys whose values differ.
    pub changed_keys: Vec<String>,
    pub warnings: Vec<Mistake>,
    /// Deliveries that wait for a partner or target that it removes or renames. If there are any,
    /// a `PUT` or `DELETE` needs `confirm=true`.
    pub waiting_deliveries: u64,
}

/// Secrets are masked. A mask that is sent back unchanged keeps its secret.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Configuration {
    /// Also the `ETag`.
    pub revision: String,
    /// The name of the file in `text`.
    pub file: String,
    /// The main file and those that it includes, in their order.
    pub files: Vec<String>,
    /// The file, as TOML.
    pub text: String,
    /// All that the files set, without defaults.
    #[schema(value_type = Object)]
    pub config: serde_json::Value,
    /// About the configuration in force.
    pub warnings: Vec<Mistake>,
    /// Null unless a file has been edited by hand since it was put in force.
    pub not_in_force: Option<HandEdit>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct HandEdit {
    /// The keys whose values differ from those in force.
    pub changed_keys: Vec<String>,
    /// The files that have been edited, added or removed.
    pub changed_files: Vec<String>,
    /// Why a reload would refuse them.
    pub errors: Vec<Mistake>,
    /// A file is not TOML, so `config` shows what is in force instead.
    pub is_unreadable: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum Replaced {
    Saved(Configuration),
    DryRun(ConfigChange),
}

/// The keys that the file sets, with secrets masked. An entry also has its `name`. In a `PUT`, a key
/// that is left out goes back to its default, and a mask keeps its secret. Only an admin sees more
/// of a URL than its scheme and host. What is in an included file also has that `file`; in a `PUT`
/// of something new, `file` says where it goes.
#[derive(Serialize, Deserialize, ToSchema)]
#[schema(value_type = Object)]
pub struct ConfigTable(pub Map<String, Value>);

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum Reordered {
    Saved(List<ConfigTable>),
    DryRun(ConfigChange),
}

/// A whole configuration, to compare with the hub's or to put in its place.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct ConfigBundle {
    /// The main file, as TOML.
    pub text: String,
    /// The texts of the included files, by their paths from the main file's directory.
    #[serde(default)]
    #[schema(value_type = Object)]
    pub included: BTreeMap<String, String>,
    /// The keys, certificates and secrets that the texts name, in base64, by such paths. For one that
    /// is left out, the hub uses its own.
    #[serde(default)]
    #[schema(value_type = Object)]
    pub key_files: BTreeMap<String, String>,
}

/// How a whole configuration differs from the one that was in force. Secrets are masked.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct ConfigDiff {
    /// That of the hub's configuration and key files. After a change, it is the new one.
    pub revision: String,
    /// Whether the hub's files have been changed.
    pub applied: bool,
    /// What differs in meaning.
    pub differences: Vec<ConfigDifference>,
    /// The key, certificate and secret files that both name, and whose content differs.
    pub changed_key_files: Vec<String>,
    /// The files of the configuration that are written or removed, even if only for a comment.
    pub changed_files: Vec<String>,
    /// The files that have been edited on the hub and are not in force, and that it overwrites. If
    /// there are any, applying needs `confirm=true`.
    pub hand_edits: Vec<String>,
    pub warnings: Vec<Mistake>,
    /// As in a `ConfigChange`.
    pub waiting_deliveries: u64,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ConfigDifference {
    /// Such as `partners.acme.sign`. A route is known by its name, and `routes` is their order.
    pub key: String,
    /// Null for what is added.
    pub old: Option<Value>,
    /// Null for what is removed.
    pub new: Option<Value>,
}
