//! The secrets of one login, which all follow from a random key that its browser keeps in a cookie.

use openidconnect::{CsrfToken, Nonce, PkceCodeChallenge, PkceCodeVerifier};

pub struct Attempt {
    pub key: String,
    /// Where the provider sends the browser back to.
    pub redirect_url: String,
}

impl Attempt {
    /// A hash in characters that a URL and a cookie's name can hold, which says nothing of the key.
    fn derive(&self, purpose: &str) -> String {
        hex::encode(openssl::sha::sha256(format!("{purpose} {}", self.key).as_bytes()))
    }

    /// The provider hands it back with the code, which ties that to this browser.
    pub fn state(&self) -> String {
        self.derive("state")
    }

    /// The ID token must have it, which ties that to this login.
    pub fn nonce(&self) -> String {
        self.derive("nonce")
    }

    pub(crate) fn tokens(&self) -> (CsrfToken, Nonce) {
        (CsrfToken::new(self.state()), Nonce::new(self.nonce()))
    }

    pub(crate) fn verifier(&self) -> PkceCodeVerifier {
        PkceCodeVerifier::new(self.derive("verifier"))
    }

    pub(crate) fn challenge(&self) -> PkceCodeChallenge {
        PkceCodeChallenge::from_code_verifier_sha256(&self.verifier())
    }
}
