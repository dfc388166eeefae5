//! The readings of one entity that differ only in line ends, and their digests.

use consign_cms::{Digest, Hasher};

/// The form of the signed part that its signature covers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SignedForm {
    /// The bytes as they came.
    Exact,
    /// With CRLF for each bare LF in the part's headers.
    CrlfHeaders,
    /// With CRLF for each bare LF.
    CrlfThroughout,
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
}

pub(crate) fn has_bare_lf(after_cr: bool, bytes: &[u8]) -> bool {
    let is_bare = |at: usize| at.checked_sub(1).map_or(!after_cr, |before| bytes[before] != b'\r');
    memchr::memchr_iter(b'\n', bytes).any(is_bare)
}

/// Running digests of several forms of one stream.
#[derive(Default)]
pub(crate) struct FormDigests {
    tracks: Vec<Track>,
    /// Digests to take with CRLF throughout. That is the exact form up to the first bare LF, so
    /// they cost nothing until one comes.
    deferred: Vec<Digest>,
    after_cr: bool,
}

struct Track {
    form: SignedForm,
    rewriter: Rewriter,
    hasher: Hasher,
}

impl FormDigests {
    /// Call before the first `update`. `CrlfThroughout` needs `Exact` under the same digest.
    pub(crate) fn add(&mut self, form: SignedForm, digest: Digest) {
        if form == SignedForm::CrlfThroughout {
            self.deferred.push(digest);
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
        self.deferred.retain(|&digest| keep(SignedForm::CrlfThroughout, digest));
    }

    pub(crate) fn update(&mut self, bytes: &[u8]) {
        if !self.deferred.is_empty() && has_bare_lf(self.after_cr, bytes) {
            self.start_deferred();
        }
        self.after_cr = bytes.last().map_or(self.after_cr, |&last| last == b'\r');
        for Track { rewriter, hasher, .. } in &mut self.tracks {
            rewriter.push(bytes, |piece| hasher.update(piece));
        }
    }

    fn start_deferred(&mut self) {
        let form = SignedForm::CrlfThroughout;
        for digest in std::mem::take(&mut self.deferred) {
            if let Some(hasher) = self.hasher(SignedForm::Exact, digest).cloned() {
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
