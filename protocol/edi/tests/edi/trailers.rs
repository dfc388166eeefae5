//! Telling a whole interchange from one that is cut short.

use consign_edi::Scanner;

use crate::{INVOIC, order};

/// Also checks that the size of the pieces does not matter.
pub fn missing(input: impl AsRef<[u8]>) -> Option<&'static str> {
    let input = input.as_ref();
    let [whole, by_byte, by_seven] = [usize::MAX, 1, 7].map(|size| {
        let mut scanner = Scanner::default();
        for piece in input.chunks(size) {
            scanner.push(piece);
        }
        scanner.missing_trailer()
    });
    assert_eq!([by_byte, by_seven], [whole; 2], "{}", input.escape_ascii());
    whole
}

fn documents() -> [(String, char, &'static str); 3] {
    let without_una = INVOIC["UNA:+.? '".len()..].to_owned();
    [(order(), '~', "IEA"), (INVOIC.to_owned(), '\'', "UNZ"), (without_una, '\'', "UNZ")]
}

#[test]
fn an_interchange_that_is_cut_anywhere_lacks_its_closing_segment() {
    for (text, _, tag) in documents() {
        for length in "ISA*".len()..text.len() - 1 {
            let cut = &text[..length];
            assert_eq!(missing(cut), Some(tag), "{cut}");
            assert_eq!(missing(format!("{text}\r\n{cut}")), Some(tag), "a second one: {cut}");
        }
    }
}

#[test]
fn a_whole_interchange_lacks_nothing_however_it_was_saved() {
    for (text, terminator, _) in documents() {
        let mut forms = vec![
            text.clone(),
            text.repeat(2),
            format!("\u{feff}{text}"),
            text.trim_end_matches(terminator).to_owned(),
            text.replace(terminator, &format!("{terminator}\r\n")),
        ];
        for width in 1..=132 {
            let lines = text.as_bytes().chunks(width).map(|line| str::from_utf8(line).unwrap());
            forms.push(lines.collect::<Vec<_>>().join("\r\n"));
        }
        if terminator == '~' {
            forms.push(text.replace('~', "\n"));
            forms.push(text.replace('~', "\r\n").trim_end().to_owned());
        }
        for form in forms {
            for ending in ["", "\r\n\r\n", " \t ", "\x1a", "\r\n\x1a", "\0\0\0", &" ".repeat(2000)]
            {
                let saved = format!("{form}{ending}");
                assert_eq!(missing(&saved), None, "{saved:?}");
                let utf16: Vec<_> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
                assert_eq!(missing(utf16), None, "in UTF-16: {saved:?}");
            }
        }
    }
}

#[test]
fn what_is_no_interchange_lacks_nothing() {
    for text in [
        "",
        "ISA",
        "ISA,balance\n1,2\n",
        "ISAAC NEWTON",
        "UNAVAILABLE",
        "UNA, the first name",
        "UNB is a university",
        "<order/>",
        "UNA:+.? 'UNH+1+ORDERS:D:96A:UN'UNT+2+1'",
    ] {
        assert_eq!(missing(text), None, "{text}");
    }
}
