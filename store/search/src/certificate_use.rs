//! When each certificate was last used with each partner, and for what.

use std::collections::BTreeMap;

use consign_model::{
    Attributes, DeliveryState, Direction, Facts, MessageId, SmolStr, State, Time, Verdict,
};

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
    /// In the order of their stored numbers.
    pub const ALL: [Purpose; 6] = [
        Purpose::TheyEncrypt,
        Purpose::TheySign,
        Purpose::TheySignReceipts,
        Purpose::WeEncrypt,
        Purpose::WeSign,
        Purpose::WeSignReceipts,
    ];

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

/// Each with the detail, of an inbound message or of a request, that names its certificate.
const OF_INBOUND: [(Purpose, &str); 3] = [
    (Purpose::TheyEncrypt, "recipient"),
    (Purpose::TheySign, "signer"),
    (Purpose::WeSignReceipts, "receipt_signer"),
];
const OF_REQUEST: [(Purpose, &str); 3] = [
    (Purpose::WeEncrypt, "recipient"),
    (Purpose::WeSign, "signer"),
    (Purpose::TheySignReceipts, "receipt_signer"),
];

/// The time and message of each fingerprint's latest use.
type LatestUses = BTreeMap<String, (Time, MessageId)>;

/// By partner, station and purpose. So a batch of changes writes each use once.
#[derive(Default)]
pub struct CertificateUses(BTreeMap<(SmolStr, SmolStr, Purpose), LatestUses>);

impl CertificateUses {
    /// Only what the other side has accepted counts: a key that it rejects is not in use there.
    pub fn add(&mut self, id: MessageId, facts: &Facts, state: &State) {
        if state.verdict == Verdict::Accepted {
            self.note(&OF_INBOUND, &facts.details, (&facts.from, &facts.to), (id.time(), id));
        }
        let is_relayed = facts.direction == Direction::Inbound;
        let station = if is_relayed { &SmolStr::default() } else { &facts.from };
        for delivery in state.deliveries.iter().filter(|it| it.state == DeliveryState::Delivered) {
            if let (Some(request), Some(partner)) = (delivery.requests().last(), delivery.partner())
            {
                let parties = (partner, station);
                self.note(
                    &OF_REQUEST,
                    &request.details,
                    parties,
                    (delivery.attempted_at.max(id.time()), id),
                );
            }
        }
    }

    fn note(
        &mut self,
        purposes: &[(Purpose, &str)],
        details: &Attributes,
        (partner, station): (&SmolStr, &SmolStr),
        when: (Time, MessageId),
    ) {
        for &(purpose, name) in purposes {
            let Some(fingerprint) = details.get(name) else { continue };
            let latest = self.0.entry((partner.clone(), station.clone(), purpose)).or_default();
            match latest.get_mut(fingerprint) {
                Some(latest) => *latest = when.max(*latest),
                None => drop(latest.insert(fingerprint.to_owned(), when)),
            }
        }
    }

    /// Each with its certificate's fingerprint.
    pub fn iter(&self) -> impl Iterator<Item = (&str, CertificateUse)> {
        self.0.iter().flat_map(|((partner, station, purpose), latest)| {
            latest.iter().map(move |(fingerprint, &(at, message))| {
                let (partner, station) = (partner.to_string(), station.to_string());
                (
                    &**fingerprint,
                    CertificateUse { partner, station, purpose: *purpose, at, message },
                )
            })
        })
    }
}
