//! Adapts the packets of servers that the SFTP library would misread.
//!
//! - A handle may be any bytes, and the library keeps it as UTF-8 text, which would alter it. So each
//!   byte becomes one character on the way in, and a byte again on the way out.
//! - The library ends the session at a status code of a later protocol version, and at a status
//!   without its texts.

use std::io;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

/// A page of a listing is the largest answer.
pub const PACKET_BYTES_MAX: u32 = 1 << 20;

const CLOSE: u8 = 4;
const READ: u8 = 5;
const WRITE: u8 = 6;
const FSTAT: u8 = 8;
const READDIR: u8 = 12;
const STATUS: u8 = 101;
const HANDLE: u8 = 102;
const EXTENDED: u8 = 200;

const NO_SUCH_FILE: u32 = 2;
const FAILURE: u32 = 4;
const LAST_KNOWN_CODE: u32 = 8;
const NO_SUCH_PATH: u32 = 10;

/// A packet starts with its length, its type and its request's ID.
const TYPE_AT: usize = 4;
const FIELDS_AT: usize = 9;

/// Passes packets on until either side ends. `adapt` sees each one whole, with its length.
pub async fn relay(
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    mut adapt: impl FnMut(&mut Vec<u8>),
) -> io::Result<()> {
    let mut packet = Vec::new();
    loop {
        let length = from.read_u32().await?;
        if length > PACKET_BYTES_MAX {
            return Err(io::ErrorKind::InvalidData.into());
        }
        packet.resize(TYPE_AT + length as usize, 0);
        from.read_exact(&mut packet[TYPE_AT..]).await?;
        adapt(&mut packet);
        let length = (packet.len() - TYPE_AT) as u32;
        packet[..TYPE_AT].copy_from_slice(&length.to_be_bytes());
        to.write_all(&packet).await?;
    }
}

pub fn adapt_answer(packet: &mut Vec<u8>) {
    match (packet.get(TYPE_AT), number_at(packet, FIELDS_AT)) {
        (Some(&HANDLE), _) => replace_handle(packet, FIELDS_AT, |bytes| {
            bytes.iter().copied().map(char::from).collect::<String>().into_bytes()
        }),
        (Some(&STATUS), Some(code)) => {
            let code = match code {
                ..=LAST_KNOWN_CODE => code,
                NO_SUCH_PATH => NO_SUCH_FILE,
                _ => FAILURE,
            };
            packet.splice(FIELDS_AT..FIELDS_AT + 4, code.to_be_bytes());
            // Two empty texts. The library ignores them if the server has sent its own.
            packet.extend([0; 8]);
        }
        _ => {}
    }
}

pub fn adapt_request(packet: &mut Vec<u8>) {
    let at = match packet.get(TYPE_AT) {
        Some(&(CLOSE | READ | WRITE | FSTAT | READDIR)) => FIELDS_AT,
        // Of the extensions that we use, only that for syncing has a field, which is a handle.
        Some(&EXTENDED) => FIELDS_AT + 4 + string_at(packet, FIELDS_AT).map_or(0, <[u8]>::len),
        _ => return,
    };
    replace_handle(packet, at, |text| {
        String::from_utf8_lossy(text).chars().map(|it| it as u8).collect()
    });
}

fn replace_handle(packet: &mut Vec<u8>, at: usize, convert: impl Fn(&[u8]) -> Vec<u8>) {
    let Some(old) = string_at(packet, at).filter(|old| !old.is_ascii()) else { return };
    let (end, new) = (at + 4 + old.len(), convert(old));
    packet.splice(at..end, (new.len() as u32).to_be_bytes().into_iter().chain(new));
}

fn number_at(packet: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_be_bytes(*packet.get(at..)?.first_chunk()?))
}

fn string_at(packet: &[u8], at: usize) -> Option<&[u8]> {
    packet.get(at + 4..)?.get(..number_at(packet, at)? as usize)
}

#[cfg(test)]
mod tests {
    use bytes::Bytes;
    use russh_sftp::protocol::{Close, Packet, StatusCode};

    use super::*;

    fn answer(kind: u8, fields: &[u8]) -> Packet {
        let mut packet = [&[0, 0, 0, 0, kind, 0, 0, 0, 1], fields].concat();
        adapt_answer(&mut packet);
        Packet::try_from(&mut Bytes::from(packet.split_off(TYPE_AT))).unwrap()
    }

    #[test]
    fn a_binary_handle_goes_back_as_it_came() {
        let field = [0, 0, 0, 4, 0xff, 0x00, 0xc3, 0x80];
        let Packet::Handle(given) = answer(HANDLE, &field) else { panic!("not a handle") };
        let close = Packet::from(Close { id: 2, handle: given.handle });
        let mut request = Bytes::try_from(close).unwrap().to_vec();
        adapt_request(&mut request);
        assert_eq!(request[FIELDS_AT..], field);
    }

    #[test]
    fn a_later_status_code_without_texts_is_understood() {
        for (code, expected) in [(10, StatusCode::NoSuchFile), (11, StatusCode::Failure)] {
            let Packet::Status(status) = answer(STATUS, &[0, 0, 0, code]) else { panic!() };
            assert_eq!(status.status_code, expected);
        }
    }
}
