//! `to={edi_receiver}`: a posted file becomes one message for each interchange.

use std::sync::Arc;

use bytes::Bytes;
use consign_answers::MessageDetail;
use consign_hub::split::{
    FileSurvey, OnFullQueue, Split, SplitError, SplitSource, SurveyedFile, full_queue,
};
use consign_hub::{SpoolError, Submission};
use consign_model::{MessageId, Part};
use futures_util::future::join_all;

use super::detail::detail;
use crate::error::Error;
use crate::{CONCURRENT_MESSAGES_MAX, Operations};

/// The messages of one file, in its order. They can be many, so they are read page by page.
pub struct SubmittedFile {
    ops: Arc<Operations>,
    ids: std::vec::IntoIter<MessageId>,
    /// All are those of an earlier request with the same idempotency key.
    pub is_repeat: bool,
}

impl SubmittedFile {
    /// `None` after the last. It leaves out the messages that retention has removed.
    pub async fn next_page(&mut self) -> Result<Option<Vec<MessageDetail>>, Error> {
        let ids = self.ids.by_ref().take(CONCURRENT_MESSAGES_MAX);
        let reads: Vec<_> = ids.map(|id| detail(&self.ops, id)).collect();
        if reads.is_empty() {
            return Ok(None);
        }
        let read = join_all(reads).await.into_iter();
        read.filter(|it| !matches!(it, Err(Error::NotFound(_)))).collect::<Result<_, _>>().map(Some)
    }
}

/// `whole` has the request's body as its content, which the caller removes afterwards.
pub(super) async fn split_file(
    ops: &Arc<Operations>,
    whole: &Submission,
) -> Result<SubmittedFile, Error> {
    let hub = &ops.hub;
    let [part] = &whole.facts.parts[..] else {
        return Err(Error::invalid(
            "to={edi_receiver} splits one file; post each file in a request of its own",
        ));
    };
    if !hub.has_space_for(part.content.len()) {
        return Err(SpoolError::LowSpace.into());
    }
    let (mut survey, mut chunks) =
        (FileSurvey::default(), hub.chunks(whole.id, vec![part.content.clone()]).await?);
    while let Some(chunk) = chunks.next().await? {
        survey.push(&chunk);
    }
    let (file, source) = (survey.finish(), source_of(whole, part));
    check_receivers(ops, &file)?;
    let total = file.pieces.len();
    let on_full_queue = OnFullQueue::RefuseFile(full_queue(hub, whole, &file).await?);

    let mut chunks = hub.chunks(whole.id, vec![part.content.clone()]).await?;
    let mut split = Split::new(hub.clone(), source, file, None, on_full_queue);
    let written = async {
        split.write(Bytes::new()).await?;
        while let Some(chunk) = chunks.next().await? {
            split.write(chunk).await?;
        }
        Ok(())
    };
    let written = written.await;
    let (outcome, _) = split.end().await;
    written.map_err(|error| explain(ops, error, outcome.messages.len(), total))?;
    let ids: Vec<_> = outcome.messages.into_iter().map(|(_, id)| id).collect();
    Ok(SubmittedFile { ops: ops.clone(), ids: ids.into_iter(), is_repeat: outcome.stored == 0 })
}

/// Within a scope a file is refused whole, since its caller could not see the messages that failed.
fn check_receivers(ops: &Operations, file: &SurveyedFile) -> Result<(), Error> {
    if ops.scope.is_all() {
        return Ok(());
    }
    let config = ops.hub.config();
    for (number, piece) in (1..).zip(&file.pieces) {
        let cause = match &piece.receiver {
            Err(flaw) => flaw.to_string(),
            Ok(receiver) => match config.partner_by_edi_id(&receiver.qualifier, &receiver.id) {
                Some(partner) if ops.scope.has_partner(&partner.name) => continue,
                _ => format!("no partner of your scope has the EDI ID \"{receiver}\""),
            },
        };
        return Err(Error::invalid(format_args!(
            "nothing is stored, because of part {number} of the file: {cause}; send the file without it"
        )));
    }
    Ok(())
}

fn source_of(whole: &Submission, part: &Part) -> SplitSource {
    let mut template = Submission { wants_message: false, ..whole.clone() };
    template.facts.parts.clear();
    template.facts.identifiers.0.clear();
    template.events.clear();
    let origin = match &part.file_name {
        Some(name) => format!("the file {name}, received through the API"),
        None => "a file received through the API".to_owned(),
    };
    let (file_name, content_type) = (part.file_name.clone(), part.content_type.clone());
    SplitSource { template, file_name, content_type, origin }
}

fn explain(ops: &Operations, error: SplitError, done: usize, total: usize) -> Error {
    match error {
        SplitError::QueueFull(_) => {
            Error::unavailable(format_args!("{error}; nothing is stored, so send it again later"))
        }
        // That message may be for another partner.
        SplitError::OtherFile(_) if !ops.scope.is_all() => {
            Error::conflict("another file has this Idempotency-Key; use a new key")
        }
        SplitError::OtherFile(original) => Error::conflict(format_args!(
            "message {original} has this Idempotency-Key and other content; use a new key"
        )),
        SplitError::Storage(_) | SplitError::Hub(_) => Error::unavailable(format_args!(
            "{error}. At least {done} of the file's {total} messages are stored; only a request with \
             the same Idempotency-Key adds the rest without a second copy of those"
        )),
    }
}
