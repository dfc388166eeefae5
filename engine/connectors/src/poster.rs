//! The HTTP poster: each document becomes one request, at least once.

use consign_as2::Headers as MimeHeaders;
use consign_config::{HttpPoster, Stage};
use consign_net::Headers;
use consign_runtime::{Job, Outcome, Report};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use crate::answer;
use crate::attempt::{self, Document, Setback, UNKNOWN_TYPE};
use crate::web::{Upload, Way, Web};

/// Only its start is shown. The rest is read so that the connection can be used again.
const ANSWER_BYTES_MAX: usize = 64 << 10;
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');

pub async fn attempt(job: &Job, settings: &HttpPoster, web: &Web) -> Result<Report, Setback> {
    let documents = attempt::documents(job, settings.stage)?;
    let accepted_before = job.delivery.posting().parts_accepted;
    let mut last_answer = String::from("the server has accepted every document");
    for (parts_accepted, document) in (0..).zip(&documents).skip(accepted_before.into()) {
        let part = (usize::from(parts_accepted) + 1, documents.len());
        match post(job, settings, web, document, part).await {
            Ok(answer) => last_answer = answer,
            Err(setback) => return Ok(Report { parts_accepted, ..setback.into() }),
        }
    }
    Ok(Report::new(Outcome::Delivered, last_answer))
}

/// Returns the server's answer, in words for the history.
async fn post(
    job: &Job,
    settings: &HttpPoster,
    web: &Web,
    document: &Document<'_>,
    (number, count): (usize, usize),
) -> Result<String, Setback> {
    let way = Way::of_poster(settings);
    let mut headers = describing_headers(job, document, (count > 1).then_some((number, count)));
    headers.add("Content-Type", content_type(job, settings.stage, document).await?);
    add_configured(&mut headers, settings);
    let upload = Upload {
        method: settings.method.clone(),
        headers,
        length: document.len(),
        body: &|| attempt::chunks(job, &document.contents),
        response_size_max: ANSWER_BYTES_MAX,
    };
    let response = web.send(way, upload).await?;
    let place = match count {
        1 => way.shown(),
        _ => format!("for attachment {number} of {count}, {}", way.shown()),
    };
    Setback::of_response(&place, &response).map_or(Ok(()), Err)?;
    Ok(format!("{place} answered {}", answer::describe(&response)))
}

fn describing_headers(job: &Job, document: &Document<'_>, part: Option<(usize, usize)>) -> Headers {
    let (delivery, facts) = (job.lease.delivery, &job.facts);
    let key = match job.delivery.posting().key_number {
        0 => delivery.to_string(),
        number => format!("{delivery}-r{number}"),
    };
    let mut headers = Headers::default();
    if let Some((number, count)) = part {
        headers.add("Idempotency-Key", format!("{key}.{number}"));
        headers.add("Consign-Part", format!("{number}/{count}"));
    } else {
        headers.add("Idempotency-Key", key);
    }
    headers.add("Consign-Message-Id", delivery.message.to_string());
    let file_name = document.part.and_then(attempt::file_name);
    for (name, value) in [
        ("Consign-From", Some(facts.from.as_str())),
        ("Consign-To", Some(facts.to.as_str())),
        ("Consign-Group", Some(job.group.as_str())),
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

async fn content_type(job: &Job, stage: Stage, document: &Document<'_>) -> Result<String, Setback> {
    let content_type = match stage {
        Stage::Unpacked => document.part.map(|part| part.content_type.clone()),
        Stage::Headers => Some("text/plain".to_owned()),
        Stage::Message => Some("message/rfc822".to_owned()),
        Stage::Received => {
            let lines =
                attempt::read_whole(job, job.facts.headers.iter().cloned().collect()).await?;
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
    for (name, value) in &settings.headers {
        headers.set(name.as_str().to_owned(), value.as_bytes());
    }
}
