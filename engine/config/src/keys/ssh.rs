//! Tells SSH key files from others, so that they can be uploaded. The setting that names one checks it.

const PRIVATE_MARKS: [&str; 2] = ["-----BEGIN OPENSSH PRIVATE KEY-----", "PuTTY-User-Key-File-"];
/// As in `authorized_keys`, and as RFC 4716 has it.
const PUBLIC_STARTS: [&str; 5] =
    ["ssh-", "ecdsa-sha2-", "sk-ssh-", "sk-ecdsa-", "---- BEGIN SSH2 PUBLIC KEY ----"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SshKeyFile {
    Public,
    Private,
}

impl SshKeyFile {
    /// `None` for any other file, and for a private key in plain PEM, which is not only for SSH.
    pub fn recognise(content: &[u8]) -> Option<SshKeyFile> {
        let (text, ..) = encoding_rs::UTF_8.decode(content);
        if PRIVATE_MARKS.iter().any(|mark| text.contains(mark)) {
            return Some(SshKeyFile::Private);
        }
        let mut lines = text.lines().map(str::trim);
        let first = lines.find(|line| !line.is_empty() && !line.starts_with('#'))?;
        let is_public = PUBLIC_STARTS.iter().any(|start| first.starts_with(start));
        (is_public && !text.contains("PRIVATE KEY-----")).then_some(SshKeyFile::Public)
    }
}

#[cfg(test)]
mod tests {
    use super::SshKeyFile::{self, Private, Public};

    #[test]
    fn no_file_with_a_private_key_counts_as_public() {
        for (text, expected) in [
            ("ssh-ed25519 AAAA acme\n", Some(Public)),
            ("\u{feff}# Acme\r\n\r\n ecdsa-sha2-nistp256 AAAA\r\n", Some(Public)),
            ("---- BEGIN SSH2 PUBLIC KEY ----\nAAAA\n", Some(Public)),
            ("PuTTY-User-Key-File-3: ssh-ed25519\n", Some(Private)),
            ("ssh-rsa AAAA\n-----BEGIN OPENSSH PRIVATE KEY-----\n", Some(Private)),
            ("ssh-rsa AAAA\n-----BEGIN RSA PRIVATE KEY-----\n", None),
            ("-----BEGIN CERTIFICATE-----\n", None),
            ("", None),
        ] {
            assert_eq!(SshKeyFile::recognise(text.as_bytes()), expected, "{text}");
        }
    }
}
