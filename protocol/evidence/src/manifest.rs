//! `manifest.json`, and the names of a bundle's files.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub(crate) const FORMAT: u32 = 1;
pub(crate) const MANIFEST: &str = "manifest.json";

// In the directory of an exchange.
pub(crate) const HEADERS: &str = "headers.txt";
pub(crate) const CONTENT: &str = "content.bin";
pub(crate) const SIGNATURE: &str = "content.p7s";
pub(crate) const RECEIPT: &str = "receipt.txt";
pub(crate) const RECEIPT_CONTENT: &str = "receipt-content.txt";
pub(crate) const RECEIPT_SIGNATURE: &str = "receipt-content.p7s";

/// Without colons, which Windows does not allow in a name.
pub(crate) fn certificate_path(fingerprint: &str) -> String {
    format!("certificates/{}.pem", fingerprint.replace(':', ""))
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub format: u32,
    pub message: About,
    pub documents: Vec<Document>,
    pub exchanges: Vec<ExchangeEntry>,
    /// The SHA-256 of every other file.
    pub files: BTreeMap<String, String>,
}

/// What the hub says of the message. Nobody has signed it.
#[derive(Serialize, Deserialize)]
pub struct About {
    pub id: String,
    pub direction: String,
    pub from: String,
    pub to: String,
    pub status: String,
    pub created_at: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Document {
    pub path: String,
    pub file_name: Option<String>,
    pub content_type: String,
}

/// One AS2 request and its receipt.
#[derive(Serialize, Deserialize)]
pub(crate) struct ExchangeEntry {
    pub directory: String,
    pub content: Option<Covers>,
    /// The sender signed the documents with CRLF for each bare LF, or each bare CR as well.
    pub crlf_line_ends: bool,
    /// Certificates, by SHA-256 fingerprint.
    pub signer: Option<String>,
    pub recipient: Option<String>,
    pub receipt_signer: Option<String>,
    pub proof: Proof,
}

/// What the signature and the MIC cover.
#[derive(Serialize, Deserialize, Clone, Copy, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Covers {
    /// A MIME entity from inside the layers.
    Entity,
    /// The body of a request without layers, which the HTTP headers describe.
    HttpBody,
}

/// What the receipt shows.
#[derive(Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Proof {
    Receipt,
    UnsignedReceipt,
    ReceiptWithoutMic,
    OtherMic,
    Refusal,
    UnusableReceipt,
    NoReceipt,
}

impl Proof {
    pub fn meaning(self) -> &'static str {
        match self {
            Proof::Receipt => {
                "DELIVERY PROVED: the receiver signed a receipt for exactly this content"
            }
            Proof::UnsignedReceipt => {
                "NOT PROVED: a receipt says that it arrived, but has no signature that verifies"
            }
            Proof::ReceiptWithoutMic => {
                "NOT PROVED: a receipt says that it arrived, but no MIC ties it to the content"
            }
            Proof::OtherMic => "NOT PROVED: the receipt's MIC is not that of this content",
            Proof::Refusal => "NOT DELIVERED: the receipt says that the message was refused",
            Proof::UnusableReceipt => {
                "NOT PROVED: the receipt cannot be read, or answers another message"
            }
            Proof::NoReceipt => "NOT PROVED: there is no receipt",
        }
    }
}

impl ExchangeEntry {
    pub fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.directory)
    }
}
