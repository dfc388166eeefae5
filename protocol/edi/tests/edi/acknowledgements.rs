use consign_edi::{Acknowledgement, Envelope, Field, Outcome};

use crate::{INVOIC, order, scan, values, x12};

/// What `answer` says of `original`, if it answers that.
fn verdict(original: &str, answer: &str) -> Option<Outcome> {
    let (original, answer) = (scan(original), scan(answer));
    let answer = Acknowledgement::parse(values(&answer, Field::Acknowledgement).first()?).unwrap();
    let envelopes = values(&original, Field::Envelope).into_iter();
    let envelope =
        envelopes.map(|it| Envelope::parse(it).unwrap()).find(|it| it.key == answer.key)?;
    assert!(original.iter().any(|(_, value)| value == answer.control_number()));
    Some(answer.outcome_for(&envelope))
}

fn functional(segments: &str) -> String {
    x12("SELLER", "BUYER", "FA", 9, &format!("ST*997*1~{segments}SE*4*1~"))
}

#[test]
fn a_997_or_999_gives_its_verdict_on_a_group() {
    for (segments, expected) in [
        ("AK9*A*1*1*1~", Some(Outcome::Accepted)),
        ("AK2*850*0001~AK5*E~AK9*E*1*1*1~", Some(Outcome::AcceptedWithErrors)),
        ("AK2*850*0001~AK5*R*5~AK9*P*2*2*1~", Some(Outcome::PartlyAccepted)),
        ("AK2*850*0001~IK5*R*5~AK9*A*2*2*1~", Some(Outcome::PartlyAccepted)),
        ("AK2*850*0001~AK5*R*5~AK9*P*1*1*0~", Some(Outcome::Rejected)),
        ("AK9*R*1*1*0~", Some(Outcome::Rejected)),
        ("AK9*M*1*1*0~", Some(Outcome::Rejected)),
        ("AK2*850*0001~AK5*A~", None),
    ] {
        let answer = functional(&format!("AK1*PO*42~{segments}"));
        assert_eq!(verdict(&order(), &answer), expected, "{segments}");
        assert_eq!(verdict(&order(), &answer.replace("ST*997", "ST*999")), expected, "{segments}");
    }
}

#[test]
fn only_the_same_number_function_and_parties_match() {
    let answer = functional("AK1*PO*42~AK9*A*1*1*1~");
    assert!(verdict(&order(), &answer.replace("PO*42", "PO*000042")).is_some());
    assert!(verdict(&order().replace("1200*42*", "1200*0042*"), &answer).is_some());
    for (right, wrong) in [
        ("PO*42", "PO*43"),
        ("PO*42", "IN*42"),
        ("ZZ*SELLER", "ZZ*SELLEX"),
        ("FA*SELLER", "FA*BRANCH"),
        ("SELLER*BUYER", "BUYER*SELLER"),
    ] {
        assert_eq!(verdict(&order(), &answer.replace(right, wrong)), None, "{wrong}");
    }
}

#[test]
fn a_ta1_gives_its_verdict_on_an_interchange() {
    let answer = format!("{}TA1*000000042*260101*1200*R*006~IEA*0*9~", &functional("")[..106]);
    assert_eq!(verdict(&order(), &answer), Some(Outcome::Rejected));
    assert_eq!(values(&scan(&answer), Field::DocumentType), ["TA1"]);
}

#[test]
fn a_contrl_gives_its_verdict_on_an_interchange() {
    let two = INVOIC.replace("UNZ+1", "UNH+M2+INVOIC:D:96A:UN'UNT+2+M2'UNZ+2");
    for (original, segments, expected) in [
        (INVOIC, "SELLER:14+BUYER:14+7'", Some(Outcome::Accepted)),
        (INVOIC, "SELLER:14+BUYER:14+8'", Some(Outcome::Received)),
        (INVOIC, "SELLER:14+BUYER:14+4+12'", Some(Outcome::Rejected)),
        (INVOIC, "SELLER:14+BUYER:14+7'UCM+M1+INVOIC:D:96A:UN+4'", Some(Outcome::Rejected)),
        (&two, "SELLER:14+BUYER:14+7'UCM+M1+INVOIC:D:96A:UN+4'", Some(Outcome::PartlyAccepted)),
        (INVOIC, "OTHER:14+BUYER:14+7'", None),
    ] {
        let answer = format!(
            "UNB+UNOA:3+BUYER+SELLER+260101:1300+C1'UNH+1+CONTRL:D:3:UN'UCI+REF7+{segments}"
        );
        assert_eq!(verdict(original, &answer), expected, "{segments}");
    }
}

#[test]
fn the_stored_forms_are_frozen() {
    let found = scan(functional("AK1*PO*42~AK5*R~AK9*P*2*2*1~"));
    let envelopes = ["i\t000000009\tSELLER\tBUYER\t", "g\t9\tFA\tSELLER\tBUYER\tSELLER\tBUYER\t"];
    assert_eq!(values(&found, Field::Envelope), envelopes);
    let answer = "997\tpartly_accepted\t1\tg\t42\tPO\tBUYER\tSELLER\tBUYER\tSELLER";
    assert_eq!(values(&found, Field::Acknowledgement), [answer]);
}
