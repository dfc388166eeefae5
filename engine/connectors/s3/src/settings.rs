//! The settings of an `s3-writer` and an `s3-poller`.

use std::path::PathBuf;
use std::time::Duration;

use consign_config::{
    ConnectionTest, DeliveredStage, Endpoint, Polling, Secret, Setting, SourceSettings, Stage,
    TargetSettings, Template, define_formats, formats,
};
use consign_model::SmolStr;
use openssl::x509::X509;
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use crate::connection_test::{test_poller, test_writer};

/// Leaves room for a file's name within S3's 1,024 bytes.
const PREFIX_BYTES_MAX: usize = 700;

/// Writes each message as an object in an S3 bucket.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[schemars(extend("x-connection-test" = true))]
pub struct S3Writer {
    #[schemars(flatten)]
    pub store: Store,
    /// Also {id}, {from}, {to}, {date}, {group}, {as2_message_id}, and / for folders.
    #[serde(with = "formats::FileName")]
    #[schemars(extend("default" = "{file_name}", "x-group" = "Objects"))]
    pub file_name: Template,
    #[serde(with = "DeliveredStage")]
    pub stage: Stage,
}

impl TargetSettings for S3Writer {
    fn complete(&mut self, table: &Setting) {
        self.store.complete(table);
    }

    fn remote_folder(&self) -> Option<PathBuf> {
        Some(self.store.remote_folder())
    }

    fn test_connection(&self) -> Option<ConnectionTest> {
        Some(test_writer(&self.store))
    }

    fn file_name(&self) -> Option<&Template> {
        Some(&self.file_name)
    }

    fn stage(&self) -> Stage {
        self.stage
    }
}

/// Takes the objects that appear under a prefix of an S3 bucket.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[schemars(extend("x-connection-test" = true))]
pub struct S3Poller {
    #[schemars(flatten)]
    pub store: Store,
    #[schemars(flatten)]
    pub polling: Polling,
}

impl SourceSettings for S3Poller {
    fn complete(&mut self, table: &Setting) {
        self.store.complete(table);
        self.polling.complete(table);
        table.require("to", "\"PARTNER\"");
    }

    fn polling(&self) -> Option<&Polling> {
        Some(&self.polling)
    }

    fn remote_folder(&self) -> Option<PathBuf> {
        Some(self.store.remote_folder())
    }

    fn test_connection(&self) -> Option<ConnectionTest> {
        Some(test_poller(&self.store))
    }
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
pub struct Store {
    /// The bucket, and a prefix that is used as a folder.
    #[serde(with = "LocationUrl")]
    #[schemars(title = "URL", example = &"s3://bucket/prefix", extend("x-group" = "Bucket"))]
    pub url: Location,
    /// The address of a store other than Amazon's.
    #[serde(default, with = "formats::HttpUrl")]
    #[schemars(example = &"https://s3.example.com")]
    pub endpoint: Option<Url>,
    #[serde(with = "Region")]
    #[schemars(extend("default" = "us-east-1"))]
    pub region: SmolStr,
    #[serde(default, with = "formats::Password")]
    pub access_key: Option<Secret>,
    #[serde(default, with = "formats::Password")]
    pub secret_key: Option<Secret>,
    /// In place of the keys: the hub's AWS_* variables, or the role of its pod, container or EC2
    /// instance. That may ask the cloud's metadata address.
    #[schemars(title = "Use the hub's AWS role", extend("default" = false))]
    pub use_role: bool,
    /// Comes with temporary keys.
    #[serde(default, with = "formats::Password")]
    #[schemars(extend("x-group" = "Connection", "x-advanced" = true))]
    pub session_token: Option<Secret>,
    /// For an endpoint that wants the bucket before its host name, and not in the path.
    #[schemars(title = "Bucket in the host name", extend("default" = false))]
    pub bucket_in_host: bool,
    /// How long the store may go without taking or sending a byte.
    #[serde(with = "formats::Duration")]
    #[schemars(title = "Time-out", extend("default" = "1m"))]
    pub timeout: Duration,
    /// How long connecting may take.
    #[serde(with = "formats::Duration")]
    #[schemars(title = "Connect time-out", extend("default" = "10s"))]
    pub connect_timeout: Duration,
    /// In place of the one in Settings; or none.
    #[serde(default, with = "formats::Proxy")]
    pub proxy: Option<Endpoint>,
    #[serde(default, with = "TlsTable")]
    pub tls: Tls,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
pub struct Tls {
    /// Authorities, in place of the system's.
    #[serde(default, with = "formats::Authorities")]
    #[schemars(title = "Trusted certificate files")]
    pub ca: Vec<X509>,
}

impl Store {
    fn complete(&mut self, table: &Setting) {
        formats::inherit_proxy(table, &mut self.proxy);
        if !self.use_role {
            table.require("access_key", "\"…\", or use_role = true");
            table.require("secret_key", "{ env = \"…\" }");
        } else if let Some(key) =
            ["access_key", "secret_key", "session_token"].iter().find_map(|key| table.child(key))
        {
            key.error("is not used with `use_role`; remove one of the two");
        }
        let has_address = self.endpoint.as_ref().is_some_and(|url| url.domain().is_none());
        if self.bucket_in_host && has_address {
            table.at("bucket_in_host").error("needs an `endpoint` with a host name; remove it");
        }
    }

    pub(crate) fn is_amazon(&self) -> bool {
        let is_amazons = |url: &Url| url.domain().is_some_and(|it| it.ends_with(".amazonaws.com"));
        self.endpoint.as_ref().is_none_or(is_amazons)
    }

    fn remote_folder(&self) -> PathBuf {
        format!("{}/{}", self.bucket_url(), self.url.prefix).into()
    }

    /// Without a `/` at its end.
    pub(crate) fn bucket_url(&self) -> String {
        let (bucket, region) = (&self.url.bucket, &self.region);
        let Some(endpoint) = &self.endpoint else {
            let domain =
                if region.starts_with("cn-") { "amazonaws.com.cn" } else { "amazonaws.com" };
            // Amazon's certificate covers one further label, and host names have no capitals.
            return match bucket.contains(|it: char| matches!(it, '.' | '_' | 'A'..='Z')) {
                true => format!("https://s3.{region}.{domain}/{bucket}"),
                false => format!("https://{bucket}.s3.{region}.{domain}"),
            };
        };
        let (scheme, path) = (endpoint.scheme(), endpoint.path().trim_end_matches('/'));
        let server = &endpoint[url::Position::BeforeHost..url::Position::AfterPort];
        match self.bucket_in_host {
            true => format!("{scheme}://{bucket}.{server}{path}"),
            false => format!("{scheme}://{server}{path}/{bucket}"),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Location {
    pub bucket: String,
    /// Empty, or with a `/` at its end.
    pub prefix: String,
}

impl Location {
    /// As in Amazon's own tools, the prefix is literal: `%` and `?` stand for themselves.
    fn parse(text: &str) -> Result<Self, &'static str> {
        let form = "is not the URL of a bucket; write it as \"s3://bucket/prefix\", and give the \
                    store's address as `endpoint`";
        let rest = text.strip_prefix("s3://").ok_or(form)?;
        let (bucket, prefix) = rest.split_once('/').unwrap_or((rest, ""));
        if !is_label(bucket) {
            return Err(form);
        }
        let prefix = prefix.strip_suffix('/').unwrap_or(prefix);
        if prefix.is_empty() {
            return Ok(Self { bucket: bucket.into(), prefix: String::new() });
        } else if prefix.split('/').any(|part| matches!(part, "" | "." | "..")) {
            return Err("has a part that is empty, `.` or `..`; write the prefix without it");
        } else if prefix.contains(['{', '}']) {
            return Err("cannot hold a placeholder; a writer takes those in `file_name`");
        } else if prefix.len() > PREFIX_BYTES_MAX {
            return Err("leaves no room for names; use a prefix of at most 700 bytes");
        }
        Ok(Self { bucket: bucket.into(), prefix: format!("{prefix}/") })
    }

    pub(crate) fn key(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    pub(crate) fn url_of(&self, key: &str) -> String {
        format!("s3://{}/{key}", self.bucket)
    }
}

/// Whether it can stand in a host name or a path as it is.
fn is_label(text: &str) -> bool {
    text.starts_with(|it: char| it.is_ascii_alphanumeric())
        && text.chars().all(|it| it.is_ascii_alphanumeric() || matches!(it, '-' | '_' | '.'))
}

define_formats! {
    LocationUrl: Location = |it| it.accept(Location::parse(&it.text()?)), written as String {};
    Region: SmolStr = region, written as String {};
    TlsTable: Tls = |it| it.read(), written as Tls { "x-label-prefix": "TLS" };
}

fn region(setting: &Setting) -> Option<SmolStr> {
    let region = Some(setting.text()?).filter(|it| is_label(it) && !it.contains('.'));
    region.or_else(|| setting.refuse("is not a region; write one such as \"eu-central-1\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_is_a_folder_that_stays_inside_its_bucket() {
        for (url, prefix) in [("s3://b", ""), ("s3://b/", ""), ("s3://b/in/a%20", "in/a%20/")] {
            assert_eq!(Location::parse(url).unwrap().prefix, prefix, "{url}");
        }
        for url in [
            "b/in",
            "https://b/in",
            "s3:///in",
            "s3://u:p@b",
            "s3://..",
            "s3://b/../c",
            "s3://b//c",
        ] {
            assert!(Location::parse(url).is_err(), "{url}");
        }
    }

    #[test]
    fn the_bucket_is_in_the_host_name_or_in_the_path() {
        for (url, endpoint, bucket_in_host, expected) in [
            ("s3://b/in", None, false, "https://b.s3.eu-west-1.amazonaws.com"),
            ("s3://a.b", None, false, "https://s3.eu-west-1.amazonaws.com/a.b"),
            ("s3://b", Some("http://[::1]:9000/s3/"), false, "http://[::1]:9000/s3/b"),
            ("s3://b", Some("https://s3.example"), true, "https://b.s3.example"),
        ] {
            let store = Store {
                url: Location::parse(url).unwrap(),
                endpoint: endpoint.map(|it| Url::parse(it).unwrap()),
                region: "eu-west-1".into(),
                access_key: None,
                secret_key: None,
                use_role: false,
                session_token: None,
                bucket_in_host,
                timeout: Duration::ZERO,
                connect_timeout: Duration::ZERO,
                proxy: None,
                tls: Tls::default(),
            };
            assert_eq!(store.bucket_url(), expected);
        }
    }
}
