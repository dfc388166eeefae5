use consign_edi::Field;

use crate::{INVOIC, order, scan, values, x12};

fn shown(input: &str) -> Vec<String> {
    let found = scan(input).into_iter().filter(|(field, _)| !Field::is_link(field.name()));
    found.map(|(field, value)| format!("{}={value}", field.name())).collect()
}

#[test]
fn an_x12_order_gives_its_parties_and_numbers() {
    let expected = [
        "edi_sender=BUYER",
        "edi_receiver=SELLER",
        "control_number=000000042",
        "group_control_number=42",
        "document_type=850",
        "message_control_number=0001",
        "business_number=PO-4711",
    ];
    assert_eq!(shown(&order()), expected);
}

#[test]
fn released_separators_are_data() {
    let expected = [
        "edi_sender=SELLER",
        "edi_receiver=BUYER",
        "control_number=REF7",
        "document_type=INVOIC",
        "message_control_number=M1",
        "business_number=INV+1':?",
        "business_number=PO-4711",
    ];
    assert_eq!(shown(INVOIC), expected);
}

#[test]
fn the_usage_is_named_only_where_an_interchange_is_a_test() {
    let (live, test) = (order(), order().replace("*P*>~", "*t*>~"));
    let edifact_test = INVOIC.replace("+REF7'UNH", "+REF7++++++1'UNH");
    for (text, expected) in [
        (live.clone(), &[][..]),
        (INVOIC.replace("+REF7'UNH", "+REF7++++1'UNH"), &[]),
        (test.repeat(2), &["test"]),
        (edifact_test.clone(), &["test"]),
        (format!("{live}{test}"), &["test", "production"]),
        (format!("{edifact_test}{live}"), &["test", "production"]),
    ] {
        assert_eq!(values(&scan(&text), Field::Usage), expected, "{text}");
    }
}

#[test]
fn a_test_beside_a_production_attachment_has_both_usages() {
    let scanned = |text: &str| {
        let mut scanner = consign_edi::Scanner::default();
        scanner.push(text.as_bytes());
        scanner.finish()
    };
    let (live, test) = (order(), order().replace("*P*>~", "*T*>~"));
    for (first, second, expected) in [
        (&*live, &*live, &[][..]),
        (&test, "a letter", &["test"]),
        (&live, &test, &["test", "production"]),
        (&test, &live, &["test", "production"]),
    ] {
        let mut found = scanned(first);
        found.append(&scanned(second));
        assert_eq!(values(&found.into_vec(), Field::Usage), expected);
    }
}

#[test]
fn each_document_gives_its_own_number_and_the_order_it_refers_to() {
    for (segments, expected) in [
        ("BAK*00*AD*P1*20260101~", &["P1"][..]),
        ("BCH*04*SA*P1***20260101~", &["P1"]),
        ("BCA*04*AC*P1~", &["P1"]),
        ("BIG*20260101*I1*20251201*P1~REF*PO*P2~REF*POX*NO~", &["I1", "P1", "P2"]),
        ("BSN*00*S1*20260101*1200~HL*1**O~PRF*P1~HL*2**O~PRF*P2~PRF*P1~", &["S1", "P1", "P2"]),
        ("G01*20260101*I1**P1~", &["I1", "P1"]),
        ("W05*N*O1*P1~", &["O1", "P1"]),
        ("B2**SCAC**S1**PP~B2A*00*LT~", &["S1"]),
        ("B3**I1*S1*PP**20260101*100~B3A*NO*NO~", &["I1", "S1"]),
        ("B10*PRO1*S1*SCAC~", &["PRO1", "S1"]),
        ("ST*820*1~BPR*C*9*C*ACH~TRN*1*PAY1~RMR*IV*I1**4~RMR*IV*I2**5~", &["PAY1", "I1", "I2"]),
        ("ST*824*1~BGN*00*A1*20260101~OTI*TR*IV*I1~", &["A1", "I1"]),
        ("BFR*05*F1*R1*DL*A*20260101*20260301*20260101***P1~", &["F1", "R1", "P1"]),
        ("BSS*05*D1*20260101*DL*20260101*20260108*R1***P1~", &["D1", "R1", "P1"]),
        ("ST*834*1~BGN*00*NO*20260101~ST*270*2~TRN*1*NO~", &[]),
        ("W06*F*O1*20260101*S1**P1~", &["O1", "P1"]),
        ("BEG*00*SA*A>B~BEGX*00*SA*NO~", &["A>B"]),
    ] {
        let found = scan(x12("A", "B", "XX", 1, &format!("ST*000*1~{segments}SE*2*1~")));
        assert_eq!(values(&found, Field::BusinessNumber), expected, "{segments}");
    }
}

#[test]
fn each_interchange_of_a_file_has_its_own_separators() {
    let other = x12("A", "B", "IN", 43, "ST*810*7~BIG*20260101*I~1~SE*3*7~");
    let other = other.replace('*', "|").replace('~', "\n").replace("I\n1", "I~1");
    let advised = "UNA|^,\\ !UNB^UNOA|3^C^D^260101|1200^R8!UNH^1^DESADV|D!BGM^351^S'1!UNZ^1^R8!";
    let plain =
        "UNB+UNOA:3+E+F+260101:1200+R9'UNG+ORDERS+E+F+260101:1200+G9+UN'UNH+1+ORDERS:D'BGM+220+O9'";
    let found = scan(format!("{}\r\n\u{feff}{other}\n{advised}{plain}", order()));
    assert_eq!(values(&found, Field::ControlNumber), ["000000042", "000000043", "R8", "R9"]);
    assert_eq!(values(&found, Field::GroupControlNumber), ["42", "43", "G9"]);
    assert_eq!(values(&found, Field::DocumentType), ["850", "810", "DESADV", "ORDERS"]);
    assert_eq!(values(&found, Field::BusinessNumber), ["PO-4711", "I~1", "S'1", "O9"]);
}

#[test]
fn other_content_gives_nothing() {
    let table = "ISA,name,street,town,code,land,phone,fax,mail,site,a,b,c,d,e,f,:;\nGS,1,2,3\n";
    let quoted = format!("Dear Sir, {}", order());
    for input in
        ["", "I", "ISAAC", "ISA 2026 report", "UNA: hello", "UNBELIEVABLE", "<a/>", table, &quoted]
    {
        assert_eq!(scan(input), [], "{input}");
    }
}

#[test]
fn a_file_that_is_cut_short_gives_no_value_that_is() {
    for whole in [&order(), INVOIC] {
        let all = scan(whole);
        for end in 0..whole.len() {
            let found = scan(&whole[..end]).into_iter().filter(|it| it.0 != Field::Envelope);
            found.for_each(|it| assert!(all.contains(&it), "{it:?} at {end}"));
        }
    }
}
