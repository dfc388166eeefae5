//! One pass over what a signature or a MIC covers: its digests, and the documents inside it.

use consign_as2::{Headers, Layer, PartInfo, Policy, SignedForm, Sink, Trace, Tracer, Unpacker};
use consign_cms::{Digest, Hasher};
use consign_mime::{Head, HeadReader};

use crate::digest::{Digester, Digests};

/// Room for framing, besides what base64 makes of the documents.
const INFLATED_SPARE_BYTES: u64 = 64 << 20;

pub(crate) struct ContentReader {
    signed: Option<Hasher>,
    mic: Digester,
    /// Until the entity's headers have ended.
    head_reader: Option<HeadReader>,
    head: Option<(Headers, usize)>,
    body_mic: Hasher,
    unpacker: Unpacker,
    inside: Inside,
}

struct Inside {
    documents: Vec<Digester>,
    payload_mic: Hasher,
    tracer: Tracer,
}

pub(crate) struct Read {
    /// Under the signature's digest.
    pub signed: Vec<u8>,
    /// Under the MIC's digest: the right value first, then what some products return instead.
    pub mics: Vec<(&'static str, Vec<u8>)>,
    /// The entity's headers and their length.
    pub head: Option<(Headers, usize)>,
    pub is_compressed: bool,
    pub documents: Result<Vec<Digests>, String>,
    pub trace: Trace,
}

impl ContentReader {
    /// `http` is for content that has no headers of its own.
    pub fn new(
        http: Option<&Headers>,
        signed: Option<Digest>,
        mic: Digest,
        documents_size: u64,
    ) -> Self {
        let inflated_bytes_max =
            documents_size.saturating_mul(4).saturating_add(INFLATED_SPARE_BYTES);
        let policy = Policy { inflated_bytes_max, ..Policy::new(jiff::Timestamp::UNIX_EPOCH) };
        Self {
            signed: signed.map(Hasher::new),
            mic: Digester::new(mic),
            head_reader: http.is_none().then(|| HeadReader::new(signed.is_some())),
            head: None,
            body_mic: Hasher::new(mic),
            unpacker: Unpacker::of_content(http, signed.is_some(), mic, policy),
            inside: Inside {
                documents: Vec::new(),
                payload_mic: Hasher::new(mic),
                tracer: Tracer::default(),
            },
        }
    }

    pub fn push(&mut self, mut bytes: &[u8]) {
        self.signed.iter_mut().for_each(|hasher| hasher.update(bytes));
        self.mic.update(bytes);
        self.push_body(bytes);
        self.inside.tracer.entity(bytes);
        while !bytes.is_empty() {
            bytes = &bytes[self.unpacker.push(bytes, &mut self.inside)..];
        }
        // Only the documents' places are wanted.
        self.inside.tracer.spill();
    }

    fn push_body(&mut self, mut bytes: &[u8]) {
        match self.head_reader.as_mut().map(|reader| reader.read(&mut bytes)) {
            Some(Ok(None)) => return,
            Some(Ok(Some(Head::Headers { headers, raw }))) => {
                self.head = Some((headers, raw.len()))
            }
            _ => {}
        }
        self.head_reader = None;
        self.body_mic.update(bytes);
    }

    pub fn finish(mut self) -> Read {
        let unpacked = self.unpacker.finish(&mut self.inside);
        let Digests { exact, crlf, .. } = self.mic.finish();
        let mut mics = vec![
            ("", exact),
            ("with line ends changed to CRLF", crlf),
            ("with the headers left out", self.body_mic.finish()),
            ("over the document alone", self.inside.payload_mic.finish()),
        ];
        mics.extend(unpacked.iter().map(|it| ("before compression", it.mic.value().to_vec())));
        let documents = self.inside.documents.into_iter().map(Digester::finish).collect();
        Read {
            signed: self.signed.map(Hasher::finish).unwrap_or_default(),
            mics,
            head: self.head,
            is_compressed: unpacked.as_ref().is_ok_and(|it| it.layers.contains(&Layer::Compressed)),
            documents: unpacked.map(|_| documents).map_err(|failure| failure.cause),
            trace: self.inside.tracer.finish(SignedForm::Exact, None).unwrap_or_default(),
        }
    }
}

impl Sink for Inside {
    fn start_part(&mut self, _: PartInfo) {
        self.tracer.start_part();
        self.documents.push(Digester::new(Digest::Sha256));
    }

    fn payload(&mut self, bytes: &[u8]) {
        self.tracer.payload(bytes);
        self.payload_mic.update(bytes);
        self.documents.last_mut().into_iter().for_each(|document| document.update(bytes));
    }
}
