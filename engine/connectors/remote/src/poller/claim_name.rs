//! The names of claimed files: `.consign-SOURCE-TOKEN.NAME`.
//!
//! The token is random, and is the message's repeat key. So a claim is one message however often it
//! is submitted, and a new file of the same name is another. `SOURCE` is a short hash of the source's name.

use consign_connector::{TOKEN_LENGTH, random_token};

const PREFIX: &str = ".consign-";
const SOURCE_HASH_LENGTH: usize = 8;
/// What most file systems allow.
const NAME_BYTES_MAX: usize = 255;

pub(super) struct ClaimName<'a> {
    pub source_hash: &'a str,
    pub token: &'a str,
    /// The name that the file came under.
    pub original: &'a str,
}

impl<'a> ClaimName<'a> {
    pub fn parse(name: &'a str) -> Option<Self> {
        let (source_hash, rest) = name.strip_prefix(PREFIX)?.split_once('-')?;
        let (token, original) = rest.split_once('.')?;
        let is_hex = |text: &str, length| {
            text.len() == length && text.bytes().all(|it| it.is_ascii_hexdigit())
        };
        let is_claim = is_hex(source_hash, SOURCE_HASH_LENGTH)
            && is_hex(token, TOKEN_LENGTH)
            && !matches!(original, "" | "." | "..");
        is_claim.then_some(Self { source_hash, token, original })
    }
}

pub(super) fn source_hash(source: &str) -> String {
    blake3::hash(source.as_bytes()).to_hex()[..SOURCE_HASH_LENGTH].to_owned()
}

/// `None` if the name would be too long.
pub(super) fn new_claim_name(source: &str, original: &str) -> Option<String> {
    let name = format!("{PREFIX}{}-{}.{original}", source_hash(source), random_token());
    (name.len() <= NAME_BYTES_MAX).then_some(name)
}

/// The name that a file came under, whether or not it is claimed.
pub(super) fn original_name(name: &str) -> &str {
    ClaimName::parse(name).map_or(name, |claim| claim.original)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claim_keeps_the_name_and_has_a_token_of_its_own() {
        let [one, other] = [(); 2].map(|()| new_claim_name("bank", "a-1.b.edi").unwrap());
        assert_eq!(original_name(&one), "a-1.b.edi");
        assert_ne!(ClaimName::parse(&one).unwrap().token, ClaimName::parse(&other).unwrap().token);
        assert!(new_claim_name("bank", &"n".repeat(204)).is_some());
        assert!(new_claim_name("bank", &"n".repeat(205)).is_none());
    }

    #[test]
    fn other_hidden_names_are_no_claims() {
        let claim_of_parent = new_claim_name("bank", "..").unwrap();
        for name in [".consign-", ".consign-0123abcd-12.x", ".consign.shared.1", &claim_of_parent] {
            assert!(ClaimName::parse(name).is_none(), "{name}");
        }
    }
}
