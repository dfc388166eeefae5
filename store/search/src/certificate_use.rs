//! When each certificate was last used with each partner, and for what.

use consign_model::{MessageId, Time};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    TheyEncrypt,
    TheySign,
    TheySignReceipts,
    WeEncrypt,
    WeSign,
    WeSignReceipts,
}

impl Purpose {
    /// Whether the certificate is a station's, and not a partner's.
    pub fn is_for_our_key(self) -> bool {
        matches!(self, Purpose::TheyEncrypt | Purpose::WeSign | Purpose::WeSignReceipts)
    }
}

/// The latest use of one certificate for one purpose between one station and one partner.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CertificateUse {
    pub partner: String,
    /// Empty for a relayed message, which does not say as which station it was sent.
    pub station: String,
    pub purpose: Purpose,
    pub at: Time,
    pub message: MessageId,
}
