//! The same interchange, as different systems write it.

use consign_edi::Field;

use crate::{INVOIC, order, scan, scan_in_pieces, values};

#[test]
fn a_wrap_at_any_column_changes_nothing() {
    for clean in [&order(), INVOIC] {
        let expected = scan(clean);
        for (column, end) in (1..clean.len()).flat_map(|n| ["\n", "\r\n", "\r"].map(|end| (n, end)))
        {
            let wrapped = clean.as_bytes().chunks(column).collect::<Vec<_>>().join(end.as_bytes());
            assert_eq!(scan(wrapped), expected, "column {column}, {end:?}");
        }
    }
}

#[test]
fn a_cut_at_any_byte_changes_nothing() {
    let input = format!("\u{feff}\r\n{}{INVOIC}", order().replace('~', "~\r\n"));
    for at in 0..input.len() {
        let (first, second) = input.as_bytes().split_at(at);
        assert_eq!(scan_in_pieces([first, second]), scan_in_pieces([input.as_bytes()]), "at {at}");
    }
}

#[test]
fn x12_is_read_with_any_separators_and_padding() {
    let clean = order();
    let mut forms = ["~\n", "~\r\n", "\n", "\r\n", "\r", "~  \r\n\r\n  ", "\x1c", "…", "§\n"]
        .map(|terminator| clean.replace('~', terminator))
        .to_vec();
    forms.extend([
        clean.replace('*', "\x1d"),
        clean.replace('*', "\t"),
        clean.replace('>', "¦"),
        clean.replace('>', ""),
        clean.replace('>', "").replace('~', "~\n"),
        clean.replace('~', "\n").replace('>', "~"),
        clean.replace(' ', ""),
        format!("\u{feff}\r\n\r\n  {clean}\r\n\x1a"),
    ]);
    forms.iter().for_each(|form| assert_eq!(scan(form), scan(&clean), "{form:?}"));
    let next_line: Vec<u8> =
        clean.bytes().map(|byte| if byte == b'~' { 0x85 } else { byte }).collect();
    assert_eq!(scan(next_line), scan(&clean));
}

#[test]
fn edifact_is_read_with_any_service_characters() {
    let clean = "UNB+UNOB:3+A:1+B:1+260101:1200+R1'UNH+1+ORDERS:D'BGM+220+P1:2'UNT+3+1'UNZ+1+R1'";
    assert_eq!(values(&scan(clean), Field::BusinessNumber), ["P1"]);
    for form in [
        format!("UNA:+.?*'\r\n{}", clean.replace('\'', "'\r\n")),
        format!("UNA:+.?'{clean}"),
        format!("UNA:+.  '{clean}"),
        format!("UNA:+.? '{clean}").replace('\'', "\r\n"),
        clean.replace('+', "\x1d").replace(':', "\x1f").replace('\'', "\x1c"),
    ] {
        assert_eq!(scan(&form), scan(clean), "{form:?}");
    }
}

#[test]
fn values_are_text_in_any_encoding() {
    let text = order().replace("PO-4711", "MÜLLER-1");
    let marked = format!("\u{feff}{text}");
    let latin: Vec<u8> = text.chars().map(|character| character as u8).collect();
    let little = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let big = |text: &str| text.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>();
    assert_eq!(values(&scan(&text), Field::BusinessNumber), ["MÜLLER-1"]);
    for form in [latin, little(&marked), big(&marked), little(&text), big(&text)] {
        assert_eq!(scan(form), scan(&text));
    }
    let polish = scan(b"UNB+UNOD:3+A+B+260101:1200+1'UNH+1+ORDERS'BGM+220+\xa3\xd3D\xac'");
    assert_eq!(values(&polish, Field::BusinessNumber), ["ŁÓDŹ"]);
}
