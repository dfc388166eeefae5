//! Writes a bundle as a stream: the documents first, then the exchanges, then the rest.

use std::io::{self, Read, Write};

use consign_as2::{Headers, SignedForm, Trace};
use consign_cms::{Certificate, Digest};
use jiff::Timestamp;
use zip::write::{SimpleFileOptions, StreamWriter};
use zip::{CompressionMethod, DateTime, ZipWriter};

use crate::digest::{Digester, Digests, Tap};
use crate::examine::{Examiner, Exhibits, Findings};
use crate::manifest::{self, About, Covers, Document, ExchangeEntry, Manifest, Proof};
use crate::summary;

/// A file needs ZIP64 from 4 GiB on, and one may grow to twice its source with its line ends.
const LARGE_MESSAGE_BYTES: u64 = 1 << 30;
const NAME_CHARS_MAX: usize = 100;

/// One AS2 request and its receipt, as the hub has them.
pub struct Exchange {
    pub directory: String,
    pub header_lines: Vec<u8>,
    /// Its header lines, an empty line, its body.
    pub receipt: Option<Vec<u8>>,
    pub signer: Option<Certificate>,
    pub recipient: Option<Certificate>,
    pub receipt_signer: Option<Certificate>,
}

/// What an exchange's signature and MIC cover.
pub enum Content<'a> {
    /// The message was never unpacked.
    None,
    /// The body of a request without layers.
    Body(Box<dyn Read + 'a>),
    Traced {
        trace: Trace,
        spilled: Box<dyn Read + 'a>,
        open_document: &'a dyn Fn(usize) -> io::Result<Box<dyn Read>>,
    },
}

pub struct Bundle<W: Write> {
    files: Files<W>,
    documents: Vec<(String, Digests)>,
    findings: Vec<Findings>,
}

struct Files<W: Write> {
    zip: ZipWriter<StreamWriter<W>>,
    options: SimpleFileOptions,
    manifest: Manifest,
}

impl<W: Write> Files<W> {
    fn stream(
        &mut self,
        path: &str,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<Digests> {
        self.zip.start_file(path, self.options)?;
        let mut digester = Digester::new(Digest::Sha256);
        fill(&mut Tap(|bytes: &[u8]| {
            digester.update(bytes);
            self.zip.write_all(bytes)
        }))?;
        let digests = digester.finish();
        self.manifest.files.insert(path.into(), hex::encode(&digests.exact));
        Ok(digests)
    }

    fn add(&mut self, path: &str, bytes: &[u8]) -> io::Result<()> {
        self.stream(path, |out| out.write_all(bytes)).map(drop)
    }

    /// Returns its fingerprint.
    fn add_certificate(&mut self, certificate: &Option<Certificate>) -> io::Result<Option<String>> {
        let Some(certificate) = certificate else { return Ok(None) };
        let path = manifest::certificate_path(&certificate.fingerprint_hex());
        if !self.manifest.files.contains_key(&path) {
            self.add(&path, &certificate.x509().to_pem()?)?;
        }
        Ok(Some(certificate.fingerprint_hex()))
    }
}

impl<W: Write> Bundle<W> {
    /// `stored_bytes` is the size of all that the hub has of the message.
    pub fn new(out: W, message: About, stored_bytes: u64, now: Timestamp) -> Self {
        let now = jiff::tz::Offset::UTC.to_datetime(now);
        let [month, day, hour, minute] =
            [now.month(), now.day(), now.hour(), now.minute()].map(i8::cast_unsigned);
        let time =
            DateTime::from_date_and_time(now.year().cast_unsigned(), month, day, hour, minute, 0);
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Stored)
            .last_modified_time(time.unwrap_or_default())
            .large_file(stored_bytes >= LARGE_MESSAGE_BYTES);
        let (documents, exchanges, files) = Default::default();
        let manifest = Manifest { format: manifest::FORMAT, message, documents, exchanges, files };
        let files = Files { zip: ZipWriter::new_stream(out), options, manifest };
        Self { files, documents: Vec::new(), findings: Vec::new() }
    }

    pub fn add_document(
        &mut self,
        file_name: Option<&str>,
        content_type: &str,
        mut content: impl Read,
    ) -> io::Result<()> {
        // The name goes into a path and into shell commands.
        let is_unsafe = |it: char| !it.is_ascii_alphanumeric() && !"-._".contains(it);
        let name = file_name.unwrap_or("document").replace(is_unsafe, "_");
        let path = format!("documents/{}-{name:.NAME_CHARS_MAX$}", self.documents.len() + 1);
        let path = path.trim_end_matches('.').to_owned();
        let digests = self.files.stream(&path, |out| io::copy(&mut content, out).map(drop))?;
        self.documents.push((path.clone(), digests));
        let (file_name, content_type) = (file_name.map(Into::into), content_type.into());
        self.files.manifest.documents.push(Document { path, file_name, content_type });
        Ok(())
    }

    /// Fails if the content is not what was signed, or does not hold the documents.
    pub fn add_exchange(&mut self, exchange: Exchange, content: Content<'_>) -> io::Result<()> {
        let (covers, form, signature) = match &content {
            Content::None => (None, SignedForm::Exact, None),
            Content::Body(_) => (Some(Covers::HttpBody), SignedForm::Exact, None),
            Content::Traced { trace, .. } => {
                (Some(Covers::Entity), trace.form, trace.signature.clone())
            }
        };
        let entry = ExchangeEntry {
            directory: exchange.directory,
            content: covers,
            crlf_line_ends: matches!(
                form,
                SignedForm::CrlfThroughout | SignedForm::CrlfForEveryBreak
            ),
            signer: self.files.add_certificate(&exchange.signer)?,
            recipient: self.files.add_certificate(&exchange.recipient)?,
            receipt_signer: self.files.add_certificate(&exchange.receipt_signer)?,
            proof: Proof::NoReceipt,
        };
        self.files.add(&entry.path(manifest::HEADERS), &exchange.header_lines)?;
        for (name, bytes) in
            [(manifest::SIGNATURE, &signature), (manifest::RECEIPT, &exchange.receipt)]
        {
            bytes.iter().try_for_each(|bytes| self.files.add(&entry.path(name), bytes))?;
        }
        let Exchange { header_lines, receipt, signer, receipt_signer, .. } = exchange;
        let exhibits = Exhibits {
            headers: Headers::parse(&header_lines),
            signature,
            signer,
            receipt,
            receipt_signer,
        };
        let mut examiner = Examiner::new(&entry, exhibits, &self.documents);
        if covers.is_some() {
            self.files.stream(&entry.path(manifest::CONTENT), |out| {
                content.write(&mut Tap(|bytes: &[u8]| {
                    examiner.push(bytes);
                    out.write_all(bytes)
                }))
            })?;
        }
        let findings = examiner.finish();
        if let Some(fault) = findings.faults.first() {
            return Err(io::Error::other(format!("what is stored does not verify: {fault}")));
        }
        if let Some([content, signature]) = &findings.signed_receipt {
            self.files.add(&entry.path(manifest::RECEIPT_CONTENT), content)?;
            self.files.add(&entry.path(manifest::RECEIPT_SIGNATURE), signature)?;
        }
        self.files.manifest.exchanges.push(ExchangeEntry { proof: findings.proof, ..entry });
        self.findings.push(findings);
        Ok(())
    }

    pub fn finish(mut self, history: impl Iterator<Item = String>) -> io::Result<W> {
        let history: String = history.map(|text| summary::line(&text)).collect();
        self.files.add("history.txt", history.as_bytes())?;
        let summary = summary::of_bundle(&self.files.manifest, &self.findings);
        self.files.add("SUMMARY.txt", summary.as_bytes())?;
        let manifest = serde_json::to_vec_pretty(&self.files.manifest)?;
        self.files.add(manifest::MANIFEST, &manifest)?;
        Ok(self.files.zip.finish()?.into_inner())
    }
}

impl Content<'_> {
    fn write(self, out: &mut dyn Write) -> io::Result<()> {
        match self {
            Content::None => Ok(()),
            Content::Body(mut body) => io::copy(&mut body, out).map(drop),
            Content::Traced { trace, spilled, open_document } => {
                trace.rebuild(spilled, open_document, out)
            }
        }
    }
}
