//! The readings of one entity that differ only in line ends, and their digests.

use consign_cms::{Digest, Hasher};

/// The form of the signed part that its signature covers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum SignedForm {
    /// The bytes as they came.
    #[default]
    Exact,
    /// With CRLF for each bare LF in the part's headers.
    CrlfHeaders,
    /// With CRLF for each bare LF.
    CrlfThroughout,
    /// With CRLF for each bare LF and each bare CR, as Java's S/MIME libraries sign text.
    CrlfForEveryBreak,
}

impl SignedForm {
    /// In the order in which they are tried.
    pub(crate) const ALL: [Self; 4] =
        [Self::Exact, Self::CrlfHeaders, Self::CrlfThroughout, Self::CrlfForEveryBreak];
}

/// Turns the bytes that came into one [`SignedForm`], as a stream.
#[derive(Debug, Clone)]
pub struct Rewriter {
    /// Becomes `Exact` once nothing more is to be rewritten.
    form: SignedForm,
    after_cr: bool,
    line_bytes: usize,
}

impl Rewriter {
    /// Starts at the first byte of the part.
    pub fn new(form: SignedForm) -> Self {
        Self { form, after_cr: false, line_bytes: 0 }
    }

    /// Gives `out` the rewritten `bytes`, in pieces.
    pub fn push(&mut self, mut bytes: &[u8], mut out: impl FnMut(&[u8])) {
        if self.form == SignedForm::CrlfForEveryBreak {
            return self.push_every_break(bytes, out);
        }
        while self.form != SignedForm::Exact {
            let line_end = memchr::memchr(b'\n', bytes);
            let line = &bytes[..line_end.unwrap_or(bytes.len())];
            self.after_cr = line.last().map_or(self.after_cr, |&last| last == b'\r');
            self.line_bytes = self.line_bytes.saturating_add(line.len());
            let Some(line_end) = line_end else { break };
            out(line);
            out(if self.after_cr { b"\n" } else { b"\r\n" });
            if self.form == SignedForm::CrlfHeaders && self.line_bytes == usize::from(self.after_cr)
            {
                self.form = SignedForm::Exact;
            }
            (self.after_cr, self.line_bytes) = (false, 0);
            bytes = &bytes[line_end + 1..];
        }
        out(bytes);
    }

    fn push_every_break(&mut self, mut bytes: &[u8], mut out: impl FnMut(&[u8])) {
        while let Some(at) = memchr::memchr2(b'\r', b'\n', bytes) {
            let completes_crlf = at == 0 && self.after_cr && bytes[at] == b'\n';
            if !completes_crlf {
                out(&bytes[..at]);
                out(b"\r\n");
            }
            self.after_cr = bytes[at] == b'\r';
            bytes = &bytes[at + 1..];
        }
        self.after_cr &= bytes.is_empty();
        out(bytes);
    }
}

/// A CR at the very end counts, since what follows it is not known yet.
fn may_have_bare_cr(bytes: &[u8]) -> bool {
    memchr::memchr_iter(b'\r', bytes).any(|at| bytes.get(at + 1) != Some(&b'\n'))
}

pub(crate) fn has_bare_lf(after_cr: bool, bytes: &[u8]) -> bool {
    let is_bare = |at: usize| at.checked_sub(1).map_or(!after_cr, |before| bytes[before] != b'\r');
    memchr::memchr_iter(b'\n', bytes).any(is_bare)
}

/// Running digests of several forms of one stream.
#[derive(Default)]
pub(crate) struct FormDigests {
    tracks: Vec<Track>,
    /// Digests of forms that rewrite the content's line ends. They cost nothing until the first
    /// line end comes that sets their form apart.
    deferred: Vec<(SignedForm, Digest)>,
    after_cr: bool,
}

struct Track {
    form: SignedForm,
    rewriter: Rewriter,
    hasher: Hasher,
}

impl FormDigests {
    /// Call before the first `update`. Under the same digest, `CrlfThroughout` needs `Exact`, and
    /// `CrlfForEveryBreak` needs both.
    pub(crate) fn add(&mut self, form: SignedForm, digest: Digest) {
        if matches!(form, SignedForm::CrlfThroughout | SignedForm::CrlfForEveryBreak) {
            self.deferred.push((form, digest));
        } else if self.hasher(form, digest).is_none() {
            self.tracks.push(Track {
                form,
                rewriter: Rewriter::new(form),
                hasher: Hasher::new(digest),
            });
        }
    }

    /// Stops the digests for which `keep` is false.
    pub(crate) fn retain(&mut self, keep: impl Fn(SignedForm, Digest) -> bool) {
        self.tracks.retain(|track| keep(track.form, track.hasher.digest()));
        self.deferred.retain(|&(form, digest)| keep(form, digest));
    }

    pub(crate) fn update(&mut self, bytes: &[u8]) {
        let is_deferred = |form| self.deferred.iter().any(|&(waiting, _)| waiting == form);
        let starts_lf =
            is_deferred(SignedForm::CrlfThroughout) && has_bare_lf(self.after_cr, bytes);
        let starts_cr = is_deferred(SignedForm::CrlfForEveryBreak) && may_have_bare_cr(bytes);
        if starts_lf {
            self.start_deferred(SignedForm::CrlfThroughout);
        }
        if starts_cr {
            self.start_deferred(SignedForm::CrlfForEveryBreak);
        }
        self.after_cr = bytes.last().map_or(self.after_cr, |&last| last == b'\r');
        for Track { rewriter, hasher, .. } in &mut self.tracks {
            rewriter.push(bytes, |piece| hasher.update(piece));
        }
    }

    fn start_deferred(&mut self, form: SignedForm) {
        let starting: Vec<_> = self.deferred.extract_if(.., |waiting| waiting.0 == form).collect();
        for (_, digest) in starting {
            let same_so_far = [SignedForm::CrlfThroughout, SignedForm::Exact];
            let hasher = same_so_far.into_iter().find_map(|other| self.hasher(other, digest));
            if let Some(hasher) = hasher.cloned() {
                let rewriter = Rewriter { after_cr: self.after_cr, ..Rewriter::new(form) };
                self.tracks.push(Track { form, rewriter, hasher });
            }
        }
    }

    pub(crate) fn hasher(&self, form: SignedForm, digest: Digest) -> Option<&Hasher> {
        self.hashers()
            .find(|&(known, hasher)| known == form && hasher.digest() == digest)
            .map(|found| found.1)
    }

    pub(crate) fn hashers(&self) -> impl Iterator<Item = (SignedForm, &Hasher)> {
        self.tracks.iter().map(|track| (track.form, &track.hasher))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_has_its_digest_whatever_the_pieces() {
        let entity = b"A: 1\r\nB: 2\n\none\r\ntwo\n\nthree\r";
        let forms = [
            (SignedForm::Exact, &entity[..]),
            (SignedForm::CrlfHeaders, b"A: 1\r\nB: 2\r\n\r\none\r\ntwo\n\nthree\r"),
            (SignedForm::CrlfThroughout, b"A: 1\r\nB: 2\r\n\r\none\r\ntwo\r\n\r\nthree\r"),
            (SignedForm::CrlfForEveryBreak, b"A: 1\r\nB: 2\r\n\r\none\r\ntwo\r\n\r\nthree\r\n"),
        ];
        for piece in 1..=entity.len() {
            let mut digests = FormDigests::default();
            forms.iter().for_each(|&(form, _)| digests.add(form, Digest::Sha1));
            entity.chunks(piece).for_each(|piece| digests.update(piece));
            for (form, bytes) in forms {
                let value = digests.hasher(form, Digest::Sha1).unwrap().clone().finish();
                assert_eq!(value, openssl::sha::sha1(bytes), "{form:?} by {piece}");
            }
        }
    }
}
