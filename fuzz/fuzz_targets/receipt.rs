//! Parses and judges a receipt. The seeds sign only refusals, so none may confirm as signed.

#![no_main]

use std::sync::LazyLock;

use consign_as2::*;
use consign_fuzz::headers_and_body;
use consign_fuzz::parties::{MESSAGE_ID, NOW, documents, policy};

static EXPECTED: LazyLock<ExpectedMic> =
    LazyLock::new(|| pack(&Outbound::new("A", "B", MESSAGE_ID, NOW), &documents()[..1]).unwrap().1);

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (headers, body) = headers_and_body(input);
    let _ = (may_be_receipt(&headers), is_receipt(&headers, body));
    if let Ok((receipt, _)) = Receipt::parse_with_signed_bytes(&headers, body, &policy()) {
        let _ = (receipt.answers(MESSAGE_ID), receipt.judge(&EXPECTED, false));
        assert!(!matches!(receipt.judge(&EXPECTED, true), Verdict::Confirmed(_)), "{receipt:?}");
    }
});
