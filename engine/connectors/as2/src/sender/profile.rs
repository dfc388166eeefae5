//! From a station and a partner's profile to the settings of one outbound request.

use consign_as2::{Compression, Encryption, Outbound, ReceiptWanted, Signing};
use consign_config::{Compress, Config, DigestNames, Partner, Receipt, Station, TransferEncoding};

use consign_model::Fault;
use jiff::Timestamp;

/// The error says what the configuration lacks.
pub fn outbound(
    config: &Config,
    station: &Station,
    partner: &Partner,
    message_id: &str,
    now: Timestamp,
) -> Result<Outbound, Fault> {
    let mut outbound =
        Outbound::new(station.as2_id.as_str(), partner.as2_id.as_str(), message_id, now);
    if let Some(digest) = partner.sign {
        let identity = station.signing_key_for(partner, now).cloned().ok_or_else(|| {
            let text = format!(
                "station {} has no key in force to sign with; add one to its `keys`",
                station.name
            );
            Fault::new("signing_key_missing", text)
        })?;
        outbound.sign = Some(Signing { identity, digest, scheme: partner.signature_scheme });
    }
    if let Some(cipher) = partner.encrypt {
        let recipient = partner
            .encryption_certificate(now)
            .map_err(|error| Fault::new("partner_certificate_unusable", error))?
            .clone();
        let (key_transport, gcm_wrapping) = (partner.key_transport, partner.gcm_wrapping);
        outbound.encrypt = Some(Encryption { recipient, cipher, key_transport, gcm_wrapping });
    }
    outbound.compress = match partner.compress {
        Compress::None => Compression::None,
        Compress::BeforeSigning => Compression::BeforeSigning,
        Compress::AfterSigning => Compression::AfterSigning,
    };
    outbound.base64 = partner.transfer_encoding == TransferEncoding::Base64;
    outbound.old_digest_names = partner.digest_names == DigestNames::Rfc3851;
    let signed = partner.signed_receipt;
    outbound.receipt = match partner.receipt {
        Receipt::None => None,
        Receipt::Sync => Some(ReceiptWanted { signed, url: None }),
        Receipt::Async => {
            let url = config.receipt_url().ok_or_else(|| {
                let text = "an asynchronous receipt needs an address to come back to; set \
                            `public_url` of the AS2 receiver";
                Fault::new("public_url_missing", text)
            })?;
            Some(ReceiptWanted { signed, url: Some(url.into()) })
        }
    };
    Ok(outbound)
}
