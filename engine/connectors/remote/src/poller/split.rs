//! `to = "{edi_receiver}"`: makes one message of each interchange of a downloaded file.
//!
//! As for a posted file, a full queue makes the whole file wait. Leaving only some interchanges for
//! later would mean downloading the file again at each try.

use bytes::Bytes;
use consign_hub::split::{OnFullQueue, Split, SplitError, SplitSource, SurveyedFile, full_queue};
use consign_hub::{HubError, Submission};

use super::Poller;
use super::claim::Taking;
use super::folder::RemoteFolder;
use super::take::Declined;

impl<F: RemoteFolder> Poller<F> {
    /// `whole` has the file as its content. `Ok` once the hub has every interchange.
    pub(super) async fn admit_pieces(
        &self,
        taking: &Taking,
        whole: &Submission,
        file: SurveyedFile,
    ) -> Result<(), Declined> {
        let hub = self.hub();
        let on_full_queue = OnFullQueue::RefuseFile(full_queue(hub, whole, &file).await?);
        let mut template = whole.clone();
        let contents = template.facts.parts.drain(..).map(|part| part.content).collect();
        template.facts.identifiers.0.clear();
        template.events.extend(Self::notes(taking));
        let source = SplitSource {
            template,
            file_name: Some(taking.original_name().into()),
            content_type: self.settings.content_type().into(),
            origin: self.origin(taking),
        };
        let mut split = Split::new(hub.clone(), source, file, None, on_full_queue);
        let mut reader = self.shard.read(contents);
        let written = async {
            split.write(Bytes::new()).await?;
            while let Some(chunk) = reader.next().await.map_err(HubError::from)? {
                if self.must_stop() {
                    return Err(Declined::Stopped);
                }
                split.write(chunk).await?;
            }
            Ok(())
        };
        let written = written.await;
        split.end().await;
        written
    }
}

impl From<SplitError> for Declined {
    fn from(error: SplitError) -> Self {
        match error {
            SplitError::Storage(error) => error.into(),
            SplitError::Hub(error) => error.into(),
            SplitError::QueueFull(queue) => Declined::QueueFull(queue),
            SplitError::OtherFile(original) => Declined::OtherContent(original),
        }
    }
}
