//! Why a request has failed, and what to do about it.

use std::error::Error;
use std::fmt;

use consign_model::Fault;
use http::{HeaderMap, StatusCode};
use serde::Deserialize;

use super::Action;

/// Of text that a server has chosen.
const QUOTED_CHARS_MAX: usize = 200;

#[derive(Debug, Clone)]
pub struct S3Error {
    pub cause: Cause,
    pub(super) action: Action,
    pub(super) url: String,
    pub(super) server: String,
}

#[derive(Debug, Clone)]
pub enum Cause {
    Settings(String),
    NoRole(String),
    /// Nothing was sent.
    NoConnection(String),
    ConnectionLost(String),
    Timeout,
    /// A successful answer that cannot be read.
    NotS3,
    /// `code` is empty if the answer has none, as that to a `HEAD`. `region` is the bucket's.
    Answer {
        status: StatusCode,
        code: String,
        region: Option<String>,
    },
}

/// The rest of the XML is left out, since it can quote the request and its token.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct ErrorBody {
    code: String,
    region: Option<String>,
}

fn quoted(text: &str) -> String {
    text.chars().filter(|it| !it.is_control()).take(QUOTED_CHARS_MAX).collect()
}

pub(super) fn innermost(error: &(dyn Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |it| (*it).source());
    let text = chain.last().map(ToString::to_string).unwrap_or_default();
    quoted(text.split('<').next().unwrap_or_default())
}

impl From<reqwest::Error> for Cause {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        match innermost(&error) {
            text if error.is_builder() => Self::Settings(text),
            text if error.is_connect() => Self::NoConnection(text),
            text => Self::ConnectionLost(text),
        }
    }
}

impl Cause {
    pub(super) fn of_answer(status: StatusCode, headers: &HeaderMap, body: &[u8]) -> Self {
        let body: ErrorBody = quick_xml::de::from_reader(body).unwrap_or_default();
        let in_header = headers.get("x-amz-bucket-region").and_then(|it| it.to_str().ok());
        let region = in_header.or(body.region.as_deref()).map(quoted);
        Self::Answer { status, code: quoted(&body.code), region }
    }

    pub fn code(&self) -> &str {
        match self {
            Self::Answer { code, .. } => code,
            _ => "",
        }
    }

    pub fn is_refused_login(&self) -> bool {
        matches!(
            self.code(),
            "InvalidAccessKeyId"
                | "SignatureDoesNotMatch"
                | "ExpiredToken"
                | "InvalidToken"
                | "InvalidTokenId"
                | "RequestTimeTooSkewed"
        )
    }

    /// Whether repeating the request at once could help.
    pub fn may_pass_soon(&self) -> bool {
        match self {
            Self::ConnectionLost(_) => true,
            Self::Answer { status, code, .. } => {
                matches!(status.as_u16(), 200 | 408 | 429 | 500 | 502..=504)
                    || code == "RequestTimeout"
            }
            _ => false,
        }
    }

    pub fn may_have_taken_effect(&self) -> bool {
        match self {
            Self::Settings(_) | Self::NoRole(_) | Self::NoConnection(_) => false,
            Self::ConnectionLost(_) | Self::Timeout | Self::NotS3 => true,
            Self::Answer { status, .. } => status.is_success() || status.is_server_error(),
        }
    }
}

impl S3Error {
    pub fn has_status(&self, wanted: StatusCode) -> bool {
        matches!(self.cause, Cause::Answer { status, .. } if status == wanted)
    }

    /// The keys are good, or may be, and lack a permission.
    pub fn is_denied(&self) -> bool {
        self.has_status(StatusCode::FORBIDDEN) && !self.cause.is_refused_login()
    }

    pub fn fault(&self) -> Fault {
        let code = match &self.cause {
            Cause::NoConnection(_) | Cause::ConnectionLost(_) => "s3_unreachable",
            Cause::Timeout => "s3_timeout",
            Cause::NoRole(_) => "s3_denied",
            cause if cause.is_refused_login() || self.is_denied() => "s3_denied",
            _ => "s3_failed",
        };
        Fault::new(code, self).about(&self.server)
    }

    fn remedy(&self, status: StatusCode, code: &str, region: Option<&str>) -> String {
        let is_misdirected = status.is_redirection() || code == "AuthorizationHeaderMalformed";
        let remedy = match (status.as_u16(), code) {
            _ if is_misdirected => match region {
                Some(region) => return format!("set region = \"{region}\""),
                None => "check `endpoint` and `region`",
            },
            (_, "InvalidAccessKeyId") => "check `access_key`",
            (_, "SignatureDoesNotMatch") => "check `secret_key`",
            (_, "ExpiredToken" | "InvalidToken" | "InvalidTokenId") => "renew `session_token`",
            (_, "RequestTimeTooSkewed") => "set the clock of the hub or of the store",
            (_, "NoSuchBucket" | "InvalidBucketName") => "create the bucket, or correct `url`",
            (_, "InvalidObjectState") => "restore the object from its archive",
            (403, _) => {
                return format!("check the keys, and allow them {}", self.action.permission);
            }
            (507, _) | (_, "XMinioAdminBucketQuotaExceeded") => "free some space in the store",
            (429 | 503, _) => "the store is busy or down; if that lasts, ask its operator",
            (400..500, "") => "check `endpoint` and `region`",
            _ => "the store's log or manual says more",
        };
        remedy.into()
    }
}

impl fmt::Display for S3Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { cause, action, url, server } = self;
        write!(f, "cannot {} {url}: ", action.verb)?;
        match cause {
            Cause::Settings(text) => write!(f, "{text}; check the keys, `endpoint` and `proxy`"),
            Cause::NoRole(text) => write!(
                f,
                "the hub has no AWS role ({text}); give it one, or set `access_key` and `secret_key`"
            ),
            Cause::NoConnection(text) if text.contains("certificate verify failed") => write!(
                f,
                "the certificate of {server} is not trusted; name its authority in `tls.ca`, and \
                 check its dates and that it names this host"
            ),
            Cause::NoConnection(text) => write!(
                f,
                "there is no connection to {server} ({text}); check `endpoint`, and that the store runs"
            ),
            Cause::ConnectionLost(text) => {
                write!(
                    f,
                    "the connection to {server} broke ({text}); if that lasts, check the network"
                )
            }
            Cause::Timeout => {
                write!(f, "{server} did not answer in time; check the store, or raise `timeout`")
            }
            Cause::NotS3 => write!(f, "the answer of {server} is not that of S3; check `endpoint`"),
            Cause::Answer { status, code, region } => {
                let remedy = self.remedy(*status, code, region.as_deref());
                let what = if code.is_empty() { status.canonical_reason() } else { Some(&**code) };
                let (status, what) = (status.as_u16(), what.unwrap_or_default());
                write!(f, "{server} answered {status} {what}; {remedy}")
            }
        }
    }
}
