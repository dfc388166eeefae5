//! Finds out whether a store honours `If-None-Match`. One that does not just ignores the header.

use http::StatusCode;

use crate::client::{Client, S3Error};

/// It is always the same, so that a crash or a missing permission leaves at most one behind.
const PROBE_NAME: &str = ".consign-probe";
/// Two would do, but another node may remove the object in between.
const WRITES_THAT_PROVE: usize = 3;
/// With those whose answers are lost.
const WRITES_MAX: usize = 6;

pub const OVERWRITE_WARNING: &str = "the store has not been seen to honour If-None-Match, which is \
    weaker: the hub looks whether a name is free, but could replace an object that another program \
    or node writes at the same moment";

/// Writes an empty object until the store refuses that, and removes it.
pub async fn refuses_overwrites(client: &Client) -> Result<bool, S3Error> {
    if client.store.is_amazon() {
        return Ok(true);
    }
    let key = client.store.url.key(PROBE_NAME);
    let (mut found, mut writes) = (Ok(false), 0);
    for _ in 0..WRITES_MAX {
        match write(client, &key).await {
            Ok(()) => writes += 1,
            Err(error) if error.has_status(StatusCode::PRECONDITION_FAILED) => {
                found = Ok(true);
                break;
            }
            Err(error) if error.cause.may_pass_soon() => found = Err(error),
            Err(error) => return Err(error),
        }
        if writes == WRITES_THAT_PROVE {
            found = Ok(false);
            break;
        }
    }
    // A writer needs no permission to remove.
    if client.delete(&key, None).await.is_err_and(|error| error.cause.may_pass_soon()) {
        let _ = client.delete(&key, None).await;
    }
    found
}

async fn write(client: &Client, key: &str) -> Result<(), S3Error> {
    let upload = client.begin_upload(key, &[]).await?;
    let written = match client.put_part(&upload, 1, Vec::new()).await {
        Ok(tag) => client.complete(&upload, &vec![tag]).await,
        Err(error) => Err(error),
    };
    if written.is_err() {
        let _ = client.abort(&upload).await;
    }
    written
}
