//! Tries a partner's server as a delivery would, but with a GET that carries no document.

use std::io;
use std::time::Duration;

use consign_config::Partner;
use consign_net::client::{self, Chunks, Diagnostic, Fault, Progress};
use consign_net::{Headers, Method, StatusCode};
use consign_reactor::Backend;
use futures_lite::stream;
use url::Url;

use crate::client::{Destination, OutgoingRequest};

pub struct PartnerDiagnostic {
    /// The request with the partner's `auth` and `headers`.
    pub with_login: Diagnostic,
    /// The answer to the same request without them. Only the difference can show that the server
    /// has looked at the login.
    pub without_login: Option<StatusCode>,
}

/// Makes up to two requests, each with `wait_max` to connect and as long for its answer.
///
/// It makes the calling thread a reactor, so that no shard is involved. Give it a thread of its own.
pub fn try_partner(
    partner: &Partner,
    url: &Url,
    wait_max: Duration,
) -> io::Result<PartnerDiagnostic> {
    let destination = Destination::to_partner(partner, url).within(wait_max);
    consign_reactor::run(Backend::Epoll, async {
        let mut login = Headers::default();
        for (name, value) in partner.extra_headers() {
            login.add(name, value.expose());
        }
        let with_login = get(destination, login).await;
        let has_login = partner.extra_headers().next().is_some();
        let without_login = match with_login.answer {
            Ok(status) if has_login && !matches!(status.as_u16(), 401 | 403 | 407) => {
                get(destination, Headers::default()).await.answer.ok()
            }
            _ => None,
        };
        PartnerDiagnostic { with_login, without_login }
    })
}

async fn get(destination: Destination<'_>, headers: Headers) -> Diagnostic {
    let tls = match destination.is_secure() {
        true => destination.build_tls().await.map(Some),
        false => Ok(None),
    };
    let tls = match tls {
        Ok(tls) => tls,
        Err(error) => {
            let answer = Err(Fault::Request(error.to_string()));
            return Diagnostic { progress: Progress::default(), answer };
        }
    };
    let outgoing = OutgoingRequest {
        method: Method::GET,
        headers,
        length: 0,
        body: &|| -> Chunks { Box::pin(stream::empty()) },
        response_size_max: 0,
    };
    let proxy_login = destination.proxy_login();
    client::diagnose(&destination.request(outgoing, tls.as_ref(), proxy_login.as_ref())).await
}
