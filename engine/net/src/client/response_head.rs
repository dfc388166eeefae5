//! What the head of an answer says to the client.

use std::mem::MaybeUninit;

use http::StatusCode;

use super::error::Fault;
use crate::framing::{self, Framing};
use crate::head::{self, HEADERS_MAX};

pub(super) struct ResponseHead {
    pub status: StatusCode,
    pub framing: Framing,
    pub keeps_alive: bool,
}

fn not_http(why: impl ToString) -> Fault {
    Fault::NotHttp(why.to_string())
}

impl ResponseHead {
    pub fn parse(head: &[u8]) -> Result<ResponseHead, Fault> {
        let unfolded = head::unfold(head);
        let mut slots = [const { MaybeUninit::uninit() }; HEADERS_MAX];
        let mut response = httparse::Response::new(&mut []);
        httparse::ParserConfig::default()
            .allow_spaces_after_header_name_in_responses(true)
            .parse_response_with_uninit_headers(&mut response, &unfolded, &mut slots)
            .map_err(not_http)?;
        let status = StatusCode::from_u16(response.code.unwrap_or(0)).map_err(not_http)?;
        let (headers, is_http_1_1) = (&*response.headers, response.version == Some(1));
        let framing = match status.as_u16() {
            ..200 | 204 | 304 => Framing::Length(0),
            _ => {
                Framing::of(headers, is_http_1_1).map_err(not_http)?.unwrap_or(Framing::UntilClose)
            }
        };
        let keeps_alive =
            framing != Framing::UntilClose && framing::keeps_alive(headers, is_http_1_1);
        Ok(ResponseHead { status, framing, keeps_alive })
    }
}
