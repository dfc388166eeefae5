//! The digests of signed content, which has to be hashed before its signature says how.
//!
//! Small content is kept and hashed afterwards, once. Large content is hashed as it passes, with
//! the digests that the message announces and with SHA-256, the usual truth behind a wrong `micalg`.

use consign_cms::{Digest, Hasher};
use consign_mime::{Head, HeadReader};

use crate::forms::{FormDigests, has_bare_lf};
use crate::{Rewriter, SIGNED_BUFFER_BYTES_MAX, SignedForm};

pub(super) struct SignedDigests {
    announced: Vec<Digest>,
    /// Content inside a CMS structure is safe from changes to its line ends.
    is_mime_part: bool,
    state: State,
}

enum State {
    Kept(Vec<u8>),
    Running(FormDigests),
}

impl SignedDigests {
    pub(super) fn new(announced: Vec<Digest>, is_mime_part: bool) -> Self {
        Self { announced, is_mime_part, state: State::Kept(Vec::new()) }
    }

    pub(super) fn update(&mut self, bytes: &[u8]) {
        match &mut self.state {
            State::Running(digests) => digests.update(bytes),
            State::Kept(kept) => {
                kept.extend_from_slice(bytes);
                if kept.len() > SIGNED_BUFFER_BYTES_MAX {
                    let kept = std::mem::take(kept);
                    self.state = State::Running(self.start_running(&kept));
                }
            }
        }
    }

    fn start_running(&self, start: &[u8]) -> FormDigests {
        let is_wanted =
            |digest: &Digest| *digest == Digest::Sha256 || self.announced.contains(digest);
        let mut digests = FormDigests::default();
        for form in [SignedForm::Exact].into_iter().chain(self.other_forms(start)) {
            Digest::ALL.into_iter().filter(is_wanted).for_each(|digest| digests.add(form, digest));
        }
        digests.update(start);
        digests
    }

    /// The forms besides the exact one in which content that starts so may have been signed.
    fn other_forms(&self, mut start: &[u8]) -> impl Iterator<Item = SignedForm> + use<> {
        let (in_headers, throughout) = match HeadReader::new(true).read(&mut start) {
            _ if !self.is_mime_part => (false, false),
            Ok(Some(Head::Headers { headers, raw })) => {
                (has_bare_lf(false, &raw), headers.transfer_encoding() != "binary")
            }
            _ => (false, true),
        };
        let forms = [
            in_headers.then_some(SignedForm::CrlfHeaders),
            throughout.then_some(SignedForm::CrlfThroughout),
            throughout.then_some(SignedForm::CrlfForEveryBreak),
        ];
        forms.into_iter().flatten()
    }

    /// `digest` over `form`, unless that form does not arise or that digest was not taken.
    pub(super) fn hasher(&self, form: SignedForm, digest: Digest) -> Option<Hasher> {
        match &self.state {
            State::Running(digests) => digests.hasher(form, digest).cloned(),
            State::Kept(kept)
                if form == SignedForm::Exact
                    || self.other_forms(kept).any(|other| other == form) =>
            {
                let mut hasher = Hasher::new(digest);
                Rewriter::new(form).push(kept, |piece| hasher.update(piece));
                Some(hasher)
            }
            State::Kept(_) => None,
        }
    }
}
