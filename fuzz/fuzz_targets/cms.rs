//! Reads a BER structure whole and in pieces, which must agree, then opens it as its kind says.

#![no_main]

use consign_cms::*;
use consign_fuzz::parties::{EC, INFLATED_BYTES_MAX, RSA, documents};
use consign_fuzz::piece_size_and_rest;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((size, ber)) = piece_size_and_rest(input) else { return };
    let (whole, pieces) = (read(ber, usize::MAX), read(ber, size));
    assert_eq!(format!("{whole:?}"), format!("{pieces:?}"));
    let Ok((frame, content)) = whole else { return };
    let _ = match frame.kind() {
        Ok(Kind::Signed) => verify(frame),
        Ok(Kind::Enveloped | Kind::AuthEnveloped) => decrypt(&frame, &content, size),
        Ok(Kind::Compressed) => inflate(&frame, &content, size),
        Err(error) => Err(error),
    }
    .map_err(|error| error.to_string());
});

fn read(ber: &[u8], size: usize) -> Result<(Frame, Vec<u8>), Error> {
    let (mut reader, mut content) = (Reader::default(), Vec::new());
    for mut piece in ber.chunks(size) {
        while let Some(event) = reader.next(&mut piece)? {
            if let Event::Content(bytes) = event {
                content.extend(bytes);
            }
        }
    }
    Ok((reader.finish()?, content))
}

fn verify(frame: Frame) -> Result<(), Error> {
    let _ = frame.announced_digests();
    let signed = SignedData::new(frame)?;
    read(&signed.to_detached(), usize::MAX).ok();
    for signer in signed.signers() {
        let _ = (signed.describe(signer), signer.scheme_name());
        for certificate in [RSA.certificate(), EC.certificate()] {
            if signer.names(certificate) {
                let _ = signer.verify(certificate, &signer.digest().of(&documents()[0].content));
                assert!(signer.verify(certificate, &signer.digest().of(b"never signed")).is_err());
            }
        }
    }
    Ok(())
}

fn decrypt(frame: &Frame, content: &[u8], size: usize) -> Result<(), Error> {
    let mut decryptor = Decryptor::new(frame, std::slice::from_ref(&RSA))?;
    let (is_authenticated, mut plain) = (decryptor.cipher().is_gcm(), Vec::new());
    for piece in content.chunks(size) {
        plain.extend(decryptor.push(piece)?);
    }
    plain.extend(decryptor.finish(frame)?);
    assert!(!is_authenticated || plain == documents()[0].content, "GCM passed other content");
    Ok(())
}

fn inflate(frame: &Frame, content: &[u8], size: usize) -> Result<(), Error> {
    let limits =
        InflateLimits { bytes_max: INFLATED_BYTES_MAX, ratio_max: 100, ratio_free_bytes: 4096 };
    let (mut inflater, mut total) = (Inflater::new(frame, limits)?, 0);
    for mut piece in content.chunks(size) {
        while let Some(inflated) = inflater.next(&mut piece)? {
            total += inflated.len() as u64;
            assert!(total <= INFLATED_BYTES_MAX);
        }
    }
    inflater.finish()
}
