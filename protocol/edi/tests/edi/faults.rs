//! Rejections in words.

use consign_edi::{Acknowledgement, Envelope, FaultReader, Field, Inspector, Outline};

use crate::{scan, values, x12};

fn inspect(inspector: &mut impl Inspector, document: &str, piece_bytes: usize) {
    document.as_bytes().chunks(piece_bytes).for_each(|piece| inspector.push(piece));
    inspector.end_document();
}

/// What the first verdict in `answer` says of `sent`, whatever the size of the pieces.
fn explain(sent: &str, answer: &str) -> Vec<String> {
    let (envelopes, verdicts) = (scan(sent), scan(answer));
    let verdict = Acknowledgement::parse(values(&verdicts, Field::Acknowledgement)[0]).unwrap();
    let mut envelopes = values(&envelopes, Field::Envelope).into_iter().filter_map(Envelope::parse);
    let envelope = envelopes.find(|it| it.unpadded_key() == verdict.unpadded_key()).unwrap();
    let [whole, bytewise] = [usize::MAX, 1].map(|piece_bytes| {
        let (mut faults, mut outline) = (FaultReader::default(), Outline::default());
        inspect(&mut faults, answer, piece_bytes);
        outline.ask_about(&envelope, faults.faults_of(verdict.key));
        inspect(&mut outline, sent, piece_bytes);
        outline.explain(&envelope, verdict.outcome_for(&envelope))
    });
    assert_eq!(whole, bytewise);
    whole
}

fn invoices(count: u32) -> String {
    let set = |it| format!("ST*810*{it:04}~BIG*20260101*INV-{it}**PO-1~IT1*1*X~SE*4*{it:04}~");
    x12("SELLER", "BUYER", "IN", 42, &String::from_iter((1..=count).map(set)))
}

fn answer(body: &str) -> String {
    x12("BUYER", "SELLER", "FA", 9, &format!("ST*999*1~AK1*IN*42~{body}SE*9*1~"))
}

#[test]
fn a_997_or_999_names_invoice_segment_and_element() {
    const SECOND: &str = "invoice INV-2 (810, ST02 0002)";
    for (body, expected) in [
        ("AK9*A*2*2*2~", &[][..]),
        (
            "AK2*810*0002~AK3*IT1*3*IT1*8~AK4*2*358*6*X~AK4*3>2**1~AK5*R*5*4~AK9*P*2*2*1~",
            &[
                ", segment 3 (IT1), loop IT1, element IT102: the value has a character that is not valid (it is \"X\")",
                ", segment 3 (IT1), loop IT1, element IT103-2: the element is required, and missing",
                ": the number of segments in SE01 is wrong",
            ],
        ),
        (
            "AK2*810*2~AK3*TDS*4**3~AK5*R*5~AK9*P*2*2*1~",
            &[", segment 4 (TDS): the segment is required, and missing"],
        ),
        ("AK2*810*0002~AK5*R~AK9*P*2*2*1~", &[": rejected, with no reason given"]),
        (
            "AK2*810*0002~AK5*R*77~AK9*P*2*2*1~",
            &[": error code 77, which the partner must explain"],
        ),
        (
            "AK2*810*0002~IK3*IT1*3**8~CTX*CLM01>C7~IK4*4**I9~CTX*SITUATIONAL TRIGGER*BIG*2**4~IK5*R*I5~AK9*P*2*2*1~",
            &[
                ", segment 3 (IT1), for CLM01 C7, element IT104, given element BIG04 in segment 2: the implementation guide requires the element in this case, and it is missing",
            ],
        ),
    ] {
        let expected = Vec::from_iter(expected.iter().map(|rest| format!("{SECOND}{rest}")));
        assert_eq!(explain(&invoices(2), &answer(body)), expected, "{body}");
    }
}

#[test]
fn a_fault_of_the_group_names_its_first_documents() {
    assert_eq!(
        explain(&invoices(5), &answer("AK9*R*5*5*0*2~")),
        ["group 42 with invoice INV-1 (810, ST02 0001), invoice INV-2 (810, ST02 0002), invoice \
          INV-3 (810, ST02 0003) and 2 more: the partner does not support the version in GS08"]
    );
    assert_eq!(
        explain(&invoices(1), &answer("AK9*R*1*1*0~")),
        ["group 42 with invoice INV-1 (810, ST02 0001): rejected, with no reason given"]
    );
}

#[test]
fn an_order_number_does_not_pass_for_a_missing_invoice_number() {
    let sent = invoices(1).replace("INV-1", "");
    let said = explain(&sent, &answer("AK2*810*0001~AK3*BIG*2~AK4*2**1~AK5*R~AK9*R*1*1*0~"));
    assert!(
        said[0].starts_with("invoice (810, ST02 0001), segment 2 (BIG), element BIG02"),
        "{said:?}"
    );
}

#[test]
fn faults_are_bounded_and_those_that_reject_come_first() {
    let set = |number: u32, verdict| {
        format!("AK2*810*{number:04}~{}AK5*{verdict}~", "AK3*IT1*3**2~".repeat(100))
    };
    let tolerated = String::from_iter((1..=30).map(|number| set(number, "E")));
    let said =
        explain(&invoices(31), &answer(&format!("{tolerated}{}AK9*P*31*31*30~", set(31, "R"))));
    assert_eq!(said.len(), 21);
    assert!(
        said[..5].iter().all(|it| it.contains("INV-31") && !it.contains("accepted")),
        "{said:?}"
    );
    assert!(said[5].contains("INV-1 ") && said[5].ends_with("but it is accepted"), "{said:?}");
    assert_eq!(said[20], "3080 more faults are in the acknowledgement itself");
}

#[test]
fn a_contrl_is_read_at_each_of_its_levels() {
    let sent = "UNB+UNOA:3+S+B+260101:1200+R1'\
        UNG+INVOIC+S+B+260101:1200+G1'UNH+1+INVOIC:D:96A:UN'BGM+380+F1'UNT+3+1'UNE+1+G1'\
        UNG+INVOIC+S+B+260101:1200+G2'UNH+1+INVOIC:D:96A:UN'BGM+380+F2'MOA+9:X'UNT+4+1'UNE+1+G2'UNZ+2+R1'";
    const WHOLE: &str =
        "interchange R1 with invoice F1 (INVOIC, UNH 1), invoice F2 (INVOIC, UNH 1)";
    const SECOND: &str = "invoice F2 (INVOIC, UNH 1)";
    for (body, subject, rest) in [
        (
            "4+23+UNB+3:1'",
            WHOLE,
            ", segment UNB, element 3 counting the tag, component 1: the sender in UNB is unknown",
        ),
        (
            "7'UCF+G2+S+B+4+29+UNE'",
            WHOLE,
            ", segment UNE, group G2: the count in the trailer is wrong",
        ),
        ("7'UCF+G2+S+B+4'", WHOLE, ", group G2: rejected, with no reason given"),
        ("7'UCF+G2+S+B+7'UCM+1+INVOIC+4+26'", SECOND, ": the partner has had it before"),
        (
            "7'UCF+G2+S+B+4'UCM+1+INVOIC+4'UCS+2+13'",
            SECOND,
            ", segment 2 (BGM): a required segment is missing after it",
        ),
        (
            "7'UCF+G2+S+B+7'UCM+1+INVOIC+4'UCS+3'UCD+39+2'",
            SECOND,
            ", segment 3 (MOA), element 2 counting the tag: the value is too long",
        ),
    ] {
        let contrl = format!("UNB+UNOA:3+B+S+260101:1201+C1'UNH+1+CONTRL:D:3:UN'UCI+R1+S+B+{body}");
        assert_eq!(explain(sent, &contrl), [format!("{subject}{rest}")], "{body}");
    }
}
