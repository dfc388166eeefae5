//! What alerts have in common that one remedy ends.

use std::fmt;
use std::hash::Hasher;
use std::str::FromStr;

use consign_model::{Alert, AlertKind, State};
use siphasher::sip::SipHasher13;

/// It follows from the message, so it survives a restart and a rebuild.
#[derive(
    rkyv::Archive,
    rkyv::Serialize,
    rkyv::Deserialize,
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
)]
pub struct CauseId(pub i64);

impl CauseId {
    pub fn new(parts: &[&str]) -> CauseId {
        let mut hasher = SipHasher13::new();
        for part in parts {
            hasher.write(part.as_bytes());
            hasher.write_u8(0xff);
        }
        CauseId(hasher.finish().cast_signed())
    }

    /// A stall is its target's, whichever partner the delivery is for and whatever came before.
    /// An acknowledgement is its partner's, whatever it says.
    pub fn of(alert: &Alert, state: &State) -> CauseId {
        let kind = alert.kind.name();
        let delivery = alert.delivery.and_then(|index| state.deliveries.get(usize::from(index)));
        let Some(delivery) = delivery else {
            let Some(fault) = state.intake_fault() else { return CauseId::new(&[kind]) };
            return CauseId::new(&[
                kind,
                &fault.code,
                fault.subject.as_deref().unwrap_or_default(),
            ]);
        };
        let target = delivery.target().map_or("", |name| name);
        if let Some(ack) = delivery.ack.as_ref().filter(|_| alert.kind.is_about_ack()) {
            return CauseId::new(&[kind, target, &ack.partner]);
        }
        match delivery.last_error.as_ref().filter(|_| alert.kind != AlertKind::DeliveryStalled) {
            None => CauseId::new(&[kind, target]),
            Some(fault) => {
                let partner = delivery.partner().map_or("", |name| name);
                let subject = fault.subject.as_deref().unwrap_or_default();
                CauseId::new(&[kind, target, partner, &fault.code, subject])
            }
        }
    }
}

impl fmt::Display for CauseId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl FromStr for CauseId {
    type Err = std::num::ParseIntError;
    fn from_str(text: &str) -> Result<CauseId, Self::Err> {
        u64::from_str_radix(text, 16).map(|number| CauseId(number.cast_signed()))
    }
}
