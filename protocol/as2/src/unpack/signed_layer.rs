//! `multipart/signed`: the content, then its detached signature.

use consign_cms::{Digest, FRAME_BYTES_MAX, Reader, SignedData};
use consign_mime::{Event, Head, HeadReader, Parameterized, Splitter};

use super::Layer;
use super::authenticate::{SignedContent, unreadable_signature};
use super::context::Context;
use super::entity::EntityRole;
use super::outcome::Problem;
use super::transfer::BodyDecoder;
use crate::media_type::Structure;

/// Room for the largest signature in base64.
const SIGNATURE_PART_BYTES_MAX: usize = 2 * FRAME_BYTES_MAX;

pub(super) struct SignedLayer {
    splitter: Splitter,
    content: SignedContent,
    signature_part: Vec<u8>,
    parts_begun: usize,
}

impl SignedLayer {
    pub(super) fn new(
        content_type: &Parameterized,
        context: &mut Context<'_>,
    ) -> Result<Self, Problem> {
        context.enter(Layer::Signed)?;
        let micalg = content_type.get("micalg").unwrap_or_default();
        let announced: Vec<Digest> =
            micalg.split(',').filter_map(|name| name.parse().ok()).collect();
        Ok(Self {
            splitter: Splitter::new(content_type)?,
            content: SignedContent::new(EntityRole::SignedPart, announced, context),
            signature_part: Vec::new(),
            parts_begun: 0,
        })
    }

    pub(super) fn push(&mut self, bytes: &[u8], context: &mut Context<'_>) -> Result<(), Problem> {
        self.splitter.push(bytes, |event| {
            match (self.parts_begun, event) {
                (2, Event::PartStart) => {
                    return Err(Problem::unexpected(
                        "a multipart/signed has a part that is not signed",
                    ));
                }
                (_, Event::PartStart) => self.parts_begun += 1,
                (1, Event::Data(bytes)) => self.content.push(bytes, context),
                (1, Event::PartEnd { doubtful_cr }) => self.content.doubtful_cr = doubtful_cr,
                (_, Event::Data(bytes)) => {
                    if self.signature_part.len() + bytes.len() > SIGNATURE_PART_BYTES_MAX {
                        return Err(unreadable_signature(&consign_cms::Error::FrameTooLarge));
                    }
                    self.signature_part.extend_from_slice(bytes);
                }
                // A binary signature may end in a CR, and its reader skips one that is left over.
                (_, Event::PartEnd { doubtful_cr }) => {
                    self.signature_part.extend(doubtful_cr.then_some(b'\r'))
                }
                (_, Event::Epilogue(bytes)) => check_epilogue(bytes, context)?,
            }
            Ok(())
        })
    }

    pub(super) fn finish(self, context: &mut Context<'_>) -> Result<(), Problem> {
        self.splitter.finish()?;
        self.content.finish(read_signature(&self.signature_part), context)
    }
}

/// If text could follow the signature, anyone could append blocks to a captured ciphertext and
/// learn from the receipt whether they end in valid padding, which is enough to decrypt it.
fn check_epilogue(bytes: &[u8], context: &Context<'_>) -> Result<(), Problem> {
    if context.findings.is_encrypted()
        && !bytes.iter().all(|&byte| byte.is_ascii_whitespace() || byte == 0)
    {
        return Err(Problem::unexpected("other data follows the signature inside the encryption"));
    }
    Ok(())
}

fn read_signature(mut part: &[u8]) -> Result<SignedData, Problem> {
    let Some(Head::Headers { headers, .. }) = HeadReader::new(true).read(&mut part)? else {
        return Err(unreadable_signature(&"the signature part is missing"));
    };
    let mut decoder = BodyDecoder::new(&headers, Structure::Cms, None)?;
    let mut encoded = decoder.push(part)?.to_vec();
    encoded.extend_from_slice(decoder.finish()?);
    read_signed_data(&encoded).map_err(|error| unreadable_signature(&error))
}

/// Content inside the signature is passed over: only the first part counts.
fn read_signed_data(mut encoded: &[u8]) -> Result<SignedData, consign_cms::Error> {
    let mut reader = Reader::default();
    while reader.next(&mut encoded)?.is_some() {}
    SignedData::new(reader.finish()?)
}
