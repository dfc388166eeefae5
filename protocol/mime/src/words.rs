//! Text that is not ASCII in header fields: character sets and RFC 2047 encoded words.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use encoding_rs::{Encoding, WINDOWS_1252};

use crate::base64::LENIENT;
use crate::quoted_printable::hex_pair;

/// Keeps an encoded word within RFC 2047's 75 characters.
const WORD_BYTES_MAX: usize = 45;

/// UTF-8 if it is that, otherwise the Western code page that older peers write.
pub fn decode_unlabelled(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes)
        .map_or_else(|_| WINDOWS_1252.decode_without_bom_handling(bytes).0, Cow::from)
}

pub(crate) fn decode_charset<'a>(label: &str, bytes: &'a [u8]) -> Cow<'a, str> {
    match Encoding::for_label_no_replacement(label.as_bytes()) {
        Some(encoding) => encoding.decode(bytes).0,
        None => decode_unlabelled(bytes),
    }
}

/// Replaces each encoded word in `text` by what it stands for.
pub fn decode_words(text: &str) -> String {
    let mut decoded = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(start) = rest.find("=?") {
        decoded.push_str(&rest[..start]);
        let Some((charset, mut bytes, mut after)) = word(&rest[start..]) else {
            decoded.push_str("=?");
            rest = &rest[start + 2..];
            continue;
        };
        // Neighbouring words are joined as bytes, since some peers split inside a character.
        while let Some((next_charset, more, further)) = word(after.trim_start()) {
            after = after.trim_start();
            if !next_charset.eq_ignore_ascii_case(charset) {
                break;
            }
            bytes.extend(more);
            after = further;
        }
        decoded.push_str(&decode_charset(charset, &bytes));
        rest = after;
    }
    decoded + rest
}

/// The character set and bytes of the word that `text` starts with, and what follows it.
fn word(text: &str) -> Option<(&str, Vec<u8>, &str)> {
    let mut pieces = text.strip_prefix("=?")?.splitn(4, '?');
    let (charset, encoding, encoded) = (pieces.next()?, pieces.next()?, pieces.next()?);
    let rest = pieces.next()?.strip_prefix('=')?;
    let bytes = match encoding {
        "B" | "b" => LENIENT.decode(encoded).ok()?,
        "Q" | "q" => decode_q(encoded.as_bytes()),
        _ => return None,
    };
    Some((charset.split('*').next()?, bytes, rest))
}

fn decode_q(mut encoded: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(encoded.len());
    while let [first, rest @ ..] = encoded {
        encoded = rest;
        if let (b'=', [high, low, after @ ..]) = (first, rest)
            && let Some(byte) = hex_pair(*high, *low)
        {
            bytes.push(byte);
            encoded = after;
        } else {
            bytes.push(if *first == b'_' { b' ' } else { *first });
        }
    }
    bytes
}

/// Makes `text` fit for a field such as `Subject`: ASCII stays, anything else becomes encoded words.
pub fn encode_words(text: &str) -> String {
    if text.is_ascii() {
        return text.to_owned();
    }
    let mut words = Vec::new();
    let mut rest = text;
    while !rest.is_empty() {
        let (piece, after) = rest.split_at(rest.floor_char_boundary(WORD_BYTES_MAX));
        words.push(format!("=?UTF-8?B?{}?=", STANDARD.encode(piece)));
        rest = after;
    }
    words.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_decoded_and_other_text_is_kept() {
        for (text, expected) in [
            ("a =?ISO-8859-1?q?=FC_b?= c", "a ü b c"),
            ("=?utf-8?Q?=C3?=\t=?UTF-8?Q?=BC?= =?iso-8859-2?Q?=B3?=", "üł"),
            ("=?Shift_JIS?B?ko2Vtg==?=.csv", "注文.csv"),
            ("what=?no word?=", "what=?no word?="),
        ] {
            assert_eq!(decode_words(text), expected);
        }
    }

    #[test]
    fn long_text_is_encoded_as_several_short_words() {
        let text = "注文書 ".repeat(20);
        let encoded = encode_words(&text);
        assert!(encoded.is_ascii() && encoded.split(' ').all(|word| word.len() <= 75));
        assert_eq!(decode_words(&encoded), text);
    }
}
