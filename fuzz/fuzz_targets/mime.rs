//! Reads a MIME entity whole and in pieces, which must agree. Its file name must be safe.

#![no_main]

use consign_fuzz::{headers_and_body, piece_size_and_rest};
use consign_mime::*;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((size, entity)) = piece_size_and_rest(input) else { return };
    for in_multipart in [false, true] {
        assert_eq!(head(entity, size, in_multipart), head(entity, usize::MAX, in_multipart));
    }
    let (headers, body) = headers_and_body(entity);
    assert_eq!(decoded(&headers, body, size), decoded(&headers, body, usize::MAX));
    assert_eq!(parts(&headers, body, size), parts(&headers, body, usize::MAX));
    if let Some(name) = headers.file_name().as_deref().and_then(safe_file_name) {
        check_file_name(&name);
    }
    let _ = decode_words(headers.get("Subject").unwrap_or_default());
});

/// The head, and what follows it.
fn head(entity: &[u8], size: usize, in_multipart: bool) -> Result<(Head, Vec<u8>), Error> {
    let (mut reader, mut pieces) = (HeadReader::new(in_multipart), entity.chunks(size));
    let (head, rest) = loop {
        let Some(mut piece) = pieces.next() else { break (reader.finish(), Vec::new()) };
        if let Some(head) = reader.read(&mut piece)? {
            break (head, piece.iter().chain(pieces.flatten()).copied().collect());
        }
    };
    let (Head::Bare(start) | Head::Headers { raw: start, .. }) = &head;
    assert_eq!([&start[..], &rest].concat(), entity, "bytes were lost");
    Ok(match head {
        Head::Bare(_) => (Head::Bare(Vec::new()), entity.to_vec()),
        head => (head, rest),
    })
}

fn decoded(headers: &Headers, body: &[u8], size: usize) -> Result<Vec<u8>, Error> {
    let (mut decoder, mut content) = (TransferDecoder::new(headers)?, Vec::new());
    for piece in body.chunks(size) {
        content.extend(decoder.push(piece)?);
    }
    content.extend(decoder.finish()?);
    Ok(content)
}

/// Each delimiter, with the content after it.
fn parts(headers: &Headers, body: &[u8], size: usize) -> Result<Vec<(String, Vec<u8>)>, Error> {
    let mut splitter = Splitter::new(&headers.content_type())?;
    let mut parts = vec![(String::new(), Vec::new())];
    for piece in body.chunks(size) {
        splitter.push(piece, |event| {
            match event {
                Event::Data(bytes) | Event::Epilogue(bytes) => {
                    parts.last_mut().unwrap().1.extend(bytes)
                }
                delimiter => parts.push((format!("{delimiter:?}"), Vec::new())),
            }
            Ok(())
        })?;
    }
    splitter.finish().map(|()| parts)
}

fn check_file_name(name: &str) {
    assert!(!name.is_empty() && !name.starts_with('.') && name.len() <= 255, "{name:?}");
    assert!(!name.contains(|c: char| c.is_control() || "/\\:".contains(c)), "{name:?}");
    let header = format!("Content-Disposition: {}\r\n", attachment_disposition(name));
    assert!(header.is_ascii() && header.lines().count() == 1, "{header:?}");
    let _ = Headers::parse(header.as_bytes()).file_name().expect("a name that we send is read");
}
