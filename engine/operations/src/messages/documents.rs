//! Streams a request's documents, or another message's, into a new message's parts.

use bytes::Bytes;
use consign_hub::{Describer, Hub, HubError, SpoolError, Upload};
use consign_model::{Facts, MessageId, Part, UNKNOWN_TYPE};

use crate::error::Error;
use crate::validate::check_text;

const PARTS_MAX: usize = 100;

/// A request's documents come as a series of these.
pub enum DocumentPiece {
    Start(DocumentLabel),
    Data(Bytes),
}

/// What is known of a document before its bytes come.
#[derive(Default)]
pub struct DocumentLabel {
    pub file_name: Option<String>,
    pub content_type: Option<String>,
}

/// The parts that are complete are in `facts`, also after an error.
struct Collector<'a> {
    hub: &'a Hub,
    id: MessageId,
    facts: &'a mut Facts,
    /// Those that were there before do not count against the limit.
    parts_max: usize,
    current: Option<(DocumentLabel, Box<dyn Upload>, Describer)>,
}

/// The documents of a request, as they arrive.
pub trait DocumentStream: Send + 'static {
    type Error: From<Error> + Send;

    /// How many bytes are known to come. An error refuses the request before any is read.
    fn announced_size(&self) -> Result<u64, Self::Error>;

    /// The pieces that have arrived, or `None` at the end.
    fn next(
        &mut self,
    ) -> impl Future<Output = Result<Option<Vec<DocumentPiece>>, Self::Error>> + Send;
}

/// Each document becomes a part. For one without a file name, `fallback` gives what it lacks.
pub(crate) async fn collect_documents<S: DocumentStream>(
    hub: &Hub,
    id: MessageId,
    facts: &mut Facts,
    mut documents: S,
    fallback: DocumentLabel,
) -> Result<(), S::Error> {
    let announced = documents.announced_size()?;
    if hub.is_draining() {
        return Err(Error::from(HubError::Stopping).into());
    } else if !hub.has_space_for(announced) {
        return Err(Error::from(SpoolError::LowSpace).into());
    }
    let mut collector = Collector::new(hub, id, facts);
    while let Some(pieces) = documents.next().await? {
        for mut piece in pieces {
            if let DocumentPiece::Start(label @ DocumentLabel { file_name: None, .. }) = &mut piece
            {
                label.file_name.clone_from(&fallback.file_name);
                label.content_type = label.content_type.take().or(fallback.content_type.clone());
            }
            collector.take(piece).await?;
        }
    }
    Ok(collector.end_part().await?)
}

/// Adds copies of these parts of the message `owner`. Content cannot be shared, since retention
/// removes it with its message.
pub(crate) async fn copy_documents(
    hub: &Hub,
    id: MessageId,
    facts: &mut Facts,
    owner: MessageId,
    parts: &[Part],
) -> Result<(), Error> {
    let mut collector = Collector::new(hub, id, facts);
    for Part { file_name, content_type, content, .. } in parts {
        collector.start_part(DocumentLabel {
            file_name: file_name.clone(),
            content_type: Some(content_type.clone()),
        });
        let mut chunks = hub.chunks(owner, vec![content.clone()]).await?;
        while let Some(chunk) = chunks.next().await? {
            collector.take(DocumentPiece::Data(chunk)).await?;
        }
        collector.end_part().await?;
    }
    Ok(())
}

impl<'a> Collector<'a> {
    fn new(hub: &'a Hub, id: MessageId, facts: &'a mut Facts) -> Self {
        Self { hub, id, parts_max: facts.parts.len() + PARTS_MAX, facts, current: None }
    }

    async fn take(&mut self, piece: DocumentPiece) -> Result<(), Error> {
        match (piece, &mut self.current) {
            (DocumentPiece::Start(label), _) => {
                self.end_part().await?;
                check_text("file_name", label.file_name.as_deref())?;
                check_text("Content-Type", label.content_type.as_deref())?;
                if self.facts.parts.len() == self.parts_max {
                    return Err(Error::invalid(format_args!(
                        "a message holds at most {PARTS_MAX} files"
                    )));
                }
                self.start_part(label);
            }
            (DocumentPiece::Data(bytes), Some((_, upload, describer))) => {
                describer.push(&bytes);
                upload.write(bytes).await?;
            }
            (DocumentPiece::Data(_), None) => {}
        }
        Ok(())
    }

    fn start_part(&mut self, label: DocumentLabel) {
        self.current = Some((label, self.hub.upload(self.id), Describer::default()));
    }

    async fn end_part(&mut self) -> Result<(), Error> {
        let Some((label, upload, describer)) = self.current.take() else { return Ok(()) };
        let content_type = label.content_type.unwrap_or_else(|| UNKNOWN_TYPE.into());
        let content = upload.finish().await?;
        let part =
            describer.finish(label.file_name, content_type, content, &mut self.facts.identifiers);
        self.facts.parts.push(part);
        Ok(())
    }
}
