//! SSH public keys, as OpenSSH and PuTTY save them.

use openssl::base64;
use ssh_key::public::KeyData;
use ssh_key::{Algorithm, PublicKey};

const RSA_BITS_MIN: u32 = 2048;
const BLOCK_START: &str = "---- BEGIN SSH2 PUBLIC KEY";
const BLOCK_END: &str = "---- END SSH2 PUBLIC KEY";
const FORM: &str = "ask for the line that starts with ssh-ed25519, ssh-rsa or ecdsa-sha2, which is \
                    in their .pub file";

/// The keys in a `.pub` or `authorized_keys` file, or in the blocks of RFC 4716. The error follows
/// the file's name in a sentence.
pub fn ssh_public_keys(content: &[u8]) -> Result<Vec<KeyData>, String> {
    // Windows saves text with a byte order mark, and PowerShell as UTF-16.
    let (text, ..) = encoding_rs::UTF_8.decode(content);
    if text.contains("PRIVATE KEY") || text.contains("PuTTY-User-Key-File") {
        return Err(format!("holds a private key, which no partner should give away; {FORM}"));
    }
    let lines = text.split(['\r', '\n']).map(str::trim);
    let mut lines = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
    let mut keys = Vec::new();
    while let Some(line) = lines.next() {
        let key = match line.starts_with(BLOCK_START) {
            true => from_block(lines.by_ref().take_while(|line| !line.starts_with(BLOCK_END)))?,
            false => from_line(line)?,
        };
        keys.push(check_strength(key)?);
    }
    if keys.is_empty() {
        return Err(format!("holds no key; {FORM}"));
    }
    Ok(keys)
}

fn from_line(line: &str) -> Result<KeyData, String> {
    let is_key_type =
        |word: &str| ["ssh-", "ecdsa-", "sk-"].iter().any(|start| word.starts_with(start));
    let mut words = line.split_whitespace();
    match words.position(is_key_type) {
        Some(0) => from_base64(words.next().unwrap_or_default()),
        // To ignore an option such as `from=` would let in more than the file says.
        Some(_) => Err("has text before a key, such as options of authorized_keys, which are not \
                        applied; remove that text"
            .into()),
        None => Err(format!("has a line that is no SSH public key; {FORM}")),
    }
}

fn from_block<'a>(lines: impl Iterator<Item = &'a str>) -> Result<KeyData, String> {
    let (mut encoded, mut header_goes_on) = (String::new(), false);
    for line in lines {
        let is_header = header_goes_on || line.contains(':');
        header_goes_on = is_header && line.ends_with('\\');
        if !is_header {
            encoded.push_str(line);
        }
    }
    from_base64(&encoded)
}

fn from_base64(encoded: &str) -> Result<KeyData, String> {
    let bytes = base64::decode_block(encoded).ok();
    let key = bytes.and_then(|bytes| PublicKey::from_bytes(&bytes).ok());
    key.map(KeyData::from).ok_or_else(|| {
        "has a key that is damaged, cut short or broken over lines; ask for it as a file".into()
    })
}

fn check_strength(key: KeyData) -> Result<KeyData, String> {
    let kind = match (key.rsa(), key.algorithm()) {
        (Some(rsa), _) if rsa.key_size() < RSA_BITS_MIN => format!("RSA-{}", rsa.key_size()),
        (_, algorithm @ (Algorithm::Dsa | Algorithm::Other(_))) => algorithm.to_string(),
        _ => return Ok(key),
    };
    Err(format!(
        "has a key of the kind {kind}, which is not accepted; ask for Ed25519, ECDSA, or RSA of \
         {RSA_BITS_MIN} bits or more"
    ))
}
