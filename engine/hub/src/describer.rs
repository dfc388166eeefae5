//! Finds what is stored about a document besides its bytes: its digest and its EDI identifiers.

use consign_edi::{Field, Identifiers, Scanner};
use consign_model::{Attributes, Content, Part, SmolStr};

/// Learns what a message's record says about one document, as that streams by.
#[derive(Default)]
pub struct Describer {
    hasher: blake3::Hasher,
    edi: Scanner,
}

impl Describer {
    pub fn push(&mut self, bytes: &[u8]) {
        self.hasher.update(bytes);
        self.edi.push(bytes);
    }

    /// `IEA` or `UNZ`, if what has been pushed ends within an interchange.
    pub fn missing_trailer(&self) -> Option<&'static str> {
        self.edi.missing_trailer()
    }

    /// Adds what search should find the document by to its message's `identifiers`.
    pub fn finish(
        self,
        file_name: Option<String>,
        content_type: String,
        content: Content,
        identifiers: &mut Attributes,
    ) -> Part {
        merge(self.edi.finish(), identifiers);
        let mut digest = [0; 16];
        self.hasher.finalize_xof().fill(&mut digest);
        Part { file_name, content_type, content, digest }
    }
}

/// The limits on identifiers hold for a whole message, however many documents it has.
fn merge(mut found: Identifiers, identifiers: &mut Attributes) {
    if !found.is_empty() && !identifiers.0.is_empty() {
        let latest = std::mem::take(&mut found);
        identifiers.0.retain(|(name, value)| {
            Field::from_name(name).map(|field| found.add(field, value)).is_none()
        });
        found.append(&latest);
    }
    let named = |(field, value): (Field, String)| (SmolStr::new_static(field.name()), value);
    identifiers.0.extend(found.into_vec().into_iter().map(named));
}
