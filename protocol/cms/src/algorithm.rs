//! The algorithms a partner profile can choose, and their names.

use std::fmt;
use std::str::FromStr;

/// A name that is none of the supported algorithms.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("unknown {kind} {name:?}; use one of {choices}")]
pub struct UnknownAlgorithm {
    kind: &'static str,
    name: String,
    choices: String,
}

/// Drops case, quotes and punctuation, which is all that most spellings differ in.
fn letters_and_digits(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

/// Gives an enum `ALL`, `name`, `Display` and `FromStr` from one table of names and aliases.
macro_rules! names {
    ($type:ident, $kind:literal, $($variant:ident => $name:literal [$($alias:literal),*],)+) => {
        impl $type {
            /// Every supported choice.
            pub const ALL: [Self; [$($name),+].len()] = [$(Self::$variant),+];

            /// The name used in settings and in the history.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(self.name())
            }
        }

        impl FromStr for $type {
            type Err = UnknownAlgorithm;

            fn from_str(name: &str) -> Result<Self, UnknownAlgorithm> {
                match letters_and_digits(name).as_str() {
                    $($($alias)|* => Ok(Self::$variant),)+
                    _ => Err(UnknownAlgorithm {
                        kind: $kind,
                        name: name.to_owned(),
                        choices: [$($name),+].join(", "),
                    }),
                }
            }
        }
    };
}

/// A message digest. Parses every spelling that peers use: `sha256`, `SHA-256`, `sha_256`, `rsa-sha256`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
pub enum Digest {
    Md5,
    Sha1,
    Sha224,
    #[default]
    Sha256,
    Sha384,
    Sha512,
}

names! { Digest, "digest",
    Md5 => "md5" ["md5", "rsamd5", "md5withrsa"],
    Sha1 => "sha1" ["sha1", "sha", "rsasha1", "sha1withrsa"],
    Sha224 => "sha224" ["sha224", "sha2224", "rsasha224", "sha224withrsa"],
    Sha256 => "sha256" ["sha256", "sha2256", "rsasha256", "sha256withrsa"],
    Sha384 => "sha384" ["sha384", "sha2384", "rsasha384", "sha384withrsa"],
    Sha512 => "sha512" ["sha512", "sha2512", "rsasha512", "sha512withrsa"],
}

impl Digest {
    /// Whether it is taken only from partners whose profile allows weak algorithms.
    pub fn is_weak(self) -> bool {
        self == Self::Md5
    }

    /// The length of a value. No two algorithms have the same.
    pub fn output_bytes(self) -> usize {
        match self {
            Self::Md5 => 16,
            Self::Sha1 => 20,
            Self::Sha224 => 28,
            Self::Sha256 => 32,
            Self::Sha384 => 48,
            Self::Sha512 => 64,
        }
    }

    /// The spelling for `micalg` parameters that most peers understand.
    pub fn micalg(self) -> &'static str {
        match self {
            Self::Md5 => "md5",
            Self::Sha1 => "sha1",
            Self::Sha224 => "sha-224",
            Self::Sha256 => "sha-256",
            Self::Sha384 => "sha-384",
            Self::Sha512 => "sha-512",
        }
    }
}

/// A content cipher.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
pub enum Cipher {
    TripleDes,
    Aes128Cbc,
    Aes192Cbc,
    #[default]
    Aes256Cbc,
    Aes128Gcm,
    Aes192Gcm,
    Aes256Gcm,
    /// Decrypted, never written.
    Rc2,
}

names! { Cipher, "cipher",
    TripleDes => "3des" ["3des", "3descbc", "des3", "tripledes", "desede3cbc"],
    Aes128Cbc => "aes128-cbc" ["aes128cbc", "aes128"],
    Aes192Cbc => "aes192-cbc" ["aes192cbc", "aes192"],
    Aes256Cbc => "aes256-cbc" ["aes256cbc", "aes256"],
    Aes128Gcm => "aes128-gcm" ["aes128gcm"],
    Aes192Gcm => "aes192-gcm" ["aes192gcm"],
    Aes256Gcm => "aes256-gcm" ["aes256gcm"],
    Rc2 => "rc2" ["rc2", "rc2cbc"],
}

impl Cipher {
    /// Whether it is taken only from partners whose profile allows weak algorithms.
    pub fn is_weak(self) -> bool {
        self == Self::Rc2
    }

    /// Whether it is AES-GCM, which has a choice of [`GcmWrapping`].
    pub fn is_gcm(self) -> bool {
        matches!(self, Self::Aes128Gcm | Self::Aes192Gcm | Self::Aes256Gcm)
    }
}

/// How an RSA key signs. An EC key always signs with ECDSA.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
pub enum SignatureScheme {
    #[default]
    Pkcs1,
    Pss,
}

names! { SignatureScheme, "signature scheme",
    Pkcs1 => "pkcs1" ["pkcs1", "pkcs1v15", "rsapkcs1"],
    Pss => "pss" ["pss", "rsapss", "rsassapss"],
}

/// How the content key is encrypted for the recipient's RSA key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
pub enum KeyTransport {
    #[default]
    Pkcs1,
    /// OAEP with its default parameters (SHA-1), which every peer that knows OAEP reads.
    Oaep,
    /// OAEP with SHA-256 for both the label and the mask.
    OaepSha256,
}

names! { KeyTransport, "key transport",
    Pkcs1 => "pkcs1" ["pkcs1", "pkcs1v15", "rsapkcs1"],
    Oaep => "oaep" ["oaep", "rsaoaep", "rsaesoaep"],
    OaepSha256 => "oaep-sha256" ["oaepsha256", "rsaoaepsha256"],
}

/// The structure that carries AES-GCM content.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
pub enum GcmWrapping {
    /// AuthEnvelopedData, as RFC 5084 has it.
    #[default]
    AuthEnveloped,
    /// EnvelopedData with the tag after the ciphertext, as Bouncy Castle writes it for phase2.
    Enveloped,
}

names! { GcmWrapping, "GCM wrapping",
    AuthEnveloped => "auth-enveloped" ["authenveloped", "authenvelopeddata"],
    Enveloped => "enveloped" ["enveloped", "envelopeddata"],
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_digest_parses() {
        for name in ["sha256", "SHA-256", "sha_256", "\"sha-256\"", " rsa-sha256 ", "SHA2-256"] {
            assert_eq!(name.parse(), Ok(Digest::Sha256), "{name}");
        }
        assert_eq!("rsa-sha1".parse(), Ok(Digest::Sha1));
        assert_eq!("rsa-md5".parse(), Ok(Digest::Md5));
    }

    #[test]
    fn names_parse_back() {
        for digest in Digest::ALL {
            assert_eq!(digest.name().parse(), Ok(digest));
            assert_eq!(digest.micalg().parse(), Ok(digest));
        }
        for cipher in Cipher::ALL {
            assert_eq!(cipher.name().parse(), Ok(cipher));
        }
    }

    #[test]
    fn an_unknown_name_lists_the_choices() {
        let error = "ecb".parse::<KeyTransport>().unwrap_err();
        assert_eq!(
            error.to_string(),
            "unknown key transport \"ecb\"; use one of pkcs1, oaep, oaep-sha256"
        );
    }
}
