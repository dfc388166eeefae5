//! Tells XML from other text by how it begins. Whether all of it is well formed is not checked.

/// XML or HTML, which may quote an interchange but is none.
pub(crate) fn is_markup(text: &[u8]) -> bool {
    matches!(text, [b'<', b'?' | b'!', ..]) || root_name(text).is_some()
}

/// `head` is the start of a document, in an encoding that extends ASCII.
pub(crate) fn is_xml(head: &[u8]) -> bool {
    let text = head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(head).trim_ascii_start();
    let is_declared = text.strip_prefix(b"<?xml").and_then(<[u8]>::first);
    is_declared.is_some_and(u8::is_ascii_whitespace)
        || skip_prolog(text).and_then(root_name).is_some_and(|it| !it.eq_ignore_ascii_case(b"html"))
}

/// Passes over the comments, processing instructions and document type before the root element.
fn skip_prolog(mut text: &[u8]) -> Option<&[u8]> {
    loop {
        let end: &[u8] = match text {
            [b'<', b'!', b'-', b'-', ..] => b"-->",
            [b'<', b'?', ..] => b"?>",
            // A document type may hold declarations of its own, in brackets.
            [b'<', b'!', ..] if text[memchr::memchr2(b'[', b'>', text)?] == b'[' => b"]>",
            [b'<', b'!', ..] => b">",
            _ => return Some(text),
        };
        text = text[memchr::memmem::find(text, end)? + end.len()..].trim_ascii_start();
    }
}

/// The name in a start tag. The tag must end after it, or go on with an attribute.
fn root_name(text: &[u8]) -> Option<&[u8]> {
    let (name, rest) = split_name(text.strip_prefix(b"<")?)?;
    let rest = rest.trim_ascii_start();
    let has_attribute = split_name(rest).is_some_and(|(_, rest)| {
        let value = rest.trim_ascii_start().strip_prefix(b"=").map(<[u8]>::trim_ascii_start);
        matches!(value, Some([b'"' | b'\'', ..]))
    });
    (has_attribute || rest.starts_with(b">") || rest.starts_with(b"/>")).then_some(name)
}

fn split_name(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let is_letter = |byte: &u8| byte.is_ascii_alphabetic() || *byte == b'_' || !byte.is_ascii();
    let is_in_name = |byte: &&u8| is_letter(byte) || byte.is_ascii_digit() || b":-.".contains(byte);
    let length = text.iter().take_while(is_in_name).count();
    text.first().is_some_and(is_letter).then(|| text.split_at(length))
}
