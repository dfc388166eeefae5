//! Reads our private key, in the forms that people have it.

use std::path::Path;

use consign_config::keys::{KeyFile, KeyFileError};
use consign_config::{Secret, Setting};
use russh::keys::{Algorithm, PrivateKey, decode_secret_key};

/// An RSA key of 16,384 bits takes 13 KiB, and a PEM file may hold certificates beside it.
const FILE_BYTES_MAX: u64 = 1 << 20;

/// The text follows the file's name in a sentence.
#[derive(Debug, thiserror::Error)]
enum KeyError {
    #[error("is encrypted; give its `passphrase`")]
    PassphraseNeeded,
    #[error("does not open with this passphrase; correct `passphrase`")]
    WrongPassphrase,
    #[error("is a public key; name the private one, whose name usually lacks the .pub")]
    Public,
    #[error("is empty, cut off or damaged; get a whole copy")]
    Damaged,
    #[error("is not a private key in OpenSSH, PEM or PuTTY form; make one with `ssh-keygen`")]
    Unrecognised,
    #[error("is not an Ed25519, ECDSA or RSA key; make one with `ssh-keygen -t ed25519`")]
    Unsupported,
}

/// `None` if it has reported a mistake, or if secrets are not read.
pub fn read(setting: &Setting, path: &Path, passphrase: Option<&Secret>) -> Option<PrivateKey> {
    if setting.is_without_secrets() {
        setting.pass_over_file(path);
        return None;
    }
    let key = match setting.read_file(path, FILE_BYTES_MAX) {
        Ok(bytes) => parse(&bytes, passphrase).map_err(|error| error.to_string()),
        Err(error) => Err(KeyFileError::from(error).to_string()),
    };
    setting.accept(key.map_err(|error| format!("{} {error}", path.display())))
}

fn parse(bytes: &[u8], passphrase: Option<&Secret>) -> Result<PrivateKey, KeyError> {
    // Windows saves text with a byte order mark, and PowerShell as UTF-16.
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let key = if let Some((_, rest)) = text.split_once("-----BEGIN OPENSSH PRIVATE KEY-----") {
        from_openssh(rest, passphrase)?
    } else if let Some(start) = text.find("PuTTY-User-Key-File-") {
        from_putty(&text[start..], passphrase)?
    } else if text.contains("PRIVATE KEY") || !is_public(&text) {
        from_pem(bytes, passphrase)?
    } else {
        return Err(KeyError::Public);
    };
    match key.algorithm() {
        Algorithm::Ed25519 | Algorithm::Ecdsa { .. } | Algorithm::Rsa { .. } => Ok(key),
        _ => Err(KeyError::Unsupported),
    }
}

fn is_public(text: &str) -> bool {
    text.contains("PUBLIC KEY") || ["ssh-", "ecdsa-"].iter().any(|it| text.trim().starts_with(it))
}

fn from_openssh(rest: &str, passphrase: Option<&Secret>) -> Result<PrivateKey, KeyError> {
    let (body, _) = rest.split_once("-----END").ok_or(KeyError::Damaged)?;
    let packed: String = body.split_whitespace().collect();
    let bytes = openssl::base64::decode_block(&packed).map_err(|_| KeyError::Damaged)?;
    let key = PrivateKey::from_bytes(&bytes).map_err(|_| KeyError::Damaged)?;
    if !key.is_encrypted() {
        return Ok(key);
    }
    let passphrase = passphrase.ok_or(KeyError::PassphraseNeeded)?;
    key.decrypt(passphrase.expose()).map_err(|_| KeyError::WrongPassphrase)
}

fn from_putty(text: &str, passphrase: Option<&Secret>) -> Result<PrivateKey, KeyError> {
    let as_saved = text.split(['\r', '\n']).filter(|line| !line.trim().is_empty());
    let lines: Vec<_> = as_saved.clone().map(str::trim).collect();
    if !lines.iter().any(|line| line.starts_with("Private-MAC:")) {
        return Err(KeyError::Damaged);
    }
    if lines.first().is_some_and(|it| it.ends_with("ssh-dss") || it.ends_with("ssh-ed448")) {
        return Err(KeyError::Unsupported);
    }
    let (passphrase, error) = match lines.contains(&"Encryption: none") {
        true => (None, KeyError::Damaged),
        false => (Some(passphrase.ok_or(KeyError::PassphraseNeeded)?), KeyError::WrongPassphrase),
    };
    let decode =
        |lines: &[&str]| decode_secret_key(&lines.join("\n"), passphrase.map(Secret::expose));
    // The file's checksum covers its comment, which may really end in a space.
    decode(&lines).or_else(|_| decode(&as_saved.collect::<Vec<_>>())).map_err(|_| error)
}

/// OpenSSL knows more of PEM's forms and ciphers than the SSH library, so it reads the file.
fn from_pem(bytes: &[u8], passphrase: Option<&Secret>) -> Result<PrivateKey, KeyError> {
    let key = KeyFile::parse(bytes, passphrase).and_then(KeyFile::into_private_key);
    let key = key.map_err(|error| match error {
        KeyFileError::PasswordNeeded => KeyError::PassphraseNeeded,
        KeyFileError::WrongPassword => KeyError::WrongPassphrase,
        KeyFileError::Damaged(_) | KeyFileError::Empty => KeyError::Damaged,
        _ => KeyError::Unrecognised,
    })?;
    let pem = key.private_key_to_pem_pkcs8().map_err(|_| KeyError::Unsupported)?;
    decode_secret_key(&String::from_utf8_lossy(&pem), None).map_err(|_| KeyError::Unsupported)
}

#[cfg(test)]
mod tests {
    use russh::keys::HashAlg;

    use super::*;

    /// Made by `puttygen` for this test, and accepted nowhere.
    const PUTTY: &str = "\
PuTTY-User-Key-File-3: ssh-ed25519
Encryption: none
Comment: test
Public-Lines: 2
AAAAC3NzaC1lZDI1NTE5AAAAIO+KBS0AMKmRoW4QEEgL6lY/Dtb0tG6Ja600dqcn
EcCt
Private-Lines: 1
AAAAINnEt3dA3wR2L9ioKane5pVuCHZPzNfJ0gujdKy8MQIW
Private-MAC: 4387624cda07fed7eed53c1b9aaa7a5535e7f07728c824ff7b2ee99846f27766
";
    const FINGERPRINT: &str = "SHA256:B/WFgtqYJBt7pExebmvBmAglyOnaMLh6ALKIMl3XiCY";

    #[test]
    fn a_putty_key_is_read_after_an_editor_has_had_it() {
        for text in [PUTTY.to_owned(), format!("\u{feff}\n{}\n", PUTTY.replace('\n', "  \r\n"))] {
            let key = parse(text.as_bytes(), None).unwrap();
            assert_eq!(key.fingerprint(HashAlg::Sha256).to_string(), FINGERPRINT);
        }
        assert!(matches!(parse(&PUTTY.as_bytes()[..200], None), Err(KeyError::Damaged)));
    }
}
