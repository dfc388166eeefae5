//! One MIME entity: reads its headers, and hands its decoded body to the layer that they call for.

use consign_cms::Hasher;
use consign_mime::{Head, HeadReader, Headers};

use super::cms_layer::CmsLayer;
use super::context::{Context, Purpose};
use super::outcome::Problem;
use super::parts::Parts;
use super::signed_layer::SignedLayer;
use super::transfer::BodyDecoder;
use crate::media_type::Structure;

/// Where an entity stands in its message.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum EntityRole {
    /// It is the HTTP body, or the content of a CMS structure.
    Whole,
    /// It is the first part of a `multipart/signed`.
    SignedPart,
    /// It is one of several documents, and is delivered as it is, whatever its type.
    Attachment,
}

pub(super) struct Entity {
    role: EntityRole,
    state: State,
}

enum State {
    /// The headers came over HTTP, and the body has not begun.
    Http(Headers),
    Head(HeadReader),
    Body(Box<Body>),
    Failed(Problem),
}

impl Entity {
    pub(super) fn new(role: EntityRole) -> Self {
        Self { role, state: State::Head(HeadReader::new(role != EntityRole::Whole)) }
    }

    pub(super) fn http(headers: Headers) -> Self {
        Self { role: EntityRole::Whole, state: State::Http(headers) }
    }

    pub(super) fn failed(problem: Problem) -> Self {
        Self { role: EntityRole::Whole, state: State::Failed(problem) }
    }

    /// Whether no further byte can change its outcome.
    pub(super) fn has_failed(&self) -> bool {
        matches!(self.state, State::Failed(_))
    }

    pub(super) fn push(&mut self, bytes: &[u8], context: &mut Context<'_>) {
        if let Err(problem) = self.try_push(bytes, context) {
            context.findings.has_failed = true;
            self.state = State::Failed(problem);
        }
    }

    fn try_push(&mut self, mut bytes: &[u8], context: &mut Context<'_>) -> Result<(), Problem> {
        let head = match &mut self.state {
            State::Body(body) => return body.push(bytes, context),
            State::Failed(_) => return Ok(()),
            State::Http(headers) => http_head(std::mem::take(headers)),
            State::Head(reader) => match reader.read(&mut bytes)? {
                Some(head) => head,
                None => return Ok(()),
            },
        };
        let mut body = Body::open(head, self.role, context)?;
        body.push(bytes, context)?;
        self.state = State::Body(Box::new(body));
        Ok(())
    }

    pub(super) fn finish(self, context: &mut Context<'_>) -> Result<(), Problem> {
        let body = match self.state {
            State::Body(body) => *body,
            State::Failed(problem) => return Err(problem),
            State::Http(headers) => Body::open(http_head(headers), self.role, context)?,
            State::Head(mut reader) => Body::open(reader.finish(), self.role, context)?,
        };
        body.finish(context)
    }
}

/// HTTP headers are not part of what the MIC covers.
fn http_head(headers: Headers) -> Head {
    Head::Headers { headers, raw: Vec::new() }
}

struct Body {
    decoder: BodyDecoder,
    /// Only on the innermost entity of a message that is not signed.
    mic: Option<Hasher>,
    content: Result<BodyHandler, Problem>,
}

enum BodyHandler {
    Document,
    Parts(Box<Parts>),
    Signed(Box<SignedLayer>),
    Cms(Box<CmsLayer>),
}

impl Body {
    fn open(head: Head, role: EntityRole, context: &mut Context<'_>) -> Result<Self, Problem> {
        let (headers, raw_headers, first_bytes) = match head {
            Head::Headers { headers, raw } => (headers, raw, Vec::new()),
            Head::Bare(first_bytes) => (Headers::new(), Vec::new(), first_bytes),
        };
        let content_type = headers.content_type();
        let is_attachment = role == EntityRole::Attachment;
        let structure =
            if is_attachment { Structure::Document } else { Structure::of(content_type.value()) };
        let decoder = BodyDecoder::new(&headers, structure, content_type.get("boundary"))?;

        let mut mic = None;
        if !is_attachment && !matches!(structure, Structure::Cms | Structure::Signed) {
            context.reach_content(structure.is_receipt())?;
            mic = unsigned_mic(&raw_headers, context);
        }
        let content = match structure {
            Structure::Cms => BodyHandler::Cms(Box::new(CmsLayer::new(&content_type))),
            Structure::Signed => {
                BodyHandler::Signed(Box::new(SignedLayer::new(&content_type, context)?))
            }
            Structure::Attachments | Structure::Report => {
                BodyHandler::Parts(Box::new(Parts::new(&content_type)?))
            }
            Structure::Document | Structure::Notification => {
                context.start_part(&headers, !is_attachment);
                BodyHandler::Document
            }
        };
        let mut body = Self { decoder, mic, content: Ok(content) };
        body.push(&first_bytes, context)?;
        Ok(body)
    }

    fn push(&mut self, bytes: &[u8], context: &mut Context<'_>) -> Result<(), Problem> {
        if let Some(mic) = &mut self.mic {
            mic.update(bytes);
            context.trace(|tracer| tracer.entity(bytes));
        }
        pass_on(self.decoder.push(bytes)?, &mut self.content, context);
        Ok(())
    }

    fn finish(mut self, context: &mut Context<'_>) -> Result<(), Problem> {
        pass_on(self.decoder.finish()?, &mut self.content, context);
        if let Some(mic) = self.mic {
            context.findings.mic = Some((mic.digest(), mic.finish()));
        }
        match self.content? {
            BodyHandler::Document => Ok(()),
            BodyHandler::Parts(parts) => parts.finish(),
            BodyHandler::Signed(layer) => layer.finish(context),
            BodyHandler::Cms(layer) => layer.finish(context),
        }
    }
}

fn unsigned_mic(raw_headers: &[u8], context: &mut Context<'_>) -> Option<Hasher> {
    let Purpose::Message { mic_digest } = context.findings.purpose else { return None };
    let mut hasher = (!context.findings.is_signed()).then(|| Hasher::new(mic_digest))?;
    hasher.update(raw_headers);
    context.trace(|tracer| tracer.entity(raw_headers));
    Some(hasher)
}

fn pass_on(bytes: &[u8], content: &mut Result<BodyHandler, Problem>, context: &mut Context<'_>) {
    let result = match content {
        _ if bytes.is_empty() => return,
        Err(_) => return,
        Ok(BodyHandler::Document) => return context.payload(bytes),
        Ok(BodyHandler::Parts(parts)) => parts.push(bytes, context),
        Ok(BodyHandler::Signed(layer)) => layer.push(bytes, context),
        Ok(BodyHandler::Cms(layer)) => layer.push(bytes, context),
    };
    if let Err(problem) = result {
        context.findings.has_failed = true;
        *content = Err(problem);
    }
}
