//! A message's evidence, written by a blocking thread while the client reads it.

use std::io::{self, BufWriter, Read, Write};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::{Path, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use consign_as2::{ContentCoding, Headers, Trace};
use consign_cms::Certificate;
use consign_evidence::{About, Bundle, Content as Covered, Exchange};
use consign_log::{self as log, Attributes, Content};
use consign_mime::attachment_disposition;
use consign_runtime::Hub;
use futures_lite::future::block_on;
use futures_lite::{StreamExt, stream};
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, mpsc};

use super::payload::Octets;
use crate::app::Shared;
use crate::problem::Problem;
use crate::values::MessageId;

/// Each holds a blocking thread for as long as its client reads.
const DOWNLOADS_MAX: usize = 4;
const TURN_PATIENCE: Duration = Duration::from_secs(10);
const READER_PATIENCE: Duration = Duration::from_secs(60);
const CHUNK_BYTES: usize = 256 << 10;

static DOWNLOADS: Semaphore = Semaphore::const_new(DOWNLOADS_MAX);

/// The evidence bundle: documents, signatures, receipts, certificates and history in one zip.
#[utoipa::path(get, path = "/messages/{id}/evidence", params(("id" = MessageId, Path)),
    responses((status = 200, description = "The bundle, as an attachment",
        content_type = "application/zip", body = Octets)))]
pub(crate) async fn get_evidence(
    State(app): Shared,
    Path(MessageId(id)): Path<MessageId>,
) -> Result<Response, Problem> {
    let source = Source { message: app.message(id).await?, hub: app.hub.clone() };
    let turn = tokio::time::timeout(TURN_PATIENCE, DOWNLOADS.acquire()).await;
    let turn = turn.map_err(|_| {
        Problem::unavailable(format!(
            "{DOWNLOADS_MAX} bundles are being downloaded; try again shortly"
        ))
    })?;
    let (sender, mut chunks) = mpsc::channel(1);
    tokio::task::spawn_blocking(move || {
        let (_turn, mut out) = (turn, BufWriter::with_capacity(CHUNK_BYTES, Chunks(Some(sender))));
        let written = source.write(&mut out).and_then(|()| out.flush());
        // What is still buffered would end a failed bundle like a whole one.
        if let (Err(error), Some(sender)) = (written, out.get_mut().0.take())
            && !sender.is_closed()
        {
            tracing::error!(message_id = %id, "the evidence is cut short: {error}");
            Handle::current().spawn(async move { drop(sender.send(Err(error)).await) });
        }
    });
    // A fault in a small bundle gets a status. A later one breaks off the body.
    let first = chunks.recv().await.transpose().map_err(Problem::internal)?;
    let chunks = stream::iter(first.map(Ok)).chain(stream::poll_fn(move |it| chunks.poll_recv(it)));
    let headers = [
        (header::CONTENT_TYPE, "application/zip".to_owned()),
        (header::CONTENT_DISPOSITION, attachment_disposition(&format!("evidence-{id}.zip"))),
    ];
    Ok((headers, Body::from_stream(chunks)).into_response())
}

struct Chunks(Option<mpsc::Sender<io::Result<Bytes>>>);

impl Write for Chunks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let sender = self.0.as_ref().ok_or(io::ErrorKind::BrokenPipe)?;
        let send = sender.send_timeout(Ok(Bytes::copy_from_slice(bytes)), READER_PATIENCE);
        let sent = Handle::current().block_on(send);
        sent.map(|()| bytes.len()).map_err(|_| io::Error::other("the client has stopped reading"))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Reads what a shard streams.
struct Stored<F> {
    next: F,
    chunk: Bytes,
}

impl<F: FnMut() -> io::Result<Option<Bytes>>> Read for Stored<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.is_empty() {
            let Some(chunk) = (self.next)()? else { return Ok(0) };
            self.chunk = chunk;
        }
        (&self.chunk.split_to(buffer.len().min(self.chunk.len()))[..]).read(buffer)
    }
}

/// What an inbound message and an outbound request both have.
struct Record<'a> {
    headers: &'a Content,
    body: Option<&'a Content>,
    trace: &'a [Content],
    receipt: Option<&'a Content>,
    details: &'a Attributes,
}

struct Source {
    hub: Hub,
    message: log::Message,
}

impl Source {
    fn write(&self, out: impl Write) -> io::Result<()> {
        let log::Message { id, facts, state, history } = &self.message;
        let about = About {
            id: id.to_string(),
            direction: facts.direction.to_string(),
            from: facts.from.to_string(),
            to: facts.to.to_string(),
            status: state.status().map(|status| status.to_string()).unwrap_or_default(),
            created_at: id.time().to_string(),
        };
        let stored_bytes = self.message.contents().map(Content::len).sum();
        let mut bundle = Bundle::new(out, about, stored_bytes, consign_runtime::now().timestamp());
        for part in &facts.parts {
            let content = self.open(Some(&part.content))?;
            bundle.add_document(part.file_name.as_deref(), &part.content_type, content)?;
        }
        if let log::Facts { headers: Some(headers), received, trace, receipt, details, .. } = facts
        {
            let record = Record {
                headers,
                body: received.as_ref(),
                trace,
                receipt: receipt.as_ref(),
                details,
            };
            self.add(&mut bundle, "inbound".into(), record)?;
        }
        for (number, request) in
            (1..).zip(state.deliveries.iter().flat_map(log::Delivery::requests))
        {
            let log::Request { headers, body, trace, receipt, details, .. } = request;
            let record =
                Record { headers, body: Some(body), trace, receipt: receipt.as_ref(), details };
            self.add(&mut bundle, format!("outbound-{number}"), record)?;
        }
        let line = |line: &log::Line| match &line.user {
            Some(user) => format!("{}  {} (by {user})", line.at, line.text),
            None => format!("{}  {}", line.at, line.text),
        };
        bundle.finish(history.iter().map(line)).map(drop)
    }

    fn add(
        &self,
        bundle: &mut Bundle<impl Write>,
        directory: String,
        record: Record,
    ) -> io::Result<()> {
        let exchange = Exchange {
            directory,
            header_lines: self.whole(record.headers)?,
            receipt: record.receipt.map(|receipt| self.whole(receipt)).transpose()?,
            signer: self.certificate(record.details, "signer")?,
            recipient: self.certificate(record.details, "recipient")?,
            receipt_signer: self.certificate(record.details, "receipt_signer")?,
        };
        let parts = &self.message.facts.parts;
        let open_document = |part: usize| self.open(parts.get(part).map(|part| &part.content));
        let content = match record.trace.first() {
            _ if parts.is_empty() => Covered::None,
            None if record.body.is_none() => Covered::None,
            None => Covered::Body(self.open_decoded(&record, &exchange.header_lines)?),
            Some(trace) => Covered::Traced {
                trace: Trace::from_bytes(&self.whole(trace)?).ok_or_else(|| {
                    io::Error::other("the record of what was signed cannot be read")
                })?,
                spilled: self.open(record.trace.get(1))?,
                open_document: &open_document,
            },
        };
        bundle.add_exchange(exchange, content)
    }

    /// The latest in that role, as the receipt that is stored is the latest too.
    fn certificate(&self, details: &Attributes, role: &str) -> io::Result<Option<Certificate>> {
        let Some(fingerprint) = details.all(role).last() else { return Ok(None) };
        let path = self.hub.data().certificate_path(fingerprint);
        let read = std::fs::read(&path)
            .and_then(|der| Certificate::from_der(&der).map_err(io::Error::other));
        read.map(Some).map_err(|error| {
            io::Error::other(format!(
                "cannot read {}: {error}; restore it from a backup",
                path.display()
            ))
        })
    }

    fn open(&self, content: Option<&Content>) -> io::Result<Box<dyn Read>> {
        let contents = content.into_iter().cloned().collect();
        let chunks =
            block_on(self.hub.read(self.message.id, contents)).map_err(io::Error::other)?;
        let next = move || chunks.recv_blocking().ok().transpose().map_err(io::Error::other);
        Ok(Box::new(Stored { next, chunk: Bytes::new() }))
    }

    /// The HTTP body without any HTTP compression, which a MIC does not cover.
    fn open_decoded(&self, record: &Record, header_lines: &[u8]) -> io::Result<Box<dyn Read>> {
        let body = self.open(record.body)?;
        let was_decoded = record.details.get(consign_connectors::CONTENT_ENCODING).is_some();
        match ContentCoding::of(&Headers::parse(header_lines)) {
            Ok(Some(coding)) if was_decoded => coding.reader(body),
            _ => Ok(body),
        }
    }

    fn whole(&self, content: &Content) -> io::Result<Vec<u8>> {
        block_on(self.hub.read_whole(self.message.id, content.clone())).map_err(io::Error::other)
    }
}
