//! Serves the console, which is built from `api/ui` and embedded here.

use std::sync::LazyLock;

use axum::http::{HeaderMap, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};

/// Only the console's own files run, and it talks to this hub alone.
const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'; require-trusted-types-for 'script'";

const PAGE: &str = include_str!("../ui/index.html");
const SCRIPT: &str = include_str!("../ui/dist/console.js");
const STYLE: &str = include_str!("../ui/dist/console.css");
const ICON: &str = include_str!("../ui/icon.svg");

static ETAG: LazyLock<String> = LazyLock::new(|| {
    let hash = openssl::sha::sha256([PAGE, SCRIPT, STYLE, ICON].concat().as_bytes());
    format!("\"{}\"", openssl::base64::encode_block(&hash[..15]))
});

/// For whatever no route takes. The console has one page, whose script reads the address.
pub(crate) async fn serve(method: Method, uri: Uri, headers: HeaderMap) -> Response {
    let accepted = headers.get(header::ACCEPT).and_then(|value| value.to_str().ok());
    let wants_a_page = accepted.is_some_and(|types| types.contains("text/html"));
    let (media_type, content) = match uri.path() {
        _ if !matches!(method, Method::GET | Method::HEAD) => {
            return StatusCode::NOT_FOUND.into_response();
        }
        "/assets/console.js" => ("text/javascript; charset=utf-8", SCRIPT),
        "/assets/console.css" => ("text/css; charset=utf-8", STYLE),
        "/assets/icon.svg" => ("image/svg+xml", ICON),
        path if path == "/" || wants_a_page && !path.starts_with("/api/") => {
            ("text/html; charset=utf-8", PAGE)
        }
        _ => return StatusCode::NOT_FOUND.into_response(),
    };
    let fixed = [
        (header::CONTENT_TYPE, media_type),
        (header::CONTENT_SECURITY_POLICY, CONTENT_POLICY),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-cache"),
        (header::ETAG, &ETAG),
    ];
    match headers.get(header::IF_NONE_MATCH) {
        Some(tag) if tag == ETAG.as_str() => (StatusCode::NOT_MODIFIED, fixed).into_response(),
        _ => (fixed, content).into_response(),
    }
}
