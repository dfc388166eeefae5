//! Reads a PostgreSQL URL, and the TLS settings that it names.

use std::net::IpAddr;
use std::time::Duration;

use openssl::ssl::{SslConnector, SslFiletype, SslMethod};
use openssl::x509::store::X509StoreBuilder;
use percent_encoding::percent_decode_str;
use postgres_openssl::MakeTlsConnector;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};

use crate::error::{DatabaseError, describe};

/// For each host of the URL.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const EXAMPLE: &str = "postgres://USER:PASSWORD@HOST/DATABASE";

#[derive(Clone)]
pub(crate) struct Server {
    pub config: Config,
    pub tls: MakeTlsConnector,
}

#[derive(Default)]
struct TlsOptions {
    mode: Option<String>,
    authorities: Option<String>,
    certificate: Option<String>,
    key: Option<String>,
}

fn refused(why: impl std::fmt::Display) -> DatabaseError {
    DatabaseError::Refused(format!("the database's URL cannot be used: {why}"))
}

impl Server {
    pub fn parse(url: &str) -> Result<Server, DatabaseError> {
        let url = url.trim();
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            return Err(refused(format_args!("write it as {EXAMPLE}")));
        }
        let (rest, options) = take_tls_options(url);
        let unreadable = |error| refused(format!("{}; write it as {EXAMPLE}", describe(&error)));
        let mut config: Config = rest.parse().map_err(unreadable)?;
        if config.get_hosts().is_empty() {
            return Err(refused(format_args!("it names no host; write it as {EXAMPLE}")));
        }
        let is_local = config.get_hosts().iter().all(is_local) && options.authorities.is_none();
        config.ssl_mode(match options.mode.as_deref() {
            Some("disable") => SslMode::Disable,
            // Whoever sits between the two could make `prefer` mean no TLS.
            None | Some("allow" | "prefer") if is_local => SslMode::Disable,
            None | Some("allow" | "prefer" | "require" | "verify-ca" | "verify-full") => {
                SslMode::Require
            }
            Some(_) => return Err(refused("`sslmode` must be verify-full or disable")),
        });
        config.target_session_attrs(TargetSessionAttrs::ReadWrite).connect_timeout(CONNECT_TIMEOUT);
        let tls = options.connector().map_err(|error| {
            let reason = error.errors().first().and_then(|it| it.reason()).unwrap_or("unreadable");
            refused(format_args!(
                "a file that `sslrootcert`, `sslcert` or `sslkey` names cannot be read as PEM \
                 ({reason}); check its path"
            ))
        })?;
        Ok(Server { config, tls })
    }

    /// Its hosts and ports, without the user and the password.
    pub fn place(&self) -> String {
        let ports = self.config.get_ports();
        let shown = |(at, host): (usize, &Host)| {
            let port = ports.get(at).or(ports.first()).unwrap_or(&5432);
            match host {
                Host::Tcp(name) => format!("{name}:{port}"),
                Host::Unix(path) => path.display().to_string(),
            }
        };
        self.config.get_hosts().iter().enumerate().map(shown).collect::<Vec<_>>().join(", ")
    }
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Unix(_) => true,
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|it: IpAddr| it.is_loopback())
        }
    }
}

/// The client library refuses these options, which libpq has.
fn take_tls_options(url: &str) -> (String, TlsOptions) {
    let (start, query) = url.rsplit_once('?').unwrap_or((url, ""));
    let (mut options, mut others) = (TlsOptions::default(), Vec::new());
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
        let value = Some(percent_decode_str(value).decode_utf8_lossy().into_owned());
        match name {
            "sslmode" => options.mode = value,
            "sslrootcert" => options.authorities = value.filter(|it| it != "system"),
            "sslcert" => options.certificate = value,
            "sslkey" => options.key = value,
            _ => others.push(pair),
        }
    }
    let rest =
        if others.is_empty() { start.into() } else { format!("{start}?{}", others.join("&")) };
    (rest, options)
}

impl TlsOptions {
    /// It always checks the server's certificate and name.
    fn connector(&self) -> Result<MakeTlsConnector, openssl::error::ErrorStack> {
        let mut builder = SslConnector::builder(SslMethod::tls_client())?;
        let system = openssl_probe::probe().cert_file;
        if let Some(file) = self.authorities.as_ref().map(Into::into).or(system) {
            builder.set_cert_store(X509StoreBuilder::new()?.build());
            builder.set_ca_file::<std::path::PathBuf>(file)?;
        }
        if let Some(file) = &self.certificate {
            builder.set_certificate_chain_file(file)?;
            builder.set_private_key_file(self.key.as_ref().unwrap_or(file), SslFiletype::PEM)?;
        }
        Ok(MakeTlsConnector::new(builder.build()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tls_is_required_unless_every_host_is_this_machine_or_it_is_turned_off() {
        for (url, mode) in [
            ("postgres://u@db.example/x", SslMode::Require),
            ("postgres://u@db.example/x?sslmode=prefer", SslMode::Require),
            ("postgres://u@127.0.0.1,db.example/x", SslMode::Require),
            ("postgres://u@localhost/x?connect_timeout=1&sslmode=verify-full", SslMode::Require),
            ("postgres://u@db.example/x?sslmode=disable", SslMode::Disable),
            ("postgres://u@localhost:1,127.0.0.1:2/x", SslMode::Disable),
            ("postgres:///x?host=/run/postgresql", SslMode::Disable),
        ] {
            assert_eq!(Server::parse(url).unwrap().config.get_ssl_mode(), mode, "{url}");
        }
    }

    #[test]
    fn a_bad_url_is_refused_without_its_password() {
        for url in [
            "u:hunter2@db/x",
            "postgres://u:hunter2@db:port/x",
            "postgres://u:hunter2@db/x?sslmode=yes",
            "postgres://u:hunter2@db/x?sslrootcert=/missing.pem",
            "postgres://u:hunter2@db/x?colour=red",
        ] {
            let error = Server::parse(url).err().unwrap().to_string();
            assert!(error.contains("URL cannot be used") && !error.contains("hunter2"), "{error}");
        }
    }
}
