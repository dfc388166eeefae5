use consign_edi::Field;

use crate::{INVOIC, order, scan, scan_in_pieces, values, x12};

#[test]
fn values_past_the_limit_are_left_out_and_that_is_said() {
    let limit = Field::BusinessNumber.values_max();
    for (count, overflow) in [(limit, &[][..]), (limit + 1, &["business_number"])] {
        let sets: String = (0..count).map(|n| format!("ST*850*1~BEG*00*SA*P{n}~SE*3*1~")).collect();
        let found = scan(x12("A", "B", "PO", 1, &format!("{sets}ST*850*1~BEG*00*SA*P0~ST*860*1~")));
        assert_eq!(values(&found, Field::BusinessNumber).len(), limit);
        assert_eq!(values(&found, Field::Overflow), overflow);
        assert_eq!(values(&found, Field::DocumentType), ["850", "860"]);
    }
}

#[test]
fn an_overlong_segment_or_value_hides_nothing_after_it() {
    let (long, longer) = ("9".repeat(141), "9".repeat(5000));
    let sets = format!("ST*850*1~BEG*00*SA*{long}~BEG*00*SA*{longer}~BEG*00*SA*A\tB~BEG*00*SA*P1~");
    assert_eq!(values(&scan(x12("A", "B", "PO", 1, &sets)), Field::BusinessNumber), ["P1"]);
}

#[test]
fn damaged_input_gives_the_same_however_it_is_cut() {
    let clean = format!("{}{INVOIC}{}", order(), order().replace('~', "\n"));
    let mut random = fastrand::Rng::with_seed(8);
    for _ in 0..3000 {
        let mut input = clean.clone().into_bytes();
        for _ in 0..random.usize(1..12) {
            let (at, telling) = (random.usize(..input.len()), b"*~>+:?'\r\n \0\xc2\xffISAUNB");
            let byte = telling[random.usize(..telling.len())];
            match random.u8(..3) {
                0 => input[at] = byte,
                1 => input.insert(at, byte),
                _ => drop(input.drain(at..input.len().min(at + random.usize(1..9)))),
            }
        }
        let (whole, size) = (scan_in_pieces([&input[..]]), random.usize(1..20));
        assert_eq!(scan_in_pieces(input.chunks(size)), whole, "{}", input.escape_ascii());
    }
}
