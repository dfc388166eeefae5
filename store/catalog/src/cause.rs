//! What alerts have in common that one remedy ends.

use std::fmt;
use std::hash::Hasher;
use std::str::FromStr;

use consign_log::{Alert, AlertKind, State};
use siphasher::sip::SipHasher13;

/// It follows from the log, so it survives a restart and a rebuild.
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
pub struct CauseId(pub(crate) i64);

/// An error's text without the words that differ from one message to the next: IDs, times, sizes
/// and paths. A status code has too few digits to count as one.
pub fn error_pattern(text: &str) -> String {
    const DIGITS_MAX: usize = 3;
    let is_steady = |word: &&str| {
        word.bytes().filter(u8::is_ascii_digit).count() <= DIGITS_MAX && !word.starts_with('/')
    };
    text.split(' ').filter(is_steady).collect::<Vec<_>>().join(" ")
}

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
    pub(crate) fn of(alert: &Alert, state: &State) -> CauseId {
        let kind = alert.kind.name();
        match alert.delivery.and_then(|index| state.deliveries.get(usize::from(index))) {
            None => CauseId::new(&[kind]),
            Some(it) if alert.kind == AlertKind::DeliveryStalled => {
                CauseId::new(&[kind, &it.target])
            }
            Some(it) => {
                let error = it.last_error.as_ref().map_or("", |fault| &fault.text);
                CauseId::new(&[kind, &it.target, &it.partner, &error_pattern(error)])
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
