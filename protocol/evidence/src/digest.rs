//! Digests of streams.

use std::io::{self, Write};

use consign_as2::{Rewriter, SignedForm};
use consign_cms::{Digest, Hasher};

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// What tells one file from another.
#[derive(Clone, Default)]
pub(crate) struct Digests {
    pub size: u64,
    pub exact: Vec<u8>,
    /// With CRLF for each bare LF.
    pub crlf: Vec<u8>,
}

pub(crate) struct Digester {
    size: u64,
    exact: Hasher,
    crlf: Hasher,
    rewriter: Rewriter,
}

impl Digester {
    pub fn new(digest: Digest) -> Self {
        let rewriter = Rewriter::new(SignedForm::CrlfThroughout);
        Self { size: 0, exact: Hasher::new(digest), crlf: Hasher::new(digest), rewriter }
    }

    pub fn update(&mut self, bytes: &[u8]) {
        self.size += bytes.len() as u64;
        self.exact.update(bytes);
        self.rewriter.push(bytes, |piece| self.crlf.update(piece));
    }

    pub fn finish(self) -> Digests {
        Digests { size: self.size, exact: self.exact.finish(), crlf: self.crlf.finish() }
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
