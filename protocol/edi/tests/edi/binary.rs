//! Binary data, which looks like segments if its length is not heeded.

use consign_edi::Field;

use crate::trailers::missing;
use crate::{order, scan, values, x12};

const X12_DATA: &str = "a~ST*810*9~BIG*1*NO~\r\n\0~BIN*999*~IEA*1*000000042~ISA*00*~";
const EDIFACT_DATA: &str = "a'UNH+9+INVOIC'BGM+380+NO'\r\n\0'UNO+1+++999'UNZ+1+R1'UNA:+.? '?";

fn x12_with(segment: &str) -> String {
    let sets = format!("ST*850*1~BEG*00*SA*P1~{segment}~REF*PO*P2~SE*5*1~ST*860*2~SE*2*2~");
    x12("BUYER", "SELLER", "PO", 42, &sets)
}

fn edifact_with(segments: &str) -> String {
    format!("UNB+UNOC:4+A+B+20260101:1200+R1'{segments}UNH+1+ORDERS:D'BGM+220+P1'UNT+3+1'UNZ+2+R1'")
}

fn package(status: &str, between: &str, data: &str) -> String {
    edifact_with(&format!("UNO+P+1:7+13:PDF+{status}'{between}{data}UNP+{}+P'", data.len()))
}

#[test]
fn x12_data_is_skipped_by_its_length() {
    let length = X12_DATA.len();
    for prefix in [
        format!("BIN*{length}*"),
        format!("BIN*{length:015}*"),
        format!("BDS*NOF*{length}*"),
        format!("bin*{length}*"),
        format!("B\r\nIN*\r\n{length}\n*"),
    ] {
        let text = x12_with(&format!("{prefix}{X12_DATA}"));
        assert_eq!(scan(&text), scan(x12_with("NTE*X")), "{prefix}");
        assert_eq!(missing(&text), None, "{prefix}");
        let other = text.replace('*', "|").replace('~', "\x1c");
        assert_eq!(scan(other), scan(&text), "{prefix}");
    }
    let by_line = x12_with("BIN*10*~ST*810*9~").replace('~', "\n");
    assert_eq!(values(&scan(by_line), Field::DocumentType), ["850", "860"]);
}

#[test]
fn data_may_be_empty_or_long_and_hold_any_byte() {
    let text = x12_with("BIN*@");
    let (before, after) = text.split_once('@').unwrap();
    for length in [0, 1, 256, 70_000] {
        let pattern = b"~ST*810*9~".iter().copied().chain(0..=255);
        let data: Vec<_> = pattern.cycle().take(length).collect();
        let input = [format!("{before}{length}*").as_bytes(), &data, after.as_bytes()].concat();
        assert_eq!(scan(input), scan(x12_with("NTE*X")), "{length}");
    }
}

#[test]
fn edifact_objects_and_encrypted_data_are_skipped_by_their_length() {
    let length = EDIFACT_DATA.len();
    for text in [
        package(&length.to_string(), "", EDIFACT_DATA),
        package(&format!("{length}:2"), "USH+1+7'USA+1'", EDIFACT_DATA),
        // A line end after each segment, which the length does not count.
        package(&length.to_string(), "\r\n", EDIFACT_DATA),
        edifact_with(&format!("USD+{length}'{EDIFACT_DATA}USU+{length}'")),
    ] {
        let found = scan(&text);
        assert_eq!(values(&found, Field::DocumentType), ["ORDERS"], "{text:?}");
        assert_eq!(values(&found, Field::BusinessNumber), ["P1"], "{text:?}");
        assert_eq!(missing(&text), None, "{text:?}");
    }
}

#[test]
fn reading_goes_on_at_the_next_terminator_after_a_wrong_length() {
    for segment in
        ["BIN*2*data", "BIN*6*data", "BIN**data", "BIN*x*data", "BIN*-4*data", "BIN*4", "BING*99*a"]
            .map(String::from)
            .into_iter()
            .chain([20, 2000].map(|digits| format!("BIN*{}*data", "9".repeat(digits))))
    {
        let text = x12_with(&segment);
        assert_eq!(values(&scan(&text), Field::DocumentType), ["850", "860"], "{segment}");
        assert_eq!(missing(&text), None, "{segment}");
    }
    for status in ["2", "6", "", "x"] {
        let found = scan(package(status, "", "data"));
        assert_eq!(values(&found, Field::BusinessNumber), ["P1"], "{status}");
    }
}

#[test]
fn a_length_beyond_the_end_is_a_file_cut_short() {
    let text = x12_with("BIN*999999999999999*data") + &order();
    assert_eq!(values(&scan(&text), Field::BusinessNumber), ["P1"]);
    assert_eq!(missing(text), Some("IEA"));
    assert_eq!(missing(package("999999999999999999", "", "data")), Some("UNZ"));
}

#[test]
fn a_closing_segment_within_the_data_closes_nothing() {
    for (text, tag) in [
        (x12_with(&format!("BIN*{}*{X12_DATA}", X12_DATA.len())), "IEA"),
        (package(&EDIFACT_DATA.len().to_string(), "", EDIFACT_DATA), "UNZ"),
    ] {
        for length in "ISA*".len()..text.len() - 1 {
            assert_eq!(missing(&text[..length]), Some(tag), "{:?}", &text[..length]);
        }
    }
}
