//! EDI without a clean start, and text that only looks like EDI.

use consign_edi::{Field, Format};

use crate::trailers::missing;
use crate::{INVOIC, order, scan, values};

const LEADS: [&str; 16] = [
    "Exported by Vendor 4.2\r\n",
    "\u{feff}\r\n\r\n# one\n# two\n\n  ",
    "header\n\u{feff}",
    "VND+1+MAILBOX'",
    "DOC+01=c:\\out+02={1-A}+03='",
    "HDR*1*MAILBOX~",
    "$$ADD ID=MAILBOX BID='orders'        ",
    "HDR0001",
    "Vendor\0\0\r\nMailbox 7\0\n",
    "Vendor\0\0\0",
    "\x01MAILBOX\x02",
    "ISA file for you\n",
    "UNAVAILABLE: none\n",
    "UNB, UNA and ISA follow\n",
    "Größe\r",
    "X\n",
];

fn documents() -> [(String, Format); 3] {
    let without_una = INVOIC["UNA:+.? '".len()..].to_owned();
    [(order(), Format::X12), (INVOIC.to_owned(), Format::Edifact), (without_una, Format::Edifact)]
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn what_a_vendor_puts_first_changes_nothing() {
    for (clean, format) in documents() {
        for lead in LEADS {
            let wrapped = clean.as_bytes().chunks(40).collect::<Vec<_>>().join(&b"\r\n"[..]);
            let text = format!("{lead}{clean}");
            for form in [utf16(&text), text.into_bytes(), [lead.as_bytes(), &wrapped].concat()] {
                assert_eq!(scan(&form), scan(&clean), "{lead:?}");
                assert_eq!(missing(&form), None, "{lead:?}");
                assert_eq!(Format::of(&form), Some(format), "{lead:?}");
            }
        }
    }
}

#[test]
fn a_vendors_line_may_stand_before_each_interchange() {
    let second = order().replace("42", "43").replace("SELLER", "OTHERS");
    let clean = scan(format!("{}{INVOIC}{second}", order()));
    for lead in ["Exported by Vendor\r\n", "ISA file for you\n", "X\n", "Is it? Unable to say\n"] {
        let text = format!("{lead}{}\n{lead}{INVOIC}{lead}{second}{lead}", order());
        assert_eq!(scan(&text), clean, "{lead:?}");
        assert_eq!(missing(&text), None, "{lead:?}");
    }
}

#[test]
fn lower_case_is_read_and_only_codes_are_changed_to_upper_case() {
    let shown = |text: &str| {
        let found = scan(text).into_iter().filter(|(field, _)| !Field::is_link(field.name()));
        found.collect::<Vec<_>>()
    };
    for (clean, format) in documents() {
        let mut expected = shown(&clean);
        for (_, value) in expected.iter_mut().filter(|it| it.0 != Field::DocumentType) {
            value.make_ascii_lowercase();
        }
        for lead in ["", "Vendor\n"] {
            let text = format!("{lead}{}", clean.to_lowercase());
            assert_eq!(shown(&text), expected, "{text}");
            assert_eq!(missing(&text), None, "{text}");
            assert!(missing(&text[..text.len() - 20]).is_some(), "{text}");
            assert_eq!(Format::of(text.as_bytes()), Some(format));
        }
    }
    assert_eq!(scan(INVOIC.replace("UNB", "unb").replace("UNH", "Unh")), scan(INVOIC));
}

#[test]
fn a_word_after_a_stray_terminator_is_no_header_or_trailer() {
    let text = INVOIC.replace("RFF+VA:DE1", "FTX+AAI+++l'una, l'unzione, l'isa: l'unbo");
    assert_eq!(scan(&text), scan(INVOIC));
    assert_eq!(missing(&text[..text.find("UNT").unwrap()]), Some("UNZ"));
}

#[test]
fn a_file_with_a_vendors_line_may_be_cut_short_too() {
    for (clean, format) in documents() {
        let tag = if format == Format::X12 { "IEA" } else { "UNZ" };
        for length in "ISA*".len()..clean.len() - 1 {
            let cut = format!("Vendor\n{}", &clean[..length]);
            assert_eq!(missing(&cut), Some(tag), "{cut}");
        }
    }
}

#[test]
fn text_that_mentions_or_quotes_edi_is_not_edi() {
    let order = order();
    for text in [
        format!("Our header is\n{}\nRegards\n", &order[..106]),
        format!("Dear Sir, {order}{order}"),
        format!("id,content\n1,{order}\n"),
        format!("id;content\n1;\"{INVOIC}\"\n"),
        format!("insert into edi values ('{INVOIC}')"),
        format!("{{\"edi\": \"\\n{order}\"}}"),
        format!("<html>\n{order}\n</html>"),
        format!("order.edi\0\0\0\0ustar\0\0{order}"),
        "Each begins so:\nISA*00* and then the rest.\n".into(),
        "Segments:\nUNB+ is the header, isn't it?\nUNH follows".into(),
        "Segments:\nUNA:+.? '\nis the default\n".into(),
        "code,name\nISA,Savings\nUNB,University\nuna,one".into(),
        "isa,balance\n1,2\n".into(),
    ] {
        assert_eq!(scan(&text), [], "{text}");
        assert_eq!(missing(&text), None, "{text}");
        assert_eq!(Format::of(text.as_bytes()), None, "{text}");
    }
}

#[test]
fn the_search_ends_after_4_kib() {
    for filler in ["x", " "] {
        for (length, expected) in [(4096, &["850"][..]), (4097, &[])] {
            let text = format!("{}\n{}", filler.repeat(length - 1), order().repeat(9));
            assert_eq!(values(&scan(text), Field::DocumentType), expected, "{length}");
        }
    }
}

#[test]
fn xml_is_known_by_its_declaration_or_its_root() {
    let quoting = format!("<edi><![CDATA[\n{}\n]]></edi>", order());
    assert_eq!(scan(&quoting), []);
    for (text, is_xml) in [
        (&*quoting, true),
        ("<?xml version=\"1.0\"?><a/>", true),
        ("\u{feff}\r\n<?xml version='1.0'?>", true),
        ("<Order/>", true),
        ("<ns:Größe\n  xmlns:ns = 'urn:x'>1</ns:Größe>", true),
        ("<!-- a > b --><?style x?><!DOCTYPE a [<!ENTITY b \"c\">]>\n<a>&b;</a>", true),
        ("<!DOCTYPE html><html lang=\"en\"></html>", false),
        ("<?php echo 1; ?>", false),
        ("<ann@example.com> wrote", false),
        ("<not really xml>", false),
        ("<3", false),
        ("a <b/>", false),
        ("", false),
    ] {
        let expected = is_xml.then_some(Format::Xml);
        assert_eq!(Format::of(text.as_bytes()), expected, "{text}");
        assert_eq!(Format::of(&utf16(text)), expected, "in UTF-16: {text}");
    }
}
