//! `[smtp]`.

use std::net::IpAddr;

use openssl::x509::X509;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::define_formats;
use crate::formats::{self, LoginKeys};
use crate::read::Setting;
use crate::values::{BasicAuth, Endpoint};

#[derive(Debug, Clone, PartialEq)]
pub struct Smtp {
    pub host: String,
    pub port: u16,
    pub security: SmtpSecurity,
    /// `edi@example.com`, or `Name <edi@example.com>`.
    pub from: String,
    pub auth: Option<BasicAuth>,
    /// If there are any, they are trusted in place of the system's authorities.
    pub ca: Vec<X509>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SmtpSecurity {
    /// `smtps://`: TLS from the first byte.
    Tls,
    StartTlsRequired,
    StartTlsOpportunistic,
    Off,
}

/// The mail server that notices go through.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct SmtpKeys {
    /// smtp:// (port 25) or smtps:// (TLS, port 465).
    #[serde(with = "SmtpUrl")]
    #[schemars(title = "URL", example = &"smtp://mail.example.com:587")]
    #[schemars(extend("x-group" = "Mail server"))]
    url: Endpoint,
    /// The sender's address.
    #[serde(with = "formats::MailAddress")]
    #[schemars(example = &"consign@example.com")]
    from: String,
    /// Required, except on loopback.
    #[schemars(title = "STARTTLS")]
    starttls: Option<StartTls>,
    #[schemars(flatten)]
    login: LoginKeys,
    /// Authorities, in place of the system's; or the server's own certificate, to pin it.
    #[serde(default, with = "formats::Authorities")]
    #[schemars(title = "Trusted certificate files")]
    ca: Vec<X509>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum StartTls {
    Required,
    Opportunistic,
    Off,
}

define_formats! {
    SmtpUrl: Endpoint = |it| formats::endpoint(it, &["smtps", "smtp"]),
        written as formats::HttpUrl {};
}

impl Smtp {
    pub(crate) fn read(table: &Setting) -> Option<Self> {
        let SmtpKeys { url: server, from, starttls, login, ca } = table.read()?;
        let login = if LoginKeys::are_in(table) { login.login(table) } else { None };
        let auth = formats::sole_credentials(table, login, server.auth);
        let host = server.url.host_str()?.trim_matches(['[', ']']).to_lowercase();
        let is_local = host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
        let security = match (server.url.scheme(), starttls) {
            ("smtps", None) => SmtpSecurity::Tls,
            ("smtps", Some(_)) => {
                let message = "has no use with smtps://, which is always encrypted; remove it";
                return table.at("starttls").refuse(message);
            }
            (_, None) if is_local => SmtpSecurity::StartTlsOpportunistic,
            (_, None | Some(StartTls::Required)) => SmtpSecurity::StartTlsRequired,
            (_, Some(StartTls::Opportunistic)) => SmtpSecurity::StartTlsOpportunistic,
            (_, Some(StartTls::Off)) => SmtpSecurity::Off,
        };
        let default_port = if security == SmtpSecurity::Tls { 465 } else { 25 };
        let port = server.url.port().unwrap_or(default_port);
        Some(Self { host, port, security, from, auth, ca })
    }
}
