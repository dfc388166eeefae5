//! Writes a message as its documents are read, in bounded memory.

mod documents;
mod mic_taps;
mod outbound;
pub(crate) mod signed_multipart;
mod stage;

use self::documents::Documents;
use self::mic_taps::{MicTaps, View};
pub(crate) use self::outbound::envelope_headers;
pub use self::outbound::{Compression, Outbound, ReceiptWanted};
use self::stage::Stage;
use crate::{
    ExpectedMic, Headers, NAME_CHARS_MAX, PARTS_MAX, Part, PartInfo, SignedForm, Trace, Tracer,
};

/// Large input passes the stages in pieces that stay in the processor's cache.
const STEP_BYTES: usize = 64 << 10;

/// Why a message or a receipt cannot be written.
#[derive(Debug, thiserror::Error)]
pub enum PackError {
    #[error("the AS2 name {0:?} must be 1 to {NAME_CHARS_MAX} printable ASCII characters")]
    BadName(String),
    #[error("the {0} must be printable ASCII, and short enough for one header line")]
    BadHeader(&'static str),
    #[error("a message takes 1 to {PARTS_MAX} documents, not {0}")]
    PartCount(usize),
    #[error("the documents written are not as many as were announced")]
    PartsMiscounted,
    #[error(transparent)]
    Cms(#[from] consign_cms::Error),
}

/// A request or a receipt, ready for HTTP but for its `Content-Length`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Packed {
    pub headers: Headers,
    pub body: Vec<u8>,
}

/// Packs one message: [`push`](Self::push) each document, with [`next_part`](Self::next_part)
/// between two, then [`finish`](Self::finish). Each call appends to the HTTP body in `out`.
pub struct Packer {
    headers: Headers,
    documents: Documents,
    pipeline: Pipeline,
}

struct Pipeline {
    /// Innermost first.
    stages: Vec<Stage>,
    taps: MicTaps,
    /// The headers of the documents' entity, until they are written.
    head: Vec<u8>,
}

impl Packer {
    /// Starts a message of the documents that `parts` describes.
    pub fn new(outbound: &Outbound, parts: &[PartInfo]) -> Result<Self, PackError> {
        let mut headers = outbound.headers()?;
        let mut stages = Stage::all_for(outbound)?;
        // HTTP carries any byte, so the outermost entity is never encoded.
        let (documents, mut content_headers) =
            Documents::new(parts, outbound.base64 && !stages.is_empty())?;
        let mut head = Vec::new();
        if let Some((outermost, inner)) = stages.split_last_mut() {
            head = header_block(&content_headers);
            inner.iter_mut().for_each(|stage| stage.become_inner(outbound.base64));
            content_headers = outermost.headers();
        }
        headers.append(content_headers);
        Ok(Self {
            headers,
            documents,
            pipeline: Pipeline { stages, taps: MicTaps::new(outbound), head },
        })
    }

    /// Also makes a trace, if the message has layers. Call [`spill`](Self::spill) after each push.
    #[must_use]
    pub fn traced(mut self) -> Self {
        if !self.pipeline.stages.is_empty() {
            self.pipeline.taps.tracer.insert(Tracer::default()).start_part();
        }
        self
    }

    /// See [`Tracer::spill`].
    pub fn spill(&mut self) -> Vec<u8> {
        self.pipeline.taps.tracer.as_mut().map(Tracer::spill).unwrap_or_default()
    }

    /// The HTTP headers, without `Content-Length`.
    pub fn headers(&self) -> &Headers {
        &self.headers
    }

    /// Takes more of the current document.
    pub fn push(&mut self, content: &[u8], out: &mut Vec<u8>) -> Result<(), PackError> {
        for piece in content.chunks(STEP_BYTES) {
            self.pipeline.taps.count_payload(piece.len());
            self.pipeline.write(self.documents.encode(piece), out)?;
            self.pipeline.taps.tracer.iter_mut().for_each(|tracer| tracer.payload(piece));
        }
        Ok(())
    }

    /// Ends the current document and starts the next.
    pub fn next_part(&mut self, out: &mut Vec<u8>) -> Result<(), PackError> {
        self.pipeline.taps.tracer.iter_mut().for_each(Tracer::start_part);
        self.pipeline.write(self.documents.next_part()?, out)
    }

    /// Writes the rest of the body, and gives what the receipt should return.
    pub fn finish(self, out: &mut Vec<u8>) -> Result<ExpectedMic, PackError> {
        Ok(self.finish_traced(out)?.0)
    }

    /// As [`finish`](Self::finish), for a [`traced`](Self::traced) packer.
    pub fn finish_traced(
        mut self,
        out: &mut Vec<u8>,
    ) -> Result<(ExpectedMic, Option<Trace>), PackError> {
        self.pipeline.write(self.documents.finish()?, out)?;
        let Pipeline { mut stages, mut taps, .. } = self.pipeline;
        while !stages.is_empty() {
            let rest = stages.remove(0).finish(&mut taps)?;
            pass(&mut stages, &rest, &mut taps, out)?;
        }
        let trace =
            taps.tracer.take().and_then(|it| it.finish(SignedForm::Exact, taps.signature.take()));
        Ok((taps.expected(), trace))
    }
}

impl Pipeline {
    fn write(&mut self, body: &[u8], out: &mut Vec<u8>) -> Result<(), PackError> {
        self.taps.update(View::Body, body);
        for bytes in [&std::mem::take(&mut self.head)[..], body] {
            if !bytes.is_empty() {
                self.taps.update(View::Entity, bytes);
                pass(&mut self.stages, bytes, &mut self.taps, out)?;
            }
        }
        Ok(())
    }
}

fn pass(
    stages: &mut [Stage],
    bytes: &[u8],
    taps: &mut MicTaps,
    out: &mut Vec<u8>,
) -> Result<(), PackError> {
    match stages.split_first_mut() {
        None => out.extend_from_slice(bytes),
        Some((stage, outer)) => {
            let ready = stage.push(bytes, taps)?;
            pass(outer, ready, taps, out)?;
        }
    }
    Ok(())
}

/// The headers of an entity, with the empty line that ends them.
pub(crate) fn header_block(headers: &Headers) -> Vec<u8> {
    let mut block = headers.to_bytes();
    block.extend_from_slice(b"\r\n");
    block
}

/// A boundary that no content holds, since nobody can know it beforehand.
pub(crate) fn random_boundary() -> Result<String, PackError> {
    let mut random = [0; 16];
    openssl::rand::rand_bytes(&mut random).map_err(consign_cms::Error::from)?;
    Ok(format!("----=_{:032x}", u128::from_ne_bytes(random)))
}

/// Packs documents that are wholly in memory.
pub fn pack(outbound: &Outbound, parts: &[Part]) -> Result<(Packed, ExpectedMic), PackError> {
    let infos: Vec<_> = parts.iter().map(|part| part.info.clone()).collect();
    let mut packer = Packer::new(outbound, &infos)?;
    let (headers, mut body) = (std::mem::take(&mut packer.headers), Vec::new());
    for (index, part) in parts.iter().enumerate() {
        if index > 0 {
            packer.next_part(&mut body)?;
        }
        packer.push(&part.content, &mut body)?;
    }
    let expected = packer.finish(&mut body)?;
    Ok((Packed { headers, body }, expected))
}
