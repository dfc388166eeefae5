//! What one exchange's files show, and the commands that show the same without Consign.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use consign_as2::{Headers, Mic, Policy, Receipt, ReceiptSignature, Rewriter};
use consign_cms::{Certificate, Digest, Reader, SignedData};

use crate::content::{ContentReader, Read};
use crate::digest::Digests;
use crate::manifest::{
    self, CONTENT, Covers, ExchangeEntry, Proof, RECEIPT_CONTENT, RECEIPT_SIGNATURE, SIGNATURE,
};

/// The small files of an exchange.
pub(crate) struct Exhibits {
    pub headers: Headers,
    pub signature: Option<Vec<u8>>,
    pub signer: Option<Certificate>,
    /// Its header lines, an empty line, its body.
    pub receipt: Option<Vec<u8>>,
    pub receipt_signer: Option<Certificate>,
}

pub(crate) struct Check {
    pub text: String,
    /// Exits with 0 if the check holds.
    pub command: Option<String>,
}

pub(crate) struct Findings {
    pub heading: String,
    pub checks: Vec<Check>,
    pub faults: Vec<String>,
    pub proof: Proof,
    /// What the receipt's signature covers, and that signature.
    pub signed_receipt: Option<[Vec<u8>; 2]>,
}

/// Takes the content, if the exchange has any, and then judges.
pub(crate) struct Examiner<'a> {
    entry: &'a ExchangeEntry,
    exhibits: Exhibits,
    documents: &'a [(String, Digests)],
    signed_data: Option<SignedData>,
    receipt: Option<Result<(Receipt, Vec<u8>), String>>,
    content: Option<ContentReader>,
    findings: Findings,
}

impl<'a> Examiner<'a> {
    pub fn new(
        entry: &'a ExchangeEntry,
        exhibits: Exhibits,
        documents: &'a [(String, Digests)],
    ) -> Self {
        let signed_data = exhibits.signature.as_deref().and_then(read_signature);
        let signer = signed_data.iter().flat_map(SignedData::signers);
        let signer = signer
            .into_iter()
            .find(|it| exhibits.signer.as_ref().is_some_and(|known| it.names(known)));
        let receipt =
            exhibits.receipt.as_ref().map(|it| read_receipt(it, &exhibits.receipt_signer));
        let mic = receipt.iter().flatten().find_map(|(it, _)| Mic::parse(it.mic.as_deref()?));
        let content = entry.content.map(|covers| {
            ContentReader::new(
                (covers == Covers::HttpBody).then_some(&exhibits.headers),
                signer.map(|signer| signer.digest()),
                mic.map_or(Digest::Sha256, |mic| mic.digest()),
                documents.iter().map(|(_, document)| document.size).sum(),
            )
        });
        let [from, to, id] = ["AS2-From", "AS2-To", "Message-ID"]
            .map(|name| exhibits.headers.get(name).unwrap_or("?"));
        let findings = Findings {
            heading: format!("{}: from {from} to {to}, Message-ID {id}", entry.directory),
            checks: Vec::new(),
            faults: Vec::new(),
            proof: Proof::NoReceipt,
            signed_receipt: None,
        };
        Self { entry, exhibits, documents, signed_data, receipt, content, findings }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.content.iter_mut().for_each(|content| content.push(bytes));
    }

    pub fn finish(mut self) -> Findings {
        let content = self.content.take().map(ContentReader::finish);
        match &content {
            Some(content) => {
                self.check_signature(content);
                self.check_documents(content);
            }
            None => self.note("No content was unpacked and kept.".into(), None),
        }
        self.findings.proof = match self.receipt.take() {
            None => Proof::NoReceipt,
            Some(Ok((receipt, signed))) => self.check_receipt(&receipt, &signed, content.as_ref()),
            Some(Err(why)) => {
                self.note(format!("The receipt cannot be read: {why}"), None);
                Proof::UnusableReceipt
            }
        };
        self.findings
    }

    fn note(&mut self, text: String, command: Option<String>) {
        self.findings.checks.push(Check { text, command });
    }

    fn fault(&mut self, name: &str, text: &str) {
        self.findings.faults.push(format!("{} {text}", self.entry.path(name)));
    }

    fn note_signer(&mut self, what: &str, signer: &Certificate, [content, signature]: [&str; 2]) {
        let fingerprint = signer.fingerprint_hex();
        let text = format!(
            "The {what} is signed by {}, valid from {} to {}, SHA-256 fingerprint {fingerprint}",
            signer.subject(),
            signer.not_before(),
            signer.not_after(),
        );
        let command = format!(
            "openssl cms -verify -binary -inform DER -in {} -content {} -certfile {} \
             -nointern -noverify -out /dev/null",
            self.entry.path(signature),
            self.entry.path(content),
            manifest::certificate_path(&fingerprint),
        );
        self.note(text, Some(command));
    }

    fn check_signature(&mut self, content: &Read) {
        if self.exhibits.signature.is_none() && self.entry.signer.is_none() {
            return self.note("The content is not signed.".into(), None);
        }
        let holds = |known: &Certificate| {
            let mut signers = self.signed_data.iter().flat_map(SignedData::signers);
            signers.any(|it| it.names(known) && it.verify(known, &content.signed).is_ok())
        };
        match self.exhibits.signer.clone().filter(holds) {
            Some(signer) => self.note_signer("content", &signer, [CONTENT, SIGNATURE]),
            None => self.fault(CONTENT, "is not what the sender's certificate signed"),
        }
    }

    fn check_documents(&mut self, content: &Read) {
        let inside = match &content.documents {
            Ok(inside) if inside.len() == self.documents.len() => inside,
            Ok(_) => return self.fault(CONTENT, "holds more or fewer documents than the bundle"),
            Err(why) => return self.fault(CONTENT, &format!("cannot be opened: {why}")),
        };
        for (part, ((path, document), inside)) in self.documents.iter().zip(inside).enumerate() {
            if inside.exact == document.exact {
                let command = self.comparison(content, part);
                let remark = match command {
                    Some(_) => "",
                    None => {
                        " It is compressed or encoded there, which takes a MIME or CMS tool to undo."
                    }
                };
                self.note(format!("The content holds {path}.{remark}"), command);
            } else if self.entry.crlf_line_ends && inside.exact == document.crlf {
                self.note(format!("The content holds {path}, with CRLF for each bare LF."), None);
            } else if self.entry.crlf_line_ends && inside.exact == document.crlf_for_every_break {
                self.note(
                    format!("The content holds {path}, with CRLF for each bare CR and LF."),
                    None,
                );
            } else {
                self.fault(CONTENT, &format!("holds another document than {path}"));
            }
        }
    }

    fn comparison(&self, content: &Read, part: usize) -> Option<String> {
        let ((path, document), file) = (self.documents.get(part)?, self.entry.path(CONTENT));
        if let Some(start) = content.trace.place_of(part, document.size) {
            return Some(format!(
                "tail -c +{} {file} | head -c {} | cmp - {path}",
                start + 1,
                document.size
            ));
        }
        let (headers, length) = content.head.as_ref()?;
        let is_whole_body = self.documents.len() == 1 && !content.is_compressed;
        (is_whole_body && headers.transfer_encoding() == "base64").then(|| {
            format!("tail -c +{} {file} | tr -d '\\r\\n' | base64 -d | cmp - {path}", length + 1)
        })
    }

    fn check_receipt(&mut self, receipt: &Receipt, signed: &[u8], content: Option<&Read>) -> Proof {
        let mut covered = Vec::new();
        match &receipt.signature {
            ReceiptSignature::Unsigned => self.note("The receipt is not signed.".into(), None),
            ReceiptSignature::Failed(_) => {
                self.note("The receipt's signature does not verify.".into(), None)
            }
            ReceiptSignature::Verified(signature) => {
                Rewriter::new(signature.form)
                    .push(signed, |piece| covered.extend_from_slice(piece));
                self.findings.signed_receipt = Some([covered.clone(), signature.to_detached()]);
                self.note_signer(
                    "receipt",
                    &signature.signer,
                    [RECEIPT_CONTENT, RECEIPT_SIGNATURE],
                );
            }
        }
        let answered = receipt.original_message_id.as_deref().unwrap_or("no Message-ID");
        self.note(format!("The receipt answers {answered} with: {}", receipt.disposition), None);
        if !self.exhibits.headers.get("Message-ID").is_some_and(|id| receipt.answers(id)) {
            return Proof::UnusableReceipt;
        }
        if !receipt.disposition.is_positive() {
            return Proof::Refusal;
        }
        let matches = receipt
            .mic
            .as_deref()
            .zip(content)
            .map(|(mic, content)| self.check_mic(mic, content, &covered));
        match (matches, self.findings.signed_receipt.is_some()) {
            (Some(false), _) => Proof::OtherMic,
            (_, false) => Proof::UnsignedReceipt,
            (None, true) => Proof::ReceiptWithoutMic,
            (Some(true), true) => Proof::Receipt,
        }
    }

    /// `covered` is the signed part of the receipt, or empty.
    fn check_mic(&mut self, field: &str, content: &Read, covered: &[u8]) -> bool {
        let Some(mic) = Mic::parse(field) else { return false };
        let Some((variant, _)) = content.mics.iter().find(|(_, value)| value == mic.value()) else {
            return false;
        };
        if !variant.is_empty() {
            self.note(
                format!("The receipt's MIC, {mic}, is the content's, taken {variant}."),
                None,
            );
            return true;
        }
        let (value, file) = (STANDARD.encode(mic.value()), self.entry.path(CONTENT));
        let computed =
            format!("\"$(openssl dgst -{} -binary {file} | openssl base64 -A)\"", mic.digest());
        let command = match memchr::memmem::find(covered, value.as_bytes()) {
            Some(_) => format!("grep -aF {computed} {}", self.entry.path(RECEIPT_CONTENT)),
            None => format!("test {computed} = '{value}'"),
        };
        self.note(format!("The receipt's MIC, {mic}, is the content's."), Some(command));
        true
    }
}

fn read_signature(mut encoded: &[u8]) -> Option<SignedData> {
    let mut reader = Reader::default();
    while reader.next(&mut encoded).ok()?.is_some() {}
    SignedData::new(reader.finish().ok()?).ok()
}

/// Evidence outlives its certificates, and what was weak was allowed when it was accepted.
fn read_receipt(stored: &[u8], signer: &Option<Certificate>) -> Result<(Receipt, Vec<u8>), String> {
    let lines = stored.split_inclusive(|byte| *byte == b'\n').take_while(|line| *line != b"\r\n");
    let (header_lines, rest) = stored.split_at(lines.map(<[u8]>::len).sum());
    let policy = Policy {
        certificates: signer.iter().cloned().collect(),
        allow_expired: true,
        allow_weak: true,
        ..Policy::new(jiff::Timestamp::UNIX_EPOCH)
    };
    let body = rest.get(2..).unwrap_or_default();
    Receipt::parse_with_signed_bytes(&Headers::parse(header_lines), body, &policy)
        .map_err(|error| error.to_string())
}
