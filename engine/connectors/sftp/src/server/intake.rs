//! Makes a message of an uploaded file.
//!
//! SFTP has no message ID, and a client that has lost the answer to its close uploads the file again.
//! So the repeat key is made of the partner, the name and the content's digest.
//!
//! A blob needs its message's ID, and so its key, before the content is known. A large file is
//! therefore first offered under the digest of its start. Only if another file has that key is it
//! copied, to go under the digest of the whole.

use std::sync::Arc;

use consign_hub::{Admission, Intake, Submission};
use consign_model::{Attributes, Direction, Event, Facts, MessageId, Part};
use futures_util::future::join_all;

use super::login::Login;
use super::refusal::Refusal;
use super::state::ServerState;

/// A whole file that no record names yet. It must end in one of this module's functions, or its
/// blob stays until the hub next looks for such.
pub(super) struct ReceivedFile {
    pub login: Login,
    pub part: Part,
    pub identifiers: Attributes,
    /// For a large file: the ID that its blob belongs to, and the repeat key of that ID.
    pub blob_key: Option<(MessageId, Option<String>)>,
}

impl ReceivedFile {
    pub fn name(&self) -> &str {
        self.part.file_name.as_deref().unwrap_or_default()
    }

    fn key_by_whole(&self, server: &ServerState) -> Option<String> {
        let digest = u128::from_be_bytes(self.part.digest);
        repeat_key(server, &self.login, self.name(), format_args!("{digest:032x}"))
    }

    fn submission(&self, server: &ServerState, intake: Intake) -> Submission {
        let (id, repeat_key) = self.blob_key.clone().unwrap_or_else(|| {
            let key = self.key_by_whole(server).filter(|_| intake == Intake::Accept);
            (server.hub.new_id(key.as_deref()), key)
        });
        let (settings, Login { partner, from, .. }) = (server.settings(), &self.login);
        let facts = Facts {
            repeat_key,
            parts: vec![self.part.clone()],
            identifiers: self.identifiers.clone(),
            ..Facts::new(Direction::Inbound, &server.name, partner, &settings.to, id.time())
        };
        let (name, size) = (self.name(), self.part.content.len());
        let received = format!("{partner} uploaded {name} over SFTP from {from}, {size} bytes");
        let submission = Submission::new(id, facts, intake, vec![Event::received(received)]);
        Submission { group: settings.group.clone(), ..submission }
    }
}

fn repeat_key(
    server: &ServerState,
    login: &Login,
    name: &str,
    digest: std::fmt::Arguments,
) -> Option<String> {
    let settings = server.settings();
    let key = || format!("sftp\n{}\n{}\n{name}\n{digest}", login.partner, settings.to);
    (!settings.accept_repeats).then(key)
}

pub(super) fn key_by_start(
    server: &ServerState,
    login: &Login,
    name: &str,
    start: &[u8],
) -> Option<String> {
    // A temporary name may be a new one at each try.
    let name = if server.settings().is_temporary(name) { "" } else { name };
    repeat_key(server, login, name, format_args!("start {}", blake3::hash(start)))
}

pub(super) struct NotTaken {
    pub refusal: Refusal,
    /// `None` if a message may have its blob after all.
    pub file: Option<Box<ReceivedFile>>,
}

/// Succeeds once the file is durable as a message, from now or from before.
pub(super) async fn admit(server: &ServerState, mut file: ReceivedFile) -> Result<(), NotTaken> {
    let hub = &server.hub;
    let refusal = loop {
        match hub.admit(file.submission(server, Intake::Accept)).await {
            Ok(Admission::Stored(_)) => return Ok(()),
            Ok(Admission::PushedBack { .. }) => {
                break Refusal::failed("the server is busy; try again later");
            }
            Ok(Admission::Repeat { original, facts, submission }) => {
                let is_same = |earlier: &Part| {
                    earlier.digest == file.part.digest && earlier.file_name == file.part.file_name
                };
                let is_by_whole = submission.facts.repeat_key == file.key_by_whole(server);
                if is_by_whole || facts.parts.first().is_some_and(is_same) {
                    record_repeat(server, *submission, original).await;
                    return Ok(());
                }
                match copy_to_key_by_whole(server, &mut file, submission.id).await {
                    Ok(()) => hub.abandon(*submission).await,
                    Err(refusal) => break refusal,
                }
            }
            Err(error) if file.blob_key.is_none() => break error.into(),
            Err(error) => return Err(NotTaken { refusal: error.into(), file: None }),
        }
    };
    Err(NotTaken { refusal, file: Some(Box::new(file)) })
}

async fn copy_to_key_by_whole(
    server: &ServerState,
    file: &mut ReceivedFile,
    owner: MessageId,
) -> Result<(), Refusal> {
    let (hub, key) = (&server.hub, file.key_by_whole(server));
    let id = hub.new_id(key.as_deref());
    let mut chunks = hub.chunks(owner, vec![file.part.content.clone()]).await?;
    let mut copy = hub.upload(id);
    while let Some(chunk) = chunks.next().await? {
        copy.write(chunk).await?;
    }
    file.part.content = copy.finish().await?;
    file.blob_key = Some((id, key));
    Ok(())
}

/// The content is the original's, so a large one is not kept a second time.
async fn record_repeat(server: &ServerState, mut repeat: Submission, original: MessageId) {
    if repeat.facts.contents().any(|content| content.blob().is_some()) {
        server.hub.abandon(repeat.clone()).await;
        repeat.facts.parts.clear();
    }
    repeat.intake = Intake::Refuse;
    repeat.facts.original = Some(original);
    repeat.events.push(Event::Repeat { original });
    record_refusal(server, repeat).await;
}

async fn record_refusal(server: &ServerState, refused: Submission) {
    if let Err(error) = server.hub.admit(refused).await {
        tracing::warn!(source = %server.name, "a refused upload cannot be recorded: {error}");
    }
}

/// Removes the blob of a file that will not be a message.
pub(super) async fn discard(server: &ServerState, file: Option<ReceivedFile>) {
    if let Some(file) = file.filter(|file| file.blob_key.is_some()) {
        server.hub.abandon(file.submission(server, Intake::Refuse)).await;
    }
}

/// Keeps each as a refused message, since a partner may have meant it to go under that name. An empty
/// one is only a client's marker.
pub(super) async fn refuse_unrenamed(server: Arc<ServerState>, files: Vec<ReceivedFile>) {
    let submission = |file: ReceivedFile| {
        let cause = format!(
            "{} is a temporary name, and the file was never renamed; unless the partner has \
             uploaded it again, ask them to, under its final name",
            file.name()
        );
        let mut submission = file.submission(&server, Intake::Refuse);
        submission.events.push(Event::Refused { cause: cause.into() });
        submission
    };
    let with_content = files.into_iter().filter(|file| !file.part.content.is_empty());
    join_all(Vec::from_iter(with_content.map(|file| record_refusal(&server, submission(file)))))
        .await;
}
