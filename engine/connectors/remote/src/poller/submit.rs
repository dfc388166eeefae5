//! Hands a downloaded file to the hub.

use consign_hub::Admission;
use consign_model::Event;

use super::Poller;
use super::claim::Taking;
use super::download::Download;
use super::folder::RemoteFolder;
use super::take::Declined;

impl<F: RemoteFolder> Poller<F> {
    /// `Ok` once the hub has the file, from now or from before a crash.
    pub(super) async fn submit(&self, taking: &Taking, download: Download) -> Result<(), Declined> {
        let digest = download.submission.facts.parts.first().map(|part| part.digest);
        match self.admit(taking, download).await {
            // It is a new file with the name, size and time of an earlier one.
            Err(Declined::OtherContent(_)) if taking.is_in_place() => {
                let digest = u128::from_be_bytes(digest.unwrap_or_default());
                let key = format!("{}/{digest:032x}", self.repeat_key(&taking.file));
                let again = self.download(taking, self.new_submission(key)).await?;
                match self.admit(taking, again).await {
                    Err(Declined::OtherContent(_)) => Err(Declined::Changed),
                    admitted => admitted,
                }
            }
            admitted => admitted,
        }
    }

    async fn admit(&self, taking: &Taking, download: Download) -> Result<(), Declined> {
        let Download { mut submission, pieces } = download;
        if let Some(pieces) = pieces {
            let admitted = self.admit_pieces(taking, &submission, pieces).await;
            self.hub().abandon(submission).await;
            return admitted;
        }
        let line = format!("took {}, {} bytes", self.origin(taking), taking.file.size);
        submission.events.push(Event::received(line));
        submission.events.extend(Self::notes(taking));
        let (submission, result) = match self.hub().admit(submission).await? {
            Admission::Stored(_) => return Ok(()),
            Admission::Repeat { original, facts, submission } => {
                let is_same = facts.has_same_content(&submission.facts);
                (submission, is_same.then_some(()).ok_or(Declined::OtherContent(original)))
            }
            Admission::PushedBack { queue, submission } => {
                (submission, Err(Declined::QueueFull(queue)))
            }
        };
        self.hub().abandon(*submission).await;
        result
    }

    /// For the history.
    pub(super) fn origin(&self, taking: &Taking) -> String {
        format!("the file {}{}", self.server.url, taking.original_name())
    }

    pub(super) fn notes(taking: &Taking) -> impl Iterator<Item = Event> {
        let released = taking.released_by.as_ref();
        let released = released.map(|user| format!("the file was held, and {user} released it"));
        let weaker = (taking.is_in_place() && taking.file.tag.is_none()).then(|| {
            "the server cannot rename this file, so it was taken in place. That is weaker: a file \
             that replaces it just before its removal is lost, and one with the same name, content \
             and modification time counts as this one"
                .to_owned()
        });
        released.into_iter().chain(weaker).map(|text| Event::Note { text: text.into() })
    }
}
