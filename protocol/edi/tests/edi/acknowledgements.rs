use consign_edi::{Acknowledgement, Envelope, Field, Outcome};

use crate::{INVOIC, order, scan, values, x12};

/// What `answer` says of `original`, if it answers that.
fn verdict(original: &str, answer: &str) -> Option<Outcome> {
    let (original, answer) = (scan(original), scan(answer));
    let answer = Acknowledgement::parse(values(&answer, Field::Acknowledgement).first()?).unwrap();
    let envelopes = values(&original, Field::Envelope);
    let (envelope, spelling) = answer.spellings().into_iter().find_map(|spelling| {
        let mut envelopes = envelopes.iter().map(|it| Envelope::parse(it).unwrap());
        Some((envelopes.find(|it| answer.answers(it, &spelling))?, spelling))
    })?;
    assert!(original.iter().any(|(_, value)| *value == spelling));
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
        ("AK2*850*0001~AK5*R*5~AK9*A*1*1*1~", Some(Outcome::Rejected)),
        ("AK2*850*1~IK5*R~AK2*850*2~IK5*R~AK9*E*2*2*0~", Some(Outcome::Rejected)),
        ("AK2*850*0001~AK5*E~AK9*A*1*1*1~", Some(Outcome::AcceptedWithErrors)),
        ("AK2*850*0001~AK5*E~AK9*E*1*1*0~", Some(Outcome::AcceptedWithErrors)),
        ("AK9*E*1*1*0~", Some(Outcome::Rejected)),
        ("AK9*E*2*2*1~", Some(Outcome::PartlyAccepted)),
        ("AK9*A*1*1*0~", Some(Outcome::Accepted)),
        ("ak2*850*0001~ak5*r~ak9*p*1*1*0~", Some(Outcome::Rejected)),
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
    for written in ["42", "0042", "   42", "0000000042"] {
        let answer = answer.replace("000000042", written);
        for padded in ["000000042", "42", "042      "] {
            let original = order().replace("000000042", padded);
            assert_eq!(verdict(&original, &answer), Some(Outcome::Rejected), "{written} {padded}");
        }
    }
    assert_eq!(verdict(&order(), &answer.replace("000000042", "420")), None);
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

/// Group 1 has one message, and group 2 has two.
const GROUPED: &str = "UNB+UNOA:3+A+B+260101:1200+7'UNG+ORDERS+A+B+260101:1200+01'UNH+1+ORDERS'\
    UNG+ORDERS+A+B+260101:1200+2'UNH+2+ORDERS'UNH+3+ORDERS'UNZ+2+7'";

fn contrl(verdicts: &str) -> String {
    format!("UNB+UNOA:3+B+A+260101:1300+C1'UNH+1+CONTRL:D:3:UN'UCI+7+A+B+7'{verdicts}")
}

#[test]
fn a_contrl_that_leaves_no_message_accepted_is_a_rejection() {
    for (verdicts, expected) in [
        ("UCF+1+A+B+4'", Outcome::PartlyAccepted),
        ("UCF+2+A+B+4'", Outcome::PartlyAccepted),
        ("UCF+2+A+B+4'UCF+2+A+B+4'", Outcome::PartlyAccepted),
        ("UCF+2+A+B+4'UCM+2+ORDERS+4'UCM+3+ORDERS+4'", Outcome::PartlyAccepted),
        ("UCF+1+A+B+4'UCF+2+A+B+7'UCM+2+ORDERS+4'UCM+2+ORDERS+4'", Outcome::PartlyAccepted),
        ("UCF+2+A+B+3'", Outcome::PartlyAccepted),
        ("UCF+01+A+B+4'UCF+2+A+B+4'", Outcome::Rejected),
        ("UCF+1+A+B+7'UCM+1+ORDERS+4'UCF+002+A+B+4'", Outcome::Rejected),
        ("UCF+1+A+B+4'UCF+2+A+B+7'UCM+2+ORDERS+4'UCM+3+ORDERS+4'", Outcome::Rejected),
        ("UCF+1+A+B+7'UCM+1+ORDERS+2'", Outcome::AcceptedWithErrors),
        ("UCF+1+A+B+7'UCF+2+A+B+7'", Outcome::Accepted),
    ] {
        assert_eq!(verdict(GROUPED, &contrl(verdicts)), Some(expected), "{verdicts}");
    }
}

#[test]
fn what_was_stored_without_lists_of_groups_is_still_read() {
    let found = scan(contrl("UCF+1+A+B+4'"));
    for (envelope, answer, expected) in [
        ("i\t7\tA\tB\t2", "CONTRL\tpartly_accepted\t2\ti\t7\tA\tB", Outcome::Rejected),
        ("i\t7\tA\tB\t1", values(&found, Field::Acknowledgement)[0], Outcome::Rejected),
        ("i\t000000007\tA\tB\t", "TA1\taccepted\t0\ti\t7\tA\tB", Outcome::Accepted),
    ] {
        let envelope = Envelope::parse(envelope).unwrap();
        let answer = Acknowledgement::parse(answer).unwrap();
        assert!(answer.spellings().iter().any(|it| answer.answers(&envelope, it)), "{answer:?}");
        assert_eq!(answer.outcome_for(&envelope), expected, "{answer:?}");
    }
}

#[test]
fn the_stored_forms_are_frozen() {
    let found = scan(functional("AK1*PO*42~AK5*R~AK9*P*2*2*1~"));
    let envelopes = ["i\t000000009\tSELLER\tBUYER\t", "g\t9\tFA\tSELLER\tBUYER\tSELLER\tBUYER\t"];
    assert_eq!(values(&found, Field::Envelope), envelopes);
    let answer = "997\tpartly_accepted\t1\tg\t42\tPO\tBUYER\tSELLER\tBUYER\tSELLER";
    assert_eq!(values(&found, Field::Acknowledgement), [answer]);
    assert_eq!(values(&scan(GROUPED), Field::Envelope), ["i\t7\tA\tB\t3\x1f1\x1f1\x1f2\x1f2"]);
    let answer = "CONTRL\tpartly_accepted\t1\x1f2\ti\t7\tA\tB";
    assert_eq!(values(&scan(contrl("UCF+2+A+B+4'")), Field::Acknowledgement), [answer]);
}
