//! Field values of the form `value; name=parameter`, and quoted strings.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;
use smol_str::{SmolStr, StrExt};

use crate::words::{decode_charset, decode_words};

/// A field such as `Content-Type` or `Content-Disposition`, taken apart.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Parameterized {
    value: SmolStr,
    parameters: Vec<(SmolStr, SmolStr)>,
}

impl Parameterized {
    /// Reads what it can: peers leave out quotes that the grammar asks for.
    pub fn parse(field: &str) -> Self {
        let (value, mut rest) = field.split_once(';').unwrap_or((field, ""));
        let value = value.split('(').next().unwrap_or_default();
        let mut parameters = Vec::new();
        while let Some((name, after)) = rest.split_once('=') {
            let name = name.rsplit(';').next().unwrap_or_default().trim();
            let after = after.trim_start();
            let end = quoted_len(after).or_else(|| after.find(';')).unwrap_or(after.len());
            parameters
                .push((name.to_ascii_lowercase_smolstr(), unquote(after[..end].trim()).into()));
            rest = &after[end..];
        }
        Self { value: unquote(value.trim()).to_ascii_lowercase_smolstr(), parameters }
    }

    /// What comes before the parameters, in lower case.
    pub fn value(&self) -> &str {
        &self.value
    }

    /// A parameter as written, without its quotes. `name` is in lower case.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.parameters.iter().find(|(key, _)| key == name).map(|(_, value)| &**value)
    }

    /// A parameter with RFC 2231 and RFC 2047 encodings undone, unless it is empty.
    pub fn text(&self, name: &str) -> Option<String> {
        let text = self.extended(name).or_else(|| self.get(name).map(decode_words));
        text.filter(|text| !text.trim().is_empty())
    }

    /// Joins `name*`, or `name*0`, `name*1*` and so on. A trailing star marks percent-encoding.
    fn extended(&self, name: &str) -> Option<String> {
        let sections = self.parameters.iter().filter_map(|(key, value)| {
            let suffix = key.strip_prefix(name)?.strip_prefix('*')?;
            let number = suffix.trim_end_matches('*');
            let number: u32 = if number.is_empty() { 0 } else { number.parse().ok()? };
            Some((number, key.ends_with('*'), value.as_str()))
        });
        let mut sections: Vec<_> = sections.collect();
        sections.sort_by_key(|&(number, ..)| number);

        let (_, first_is_encoded, first) = sections.first_mut()?;
        let mut charset = "";
        if *first_is_encoded && let [label, _, text] = first.splitn(3, '\'').collect::<Vec<_>>()[..]
        {
            (charset, *first) = (label, text);
        }
        let mut bytes = Vec::new();
        for (_, is_encoded, text) in sections {
            if is_encoded {
                bytes.extend(percent_decode_str(text));
            } else {
                bytes.extend_from_slice(text.as_bytes());
            }
        }
        Some(decode_words(&decode_charset(charset, &bytes)))
    }
}

/// The length of the quoted string that `text` starts with, if it does.
fn quoted_len(text: &str) -> Option<usize> {
    let mut bytes = text.strip_prefix('"')?.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'"' => return Some(at + 2),
            b'\\' => drop(bytes.next()),
            _ => {}
        }
    }
    None
}

/// Writes `text` as a quoted string.
pub fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

/// Undoes [`quote`]; other text is returned as it is.
///
/// A backslash escapes only a quote or a backslash, as Windows peers send paths unescaped.
pub fn unquote(text: &str) -> Cow<'_, str> {
    let Some(inner) = text.strip_prefix('"').and_then(|text| text.strip_suffix('"')) else {
        return text.into();
    };
    if !inner.contains('\\') {
        return inner.into();
    }
    let mut plain = String::with_capacity(inner.len());
    let mut chars = inner.chars().peekable();
    while let Some(c) = chars.next() {
        plain.push(chars.next_if(|next| c == '\\' && matches!(next, '"' | '\\')).unwrap_or(c));
    }
    plain.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_are_read_with_or_without_quotes() {
        let field =
            Parameterized::parse("Multipart/Signed;;\tMicAlg = sha1 ; boundary=\"a;b=\"; x=--=_1");
        assert_eq!(field.value(), "multipart/signed");
        assert_eq!(field.get("micalg"), Some("sha1"));
        assert_eq!(field.get("boundary"), Some("a;b="));
        assert_eq!(field.get("x"), Some("--=_1"));
    }

    #[test]
    fn encoded_file_names_are_decoded() {
        for (parameters, expected) in [
            ("filename=my order.edi", "my order.edi"),
            (r#"filename="a \"b\".edi""#, "a \"b\".edi"),
            (r#"filename="C:\out\a.edi""#, r"C:\out\a.edi"),
            ("filename=x; filename*=UTF-8''M%C3%BCller.edi", "Müller.edi"),
            ("filename*=iso-8859-1'de'M%FCller.edi", "Müller.edi"),
            (
                "filename*1*=%BC; filename*0*=utf-8''M%C3; filename*2=\"ller 5%.edi\"",
                "Müller 5%.edi",
            ),
            ("filename*0=\"long\"; filename*1=\"er.edi\"", "longer.edi"),
            ("filename=\"=?UTF-8?Q?M=C3=BC?= =?UTF-8?B?bGxlcg==?=.edi\"", "Müller.edi"),
        ] {
            let field = Parameterized::parse(&format!("attachment; {parameters}"));
            assert_eq!(field.text("filename").as_deref(), Some(expected), "{parameters}");
        }
    }
}
