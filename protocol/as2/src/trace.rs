//! Keeps the entity that a signature and a MIC cover, without keeping its documents a second time.
//!
//! That entity lies inside the encryption, where no key may be left to open it. Mostly it is a few
//! header lines around the documents' own bytes, so a trace holds those lines and says where the
//! documents go. Every such place is found by comparing bytes, never by reading MIME. Whatever is
//! not found, because it is compressed or encoded, is simply kept.

use std::io::{self, Read, Write};

use crate::{Rewriter, SignedForm};

/// The first byte of a stored [`Trace`]. Add a version rather than change one.
const STORED_VERSION: u8 = 1;
/// A form is stored as its place in this list.
const STORED_FORMS: [SignedForm; SignedForm::ALL.len()] = [
    SignedForm::Exact,
    SignedForm::CrlfHeaders,
    SignedForm::CrlfThroughout,
    SignedForm::CrlfForEveryBreak,
];
/// A shorter run of a document is not looked for, unless the document ends with it.
const PROBE_BYTES: usize = 64;
/// Parsers give the entity's bytes ahead of the document's, by less than this.
const AHEAD_BYTES_MAX: usize = 1024;
const PENDING_BYTES_MAX: usize = 256 << 10;
/// Fewer kept bytes than this stay inside the trace.
const SPILL_BYTES_MIN: usize = 32 << 10;
const RUNS_MAX: usize = 4 * crate::PARTS_MAX;

/// Some kept bytes, followed by some of a document's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Run {
    kept: u64,
    part: u64,
    offset: u64,
    len: u64,
}

/// Is given an entity and, a little later, the documents in it.
#[derive(Default)]
pub struct Tracer {
    trace: Trace,
    /// The entity's bytes from `placed` on are not yet known to be a document's or not.
    pending: Vec<u8>,
    placed: usize,
    kept_since_run: u64,
    parts_begun: u64,
    /// Of the current document: the bytes dealt with, and the next few.
    offset: u64,
    short: Vec<u8>,
}

impl Tracer {
    pub fn entity(&mut self, bytes: &[u8]) {
        if self.pending.len() - self.placed > PENDING_BYTES_MAX {
            self.keep_all_but(AHEAD_BYTES_MAX);
        }
        self.pending.drain(..std::mem::take(&mut self.placed));
        self.pending.extend_from_slice(bytes);
    }

    pub fn start_part(&mut self) {
        self.place_short();
        (self.parts_begun, self.offset) = (self.parts_begun + 1, 0);
    }

    pub fn payload(&mut self, bytes: &[u8]) {
        if self.short.is_empty() && bytes.len() >= PROBE_BYTES {
            return self.place(bytes);
        }
        let (first, rest) = bytes.split_at(bytes.len().min(PROBE_BYTES - self.short.len()));
        self.short.extend_from_slice(first);
        if self.short.len() == PROBE_BYTES {
            self.place_short();
            self.payload(rest);
        }
    }

    /// Kept bytes that must be stored apart, once there are many. [`Trace::rebuild`] needs them.
    pub fn spill(&mut self) -> Vec<u8> {
        let kept = &mut self.trace.kept;
        if kept.len() < SPILL_BYTES_MIN { Vec::new() } else { std::mem::take(kept) }
    }

    /// `None` if no entity came, as in a message without layers.
    pub fn finish(mut self, form: SignedForm, signature: Option<Vec<u8>>) -> Option<Trace> {
        self.place_short();
        self.keep_all_but(0);
        let has_entity = self.kept_since_run > 0 || !self.trace.runs.is_empty();
        (has_entity || signature.is_some()).then_some(Trace { form, signature, ..self.trace })
    }

    fn place_short(&mut self) {
        let short = std::mem::take(&mut self.short);
        if !short.is_empty() {
            self.place(&short);
        }
    }

    fn place(&mut self, bytes: &[u8]) {
        let (part, offset, len) =
            (self.parts_begun.saturating_sub(1), self.offset, bytes.len() as u64);
        self.offset += len;
        let pending = &self.pending[self.placed..];
        if let Some(run) = self.trace.runs.last_mut()
            && (self.kept_since_run, run.part, run.offset + run.len) == (0, part, offset)
            && pending.starts_with(bytes)
        {
            run.len += len;
            self.placed += bytes.len();
            return;
        }
        let start = memchr::memmem::find(pending, &bytes[..bytes.len().min(PROBE_BYTES)]);
        match start
            .filter(|&at| pending[at..].starts_with(bytes) && self.trace.runs.len() < RUNS_MAX)
        {
            None => self.keep_all_but(AHEAD_BYTES_MAX),
            Some(at) => {
                self.keep_all_but(pending.len() - at);
                let kept = std::mem::take(&mut self.kept_since_run);
                self.trace.runs.push(Run { kept, part, offset, len });
                self.placed += bytes.len();
            }
        }
    }

    fn keep_all_but(&mut self, rest: usize) {
        let end = self.pending.len().saturating_sub(rest).max(self.placed);
        self.trace.kept.extend_from_slice(&self.pending[self.placed..end]);
        self.kept_since_run += (end - self.placed) as u64;
        self.placed = end;
    }
}

/// What rebuilds an entity from its documents, and the signature over it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Trace {
    pub form: SignedForm,
    /// A detached CMS structure.
    pub signature: Option<Vec<u8>>,
    runs: Vec<Run>,
    /// Those that follow the spilled ones.
    kept: Vec<u8>,
}

impl Trace {
    /// Writes the entity in the form that was signed. `open` gives a document from its start.
    pub fn rebuild<R: Read>(
        &self,
        spilled: impl Read,
        mut open: impl FnMut(usize) -> io::Result<R>,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let mut out = Rewriting { rewriter: Rewriter::new(self.form), out };
        let mut kept = spilled.chain(&self.kept[..]);
        for runs in self.runs.chunk_by(|a, b| a.part == b.part) {
            let (mut document, mut at) = (open(runs[0].part as usize)?, 0);
            for run in runs {
                copy_exactly(&mut kept, run.kept, &mut out)?;
                copy_exactly(&mut document, run.offset.saturating_sub(at), &mut io::sink())?;
                copy_exactly(&mut document, run.len, &mut out)?;
                at = run.offset.saturating_add(run.len);
            }
        }
        io::copy(&mut kept, &mut out).map(drop)
    }

    /// Where a document of this size starts in the entity, if it stands there whole.
    pub fn place_of(&self, part: usize, size: u64) -> Option<u64> {
        let index = self.runs.iter().position(|run| (run.part, run.len) == (part as u64, size))?;
        let before: u64 = self.runs[..index].iter().map(|run| run.kept + run.len).sum();
        Some(before + self.runs[index].kept)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let form = STORED_FORMS.iter().take_while(|&&known| known != self.form).count() as u8;
        let signature = self.signature.as_deref().unwrap_or_default();
        let counts = [self.runs.len() as u64, signature.len() as u64];
        let runs = self.runs.iter().flat_map(|run| [run.kept, run.part, run.offset, run.len]);
        let numbers: Vec<u8> = counts.into_iter().chain(runs).flat_map(u64::to_le_bytes).collect();
        [&[STORED_VERSION, form], &numbers[..], signature, &self.kept].concat()
    }

    /// Undoes [`to_bytes`](Self::to_bytes).
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let &[STORED_VERSION, form, ref rest @ ..] = bytes else { return None };
        let mut rest = rest;
        let mut number = || Some(u64::from_le_bytes(rest.split_off(..8)?.try_into().ok()?));
        let (count, signature_bytes) = (number()?, number()?);
        let run =
            |_| Some(Run { kept: number()?, part: number()?, offset: number()?, len: number()? });
        let runs = (0..count).map(run).collect::<Option<_>>()?;
        let (signature, kept) = rest.split_at_checked(signature_bytes.try_into().ok()?)?;
        let signature = (!signature.is_empty()).then(|| signature.to_vec());
        Some(Self {
            form: *STORED_FORMS.get(usize::from(form))?,
            signature,
            runs,
            kept: kept.to_vec(),
        })
    }
}

fn copy_exactly(from: &mut impl Read, len: u64, to: &mut impl Write) -> io::Result<()> {
    let copied = io::copy(&mut from.take(len), to)?;
    if copied == len { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

struct Rewriting<'a> {
    rewriter: Rewriter,
    out: &'a mut dyn Write,
}

impl Write for Rewriting<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut rewritten = Vec::with_capacity(bytes.len());
        self.rewriter.push(bytes, |piece| rewritten.extend_from_slice(piece));
        self.out.write_all(&rewritten).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
