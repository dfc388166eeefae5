//! The connection tests of the writer and the poller.

use consign_config::{CONNECTION_TEST_WAIT_MAX, ConnectionReport, ConnectionTest};
use consign_connector::random_token;
use consign_connector_remote::spawn;
use consign_hub::TransferMetrics;
use http::StatusCode;

use crate::client::{Cause, Client, S3Error};
use crate::settings::Store;
use crate::writer::{OVERWRITE_WARNING, refuses_overwrites};

fn client_for(store: &Store) -> Client {
    let timeout = store.timeout.min(CONNECTION_TEST_WAIT_MAX);
    let connect_timeout = store.connect_timeout.min(CONNECTION_TEST_WAIT_MAX);
    Client::new(&Store { timeout, connect_timeout, ..store.clone() }, TransferMetrics::default())
}

/// No object has it.
fn unused_key(client: &Client) -> String {
    client.store.url.key(&format!(".consign-test-{}", random_token()))
}

pub fn test_writer(store: &Store) -> ConnectionTest {
    let client = client_for(store);
    let test = async move {
        let mut report = ConnectionReport::default();
        let begun = client.begin_upload(&unused_key(&client), &[]).await;
        let Some(upload) = first_steps(&mut report, &client, begun, "can be written to") else {
            return report;
        };
        match client.list_parts(&upload).await.and(client.abort(&upload).await) {
            Ok(()) => report.pass("recovery", "an interrupted upload can be found and aborted"),
            Err(error) => report.fail("recovery", error.to_string()),
        }
        match refuses_overwrites(&client).await {
            Ok(true) => report.pass("overwrite", "the store refuses to replace an object"),
            Ok(false) => report.warn("overwrite", OVERWRITE_WARNING),
            Err(error) => report.fail("overwrite", error.to_string()),
        }
        report
    };
    Box::pin(async { spawn(test).await })
}

pub fn test_poller(store: &Store) -> ConnectionTest {
    let client = client_for(store);
    let test = async move {
        let mut report = ConnectionReport::default();
        let listed = client.list("", 1, None).await;
        if first_steps(&mut report, &client, listed, "can be listed").is_none() {
            return report;
        }
        let key = unused_key(&client);
        match client.head(&key).await {
            Ok(_) => report.pass("read", "objects can be read"),
            Err(error) => report.fail("read", error.to_string()),
        }
        match client.delete(&key, Some("\"0\"")).await {
            Err(error)
                if !error.has_status(StatusCode::NOT_FOUND)
                    && !error.has_status(StatusCode::PRECONDITION_FAILED) =>
            {
                report.fail("remove", error.to_string());
            }
            _ => report.pass("remove", "objects can be removed"),
        }
        report
    };
    Box::pin(async { spawn(test).await })
}

/// One request shows the connection, the login and the folder.
fn first_steps<T>(
    report: &mut ConnectionReport,
    client: &Client,
    result: Result<T, S3Error>,
    use_of_folder: &str,
) -> Option<T> {
    let location = &client.store.url;
    let failed_step = result.as_ref().err().map(|error| match &error.cause {
        Cause::NoRole(_) => "login",
        cause if cause.is_refused_login() => "login",
        cause if cause.code().is_empty() => "connection",
        _ => "folder",
    });
    let steps = [
        ("connection", format!("{} answers", client.server())),
        ("login", "the store accepts the keys".to_owned()),
        ("folder", format!("{} {use_of_folder}", location.url_of(&location.prefix))),
    ];
    for (step, detail) in steps {
        match &result {
            Err(error) if failed_step == Some(step) => {
                report.fail(step, error.to_string());
                break;
            }
            // Without credentials, no request was made.
            Err(S3Error { cause: Cause::NoRole(_), .. }) => {}
            _ => report.pass(step, detail),
        }
    }
    result.ok()
}
