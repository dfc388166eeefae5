//! Quoted-printable decoding, as a stream.

/// White space is held back in case the line ends after it. No line is this long in mail.
const HELD_BYTES_MAX: usize = 1000;

/// Line ends are kept as they came, and a `=` that starts no escape stands for itself.
#[derive(Debug, Default)]
pub(crate) struct QuotedPrintableDecoder {
    /// An escape in progress, or white space with perhaps a `=` before it and a CR after it.
    held: Vec<u8>,
}

impl QuotedPrintableDecoder {
    pub(crate) fn push(&mut self, input: &[u8], out: &mut Vec<u8>) {
        for &byte in input {
            self.step(byte, out);
        }
    }

    pub(crate) fn finish(&mut self, out: &mut Vec<u8>) {
        // A last soft break loses its line end to the multipart's delimiter.
        if self.held != b"=" {
            out.append(&mut self.held);
        }
    }

    fn step(&mut self, byte: u8, out: &mut Vec<u8>) {
        match (&self.held[..], byte) {
            (&[b'=', high], low) if high.is_ascii_hexdigit() => {
                if let Some(decoded) = hex_pair(high, low) {
                    self.held.clear();
                    return out.push(decoded);
                }
            }
            ([b'='], digit) if digit.is_ascii_hexdigit() => return self.held.push(digit),
            ([b'=', ..], b'\n') => return self.held.clear(),
            (held, b'\n') => {
                out.extend_from_slice(if held.ends_with(b"\r") { b"\r\n" } else { b"\n" });
                return self.held.clear();
            }
            (held, b' ' | b'\t' | b'\r')
                if !held.ends_with(b"\r") && held.len() < HELD_BYTES_MAX =>
            {
                return self.held.push(byte);
            }
            _ => {}
        }
        out.append(&mut self.held);
        match byte {
            b'=' | b' ' | b'\t' | b'\r' => self.held.push(byte),
            _ => out.push(byte),
        }
    }
}

pub(crate) fn hex_pair(high: u8, low: u8) -> Option<u8> {
    let digit = |byte| char::from(byte).to_digit(16);
    u8::try_from(digit(high)? * 16 + digit(low)?).ok()
}
