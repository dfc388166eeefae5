//! The HTTP poster: each document becomes one request, at least once.

use std::rc::Rc;

use crate::errors::check_response;
use crate::settings::HttpPoster;
use consign_as2::Headers as MimeHeaders;
use consign_connector::{Attempt, AttemptError, AttemptReport, Document, Shard, TargetConnector};
use consign_model::{SmolStr, Stage, UNKNOWN_TYPE};
use consign_net::Headers;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use crate::answer;
use crate::client::{Destination, HttpClient, OutgoingRequest, body_of};

/// Only its start is shown. The rest is read so that the connection can be used again.
const ANSWER_BYTES_MAX: usize = 64 << 10;
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');

pub struct HttpPosterTarget {
    settings: HttpPoster,
    client: Rc<HttpClient>,
}

impl TargetConnector for HttpPosterTarget {
    const TYPE: &'static str = "http-poster";
    type Settings = HttpPoster;

    fn open(shard: &Rc<Shard>, _name: &SmolStr, settings: &HttpPoster) -> Self {
        Self { settings: settings.clone(), client: HttpClient::of(shard) }
    }

    async fn attempt(&self, attempt: &Attempt) -> Result<AttemptReport, AttemptError> {
        let Self { settings, client } = self;
        let documents = attempt.documents(settings.stage.into())?;
        let accepted_before = attempt.delivery.posting().parts_accepted;
        let mut last_answer = String::from("the server has accepted every document");
        for (parts_accepted, document) in (0..).zip(&documents).skip(accepted_before.into()) {
            let part = (usize::from(parts_accepted) + 1, documents.len());
            match post(attempt, settings, client, document, part).await {
                Ok(answer) => last_answer = answer,
                Err(error) => return Ok(AttemptReport { parts_accepted, ..error.into() }),
            }
        }
        Ok(AttemptReport::delivered(last_answer))
    }
}

/// Returns the server's answer, in words for the history.
async fn post(
    attempt: &Attempt,
    settings: &HttpPoster,
    client: &HttpClient,
    document: &Document<'_>,
    (number, count): (usize, usize),
) -> Result<String, AttemptError> {
    let destination = Destination::of_poster(settings);
    let mut headers = describing_headers(attempt, document, (count > 1).then_some((number, count)));
    headers.add("Content-Type", content_type(attempt, settings.stage.into(), document).await?);
    add_configured(&mut headers, settings);
    let outgoing = OutgoingRequest {
        method: settings.method.clone(),
        headers,
        length: document.size(),
        body: &|| body_of(attempt, &document.contents),
        response_size_max: ANSWER_BYTES_MAX,
    };
    let response = client.send(attempt, destination, outgoing).await?;
    let place = match count {
        1 => destination.shown(),
        _ => format!("for attachment {number} of {count}, {}", destination.shown()),
    };
    check_response(&destination.shown(), &place, &response)?;
    Ok(format!("{place} answered {}", answer::describe(&response)))
}

fn describing_headers(
    attempt: &Attempt,
    document: &Document<'_>,
    part: Option<(usize, usize)>,
) -> Headers {
    let (delivery, facts) = (attempt.lease.delivery, &attempt.facts);
    let key = attempt.delivery.idempotency_key(delivery);
    let mut headers = Headers::default();
    if let Some((number, count)) = part {
        headers.add("Idempotency-Key", format!("{key}.{number}"));
        headers.add("Consign-Part", format!("{number}/{count}"));
    } else {
        headers.add("Idempotency-Key", key);
    }
    headers.add("Consign-Message-Id", delivery.message.to_string());
    let file_name = document.part.and_then(consign_connector::file_name);
    for (name, value) in [
        ("Consign-From", Some(facts.from.as_str())),
        ("Consign-To", Some(facts.to.as_str())),
        ("Consign-Group", Some(attempt.group.as_str())),
        ("Consign-File-Name", file_name),
        ("Consign-AS2-Message-Id", facts.as2_message_id.as_deref()),
    ] {
        if let Some(value) = value {
            headers.add(name, utf8_percent_encode(value, ESCAPED).to_string());
        }
    }
    if let Some(file_name) = file_name {
        headers.add("Content-Disposition", consign_mime::attachment_disposition(file_name));
    }
    headers
}

async fn content_type(
    attempt: &Attempt,
    stage: Stage,
    document: &Document<'_>,
) -> Result<String, AttemptError> {
    let content_type = match stage {
        Stage::Unpacked => document.part.map(|part| part.content_type.clone()),
        Stage::Headers | Stage::Receipt => Some("text/plain".to_owned()),
        Stage::Message => Some("message/rfc822".to_owned()),
        Stage::Received => {
            let lines = attempt.read_whole(attempt.facts.headers.iter().cloned().collect()).await?;
            MimeHeaders::parse(&lines).get("Content-Type").map(str::to_owned)
        }
    };
    let content_type = content_type.filter(|it| !it.is_empty());
    Ok(content_type.as_deref().unwrap_or(UNKNOWN_TYPE).replace(char::is_control, " "))
}

fn add_configured(headers: &mut Headers, settings: &HttpPoster) {
    if let Some(auth) = &settings.auth {
        headers.add("Authorization", auth.header_value().expose());
    }
    for (name, value) in settings.headers.iter() {
        headers.set(name, value);
    }
}
