//! The names of uploaded certificates and keys.

use std::path::Path;

use super::{KeyFile, KeyFileError, SshKeyFile, UPLOAD_DIRECTORY};
use crate::values::Secret;

const LABEL_CHARS_MAX: usize = 64;
const DIGEST_BYTES: usize = 8;

/// The relative path for an upload. It follows from `label` and the content, so an upload never
/// replaces another.
pub fn upload_name(
    label: &str,
    content: &[u8],
    password: Option<&Secret>,
) -> Result<String, KeyFileError> {
    let extension = match SshKeyFile::recognise(content) {
        Some(SshKeyFile::Public) => "pub",
        Some(SshKeyFile::Private) => "key",
        None => {
            let file = KeyFile::parse(content, password)?;
            if file.has_private_key() { "key" } else { file.certificates().map(|_| "crt")? }
        }
    };
    let is_plain = |c: &char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
    let label: String = label.chars().filter(is_plain).take(LABEL_CHARS_MAX).collect();
    let digits = hex::encode(&openssl::sha::sha256(content)[..DIGEST_BYTES]);
    Ok(format!("{UPLOAD_DIRECTORY}/{label}-{digits}.{extension}"))
}

/// Whether [`upload_name`] could have given this path, for a configuration in `directory`.
pub fn is_upload(directory: &Path, path: &Path) -> bool {
    let digest = path.file_stem().and_then(|stem| Some(stem.to_str()?.rsplit_once('-')?.1));
    let is_digest = |text: &str| {
        text.len() == 2 * DIGEST_BYTES && text.bytes().all(|digit| digit.is_ascii_hexdigit())
    };
    path.parent() == Some(&directory.join(UPLOAD_DIRECTORY))
        && path
            .extension()
            .is_some_and(|extension| ["key", "crt", "pub"].iter().any(|it| extension == *it))
        && digest.is_some_and(is_digest)
}
