//! Where a file is cut, and which pieces must go to nobody.

use consign_edi::{Cutter, Flaw, PIECES_MAX, Piece};

use crate::{INVOIC, x12};

/// Also checks that the size of the chunks does not matter.
fn cut(input: &[u8]) -> Vec<Piece> {
    let by = |size: usize| {
        let mut cutter = Cutter::default();
        input.chunks(size).for_each(|chunk| cutter.push(chunk));
        cutter.finish()
    };
    let whole = by(usize::MAX);
    for size in [1, 7, 4099] {
        assert_eq!(by(size), whole, "by {size}");
    }
    whole
}

/// Joins the pieces, and expects to get them back with these receivers or flaws.
#[track_caller]
fn assert_cut<T: AsRef<[u8]>>(expected: &[(T, Result<&str, Flaw>)]) {
    let file: Vec<u8> = expected.iter().flat_map(|(bytes, _)| bytes.as_ref()).copied().collect();
    let show = |bytes: &[u8]| bytes.escape_ascii().to_string();
    let found = cut(&file).into_iter().map(|Piece { range, receiver, .. }| {
        (show(&file[range.start as usize..range.end as usize]), receiver.map(|it| it.to_string()))
    });
    let expected = expected.iter().map(|(bytes, to)| (show(bytes.as_ref()), to.map(String::from)));
    assert_eq!(found.collect::<Vec<_>>(), expected.collect::<Vec<_>>());
}

/// All have one control number, as where each partner has a counter of its own.
fn invoice(receiver: &str, segments: &str) -> String {
    x12("HUB", receiver, "IN", 1, &format!("ST*810*1~BIG*20260101*I1~{segments}SE*3*1~"))
}

/// Long enough that the file is cut while it still arrives.
fn long(receiver: &str) -> String {
    invoice(receiver, &"MSG*THIS IS A UNIT~".repeat(400))
}

fn wrapped(text: &str, width: usize) -> String {
    let lines = text.as_bytes().chunks(width).map(|line| str::from_utf8(line).unwrap());
    lines.flat_map(|line| [line, "\r\n"]).collect()
}

#[test]
fn each_interchange_keeps_its_own_separators_and_the_line_end_after_it() {
    let other_una = INVOIC.replace('\'', "~").replace('+', "*").replace("BUYER:14", "B?:2");
    assert_cut(&[
        (format!("\u{feff}\r\n{}\r\n", long("A")), Ok("ZZ:A")),
        (invoice("B", "").replace('*', "|").replace('~', "\n"), Ok("ZZ:B")),
        (invoice("C", "").replace('~', "\r\n") + "\r\n  \0\0", Ok("ZZ:C")),
        (format!("\u{feff}{INVOIC}\r"), Ok("14:BUYER")),
        (other_una, Ok("B:2")),
        (INVOIC[9..].to_owned(), Ok("14:BUYER")),
        (invoice("D", "").replace('~', "…"), Ok("ZZ:D")),
        (invoice("E", "").to_lowercase(), Ok("zz:e")),
        (invoice("F", "").replace('~', "~\n") + "\x1a", Ok("ZZ:F")),
    ]);
}

#[test]
fn lines_may_be_wrapped_at_any_column() {
    for width in 5..110 {
        let [first, second] = [&invoice("A", ""), INVOIC].map(|it| wrapped(it, width));
        assert_cut(&[(&first, Ok("ZZ:A")), (&second, Ok("14:BUYER")), (&first, Ok("ZZ:A"))]);
    }
}

#[test]
fn the_last_terminator_of_an_interchange_may_be_missing() {
    let open = |receiver, end| invoice(receiver, "").trim_end_matches('~').to_owned() + end;
    assert_cut(&[
        (open("A", "\r\n"), Ok("ZZ:A")),
        (open("B", ""), Ok("ZZ:B")),
        (INVOIC.trim_end_matches('\'').to_owned() + "\n", Ok("14:BUYER")),
        (open("C", ""), Ok("ZZ:C")),
    ]);
}

#[test]
fn utf_16_is_cut_between_its_characters() {
    for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        for mark in ["\u{feff}", ""] {
            let wide = |text: String| text.encode_utf16().flat_map(to_bytes).collect::<Vec<_>>();
            assert_cut(&[
                (wide(format!("{mark}{}\r\n", invoice("A", "MSG*é€😀~"))), Ok("ZZ:A")),
                (wide(long("Ü") + "\n"), Ok("ZZ:Ü")),
                (wide(format!("{mark}{INVOIC}")), Ok("14:BUYER")),
            ]);
        }
    }
}

#[test]
fn binary_data_is_no_boundary_unless_its_length_is_wrong() {
    let data = format!("~IEA*1*000000001~{}\0", invoice("X", ""));
    let with_length = |length| invoice("A", &format!("BIN*{length}*{data}~"));
    let package = format!(
        "UNB+UNOC:4+A+B+20260101:1200+R1'UNO+P+1:7+13:PDF+{}'{INVOIC}UNP+9+P'UNZ+1+R1'",
        INVOIC.len()
    );
    assert_cut(&[
        (with_length(data.len()), Ok("ZZ:A")),
        (package, Ok("B")),
        (long("C"), Ok("ZZ:C")),
    ]);

    let swallows_the_next = invoice("A", "BIN*190*x~") + &long("B");
    assert_cut(&[(swallows_the_next, Err(Flaw::WrongLength)), (invoice("C", ""), Ok("ZZ:C"))]);
    let past_the_end = invoice("B", "BIN*99999*x~") + &invoice("C", "");
    assert_cut(&[(invoice("A", ""), Ok("ZZ:A")), (past_the_end, Err(Flaw::WrongLength))]);
}

#[test]
fn an_interchange_that_is_cut_off_anywhere_takes_nothing_of_the_next() {
    for whole in [invoice("A", ""), INVOIC.to_owned()] {
        for next in [invoice("B", ""), INVOIC.replace("BUYER", "B")] {
            // Only its last terminator can be missed, and a lone UNA would be that of the next.
            for end in 10..whole.len() - 1 {
                let file = [&invoice("FIRST", ""), &whole[..end], &next].concat();
                let mut cutter = Cutter::default();
                cutter.push(file.as_bytes());
                let pieces = cutter.finish();
                let [_, broken, last] = &pieces[..] else { panic!("{file}: {pieces:?}") };
                assert!(broken.receiver.is_err(), "{file}");
                assert_eq!(last.receiver.as_ref().unwrap().id, "B", "{file}");
                assert_eq!(file[last.range.start as usize..], next, "{file}");
            }
        }
    }
}

#[test]
fn a_broken_interchange_is_a_piece_of_its_own() {
    let good = invoice("A", "");
    let without_trailer = good.replace("IEA*1*000000001~", "");
    assert_cut(&[
        (good.replace("IEA*1*000000001", "IEA*1*000000002") + "\n", Err(Flaw::WrongTrailer)),
        (without_trailer.clone(), Err(Flaw::NoTrailer("IEA"))),
        (good.replace("*U*", "*"), Err(Flaw::NoHeader)),
        (good.clone(), Ok("ZZ:A")),
        (good[106..].to_owned(), Err(Flaw::NoHeader)),
        (invoice("", ""), Err(Flaw::NoReceiver)),
        ("x".repeat(513), Err(Flaw::OtherText)),
        (good, Ok("ZZ:A")),
        (without_trailer, Err(Flaw::NoTrailer("IEA"))),
    ]);
}

#[test]
fn a_vendors_lines_are_quoted_and_in_no_piece() {
    let (a, b) = (invoice("A", "") + "\n", invoice("B", "") + "\n");
    let file = format!("$$BATCH 1\n{a}$$NEXT B\n{b}$$END\n");
    let pieces = cut(file.as_bytes());
    let bytes = |piece: &Piece| &file[piece.range.start as usize..piece.range.end as usize];
    assert_eq!(pieces.iter().map(bytes).collect::<Vec<_>>(), [a, b]);
    let quoted =
        pieces.iter().flat_map(|piece| [piece.text_before.as_deref(), piece.text_after.as_deref()]);
    let expected = [Some("$$BATCH 1\n"), None, Some("$$NEXT B\n"), Some("$$END\n")];
    assert_eq!(quoted.collect::<Vec<_>>(), expected);
}

#[test]
fn a_file_that_is_not_edi_or_has_too_many_interchanges_is_one_piece() {
    let json = format!("{{\"edi\": \"{}\"}}", invoice("A", ""));
    for text in ["", "x", " \n", "a,b\n1,2\n", &json, &format!("<a>\n{INVOIC}\n</a>")] {
        assert_cut(&[(text, Err(Flaw::NotEdi))]);
    }
    let mut cutter = Cutter::default();
    let thousand = "UNB+UNOA+A+B++1'UNZ+0+1'".repeat(1000);
    (0..=PIECES_MAX / 1000).for_each(|_| cutter.push(thousand.as_bytes()));
    let flaws: Vec<_> = cutter.finish().into_iter().map(|piece| piece.receiver).collect();
    assert_eq!(flaws, [Err(Flaw::TooMany)]);
}
