//! Finds the PEM blocks in text that has been through mail clients and editors.

use openssl::base64;

pub(super) struct Block {
    pub label: String,
    /// `Proc-Type` and `DEK-Info`, of a key that is encrypted the old way.
    headers: Vec<String>,
    pub der: Vec<u8>,
}

impl Block {
    /// The block as OpenSSL's reader wants it.
    pub fn to_pem(&self) -> String {
        let mut lines = vec![format!("-----BEGIN {}-----", self.label)];
        if !self.headers.is_empty() {
            lines.extend(self.headers.iter().cloned().chain([String::new()]));
        }
        lines.extend(self.der.chunks(48).map(base64::encode_block));
        lines.push(format!("-----END {}-----\n", self.label));
        lines.join("\n")
    }

    pub fn is_encrypted(&self) -> bool {
        self.label.contains("ENCRYPTED") || self.headers.iter().any(|h| h.contains("ENCRYPTED"))
    }
}

/// Every block, or the label of the first that is damaged.
pub(super) fn blocks(text: &str) -> Result<Vec<Block>, String> {
    let parse = |rest: &str| {
        let (label, rest) = rest.split_once("-----").ok_or("PEM")?;
        let (body, _) = rest.split_once("-----END").ok_or(label)?;
        let (headers, data): (Vec<&str>, Vec<&str>) =
            body.split(['\r', '\n']).map(str::trim).partition(|line| line.contains(':'));
        Ok(Block {
            label: label.trim().to_owned(),
            headers: headers.into_iter().map(str::to_owned).collect(),
            der: decode(&data.concat()).ok_or(label)?,
        })
    };
    text.split("-----BEGIN ").skip(1).map(parse).collect()
}

/// Base64 with white space anywhere.
pub(super) fn decode(text: &str) -> Option<Vec<u8>> {
    let packed: String = text.split_whitespace().collect();
    base64::decode_block(&packed).ok().filter(|der| !der.is_empty())
}
