//! The files that pollers hold back, and letting one go.

use std::sync::Arc;

use consign_answers::{HeldFile, List, MessageId, Principal, Time};

use crate::Operations;
use crate::error::Error;

fn show_held_file(file: consign_hub::HeldFile) -> HeldFile {
    HeldFile {
        id: file.id,
        source: file.source.into(),
        path: file.path,
        size: file.size,
        since: Time(file.since),
        reason: file.reason.name().into(),
        text: file.text,
        message_id: file.message.map(MessageId),
        released_by: file.released_by.map(String::from),
    }
}

/// Has the poller send a held file as it is. A changed file becomes a further message.
pub async fn release_held_file(
    ops: &Arc<Operations>,
    user: Principal,
    id: String,
) -> Result<HeldFile, Error> {
    ops.blocking(move |ops| {
        let file = ops.hub.release_held_file(&id, &user.name)?;
        ops.audit.record(&user.name, "file_released", &file.path, Vec::new());
        Ok(show_held_file(file))
    })
    .await
}

pub fn list_held_files(ops: &Operations) -> List<HeldFile> {
    ops.hub.held_files().into_iter().map(show_held_file).collect()
}
