//! `[sources.*]`: where messages enter.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use smol_str::SmolStr;
use url::Url;

use super::conditions::RouteInput;
use super::connection_test::ConnectionTest;
use super::kind_settings::{AnySettings, KindSettings, Unread};
use super::polling::Polling;
use crate::formats;
use crate::read::Setting;
use crate::values::Globs;

/// Where messages come in.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
pub struct Source {
    #[serde(skip)]
    pub name: SmolStr,
    /// Runs unless a person stops it.
    #[schemars(extend("default" = true))]
    pub enabled: bool,
    /// In a cluster, the only node that runs it. A single hub ignores this.
    #[serde(default, with = "formats::Text")]
    #[schemars(title = "Only on node", extend("x-group" = "Cluster", "x-advanced" = true))]
    pub node: Option<SmolStr>,
    #[serde(skip, default = "unread")]
    pub settings: KindSettings<dyn SourceSettings>,
}

/// The settings of one kind of source, and what the checks and the engine ask of them.
pub trait SourceSettings: AnySettings {
    /// Runs once the keys are read, for defaults and checks that involve several of them.
    fn complete(&mut self, _table: &Setting) {}

    /// The address that it serves. No two enabled sources can share one.
    fn listen_address(&self) -> Option<SocketAddr> {
        None
    }

    /// A source that listens runs on every shard, and is not held after a restore. Any other polls.
    fn listens(&self) -> bool {
        self.listen_address().is_some()
    }

    /// Present if it takes AS2 messages and receipts.
    fn as2_address(&self) -> Option<As2Address> {
        None
    }

    /// The local directory that it takes files from.
    fn directory(&self) -> Option<&Path> {
        None
    }

    /// The folder on a server that it takes files from, as a path that starts with what names the server.
    /// The checks only compare it with others.
    fn remote_folder(&self) -> Option<PathBuf> {
        None
    }

    /// Whether its connector calls `Hub::report_service_fault` or `Hub::report_held_files`.
    /// If not, the hub drops such reports, since nothing would end them.
    fn reports_faults(&self) -> bool {
        self.polling().is_some()
    }

    /// Present if it connects to a server. The settings may be those of a form that is not saved.
    /// The console offers the test if the type's schema has `"x-connection-test" = true`.
    fn test_connection(&self) -> Option<ConnectionTest> {
        None
    }

    /// Whether its files lie one level below `directory`, in folders that are named for partners.
    fn has_partner_folders(&self) -> bool {
        false
    }

    /// The directory that all nodes of a cluster must share. No node runs it until its connector has
    /// confirmed that there, with `Hub::check_shared_folder`.
    fn shared_directory(&self) -> Option<&Path> {
        None
    }

    /// Present if it takes files from a folder, here or on a server.
    fn polling(&self) -> Option<&Polling> {
        None
    }

    /// Two sources can share a directory only with different patterns. `None` is every file.
    fn file_patterns(&self) -> Option<&Globs> {
        self.polling()?.file_name.as_ref()
    }

    /// Whether it would take a file of this name from its directory.
    fn takes_file(&self, name: &str) -> bool {
        self.polling().is_none_or(|polling| polling.takes_file(name))
    }

    /// What its settings tell the routes about each of its messages: direction, parties, group and
    /// content type. The search for loops between folders uses it.
    fn route_input(&self) -> RouteInput<'_> {
        self.polling().map(Polling::route_input).unwrap_or_default()
    }
}

/// How partners reach a source over AS2.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct As2Address {
    /// Absent if the configuration does not tell.
    pub url: Option<Url>,
    /// The URL was given for partners to use, and not derived from where the source listens.
    pub is_public: bool,
    pub has_tls: bool,
}

impl SourceSettings for Unread {}

fn unread() -> KindSettings<dyn SourceSettings> {
    KindSettings::new("", Arc::new(Unread))
}
