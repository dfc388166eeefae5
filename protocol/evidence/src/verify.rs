//! Checks a bundle.
//!
//! The manifest's digests catch damage. Whoever alters a file can alter them too, so what counts
//! is that the signatures and the MIC are checked again, from the files.

use std::collections::BTreeMap;
use std::io::{self, Read, Seek};

use consign_as2::Headers;
use consign_cms::{Certificate, Digest};
use zip::ZipArchive;

use crate::digest::{Digester, Digests, Tap};
use crate::examine::{Examiner, Exhibits, Findings};
use crate::manifest::{self, ExchangeEntry, FORMAT, MANIFEST, Manifest};
use crate::summary;

/// Of any file that is read whole: all but the documents and the content.
const SMALL_FILE_BYTES_MAX: u64 = 16 << 20;

pub struct Report {
    /// What the bundle shows, in words. It means nothing unless `faults` is empty.
    pub text: String,
    pub faults: Vec<String>,
}

struct Verifier<R> {
    zip: ZipArchive<R>,
    files: BTreeMap<String, Digests>,
    faults: Vec<String>,
}

/// Fails if the input is no bundle at all.
pub fn verify(input: impl Read + Seek) -> io::Result<Report> {
    let zip = ZipArchive::new(input)?;
    let mut verifier = Verifier { zip, files: BTreeMap::new(), faults: Vec::new() };
    let manifest = verifier.manifest()?;
    verifier.check_files(&manifest)?;
    let digests =
        |path: &String| (path.clone(), verifier.files.get(path).cloned().unwrap_or_default());
    let documents: Vec<_> = manifest.documents.iter().map(|it| digests(&it.path)).collect();
    let mut findings = Vec::new();
    for entry in &manifest.exchanges {
        match verifier.check_exchange(entry, &documents) {
            Ok(found) => findings.push(found),
            Err(error) => verifier.faults.push(format!("{}: {error}", entry.directory)),
        }
    }
    let faults = verifier.faults.iter().map(|fault| summary::line(fault).trim_end().to_owned());
    Ok(Report { text: summary::of_verification(&manifest, &findings), faults: faults.collect() })
}

impl<R: Read + Seek> Verifier<R> {
    fn manifest(&mut self) -> io::Result<Manifest> {
        let json: serde_json::Value = serde_json::from_slice(&self.read(MANIFEST)?)?;
        match json["format"].as_u64() {
            Some(format) if format > FORMAT.into() => Err(io::Error::other(format!(
                "its format, {format}, needs a later release of Consign"
            ))),
            _ => Ok(serde_json::from_value(json)?),
        }
    }

    fn read(&mut self, path: &str) -> io::Result<Vec<u8>> {
        let file =
            self.zip.by_name(path).map_err(|error| io::Error::other(format!("{path}: {error}")))?;
        let mut bytes = Vec::new();
        if file.take(SMALL_FILE_BYTES_MAX + 1).read_to_end(&mut bytes)? as u64
            > SMALL_FILE_BYTES_MAX
        {
            return Err(io::Error::other(format!(
                "{path} is above the limit of {SMALL_FILE_BYTES_MAX} bytes"
            )));
        }
        Ok(bytes)
    }

    fn read_if_there(&mut self, path: &str) -> io::Result<Option<Vec<u8>>> {
        self.files.contains_key(path).then(|| self.read(path)).transpose()
    }

    fn stream(&mut self, path: &str, mut take: impl FnMut(&[u8])) -> io::Result<()> {
        let mut tap = Tap(|bytes: &[u8]| {
            take(bytes);
            Ok(())
        });
        io::copy(&mut self.zip.by_name(path)?, &mut tap).map(drop)
    }

    fn check_files(&mut self, manifest: &Manifest) -> io::Result<()> {
        for name in self.zip.file_names() {
            let name = name?;
            if name != MANIFEST && !name.ends_with('/') && !manifest.files.contains_key(&*name) {
                self.faults.push(format!("{name} is not in the manifest"));
            }
        }
        for (path, listed) in &manifest.files {
            let mut digester = Digester::new(Digest::Sha256);
            let read = self.stream(path, |bytes| digester.update(bytes));
            let digests = digester.finish();
            match read {
                Ok(()) if hex::encode(&digests.exact) == *listed => {}
                Ok(()) => self.faults.push(format!("{path} has been changed")),
                Err(error) => self.faults.push(format!("{path} is missing or damaged: {error}")),
            }
            self.files.insert(path.clone(), digests);
        }
        Ok(())
    }

    fn certificate(&mut self, fingerprint: &Option<String>) -> io::Result<Option<Certificate>> {
        let Some(fingerprint) = fingerprint else { return Ok(None) };
        let path = manifest::certificate_path(fingerprint);
        let certificate =
            from_pem(&self.read(&path)?).filter(|it| it.fingerprint_hex() == *fingerprint);
        certificate
            .map(Some)
            .ok_or_else(|| io::Error::other(format!("{path} is not that certificate")))
    }

    fn check_exchange(
        &mut self,
        entry: &ExchangeEntry,
        documents: &[(String, Digests)],
    ) -> io::Result<Findings> {
        let exhibits = Exhibits {
            headers: Headers::parse(&self.read(&entry.path(manifest::HEADERS))?),
            signature: self.read_if_there(&entry.path(manifest::SIGNATURE))?,
            signer: self.certificate(&entry.signer)?,
            receipt: self.read_if_there(&entry.path(manifest::RECEIPT))?,
            receipt_signer: self.certificate(&entry.receipt_signer)?,
        };
        let mut examiner = Examiner::new(entry, exhibits, documents);
        if entry.content.is_some() {
            self.stream(&entry.path(manifest::CONTENT), |bytes| examiner.push(bytes))?;
        }
        let mut findings = examiner.finish();
        self.faults.append(&mut findings.faults);
        let receipt = entry.path(manifest::RECEIPT);
        for (index, name) in
            [manifest::RECEIPT_CONTENT, manifest::RECEIPT_SIGNATURE].into_iter().enumerate()
        {
            let expected = findings.signed_receipt.as_ref().map(|parts| &parts[index]);
            if self.read_if_there(&entry.path(name))?.as_ref() != expected {
                self.faults
                    .push(format!("{} is not what {receipt} verifies with", entry.path(name)));
            }
        }
        if findings.proof != entry.proof {
            let meaning = findings.proof.meaning();
            self.faults.push(format!("{receipt} does not show what the manifest says. {meaning}"));
        }
        Ok(findings)
    }
}

fn from_pem(pem: &[u8]) -> Option<Certificate> {
    Certificate::from_x509(openssl::x509::X509::from_pem(pem).ok()?).ok()
}
