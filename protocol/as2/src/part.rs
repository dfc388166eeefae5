//! The documents in a message.

/// What is known of a document besides its bytes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PartInfo {
    /// The whole `Content-Type`, with its parameters.
    pub content_type: String,
    /// Decoded, but otherwise as the sender wrote it: see [`safe_file_name`](crate::safe_file_name).
    pub file_name: Option<String>,
}

/// A document in memory.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Part {
    pub info: PartInfo,
    pub content: Vec<u8>,
}

impl Part {
    /// A document with a name.
    pub fn new(content_type: &str, file_name: &str, content: impl Into<Vec<u8>>) -> Self {
        let info = PartInfo {
            content_type: content_type.to_owned(),
            file_name: Some(file_name.to_owned()),
        };
        Self { info, content: content.into() }
    }
}

/// Takes what an [`Unpacker`](crate::Unpacker) finds.
///
/// All of it is unverified until `finish` has succeeded, and must be thrown away if that fails.
pub trait Sink {
    /// A document begins, and the one before it is complete.
    fn start_part(&mut self, info: PartInfo);

    /// More of the current document.
    fn payload(&mut self, bytes: &[u8]);

    /// More of what the signature covers, as it came. [`Signature::form`](crate::Signature::form)
    /// says whether its line ends need rewriting for the signature to verify.
    fn signed_bytes(&mut self, _bytes: &[u8]) {}
}

impl Sink for Vec<Part> {
    fn start_part(&mut self, info: PartInfo) {
        self.push(Part { info, content: Vec::new() });
    }

    fn payload(&mut self, bytes: &[u8]) {
        if let Some(part) = self.last_mut() {
            part.content.extend_from_slice(bytes);
        }
    }
}
