//! Lets the S3 client sign its requests with OpenSSL, so that the hub needs no second library.

use object_store::client::{
    CryptoProvider, DigestAlgorithm, DigestContext, HmacContext, Signer, SigningAlgorithm,
};
use object_store::{Error, Result};
use openssl::hash::MessageDigest;
use openssl::pkey::PKey;
use openssl::sha::Sha256;

#[derive(Debug)]
pub struct OpenSsl;

fn unsupported<T>(what: impl std::fmt::Debug) -> Result<T> {
    Err(Error::NotSupported { source: format!("{what:?} is not needed for S3").into() })
}

impl CryptoProvider for OpenSsl {
    fn digest(&self, algorithm: DigestAlgorithm) -> Result<Box<dyn DigestContext>> {
        match algorithm {
            DigestAlgorithm::Sha256 => Ok(Box::new(Digest(Sha256::new(), [0; 32]))),
            other => unsupported(other),
        }
    }

    fn hmac(&self, algorithm: DigestAlgorithm, secret: &[u8]) -> Result<Box<dyn HmacContext>> {
        match algorithm {
            DigestAlgorithm::Sha256 => {
                Ok(Box::new(Hmac { secret: secret.into(), bytes: Vec::new() }))
            }
            other => unsupported(other),
        }
    }

    fn sign(&self, algorithm: SigningAlgorithm, _pem: &[u8]) -> Result<Box<dyn Signer>> {
        unsupported(algorithm)
    }
}

struct Digest(Sha256, [u8; 32]);

impl DigestContext for Digest {
    fn update(&mut self, data: &[u8]) {
        self.0.update(data);
    }

    fn finish(&mut self) -> Result<&[u8]> {
        self.1 = self.0.clone().finish();
        Ok(&self.1)
    }
}

struct Hmac {
    secret: Vec<u8>,
    /// The text, which is a few lines; and in the end the result.
    bytes: Vec<u8>,
}

impl HmacContext for Hmac {
    fn update(&mut self, data: &[u8]) {
        self.bytes.extend_from_slice(data);
    }

    fn finish(&mut self) -> Result<&[u8]> {
        let sign = || {
            let key = PKey::hmac(&self.secret)?;
            openssl::sign::Signer::new(MessageDigest::sha256(), &key)?
                .sign_oneshot_to_vec(&self.bytes)
        };
        self.bytes = sign().map_err(|it| Error::Generic { store: "OpenSSL", source: it.into() })?;
        Ok(&self.bytes)
    }
}
