//! HTTP/1.1 connections to the server.

use std::net::SocketAddr;
use std::path::Path;
use std::pin::Pin;

use anyhow::{Context, anyhow, ensure};
use bytes::Bytes;
use consign_config::{BasicAuth, Secret};
use http::header::{AUTHORIZATION, HOST};
use http::{HeaderMap, HeaderName, HeaderValue, Method, Request, Response, Uri};
use http_body_util::{BodyExt, Full, Limited};
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use openssl::ssl::{SslConnector, SslMethod};
use openssl::x509::store::X509StoreBuilder;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use url::Position;

use super::args::{LoadArgs, Profile};
use super::messages::{Message, with_key_file};

const MESSAGE_ID: HeaderName = HeaderName::from_static("message-id");

pub type Connection = http1::SendRequest<Full<Bytes>>;

pub struct Client {
    addresses: Vec<SocketAddr>,
    tls: Option<(SslConnector, String)>,
    checks_host_name: bool,
    target: Uri,
    headers: HeaderMap,
}

impl Client {
    pub fn new(args: &LoadArgs) -> anyhow::Result<Self> {
        let mut url = args.url.clone();
        ensure!(
            matches!(url.scheme(), "http" | "https"),
            "the URL must start with http:// or https://"
        );
        let mut headers = HeaderMap::new();
        if args.profile == Profile::Rest {
            let token = args.token.as_ref().context("the rest profile needs --token")?;
            headers.insert(AUTHORIZATION, format!("Bearer {token}").parse()?);
            url.query_pairs_mut().extend_pairs([("from", &args.as2_from), ("to", &args.as2_to)]);
        }
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let addresses = url.socket_addrs(|| None).with_context(|| format!("cannot find {host}"))?;
        headers.insert(HOST, url[Position::BeforeHost..Position::AfterPort].parse()?);
        if let Some(password) = url.password() {
            let decode = |part| percent_encoding::percent_decode_str(part).decode_utf8_lossy();
            let auth = BasicAuth {
                username: decode(url.username()).into(),
                password: Secret::new(decode(password)),
            };
            headers.insert(AUTHORIZATION, auth.header_value().expose().parse()?);
        }
        let tls = if url.scheme() == "https" {
            Some((connector(args.ca.as_deref())?, host.to_owned()))
        } else {
            None
        };
        let target = url[Position::BeforePath..Position::AfterQuery].parse()?;
        Ok(Self { addresses, tls, checks_host_name: !args.any_host_name, target, headers })
    }

    /// It offers no earlier TLS session, so every handshake is a full one.
    pub async fn connect(&self) -> anyhow::Result<Connection> {
        let socket = TcpStream::connect(&self.addresses[..]).await?;
        socket.set_nodelay(true)?;
        let Some((connector, host)) = &self.tls else { return handshake(socket).await };
        let session =
            connector.configure()?.verify_hostname(self.checks_host_name).into_ssl(host)?;
        let mut stream = tokio_openssl::SslStream::new(session, socket)?;
        if let Err(error) = Pin::new(&mut stream).connect().await {
            let verdict = stream.ssl().verify_result();
            ensure!(
                verdict.as_raw() == 0,
                "its TLS certificate is not trusted ({verdict}); see --ca"
            );
            return Err(anyhow!("TLS failed: {error}"));
        }
        handshake(stream).await
    }

    /// Opens the connection first if there is none, or if the server has closed it.
    pub async fn post(
        &self,
        connection: &mut Option<Connection>,
        message: &Message,
        id: &str,
    ) -> anyhow::Result<Response<Bytes>> {
        let mut open = match connection.take() {
            Some(open) => open,
            None => self.connect().await?,
        };
        if open.ready().await.is_err() {
            open = self.connect().await?;
        }
        let mut request = Request::new(Full::new(message.body.clone()));
        *request.method_mut() = Method::POST;
        *request.uri_mut() = self.target.clone();
        let headers = request.headers_mut();
        *headers = message.headers.clone();
        headers.extend(self.headers.iter().map(|(name, value)| (name.clone(), value.clone())));
        if let Some(stand_in) = headers.get_mut(MESSAGE_ID) {
            *stand_in = HeaderValue::from_str(id)?;
        }

        let (head, body) = open.send_request(request).await?.into_parts();
        let body = Limited::new(body, consign_as2::RECEIPT_BYTES_MAX).collect().await;
        let body = body.map_err(anyhow::Error::from_boxed)?.to_bytes();
        *connection = Some(open);
        Ok(Response::from_parts(head, body))
    }
}

async fn handshake(
    stream: impl AsyncRead + AsyncWrite + Unpin + 'static,
) -> anyhow::Result<Connection> {
    let (sender, connection) = http1::Builder::new()
        .title_case_headers(true)
        .allow_obsolete_multiline_headers_in_responses(true)
        .handshake(TokioIo::new(stream))
        .await?;
    tokio::task::spawn_local(connection);
    Ok(sender)
}

fn connector(ca: Option<&Path>) -> anyhow::Result<SslConnector> {
    let mut builder = SslConnector::builder(SslMethod::tls_client())?;
    if let Some(path) = ca {
        let mut store = X509StoreBuilder::new()?;
        for authority in with_key_file(path, None, |file| Ok(file.certificates()?.to_vec()))? {
            store.add_cert(authority)?;
        }
        builder.set_cert_store(store.build());
    } else if let Some(bundle) = openssl_probe::probe().cert_file {
        builder.set_ca_file(bundle)?;
    }
    Ok(builder.build())
}
