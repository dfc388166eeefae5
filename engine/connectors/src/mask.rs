//! Keeps credentials out of stored headers.

use consign_config::MASK;

const SECRET_NAMES: [&str; 4] = ["authorization", "proxy-authorization", "cookie", "set-cookie"];
/// Gateways in front of AS2 servers have headers of their own, such as `X-Api-Key`.
const SECRET_ENDINGS: [&str; 5] = ["api-key", "apikey", "password", "secret", "token"];
const SCHEMES: [&str; 2] = ["basic ", "bearer "];

/// Copies header lines byte for byte, but for secret values and the credentials in a receipt URL.
pub fn credentials(lines: &[u8]) -> Vec<u8> {
    let mut masked = Vec::with_capacity(lines.len());
    for field in fields(lines) {
        let colon = memchr::memchr(b':', field).unwrap_or(0);
        let start =
            field.len() - field[colon..].get(1..).unwrap_or_default().trim_ascii_start().len();
        let end = field.trim_ascii_end().len().max(start);
        match secret_range(field[..colon].trim_ascii(), &field[start..end]) {
            Some(secret) => {
                masked.extend_from_slice(&field[..start + secret.start]);
                masked.extend_from_slice(MASK.as_bytes());
                masked.extend_from_slice(&field[start + secret.end..]);
            }
            None => masked.extend_from_slice(field),
        }
    }
    masked
}

/// Each header with its folded lines and its last line end.
fn fields(mut lines: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let mut ends = memchr::memchr_iter(b'\n', lines).map(|at| at + 1);
        let end = ends.find(|next| !matches!(lines.get(*next), Some(b' ' | b'\t')));
        let field;
        (field, lines) = lines.split_at(end.unwrap_or(lines.len()));
        Some(field).filter(|field| !field.is_empty())
    })
}

fn secret_range(name: &[u8], value: &[u8]) -> Option<std::ops::Range<usize>> {
    let is = |text: Option<&[u8]>, word: &str| {
        text.is_some_and(|it| it.eq_ignore_ascii_case(word.as_bytes()))
    };
    let ends_with = |word: &&str| is(name.get(name.len().saturating_sub(word.len())..), word);
    if is(Some(name), "receipt-delivery-option") {
        let start = memchr::memmem::find(value, b"://")? + 3;
        let authority = value[start..].split(|byte| b"/?#".contains(byte)).next()?;
        return Some(start..start + memchr::memrchr(b'@', authority)?);
    }
    if SECRET_NAMES.iter().any(|word| is(Some(name), word)) || SECRET_ENDINGS.iter().any(ends_with)
    {
        let scheme = SCHEMES.iter().find(|scheme| is(value.get(..scheme.len()), scheme));
        return Some(scheme.map_or(0, |scheme| scheme.len())..value.len())
            .filter(|it| !it.is_empty());
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_go_and_all_else_stays_as_it_came() {
        for (lines, expected) in [
            ("as2-TO:  a \r\nB: c;\r\n\td\r\nE:\r\n", "as2-TO:  a \r\nB: c;\r\n\td\r\nE:\r\n"),
            ("AUTHORIZATION: basic YTpi\r\nA: b\r\n", "AUTHORIZATION: basic ********\r\nA: b\r\n"),
            ("Authorization:\n Digest a,\n b\nA: b\n", "Authorization:\n ********\nA: b\n"),
            ("Cookie:a=b\r\nX-API-Key: c\r\n", "Cookie:********\r\nX-API-Key: ********\r\n"),
            ("Authorization: \r\nno colon\r\n", "Authorization: \r\nno colon\r\n"),
            (
                "Receipt-Delivery-Option: http://me:p@ss@host/a@b\r\n",
                "Receipt-Delivery-Option: http://********@host/a@b\r\n",
            ),
        ] {
            assert_eq!(String::from_utf8(credentials(lines.as_bytes())).unwrap(), expected);
        }
    }
}
