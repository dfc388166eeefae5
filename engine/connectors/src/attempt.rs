//! What all targets share: the content to deliver, and the ways in which an attempt ends.

use std::io;

use consign_config::Stage;
use consign_log::{Content, FaultKind, LogError, Part};
use consign_net::client::{self, Chunks, Fault, Response};
use consign_runtime::{ContentReader, EngineError, Job, Outcome, Report, SpoolError};
use futures_lite::stream;

use crate::answer;
use crate::folder::FileError;

/// The type of a document whose source knew none.
pub const UNKNOWN_TYPE: &str = "application/octet-stream";

/// Ends an attempt that did not deliver.
#[derive(Debug)]
pub struct Setback {
    outcome: Outcome,
    text: String,
    may_have_arrived: bool,
    is_own_fault: bool,
}

impl Setback {
    fn new(outcome: Outcome, text: impl ToString) -> Self {
        Self { outcome, text: text.to_string(), may_have_arrived: false, is_own_fault: false }
    }

    pub fn temporary(text: impl ToString) -> Self {
        Self::new(Outcome::Transient { retry_after: None }, text)
    }

    pub fn lasting(text: impl ToString) -> Self {
        Self::new(Outcome::Failed(FaultKind::Operation), text)
    }

    /// The message lacks what its target needs.
    pub fn incomplete(text: impl ToString) -> Self {
        Self::new(Outcome::Failed(FaultKind::Incomplete), text)
    }

    pub fn may_have_arrived(self, may_have_arrived: bool) -> Self {
        Self { may_have_arrived, ..self }
    }

    /// It says nothing about the other side, which therefore does not count as down.
    fn own_fault(self) -> Self {
        Self { is_own_fault: true, ..self }
    }

    /// `None` if the server took the request.
    pub fn of_response(place: &str, response: &Response) -> Option<Self> {
        let status = response.status;
        if status.is_success() && !response.early {
            return None;
        }
        let text = format!("{place} answered {}", answer::describe(response));
        let setback = if status.is_success() {
            Self::temporary(format!("{text}, but did not read the whole request"))
        } else if answer::is_temporary(status) {
            Self::new(Outcome::Transient { retry_after: answer::retry_after(response) }, text)
        } else {
            Self::lasting(text)
        };
        let is_unclear = match status.as_u16() {
            // The server says that it has taken something, or points to the result.
            200..=299 | 303 => true,
            503 => false,
            // A gateway's time-out or a server's crash can come after the message was stored.
            500..=599 => !response.early,
            _ => false,
        };
        Some(setback.may_have_arrived(is_unclear || response.repeated))
    }
}

impl From<Setback> for Report {
    fn from(Setback { outcome, text, may_have_arrived, is_own_fault }: Setback) -> Self {
        Self { may_have_arrived, is_own_fault, ..Self::new(outcome, text) }
    }
}

impl From<LogError> for Setback {
    fn from(error: LogError) -> Self {
        if is_damage(&error) { Self::lasting(error) } else { Self::temporary(error).own_fault() }
    }
}

impl From<client::Error> for Setback {
    fn from(error: client::Error) -> Self {
        let is_lasting = match &error.fault {
            Fault::Request(_) => true,
            Fault::Content(cause) => cause.kind() == io::ErrorKind::InvalidData,
            _ => false,
        };
        let setback = if is_lasting { Self::lasting(&error) } else { Self::temporary(&error) };
        let is_own_fault = matches!(error.fault, Fault::Content(_));
        Self { is_own_fault, ..setback.may_have_arrived(error.may_have_arrived) }
    }
}

/// A full disk or a wrong permission gets mended, and then the backlog should go by itself.
impl From<FileError> for Setback {
    fn from(error: FileError) -> Self {
        Self::temporary(error)
    }
}

impl From<EngineError> for Setback {
    fn from(error: EngineError) -> Self {
        Self::temporary(error).own_fault()
    }
}

impl From<SpoolError> for Setback {
    fn from(error: SpoolError) -> Self {
        Self::temporary(error).own_fault()
    }
}

fn is_damage(error: &LogError) -> bool {
    !matches!(error, LogError::Io { .. })
}

/// One file or request's worth of a stage.
pub struct Document<'a> {
    pub part: Option<&'a Part>,
    pub contents: Vec<Content>,
}

impl Document<'_> {
    pub fn len(&self) -> u64 {
        self.contents.iter().map(Content::len).sum()
    }
}

/// One for each attachment of `unpacked`, or the only one of another stage.
pub fn documents(job: &Job, stage: Stage) -> Result<Vec<Document<'_>>, Setback> {
    let facts = &job.facts;
    let (stage, count) = match stage {
        Stage::Unpacked => (consign_log::Stage::Unpacked, facts.parts.len().max(1)),
        Stage::Received => (consign_log::Stage::Received, 1),
        Stage::Headers => (consign_log::Stage::Headers, 1),
        Stage::Message => (consign_log::Stage::Message, 1),
    };
    let document = |index| {
        let contents = facts.stage(stage, index).ok_or_else(|| {
            Setback::incomplete(format!(
                "the message has no `{stage}` stage, which only an AS2 receiver makes, and it came \
                 from {}; set the target's `stage` to \"unpacked\", or route the message elsewhere",
                facts.source
            ))
        })?;
        Ok(Document { part: facts.parts.get(index), contents })
    };
    (0..count).map(document).collect()
}

/// The file name to pass on: the sender's, without any directory that it came with.
pub fn file_name(part: &Part) -> Option<&str> {
    part.file_name.as_deref()?.rsplit(['/', '\\']).next().filter(|name| !name.is_empty())
}

/// For content that is known to be small.
pub async fn read_whole(job: &Job, contents: Vec<Content>) -> Result<Vec<u8>, LogError> {
    let (mut reader, mut whole) = (job.shard.read(contents), Vec::new());
    while let Some(chunk) = reader.next().await? {
        whole.extend_from_slice(&chunk);
    }
    Ok(whole)
}

/// Content as the body of a request.
pub fn chunks(job: &Job, contents: &[Content]) -> Chunks {
    let next = async |mut reader: ContentReader| {
        let chunk = reader.next().await.transpose()?.map_err(|error| match is_damage(&error) {
            true => io::Error::new(io::ErrorKind::InvalidData, error),
            false => io::Error::other(error),
        });
        Some((chunk, reader))
    };
    Box::pin(stream::unfold(job.shard.read(contents.to_vec()), next))
}
