//! What the head of a request says to the server.

use std::mem::MaybeUninit;

use http::{Method, StatusCode, Uri};

use super::handler::Response;
use crate::framing::{self, Framing};
use crate::head::{self, HEADERS_MAX};

pub(super) struct RequestHead {
    pub method: Method,
    pub uri: Uri,
    pub is_http_1_1: bool,
    pub framing: Framing,
    pub expects_continue: bool,
    pub keeps_alive: bool,
}

fn malformed(why: impl std::fmt::Display) -> Response {
    Response::text(StatusCode::BAD_REQUEST, format_args!("the request is not valid HTTP: {why}"))
}

impl RequestHead {
    /// The error is the answer to give.
    pub fn parse(head: &[u8]) -> Result<RequestHead, Response> {
        let unfolded = head::unfold(head);
        let mut slots = [const { MaybeUninit::uninit() }; HEADERS_MAX];
        let mut request = httparse::Request::new(&mut []);
        match request.parse_with_uninit_headers(&unfolded, &mut slots) {
            Ok(httparse::Status::Complete(_)) => {}
            Ok(httparse::Status::Partial) => return Err(malformed("its head is cut short")),
            Err(httparse::Error::TooManyHeaders) => {
                let text = format_args!("the request has more than {HEADERS_MAX} headers");
                return Err(Response::text(StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE, text));
            }
            Err(error) => return Err(malformed(error)),
        }
        let (headers, is_http_1_1) = (&*request.headers, request.version == Some(1));
        let framing = match Framing::of(headers, is_http_1_1).map_err(malformed)? {
            Some(Framing::UntilClose) => {
                return Err(malformed("its last transfer coding is not chunked"));
            }
            framing => framing.unwrap_or(Framing::Length(0)),
        };
        let mut expected = framing::items(headers, "Expect");
        Ok(RequestHead {
            method: request.method.unwrap_or_default().parse().map_err(malformed)?,
            uri: request.path.unwrap_or_default().parse().map_err(malformed)?,
            is_http_1_1,
            framing,
            expects_continue: is_http_1_1
                && expected.any(|it| it.eq_ignore_ascii_case(b"100-continue")),
            keeps_alive: framing::keeps_alive(headers, is_http_1_1),
        })
    }
}
