//! The server of two suppliers that have a bad day.

use std::convert::Infallible;

use http::{Request, Response, StatusCode};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;

pub async fn serve(listener: TcpListener) {
    while let Ok((socket, _)) = listener.accept().await {
        let service = hyper::service::service_fn(answer);
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(socket), service));
    }
}

/// `/down` is under maintenance. Any other path takes the message and owes its receipt for ever.
async fn answer(mut request: Request<Incoming>) -> Result<Response<String>, Infallible> {
    while let Some(Ok(_)) = request.body_mut().frame().await {}
    let mut response = Response::default();
    if request.uri().path() == "/down" {
        *response.status_mut() = StatusCode::SERVICE_UNAVAILABLE;
        *response.body_mut() = "down for maintenance".into();
    }
    Ok(response)
}
