//! Each limit lets its last value through and refuses the next.

use consign_as2::*;

use crate::support::*;

#[test]
fn inflated_size_is_limited() {
    let inner = entity("text/plain", &[b'x'; 100_000]);
    let with_limit = |limit: usize| {
        receive(&compressed(&inner), Policy { inflated_bytes_max: limit as u64, ..policy() })
    };
    assert!(with_limit(inner.len()).is_ok());
    assert_refused(
        with_limit(inner.len() - 1),
        Reason::DecompressionFailed,
        "inflates to more than",
    );
}

#[test]
fn one_push_gives_a_bounded_amount_however_well_it_was_compressed() {
    let zeros = vec![0; 6 * PUSH_OUTPUT_MAX];
    let packed = encrypted(&entity_of(&compressed(&entity("a/b", &zeros))));
    let (mut unpacker, mut parts) =
        (Unpacker::new(&request_of(&packed), policy()), Vec::<Part>::new());
    let (mut rest, mut given) = (&packed.body[..], 0);
    while !rest.is_empty() {
        rest = &rest[unpacker.push(rest, &mut parts)..];
        let total = parts.first().map_or(0, |part| part.content.len());
        assert!(total - given <= PUSH_OUTPUT_MAX);
        given = total;
    }
    unpacker.finish(&mut parts).unwrap();
    assert!(parts[0].content == zeros);
}

#[test]
fn a_large_message_is_written_and_read_as_it_comes() {
    const HELD_MAX: usize = 1 << 20;
    let (piece, pieces) = (random_bytes(64 << 10), 48);
    let mut packer = Packer::new(
        &outbound(true, true, Compression::BeforeSigning),
        &[order(b"").remove(0).info],
    )
    .unwrap();
    let request = Request::new(packer.headers().clone()).unwrap();
    let (mut unpacker, mut parts) = (Unpacker::new(&request, strict_policy()), Vec::<Part>::new());
    let mut relay = |wire: Vec<u8>| {
        let mut rest = &wire[..];
        while !rest.is_empty() {
            rest = &rest[unpacker.push(rest, &mut parts)..];
        }
        parts.first().map_or(0, |part| part.content.len())
    };
    for count in 1..=pieces {
        let mut wire = Vec::new();
        packer.push(&piece, &mut wire).unwrap();
        assert!(count * piece.len() - relay(wire) <= HELD_MAX);
    }
    let mut wire = Vec::new();
    let expected = packer.finish(&mut wire).unwrap();
    relay(wire);
    assert_eq!(&unpacker.finish(&mut parts).unwrap().mic, expected.exact());
    assert!(parts[0].content == piece.repeat(pieces));
}

#[test]
fn no_layer_may_come_twice() {
    let (ours, _) =
        pack(&outbound(true, false, Compression::BeforeSigning), &order(ORDER)).unwrap();
    for twice in [signed(&entity_of(&ours)), compressed(&entity_of(&ours))] {
        assert_refused(receive(&twice, policy()), Reason::UnexpectedProcessingError, "twice");
    }
    let twice = encrypted(&entity_of(&encrypted(ORDER)));
    assert_refused(receive(&twice, policy()), Reason::DecryptionFailed, "twice");
}

#[test]
fn attachments_are_limited() {
    let with = |count| {
        let body = "--p\r\n\r\nx\r\n".repeat(count) + "--p--";
        receive(&message("multipart/related; boundary=p", body), policy())
    };
    assert_eq!(with(PARTS_MAX).unwrap().1.len(), PARTS_MAX);
    assert_refused(
        with(PARTS_MAX + 1),
        Reason::UnexpectedProcessingError,
        "limit of 1000 attachments",
    );
    assert_refused(with(0), Reason::UnexpectedProcessingError, "no parts");
}

#[test]
fn a_parts_headers_are_limited() {
    let with = |bytes: usize| {
        let content_type = "x".repeat(bytes - entity("", b"").len());
        receive(&signed(&entity(&content_type, ORDER)), policy())
    };
    assert!(with(HEADER_BYTES_MAX).is_ok());
    assert_refused(
        with(HEADER_BYTES_MAX + 1),
        Reason::UnexpectedProcessingError,
        "headers of a MIME part",
    );
}

#[test]
fn a_signature_is_limited() {
    let body = multipart_signed(b"\r\nx", &vec![b'0'; 3 * FRAME_BYTES_MAX], "\r\n");
    assert_refused(
        receive(&message(SIGNED, body), policy()),
        Reason::AuthenticationFailed,
        "pass the limit",
    );
}

#[test]
fn a_receipt_is_limited() {
    let outcome = Receipt::parse(&Headers::new(), &vec![b'x'; RECEIPT_BYTES_MAX + 1], &policy());
    assert_eq!(outcome.unwrap_err(), ReceiptError::TooLarge);
}
