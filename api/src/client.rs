//! Where a request comes from, also behind a proxy.

use std::net::{IpAddr, SocketAddr};

use axum::extract::{ConnectInfo, FromRequestParts};
use axum::http::header;
use axum::http::request::Parts;

use crate::app::App;
use crate::problem::Problem;

#[derive(Clone, Copy)]
pub(crate) struct Client {
    pub address: IpAddr,
    /// Whether its own connection has TLS, to the hub or to a proxy.
    pub has_tls: bool,
}

impl FromRequestParts<App> for Client {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, app: &App) -> Result<Client, Problem> {
        let peer = request.extensions.get::<ConnectInfo<SocketAddr>>();
        let peer = peer.ok_or_else(|| Problem::internal("the connection has no address"))?.ip();
        let (config, headers) = (app.operations.hub().config(), &request.headers);
        let proxies = &config.api.trusted_proxies;
        let forwarded_for = headers.get_all("x-forwarded-for").iter().map(|line| line.as_bytes());
        let starts =
            |name, text: &[u8]| headers.get(name).is_some_and(|it| it.as_bytes().starts_with(text));
        Ok(Client {
            address: proxies.client_behind(peer, forwarded_for),
            has_tls: config.api.tls.is_some()
                || starts(header::ORIGIN.as_str(), b"https://")
                || proxies.contains(peer) && starts("x-forwarded-proto", b"https"),
        })
    }
}
