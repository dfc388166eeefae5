//! From a station and a partner's profile to the settings of one outbound request.

use consign_as2::{Compression, Encryption, Outbound, ReceiptWanted, Signing};
use consign_config::{Compress, Config, Partner, Receipt, Station, TransferEncoding};
use consign_log::DeliveryId;
use jiff::Timestamp;

use crate::token;

/// Leads a receipt to its delivery with no table, and cannot be guessed: where receipts are
/// unsigned, knowing it is the only proof of being the partner.
pub fn new_message_id(delivery: DeliveryId) -> String {
    format!("<{delivery}.{}@consign>", token::random())
}

/// The delivery that a Message-ID of ours was made for.
pub fn delivery_of(message_id: &str) -> Option<DeliveryId> {
    message_id.trim_start_matches(['<', ' ']).split_once('.')?.0.parse().ok()
}

/// The error says what the configuration lacks.
pub fn outbound(
    config: &Config,
    station: &Station,
    partner: &Partner,
    message_id: &str,
    now: Timestamp,
) -> Result<Outbound, String> {
    let mut outbound =
        Outbound::new(station.as2_id.as_str(), partner.as2_id.as_str(), message_id, now);
    if let Some(digest) = partner.sign {
        let identity = station.signing_key(now).cloned().ok_or_else(|| {
            format!(
                "station {} has no key in force to sign with; add one to its `keys`",
                station.name
            )
        })?;
        outbound.sign = Some(Signing { identity, digest, scheme: partner.signature_scheme });
    }
    if let Some(cipher) = partner.encrypt {
        let recipient = partner.encryption_certificate(now).map_err(|it| it.to_string())?.clone();
        let (key_transport, gcm_wrapping) = (partner.key_transport, partner.gcm_wrapping);
        outbound.encrypt = Some(Encryption { recipient, cipher, key_transport, gcm_wrapping });
    }
    outbound.compress = match partner.compress {
        Compress::None => Compression::None,
        Compress::BeforeSigning => Compression::BeforeSigning,
        Compress::AfterSigning => Compression::AfterSigning,
    };
    outbound.base64 = partner.transfer_encoding == TransferEncoding::Base64;
    let signed = partner.signed_receipt;
    outbound.receipt = match partner.receipt {
        Receipt::None => None,
        Receipt::Sync => Some(ReceiptWanted { signed, url: None }),
        Receipt::Async => {
            let url = config.receipt_url().ok_or(
                "an asynchronous receipt needs an address to come back to; \
                 set `public_url` of the AS2 receiver",
            )?;
            Some(ReceiptWanted { signed, url: Some(url.into()) })
        }
    };
    Ok(outbound)
}

#[cfg(test)]
mod tests {
    use consign_log::MessageId;

    use super::*;

    #[test]
    fn a_message_id_leads_back_to_its_delivery_and_never_recurs() {
        let delivery = DeliveryId { message: MessageId { stamp: 7, hash: 9 }, index: 3 };
        let id = new_message_id(delivery);
        assert_ne!(id, new_message_id(delivery));
        assert_eq!(delivery_of(&id), Some(delivery));
        assert_eq!(delivery_of(id.trim_matches(['<', '>'])), Some(delivery));
        assert_eq!(delivery_of("<other.1@host>"), None);
    }
}
