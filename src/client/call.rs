//! One request, and its failure as a sentence.

use std::io::Read;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use consign_answers::Mistake;
use http::{Method, Request, Response, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use ureq::{AsSendBody, Body, SendBody};

use super::answer::Answer;
use super::connection::{Client, SILENCE_MAX};
use super::output::printable;
use super::tls::HandshakeError;

const ANSWER_BYTES_MAX: u64 = 256 << 20;
const PROBLEM_BYTES_MAX: u64 = 1 << 20;

/// What is shown of an RFC 9457 problem, which a proxy may have written in the hub's place.
#[derive(Default, Deserialize)]
struct Problem {
    detail: Option<String>,
    title: Option<String>,
    /// From a mailbox that has refused other leases.
    #[serde(default)]
    settled: Vec<String>,
    #[serde(default)]
    errors: Vec<Mistake>,
    #[serde(default)]
    is_outdated: bool,
}

/// The hub answered, and said no.
#[derive(Debug)]
pub struct Refusal {
    status: StatusCode,
    text: String,
    /// The leases that a mailbox has settled all the same.
    pub settled: Vec<String>,
    mistakes: Vec<Mistake>,
    is_outdated: bool,
}

impl Refusal {
    pub fn has_status(error: &anyhow::Error, status: StatusCode) -> bool {
        error.downcast_ref::<Refusal>().is_some_and(|refusal| refusal.status == status)
    }

    /// Those that the hub found in what was sent.
    pub fn mistakes(error: &anyhow::Error) -> &[Mistake] {
        error.downcast_ref::<Refusal>().map_or(&[], |refusal| &refusal.mistakes)
    }

    /// Whether somebody else has changed what the call began from.
    pub fn is_outdated(error: &anyhow::Error) -> bool {
        error.downcast_ref::<Refusal>().is_some_and(|refusal| refusal.is_outdated)
    }

    /// Whether a call that failed like this would fail again however often it was tried.
    pub fn is_lasting(error: &anyhow::Error) -> bool {
        error.downcast_ref::<Refusal>().is_some_and(|refusal| !refusal.status.is_server_error())
    }
}

impl std::error::Error for Refusal {}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.text)
    }
}

impl Client {
    /// `path` is under `/api/v1`, and each of its segments is escaped.
    pub fn get(&self, path: &[&str]) -> Call<'_> {
        Call::new(self, Method::GET, path)
    }

    /// For a path from the hub's root, with its query, that an answer has given.
    pub fn get_link(&self, link: &str) -> anyhow::Result<Call<'_>> {
        let inner = link.strip_prefix("/api/v1/").context("the hub gave a link outside its API")?;
        let (path, query) = inner.split_once('?').unwrap_or((inner, ""));
        let query = url::form_urlencoded::parse(query.as_bytes()).into_owned().collect();
        Ok(Call { query, ..self.get(&Vec::from_iter(path.split('/'))) })
    }

    pub fn post(&self, path: &[&str]) -> Call<'_> {
        Call::new(self, Method::POST, path)
    }

    pub fn patch(&self, path: &[&str]) -> Call<'_> {
        Call::new(self, Method::PATCH, path)
    }

    pub fn delete(&self, path: &[&str]) -> Call<'_> {
        Call::new(self, Method::DELETE, path)
    }
}

#[must_use]
#[derive(Clone)]
pub struct Call<'a> {
    client: &'a Client,
    method: Method,
    path: Vec<String>,
    query: Vec<(String, String)>,
    headers: Vec<(&'static str, String)>,
    silence_max: Duration,
}

impl<'a> Call<'a> {
    fn new(client: &'a Client, method: Method, path: &[&str]) -> Call<'a> {
        let path = path.iter().map(|&segment| segment.to_owned()).collect();
        Call {
            client,
            method,
            path,
            query: Vec::new(),
            headers: Vec::new(),
            silence_max: SILENCE_MAX,
        }
    }

    pub fn client(&self) -> &'a Client {
        self.client
    }

    /// Adds the parameter if it has a value.
    pub fn query(mut self, name: &'static str, value: Option<impl ToString>) -> Self {
        self.query.extend(value.map(|value| (name.to_owned(), value.to_string())));
        self
    }

    /// Adds the header if it has a value.
    pub fn header(mut self, name: &'static str, value: Option<impl ToString>) -> Self {
        self.headers.extend(value.map(|value| (name, value.to_string())));
        self
    }

    /// Adds the parameter as `true` if the flag is set.
    pub fn flag(self, name: &'static str, is_set: bool) -> Self {
        self.query(name, is_set.then_some(true))
    }

    /// How long the hub may stay silent, where that is not the usual five minutes.
    pub fn silence_max(self, silence_max: Duration) -> Self {
        Call { silence_max, ..self }
    }

    /// Sends it without a body.
    pub fn json<T: DeserializeOwned>(self) -> anyhow::Result<Answer<T>> {
        self.read_json(self.open()?)
    }

    /// Sends it without a body, where only success matters.
    pub fn send(self) -> anyhow::Result<()> {
        self.read_body(self.open()?).map(drop)
    }

    /// Sends it without a body, and leaves the answer to be read as a stream.
    pub fn open(&self) -> anyhow::Result<Response<Body>> {
        if self.method == Method::GET { self.run(()) } else { self.run("") }
    }

    pub fn json_body<T: DeserializeOwned>(
        self,
        body: &serde_json::Value,
    ) -> anyhow::Result<Answer<T>> {
        let body = body.to_string();
        let call = self.header("Content-Type", Some("application/json"));
        call.upload(&mut body.as_bytes(), Some(body.len() as u64))
    }

    /// Streams the body, in chunks if its length is unknown.
    pub fn upload<T: DeserializeOwned>(
        self,
        body: &mut dyn Read,
        length: Option<u64>,
    ) -> anyhow::Result<Answer<T>> {
        // A refusal then comes before the body, not as a broken pipe in the middle of it.
        let expectation = (length != Some(0)).then_some("100-continue");
        let call = self.header("Content-Length", length).header("Expect", expectation);
        call.read_json(call.run(SendBody::from_reader(body))?)
    }

    fn run(&self, body: impl AsSendBody) -> anyhow::Result<Response<Body>> {
        let mut request = Request::builder().method(&self.method).uri(self.url()?.as_str());
        request = request.header("Authorization", format!("Bearer {}", self.client.token));
        for (name, value) in &self.headers {
            let is_printable = value.bytes().all(|byte| (b' '..=b'~').contains(&byte));
            anyhow::ensure!(is_printable, "the {name} must be printable ASCII, unlike {value:?}");
            request = request.header(*name, value);
        }
        let request = self.client.agent.configure_request(request.body(body)?);
        let response =
            self.client.agent.run(request.timeout_per_read(Some(self.silence_max)).build());
        match response.map_err(|error| self.explain(error))? {
            response if response.status().is_success() => Ok(response),
            response => Err(self.refusal(response).into()),
        }
    }

    fn url(&self) -> anyhow::Result<url::Url> {
        // These would name another route.
        if let Some(name) = self.path.iter().find(|it| matches!(it.trim(), "" | "." | "..")) {
            bail!("{name:?} is not an ID or a name");
        }
        let mut url = self.client.base.clone();
        url.path_segments_mut().map_err(|()| anyhow!("the URL has no path"))?.extend(&self.path);
        if !self.query.is_empty() {
            url.query_pairs_mut().extend_pairs(&self.query);
        }
        Ok(url)
    }

    fn origin(&self) -> String {
        self.client.base.origin().ascii_serialization()
    }

    fn read_body(&self, response: Response<Body>) -> anyhow::Result<Vec<u8>> {
        let body = response.into_body().into_with_config().limit(ANSWER_BYTES_MAX).read_to_vec();
        body.map_err(|error| self.explain(error))
    }

    fn read_json<T: DeserializeOwned>(
        &self,
        response: Response<Body>,
    ) -> anyhow::Result<Answer<T>> {
        let json = serde_json::from_slice(&self.read_body(response)?).ok().with_context(|| {
            format!("{} does not answer as a hub's API does; check --url", self.origin())
        })?;
        Answer::parse(json)
    }

    fn explain(&self, error: ureq::Error) -> anyhow::Error {
        let hub = self.origin();
        match error {
            ureq::Error::Io(cause) if cause.kind() == std::io::ErrorKind::ConnectionRefused => {
                anyhow!("nothing listens at {hub}; start the hub, or set --url or CONSIGN_URL")
            }
            ureq::Error::Other(cause) if cause.is::<HandshakeError>() => anyhow!(
                "TLS with {hub} failed: {cause}; check --ca, and that the hub serves HTTPS there"
            ),
            ureq::Error::Timeout(_) => anyhow!("{hub} did not answer in time"),
            ureq::Error::Io(cause) => anyhow!("the exchange with {hub} failed: {cause}"),
            other => anyhow!("the exchange with {hub} failed: {}", printable(&other.to_string())),
        }
    }

    fn refusal(&self, response: Response<Body>) -> Refusal {
        let status = response.status();
        let body = response.into_body().into_with_config().limit(PROBLEM_BYTES_MAX).read_to_vec();
        let problem: Problem =
            serde_json::from_slice(&body.unwrap_or_default()).unwrap_or_default();
        let text = match problem.detail.or(problem.title) {
            None => format!("{} answered {status}, and not as a hub; check --url", self.origin()),
            Some(_) if status == StatusCode::UNAUTHORIZED => {
                "the hub does not accept the token; check --token or CONSIGN_TOKEN".into()
            }
            // The API names its parameter, for which the commands have a flag.
            Some(detail) => printable(&detail).replace("confirm=true", "--confirm"),
        };
        Refusal {
            status,
            text,
            settled: problem.settled,
            mistakes: problem.errors,
            is_outdated: problem.is_outdated,
        }
    }
}
