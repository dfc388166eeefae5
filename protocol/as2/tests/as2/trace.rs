//! Traces rebuild their entity exactly, and are small where the documents stand in it.

use consign_as2::{SignedForm, Trace, Tracer};

/// Gives a tracer each frame and then its document, in pieces. Returns the bytes that it keeps.
fn kept_bytes(
    parts: &[(&[u8], &[u8])],
    in_entity: impl Fn(&[u8]) -> Vec<u8>,
    piece: usize,
) -> usize {
    let (mut tracer, mut entity, mut spilled) = (Tracer::default(), Vec::new(), Vec::new());
    for (frame, document) in parts {
        tracer.entity(frame);
        entity.extend_from_slice(frame);
        tracer.start_part();
        for piece in document.chunks(piece) {
            tracer.entity(&in_entity(piece));
            entity.extend(in_entity(piece));
            tracer.payload(piece);
            spilled.extend(tracer.spill());
        }
    }
    let stored = tracer.finish(SignedForm::Exact, None).unwrap().to_bytes();
    let (trace, mut rebuilt) = (Trace::from_bytes(&stored).unwrap(), Vec::new());
    trace.rebuild(&spilled[..], |part| Ok(parts[part].1), &mut rebuilt).unwrap();
    assert!(rebuilt == entity, "by {piece}");
    stored.len() + spilled.len()
}

#[test]
fn documents_are_left_out_however_they_are_cut_and_whatever_they_hold() {
    let varied: Vec<u8> = (0..20_000_u32).flat_map(u32::to_le_bytes).collect();
    let (same, frame) = (vec![b'-'; 50_000], [b'-'; 100]);
    let parts =
        [(&frame[..], &same[..]), (b"A: 1\r\n\r\n", b"A"), (b"\r\n", b""), (b"\r\n", &varied)];
    for piece in [1, 63, 64, 65, 4096, 100_000] {
        assert!(kept_bytes(&parts, <[u8]>::to_vec, piece) < 400, "by {piece}");
        let encoded = |piece: &[u8]| piece.iter().map(|byte| !byte).collect();
        assert!(kept_bytes(&parts, encoded, piece) > 129_000, "by {piece}");
    }
}

#[test]
fn the_stored_form_is_frozen() {
    let mut tracer = Tracer::default();
    tracer.entity(b"<\ndoc>");
    tracer.start_part();
    tracer.payload(b"doc");
    let trace = tracer.finish(SignedForm::CrlfThroughout, Some(b"SIG".to_vec())).unwrap();
    let numbers = [1, 3, 2, 0, 0, 3].map(u64::to_le_bytes);
    let stored = [b"\x01\x02", numbers.as_flattened(), b"SIG<\n>"].concat();
    assert_eq!(trace.to_bytes(), stored);
    assert_eq!(Trace::from_bytes(&stored[..20]), None);
    let (trace, mut rebuilt) = (Trace::from_bytes(&stored).unwrap(), Vec::new());
    trace.rebuild(&b""[..], |_| Ok(&b"doc"[..]), &mut rebuilt).unwrap();
    assert_eq!(rebuilt, b"<\r\ndoc>");
    assert!(trace.rebuild(&b""[..], |_| Ok(&b"do"[..]), &mut rebuilt).is_err());
}

#[test]
fn every_signed_form_is_read_back() {
    use SignedForm::{CrlfForEveryBreak, CrlfHeaders, CrlfThroughout, Exact};
    for (code, form) in (0..).zip([Exact, CrlfHeaders, CrlfThroughout, CrlfForEveryBreak]) {
        let stored = Tracer::default().finish(form, Some(b"SIG".to_vec())).unwrap().to_bytes();
        assert_eq!((stored[1], Trace::from_bytes(&stored).unwrap().form), (code, form));
    }
}
