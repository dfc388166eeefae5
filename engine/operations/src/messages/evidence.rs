//! A message's evidence, written by a blocking thread while the client reads it.

use std::io::{self, BufWriter, Read, Write};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use consign_answers::Principal;
use consign_as2::{ContentCoding, Headers, Trace};
use consign_cms::Certificate;
use consign_evidence::{About, Bundle, Content as Covered, Exchange};
use consign_hub::Hub;
use consign_model as model;
use consign_model::{Attributes, Content};
use futures_lite::future::block_on;
use futures_lite::{StreamExt, stream};
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, mpsc};

use crate::error::Error;
use crate::{Operations, audit};

/// Each holds a blocking thread for as long as its client reads.
const DOWNLOADS_MAX: usize = 4;
const PERMIT_TIMEOUT: Duration = Duration::from_secs(10);
const READER_TIMEOUT: Duration = Duration::from_secs(60);
const CHUNK_BYTES: usize = 256 << 10;
static DOWNLOADS: Semaphore = Semaphore::const_new(DOWNLOADS_MAX);

/// The evidence bundle: documents, signatures, receipts, certificates and history in one zip.
pub async fn get_evidence(
    ops: &Arc<Operations>,
    user: Principal,
    id: model::MessageId,
) -> Result<stream::Boxed<io::Result<Bytes>>, Error> {
    let writer = BundleWriter { message: ops.message(id).await?, hub: ops.hub.clone() };
    let permit = tokio::time::timeout(PERMIT_TIMEOUT, DOWNLOADS.acquire()).await;
    let permit = permit.map_err(|_| {
        Error::unavailable(format!(
            "{DOWNLOADS_MAX} bundles are being downloaded; try again shortly"
        ))
    })?;
    audit::record_message_read(ops, &user, "evidence_read", &writer.message, Vec::new()).await?;
    let (sender, mut chunks) = mpsc::channel(1);
    tokio::task::spawn_blocking(move || {
        let _permit = permit;
        let mut out = BufWriter::with_capacity(CHUNK_BYTES, ChunkSender(Some(sender)));
        let written = writer.write(&mut out).and_then(|()| out.flush());
        // The sender is taken away so that no buffered bytes follow, which could make a failed bundle
        // look whole.
        if let (Err(error), Some(sender)) = (written, out.get_mut().0.take())
            && !sender.is_closed()
        {
            tracing::error!(message_id = %id, "the evidence is cut short: {error}");
            Handle::current().spawn(async move { drop(sender.send(Err(error)).await) });
        }
    });
    // A fault in a small bundle fails the call. A later one breaks off the stream.
    let first = chunks.recv().await.transpose().map_err(Error::internal)?;
    let chunks = stream::iter(first.map(Ok)).chain(stream::poll_fn(move |it| chunks.poll_recv(it)));
    Ok(Box::pin(chunks))
}

struct ChunkSender(Option<mpsc::Sender<io::Result<Bytes>>>);

impl Write for ChunkSender {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let sender = self.0.as_ref().ok_or(io::ErrorKind::BrokenPipe)?;
        let send = sender.send_timeout(Ok(Bytes::copy_from_slice(bytes)), READER_TIMEOUT);
        let sent = Handle::current().block_on(send);
        sent.map(|()| bytes.len()).map_err(|_| io::Error::other("the client has stopped reading"))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Reads what a shard streams.
struct ContentReader<F> {
    next: F,
    chunk: Bytes,
}

impl<F: FnMut() -> io::Result<Option<Bytes>>> Read for ContentReader<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.is_empty() {
            let Some(chunk) = (self.next)()? else { return Ok(0) };
            self.chunk = chunk;
        }
        (&self.chunk.split_to(buffer.len().min(self.chunk.len()))[..]).read(buffer)
    }
}

/// What an inbound message and an outbound request both have.
struct ExchangeRecord<'a> {
    headers: &'a Content,
    body: Option<&'a Content>,
    trace: &'a [Content],
    receipt: Option<&'a Content>,
    details: &'a Attributes,
}

struct BundleWriter {
    hub: Hub,
    message: model::Message,
}

impl BundleWriter {
    fn write(&self, out: impl Write) -> io::Result<()> {
        let model::Message { id, facts, state, history } = &self.message;
        let about = About {
            id: id.to_string(),
            direction: facts.direction.to_string(),
            from: facts.from.to_string(),
            to: facts.to.to_string(),
            status: state.status().map(|status| status.to_string()).unwrap_or_default(),
            created_at: id.time().to_string(),
        };
        let stored_bytes = self.message.contents().map(Content::len).sum();
        let mut bundle =
            Bundle::new(out, about, stored_bytes, consign_model::Time::now().timestamp());
        for part in &facts.parts {
            let content = self.open(Some(&part.content))?;
            bundle.add_document(part.file_name.as_deref(), &part.content_type, content)?;
        }
        if let model::Facts { headers: Some(headers), received, trace, receipt, details, .. } =
            facts
        {
            let record = ExchangeRecord {
                headers,
                body: received.as_ref(),
                trace,
                receipt: receipt.as_ref(),
                details,
            };
            self.add(&mut bundle, "inbound".into(), record)?;
        }
        for (number, request) in
            (1..).zip(state.deliveries.iter().flat_map(model::Delivery::requests))
        {
            let model::Request { headers, body, trace, receipt, details, .. } = request;
            let record = ExchangeRecord {
                headers,
                body: Some(body),
                trace,
                receipt: receipt.as_ref(),
                details,
            };
            self.add(&mut bundle, format!("outbound-{number}"), record)?;
        }
        let line = |line: &model::Line| match &line.user {
            Some(user) => format!("{}  {} (by {user})", line.at, line.text()),
            None => format!("{}  {}", line.at, line.text()),
        };
        bundle.finish(history.iter().map(line)).map(drop)
    }

    fn add(
        &self,
        bundle: &mut Bundle<impl Write>,
        directory: String,
        record: ExchangeRecord,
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
        let certificate =
            self.hub.certificate(fingerprint).and_then(|der| Certificate::from_der(&der).ok());
        certificate.map(Some).ok_or_else(|| {
            io::Error::other(format!(
                "the kept certificate {fingerprint} cannot be read; restore it from a backup"
            ))
        })
    }

    fn open(&self, content: Option<&Content>) -> io::Result<Box<dyn Read>> {
        let contents = content.into_iter().cloned().collect();
        let chunks =
            block_on(self.hub.read(self.message.id, contents)).map_err(io::Error::other)?;
        let next = move || chunks.recv_blocking().ok().transpose().map_err(io::Error::other);
        Ok(Box::new(ContentReader { next, chunk: Bytes::new() }))
    }

    /// The HTTP body without any HTTP compression, which a MIC does not cover.
    fn open_decoded(
        &self,
        record: &ExchangeRecord,
        header_lines: &[u8],
    ) -> io::Result<Box<dyn Read>> {
        let body = self.open(record.body)?;
        let was_decoded = record.details.get(consign_connector_as2::CONTENT_ENCODING).is_some();
        match ContentCoding::of(&Headers::parse(header_lines)) {
            Ok(Some(coding)) if was_decoded => coding.reader(body),
            _ => Ok(body),
        }
    }

    fn whole(&self, content: &Content) -> io::Result<Vec<u8>> {
        block_on(self.hub.read_whole(self.message.id, content.clone())).map_err(io::Error::other)
    }
}
