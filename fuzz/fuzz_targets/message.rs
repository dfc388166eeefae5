//! Unpacks an AS2 request whole and in pieces, which must agree, and answers it.
//! A verified signature must never vouch for a document that no seed signs.

#![no_main]

use consign_as2::*;
use consign_fuzz::parties::{NOW, documents, policy};
use consign_fuzz::{headers_and_body, piece_size_and_rest};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((size, request)) = piece_size_and_rest(input) else { return };
    let (headers, body) = headers_and_body(request);
    let _ = is_receipt(&headers, body);
    let Ok(request) = Request::new(headers) else { return };
    let answer = match (receive(&request, body, usize::MAX), receive(&request, body, size)) {
        (Ok((whole, parts)), Ok((pieces, same_parts))) => {
            assert_eq!((&whole.mic, whole.summary()), (&pieces.mic, pieces.summary()));
            assert_eq!(parts, same_parts);
            if whole.signature.as_ref().is_some_and(|found| found.form == SignedForm::Exact) {
                assert!(parts.iter().all(|part| documents().contains(part)), "{parts:?}");
            }
            whole.answer()
        }
        (Err(failure), Err(_)) => failure.answer,
        (whole, pieces) => panic!("whole: {whole:?}\nin pieces of {size}: {pieces:?}"),
    };
    // Whatever the sender's headers hold, it cannot change what our receipt says.
    if let Ok(reply) = build_receipt(&request, &answer, None, "<2@receiver.example>", NOW) {
        let receipt = Receipt::parse(&reply.headers, &reply.body, &policy()).unwrap();
        assert_eq!(receipt.disposition, answer.disposition);
        assert!(reply.headers.iter().all(|(_, value)| !value.contains(['\r', '\n'])));
    }
});

fn receive(request: &Request, body: &[u8], size: usize) -> Result<(Unpacked, Vec<Part>), Failure> {
    let policy = Policy { mic_as_requested: body.len().is_multiple_of(2), ..policy() };
    let (mut unpacker, mut parts) = (Unpacker::new(request, policy), Vec::new());
    for mut piece in body.chunks(size) {
        while !piece.is_empty() {
            piece = &piece[unpacker.push(piece, &mut parts)..];
        }
    }
    unpacker.finish(&mut parts).map(|unpacked| (unpacked, parts))
}
