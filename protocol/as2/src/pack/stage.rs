//! One layer of an outgoing message: takes an entity, and gives the one that wraps it.

use consign_cms::{Deflater, Encryptor};
use consign_mime::Base64Encoder;

use super::mic_taps::{MicTaps, View};
use super::signed_multipart::SignedMultipart;
use super::{Compression, Outbound, PackError, header_block};
use crate::Headers;

pub(super) struct Stage {
    layer: Layer,
    output: Output,
}

enum Layer {
    Compress(Box<Deflater>),
    Sign { multipart: SignedMultipart, micalg: &'static str },
    Encrypt { encryptor: Box<Encryptor>, smime_type: &'static str },
}

/// What a stage has written and not yet passed on.
#[derive(Default)]
struct Output {
    /// The stage's own headers, unless HTTP carries them.
    head: Vec<u8>,
    body: Vec<u8>,
    base64: Option<Base64Encoder>,
    view: Option<View>,
    ready: Vec<u8>,
}

impl Stage {
    /// Innermost first.
    pub(super) fn all_for(outbound: &Outbound) -> Result<Vec<Self>, PackError> {
        let compress = || Self {
            layer: Layer::Compress(Box::default()),
            output: Output { view: Some(View::Compressed), ..Output::default() },
        };
        let mut stages = Vec::new();
        stages.extend((outbound.compress == Compression::BeforeSigning).then(compress));
        if let Some(signing) = &outbound.sign {
            let multipart = SignedMultipart::new(signing.clone(), outbound.date)?;
            let output = Output { body: multipart.opening(), ..Output::default() };
            stages.push(Self {
                layer: Layer::Sign { multipart, micalg: outbound.spelling(signing.digest) },
                output,
            });
        }
        stages.extend((outbound.compress == Compression::AfterSigning).then(compress));
        if let Some(encryption) = &outbound.encrypt {
            let encryptor = Box::new(Encryptor::new(encryption)?);
            let smime_type = if encryption.is_auth_enveloped() {
                "authEnveloped-data"
            } else {
                "enveloped-data"
            };
            stages.push(Self {
                layer: Layer::Encrypt { encryptor, smime_type },
                output: Output::default(),
            });
        }
        Ok(stages)
    }

    /// Makes it write its headers too, as the content of a further stage.
    pub(super) fn become_inner(&mut self, base64: bool) {
        let is_multipart = matches!(self.layer, Layer::Sign { .. });
        self.output.base64 = (base64 && !is_multipart).then(Base64Encoder::default);
        self.output.head = header_block(&self.headers());
    }

    pub(super) fn headers(&self) -> Headers {
        let mut headers = Headers::new();
        let (smime_type, name) = match &self.layer {
            Layer::Compress(_) => ("compressed-data", "smime.p7z"),
            Layer::Encrypt { smime_type, .. } => (*smime_type, "smime.p7m"),
            Layer::Sign { multipart, micalg } => {
                headers.push("Content-Type", multipart.content_type(micalg));
                return headers;
            }
        };
        headers.push(
            "Content-Type",
            format!("application/pkcs7-mime; smime-type={smime_type}; name=\"{name}\""),
        );
        headers.push(
            "Content-Transfer-Encoding",
            if self.output.base64.is_some() { "base64" } else { "binary" },
        );
        headers.push("Content-Disposition", format!("attachment; filename=\"{name}\""));
        headers
    }

    /// Gives what `bytes` complete.
    pub(super) fn push(&mut self, bytes: &[u8], taps: &mut MicTaps) -> Result<&[u8], PackError> {
        let body = &mut self.output.body;
        match &mut self.layer {
            Layer::Compress(deflater) => deflater.push(bytes, body)?,
            Layer::Sign { .. } => body.extend_from_slice(bytes),
            Layer::Encrypt { encryptor, .. } => encryptor.push(bytes, body)?,
        }
        self.output.collect(false, taps);
        Ok(&self.output.ready)
    }

    /// Gives the rest.
    pub(super) fn finish(mut self, taps: &mut MicTaps) -> Result<Vec<u8>, PackError> {
        let body = &mut self.output.body;
        match self.layer {
            Layer::Compress(deflater) => deflater.finish(body)?,
            // The MIC is the digest of the signed entity, so one pass serves both.
            Layer::Sign { multipart, .. } => {
                taps.signature = Some(multipart.write_closing(&taps.exact_value(), body)?);
            }
            Layer::Encrypt { encryptor, .. } => encryptor.finish(body)?,
        }
        self.output.collect(true, taps);
        Ok(self.output.ready)
    }
}

impl Output {
    fn collect(&mut self, is_last: bool, taps: &mut MicTaps) {
        self.ready.clear();
        self.ready.append(&mut self.head);
        match &mut self.base64 {
            None if self.ready.is_empty() => std::mem::swap(&mut self.ready, &mut self.body),
            None => self.ready.append(&mut self.body),
            Some(encoder) => {
                encoder.push(&self.body, &mut self.ready);
                self.body.clear();
                if is_last {
                    encoder.finish(&mut self.ready);
                }
            }
        }
        if let Some(view) = self.view {
            taps.update(view, &self.ready);
        }
    }
}
