//! The settings of an `http-poster`.

use std::collections::BTreeMap;
use std::time::Duration;

use http::Method;
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use consign_config::formats::{self, Password};
use consign_config::{
    Auth, ClientTls, DeliveredStage, Endpoint, ExtraHeaders, Setting, Stage, TargetSettings,
    define_formats,
};

/// These frame the request or identify the delivery.
const RESERVED_HEADERS: &[&str] = &["content-length", "transfer-encoding", "idempotency-key"];

/// Sends each message to an HTTP server.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
pub struct HttpPoster {
    #[serde(with = "formats::HttpUrl")]
    #[schemars(title = "URL", example = &"http://127.0.0.1:8080/edi")]
    #[schemars(extend("x-group" = "Request"))]
    pub url: Url,
    #[serde(with = "PostMethod")]
    #[schemars(extend("default" = "POST"))]
    pub method: Method,
    #[serde(with = "DeliveredStage")]
    pub stage: Stage,
    /// Further headers to send.
    #[serde(default, with = "Headers")]
    pub headers: ExtraHeaders,
    /// The login or token that we send.
    #[serde(default, with = "formats::LoginOrToken")]
    #[schemars(extend("x-label-prefix" = "Our"))]
    #[schemars(extend("x-group" = "Connection and login", "x-advanced" = true))]
    pub auth: Option<Auth>,
    /// How long their server may take to answer, once it has the request.
    #[serde(with = "formats::Duration")]
    #[schemars(title = "Time-out", extend("default" = "1m"))]
    pub timeout: Duration,
    /// How long connecting may take.
    #[serde(with = "formats::Duration")]
    #[schemars(title = "Connect time-out", extend("default" = "10s"))]
    pub connect_timeout: Duration,
    /// In place of the one in Settings; or none.
    // Once read, this is the proxy to use, wherever it was set.
    #[serde(default, with = "formats::Proxy")]
    pub proxy: Option<Endpoint>,
    /// The authorities to trust, and our own certificate if the server asks for one.
    #[serde(default, with = "formats::TlsClient")]
    pub tls: ClientTls,
}

impl TargetSettings for HttpPoster {
    fn complete(&mut self, table: &Setting) {
        formats::credentials_from_url(table, &mut self.auth);
        formats::inherit_proxy(table, &mut self.proxy);
    }

    fn stage(&self) -> Stage {
        self.stage
    }
}

define_formats! {
    PostMethod: Method = method, written as MethodName {};
    Headers: ExtraHeaders = |it| formats::extra_headers(it, RESERVED_HEADERS),
        written as BTreeMap<String, Password> {};
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
enum MethodName {
    Post,
    Put,
    Patch,
}

fn method(setting: &Setting) -> Option<Method> {
    Some(match setting.read()? {
        MethodName::Post => Method::POST,
        MethodName::Put => Method::PUT,
        MethodName::Patch => Method::PATCH,
    })
}
