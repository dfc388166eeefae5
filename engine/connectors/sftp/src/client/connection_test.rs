//! The connection test: each step on the way to the folder, on a connection of its own.

use std::sync::Arc;

use consign_config::{CONNECTION_TEST_WAIT_MAX, ConnectionReport, ConnectionTest};
use consign_connector::random_token;
use consign_connector_remote::spawn;
use consign_hub::TransferMetrics;
use russh::keys::HashAlg;

use super::account::Account;
use super::handshake::{self, Handshake};
use super::login::log_in;
use super::{Cause, Connection, Opening, Server, SftpError, Upload, join};

#[derive(Debug, Clone, Copy)]
pub enum Purpose {
    Poll,
    Write { rename: bool },
}

/// A step, and why it has failed.
type Failed = (&'static str, SftpError);

pub fn test_connection(server: &Server, purpose: Purpose) -> ConnectionTest {
    let mut server = server.clone();
    server.timeout = server.timeout.min(CONNECTION_TEST_WAIT_MAX);
    server.connect_timeout = server.connect_timeout.min(CONNECTION_TEST_WAIT_MAX);
    let test = async move {
        let mut report = ConnectionReport::default();
        if let Err((step, error)) = run(&server, purpose, &mut report).await {
            report.fail(step, error.text);
        }
        report
    };
    Box::pin(async move { spawn(test).await })
}

async fn run(
    server: &Server,
    purpose: Purpose,
    report: &mut ConnectionReport,
) -> Result<(), Failed> {
    let connection = Arc::new(connect(server, report).await?);
    let folder = if server.url.folder.is_empty() { "." } else { &server.url.folder };
    let result = match purpose {
        Purpose::Poll => test_listing(&connection, folder, report).await,
        Purpose::Write { rename } => test_writing(&connection, folder, rename, report).await,
    };
    connection.close().await;
    result
}

async fn connect(server: &Server, report: &mut ConnectionReport) -> Result<Connection, Failed> {
    let handshake = handshake::connect(server, None).await.map_err(|it| ("connection", it))?;
    report.pass("connection", format!("{} speaks SSH", server.name()));
    let mut transport = match handshake {
        Handshake::Trusted(transport) => *transport,
        Handshake::Untrusted(shown) => {
            if let Some(key) = shown.first() {
                report.offer("host_key", key.fingerprint(HashAlg::Sha256).to_string());
            }
            return Err(("host_key", handshake::untrusted(server, &shown)));
        }
    };
    let fingerprint = transport.host_key.fingerprint(HashAlg::Sha256);
    report.pass("host_key", format!("it shows {fingerprint}, as `host_key` says"));
    // A person has asked for this try, so an earlier refusal does not hold it back.
    log_in(&mut transport, server).await.map_err(|it| ("login", it.error))?;
    Account::of(server).forget_refusals();
    let started = Connection::start(transport, server, TransferMetrics::default()).await;
    let connection = started.map_err(|it| ("login", it))?;
    report.pass("login", format!("logged in as {}", server.url.user));
    Ok(connection)
}

async fn test_listing(
    connection: &Arc<Connection>,
    folder: &str,
    report: &mut ConnectionReport,
) -> Result<(), Failed> {
    let list = async { connection.list(folder).await?.next().await };
    list.await.map_err(|it| ("folder", it))?;
    report.pass("folder", format!("{folder} can be listed"));
    Ok(())
}

/// It never renames, since a server may take a rename for a delivery.
async fn test_writing(
    connection: &Arc<Connection>,
    folder: &str,
    has_temporary_names: bool,
    report: &mut ConnectionReport,
) -> Result<(), Failed> {
    match connection.stat(folder).await {
        Ok(Some(_)) => report.pass("folder", format!("{folder} exists")),
        Ok(None) => {
            let text = format!("there is no folder {folder}; make it, or correct `url`");
            return Err(("folder", SftpError::new(Cause::Missing, text)));
        }
        Err(error) if error.is_answer() => report.warn("folder", error.text),
        Err(error) => return Err(("folder", error)),
    }
    if !has_temporary_names {
        let text = "not tried, since with `rename = false` the server may take any file; files can be \
                    seen before they are whole";
        report.warn("write", text);
        return Ok(());
    }
    let path = join(folder, &format!(".consign-test-{}.tmp", random_token()));
    let write = async {
        let mut upload = Upload::open(connection, &path, Opening::Temporary).await?;
        let is_synced = upload.sync().await;
        upload.close().await.and(is_synced)
    };
    let written = write.await;
    let removed = connection.remove(&path).await;
    match (written.map_err(|it| ("write", it))?, removed) {
        (_, Err(error)) => {
            report.warn("write", format!("an empty file was written and stays: {error}"))
        }
        (true, Ok(_)) => {
            report.pass("write", "an empty temporary file was written, synced and removed")
        }
        (false, Ok(_)) => {
            report.warn("write", "the server cannot sync, so a power cut there could lose a file");
        }
    }
    Ok(())
}
