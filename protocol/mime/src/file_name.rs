//! File names: safe ones from what a partner sent, and encoded ones for what we send.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::quote;

/// Below the 255 bytes of most file systems, with room for a prefix or a counter.
const FILE_NAME_BYTES_MAX: usize = 200;
/// What follows the last dot is kept when a name is shortened, if it is no longer than this.
const EXTENSION_BYTES_MAX: usize = 16;
const FORBIDDEN_ON_WINDOWS: [char; 6] = ['<', '>', '"', '|', '?', '*'];
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

/// One path component made from `name` that is harmless on Linux and Windows, if anything is left.
pub fn safe_file_name(name: &str) -> Option<String> {
    let last = name.rsplit(['/', '\\']).next()?;
    let is_direction_mark = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let clean = last.replace(|c: char| c.is_control() || c == ':' || is_direction_mark(c), "");
    let clean = clean.replace(FORBIDDEN_ON_WINDOWS, "_");
    let is_edge = |c: char| c == '.' || c.is_whitespace();
    let short = shorten(clean.trim_matches(is_edge));
    match short.trim_end_matches(is_edge) {
        "" => None,
        name if is_windows_device(name) => Some(format!("_{name}")),
        name => Some(name.to_owned()),
    }
}

fn shorten(name: &str) -> String {
    let dot = name.rfind('.').filter(|dot| name.len() - dot <= EXTENSION_BYTES_MAX);
    let (stem, extension) = name.split_at(dot.unwrap_or(name.len()));
    let stem = &stem[..stem.floor_char_boundary(FILE_NAME_BYTES_MAX - extension.len())];
    format!("{stem}{extension}")
}

fn is_windows_device(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().trim_end().to_ascii_uppercase();
    match stem.strip_prefix("COM").or(stem.strip_prefix("LPT")) {
        Some(port) => port.parse().is_ok_and(|it| matches!(it, '0'..='9' | '¹' | '²' | '³')),
        None => matches!(&*stem, "CON" | "PRN" | "AUX" | "NUL" | "CONIN$" | "CONOUT$"),
    }
}

/// The `Content-Disposition` for a document, in RFC 2231 form unless the name is printable ASCII.
pub fn attachment_disposition(file_name: &str) -> String {
    if file_name.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        format!("attachment; filename={}", quote(file_name))
    } else {
        format!("attachment; filename*=UTF-8''{}", utf8_percent_encode(file_name, ESCAPED))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_leaves_its_directory() {
        for (name, expected) in [
            ("order 1.edi", Some("order 1.edi")),
            ("../../etc/passwd", Some("passwd")),
            (r"C:\out\a.edi", Some("a.edi")),
            ("<../id@host>", Some("id@host_")),
            ("a<b>c?d*e|f\"g.edi", Some("a_b_c_d_e_f_g.edi")),
            ("lpt².edi", Some("_lpt².edi")),
            ("company.edi", Some("company.edi")),
            (" .hidden. ", Some("hidden")),
            ("a\0b\r\n:c\u{202e}", Some("abc")),
            ("nul.txt", Some("_nul.txt")),
            ("COM1", Some("_COM1")),
            ("..", None),
            (".\0.", None),
            ("dir/", None),
        ] {
            assert_eq!(safe_file_name(name).as_deref(), expected, "{name:?}");
        }
    }

    #[test]
    fn a_long_name_keeps_its_extension() {
        let name = safe_file_name(&format!("{}.edi", "注".repeat(200))).unwrap();
        assert_eq!(name, format!("{}.edi", "注".repeat(65)));
    }

    #[test]
    fn outgoing_names_are_quoted_or_encoded() {
        assert_eq!(attachment_disposition("a \"b\""), r#"attachment; filename="a \"b\"""#);
        assert_eq!(
            attachment_disposition("ü\r\n.x"),
            "attachment; filename*=UTF-8''%C3%BC%0D%0A.x"
        );
    }
}
