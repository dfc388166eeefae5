//! The settings of an `sftp-server`.

use std::net::SocketAddr;
use std::time::Duration;

use consign_config::{ConnectionTest, Globs, RouteInput, Setting, SourceSettings, formats};
use consign_model::{SmolStr, UNKNOWN_TYPE};
use russh::keys::PrivateKey;
use schemars::JsonSchema;
use serde::Deserialize;

use super::connection_test::test_connection;
use super::host_keys::HostKeyFiles;

/// Lets partners upload files to /in over SFTP, and fetch theirs from /out.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[schemars(extend("x-connection-test" = true))]
pub struct SftpServer {
    /// The address and port.
    #[serde(with = "formats::ListenAddress")]
    #[schemars(title = "Listen on", example = &"0.0.0.0:4022", extend("x-group" = "SFTP server"))]
    pub listen: SocketAddr,
    /// The station that uploads are for.
    #[serde(with = "formats::StationName")]
    #[schemars(example = &"STATION")]
    pub to: SmolStr,
    /// A mailbox target. Each partner sees its own deliveries from there in /out.
    #[serde(default, with = "formats::TargetName")]
    pub mailbox: Option<SmolStr>,
    /// Without one, a route sets it, or it is `default`.
    #[serde(default, with = "formats::GroupName")]
    pub group: Option<SmolStr>,
    /// That of its messages.
    #[serde(default, with = "formats::ContentType")]
    pub content_type: Option<SmolStr>,
    /// Further patterns for names that a client gives a file until it is whole.
    #[serde(default, with = "formats::Patterns")]
    #[schemars(example = &["tmp_*"])]
    pub temporary_names: Option<Globs>,
    /// Deliver an upload also if its name and content are those of an earlier one.
    #[serde(default)]
    pub accept_repeats: bool,

    /// Private keys, in place of those that the hub makes.
    #[serde(default, with = "HostKeyFiles")]
    #[schemars(title = "Host key files", extend("x-group" = "Keys and limits", "x-advanced" = true))]
    pub host_keys: Vec<PrivateKey>,
    /// Of one upload.
    #[serde(with = "formats::Size")]
    #[schemars(title = "Largest file", extend("default" = "4GiB"))]
    pub max_size: u64,
    /// Logged in at once.
    #[serde(with = "formats::Count")]
    #[schemars(title = "Most connections", extend("default" = 512))]
    pub max_connections: u32,
    /// Logged in at once.
    #[serde(with = "formats::Count")]
    #[schemars(title = "Most for one partner", extend("default" = 64))]
    pub max_partner_connections: u32,
    /// How long a client may make no request.
    #[serde(with = "formats::Duration")]
    #[schemars(title = "Idle time-out", extend("default" = "10m"))]
    pub idle_timeout: Duration,
    /// The `trusted_proxies` of [api] begin each connection with a PROXY header.
    #[serde(default, with = "formats::ProxyProtocol")]
    #[schemars(title = "PROXY protocol")]
    pub proxy_protocol: bool,
}

impl SourceSettings for SftpServer {
    fn complete(&mut self, table: &Setting) {
        if let Some(name) = &self.mailbox
            && formats::target_type(table, name).is_some_and(|kind| kind != "mailbox")
        {
            table
                .at("mailbox")
                .error(format!("`{name}` is not a mailbox; name a target with type = \"mailbox\""));
        }
    }

    fn listen_address(&self) -> Option<SocketAddr> {
        Some(self.listen)
    }

    fn test_connection(&self) -> Option<ConnectionTest> {
        Some(test_connection(self.listen))
    }

    fn route_input(&self) -> RouteInput<'_> {
        RouteInput {
            to: &self.to,
            content_type: Some(self.content_type()),
            group: self.group.as_deref(),
            ..RouteInput::default()
        }
    }
}

impl SftpServer {
    pub(super) fn content_type(&self) -> &str {
        self.content_type.as_deref().unwrap_or(UNKNOWN_TYPE)
    }

    /// Whether a file of this name becomes a message only when it is renamed.
    pub(super) fn is_temporary(&self, name: &str) -> bool {
        consign_config::is_unfinished_name(name)
            || self.temporary_names.as_ref().is_some_and(|patterns| patterns.is_match(name))
    }
}
