//! Scans a document whole and in pieces, which must agree, and hides it in another's binary data.
//! The same holds for cutting it.

#![no_main]

use consign_edi::{
    Acknowledgement, Cutter, Envelope, FaultReader, Field, Format, Inspector, Outline, Piece,
    Scanner,
};
use consign_fuzz::{X12_HEADING, piece_size_and_rest};

/// 140 bytes of a legacy encoding, each of which may take three in UTF-8.
const VALUE_BYTES_MAX: usize = 3 * 140;
/// A link joins up to six values, or three and a list of groups.
const LINK_BYTES_MAX: usize = 7 * VALUE_BYTES_MAX;

type Found = Vec<(Field, String)>;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((size, document)) = piece_size_and_rest(input) else { return };
    let whole = scan(document, usize::MAX);
    assert_eq!(scan(document, size), whole);
    check_limits(&whole.0);
    check_links(&whole.0);
    check_faults(document, &whole.0);
    let pieces = cut(document, usize::MAX);
    assert_eq!(cut(document, size), pieces);
    check_nothing_is_lost(&pieces, document.len() as u64);
    if Format::of(document) == Some(Format::Xml) {
        assert_eq!(whole, (Vec::new(), None), "XML was read as EDI");
    }
    for wrap in [in_x12, in_edifact] {
        assert_eq!(scan(&wrap(document), size), scan(&wrap(b""), usize::MAX), "data was read");
    }
});

/// The identifiers and the missing trailer. Like the poller, it stops once the scanner gives up.
fn scan(document: &[u8], size: usize) -> (Found, Option<&'static str>) {
    let mut scanner = Scanner::default();
    for piece in document.chunks(size) {
        scanner.push(piece);
        if scanner.has_given_up() {
            break;
        }
    }
    let missing = scanner.missing_trailer();
    (scanner.finish().into_vec(), missing)
}

fn cut(document: &[u8], size: usize) -> Vec<Piece> {
    let mut cutter = Cutter::default();
    document.chunks(size).for_each(|chunk| cutter.push(chunk));
    cutter.finish()
}

/// Bytes are left out exactly where a piece quotes them.
fn check_nothing_is_lost(pieces: &[Piece], size: u64) {
    let mut end = 0;
    for Piece { range, text_before, .. } in pieces {
        assert!(end <= range.start && (size == 0 || !range.is_empty()));
        assert_eq!(end < range.start, text_before.is_some());
        end = range.end;
    }
    assert!(end <= size);
    assert_eq!(end < size, pieces.last().unwrap().text_after.is_some());
}

fn values(found: &Found, field: Field) -> impl Iterator<Item = &str> {
    found.iter().filter(move |it| it.0 == field).map(|it| it.1.as_str())
}

fn check_limits(found: &Found) {
    for field in Field::ALL {
        assert!(values(found, field).count() <= field.values_max(), "{field:?}");
        let is_link = Field::is_link(field.name());
        for value in values(found, field) {
            let bytes_max = if is_link { LINK_BYTES_MAX } else { VALUE_BYTES_MAX };
            assert!((1..=bytes_max).contains(&value.len()), "{value:?}");
            assert!(is_link || !value.contains(|it: char| it.is_ascii_control()), "{value:?}");
        }
    }
}

/// What is stored can be read again, and an answer fits only an envelope that the index finds.
fn check_links(found: &Found) {
    for stored in values(found, Field::Acknowledgement) {
        let answer = Acknowledgement::parse(stored).unwrap();
        let spellings = answer.spellings();
        for stored in values(found, Field::Envelope) {
            let envelope = Envelope::parse(stored).unwrap();
            let _ = answer.outcome_for(&envelope);
            if spellings.iter().any(|spelling| answer.answers(&envelope, spelling)) {
                assert_eq!(answer.unpadded_key(), envelope.unpadded_key());
            }
        }
    }
}

/// The document serves as both the acknowledgement and what that answers.
fn check_faults(document: &[u8], found: &Found) {
    let answer = values(found, Field::Acknowledgement).find_map(Acknowledgement::parse);
    let envelope = values(found, Field::Envelope).find_map(Envelope::parse);
    let Some((answer, envelope)) = answer.zip(envelope) else { return };
    let (mut faults, mut outline) = (FaultReader::default(), Outline::default());
    faults.push(document);
    faults.end_document();
    outline.ask_about(&envelope, faults.faults_of(answer.key));
    outline.push(document);
    outline.end_document();
    let said = outline.explain(&envelope, answer.outcome);
    assert!(!(answer.outcome.is_rejection() && said.is_empty()), "a rejection has no reason");
}

fn in_x12(data: &[u8]) -> Vec<u8> {
    let before = format!("{X12_HEADING}ST*850*1~BIN*{}*", data.len());
    [before.as_bytes(), data, b"~REF*PO*P1~SE*4*1~GE*1*42~IEA*1*000000042~"].concat()
}

fn in_edifact(data: &[u8]) -> Vec<u8> {
    let before = format!("UNB+UNOC:4+A+B+20260101:1200+1'UNO+P+1:7+13:PDF+{}'", data.len());
    let after = format!("UNP+{}+P'UNH+1+ORDERS'UNT+2+1'UNZ+2+1'", data.len());
    [before.as_bytes(), data, after.as_bytes()].concat()
}
