//! Digests of streams.

use std::io::{self, Write};

use consign_as2::{Rewriter, SignedForm};
use consign_cms::{Digest, Hasher};

/// What tells one file from another.
#[derive(Clone, Default)]
pub(crate) struct Digests {
    pub size: u64,
    pub exact: Vec<u8>,
    /// With CRLF for each bare LF.
    pub crlf: Vec<u8>,
    /// With CRLF for each bare LF and each bare CR.
    pub crlf_for_every_break: Vec<u8>,
}

pub(crate) struct Digester {
    size: u64,
    forms: [(Rewriter, Hasher); 3],
}

impl Digester {
    pub fn new(digest: Digest) -> Self {
        let forms = [SignedForm::Exact, SignedForm::CrlfThroughout, SignedForm::CrlfForEveryBreak];
        Self { size: 0, forms: forms.map(|form| (Rewriter::new(form), Hasher::new(digest))) }
    }

    pub fn update(&mut self, bytes: &[u8]) {
        self.size += bytes.len() as u64;
        for (rewriter, hasher) in &mut self.forms {
            rewriter.push(bytes, |piece| hasher.update(piece));
        }
    }

    pub fn finish(self) -> Digests {
        let [exact, crlf, crlf_for_every_break] = self.forms.map(|(_, hasher)| hasher.finish());
        Digests { size: self.size, exact, crlf, crlf_for_every_break }
    }
}

/// Hands what is written to a function.
pub(crate) struct Tap<F>(pub F);

impl<F: FnMut(&[u8]) -> io::Result<()>> Write for Tap<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
