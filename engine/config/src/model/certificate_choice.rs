//! Chooses among a party's certificates by key usage and dates, and warns where that is a guess.

use consign_cms::Certificate;
use jiff::{SignedDuration, Timestamp};

use crate::read::Setting;

/// Certificates that start this close together are a pair, not an old one and its successor.
pub const PAIR_GAP_MAX: SignedDuration = SignedDuration::from_hours(24);

/// What a certificate is used for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Signing,
    Encryption,
}

/// A certificate as the configuration lists it.
#[derive(Clone, Copy)]
pub(super) struct Candidate<'a> {
    pub certificate: &'a Certificate,
    pub file: &'a str,
    pub from: Option<Timestamp>,
}

impl Purpose {
    pub const ALL: [Self; 2] = [Self::Signing, Self::Encryption];

    /// Whether the certificate's key usage names this purpose, or it has none.
    pub fn is_allowed_by(self, certificate: &Certificate) -> bool {
        match self {
            Self::Signing => certificate.allows_signing(),
            Self::Encryption => certificate.allows_encryption(),
        }
    }

    fn is_possible_with(self, certificate: &Certificate) -> bool {
        self == Self::Signing || certificate.can_encrypt()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Signing => "signing",
            Self::Encryption => "encryption",
        }
    }
}

impl Candidate<'_> {
    fn start(&self) -> Timestamp {
        self.from.unwrap_or(Timestamp::MIN).max(self.certificate.not_before())
    }
}

/// Of those that have started: the valid one that started last, else the one that expired last.
///
/// Key usage comes first. It is passed over only if no certificate names the purpose, since many
/// partners use their one certificate for everything, whatever it says.
pub(super) fn in_force<'a, T>(
    candidates: impl Iterator<Item = (T, Candidate<'a>)>,
    purpose: Purpose,
    now: Timestamp,
) -> Option<T> {
    let usable =
        candidates.filter(|(_, it)| it.start() <= now && purpose.is_possible_with(it.certificate));
    let best = usable.max_by_key(|(_, it)| {
        let is_valid = it.certificate.is_valid_at(now);
        let date = if is_valid { it.start() } else { it.certificate.not_after() };
        (purpose.is_allowed_by(it.certificate), is_valid, date)
    });
    best.map(|(item, _)| item)
}

/// Warns if the party has certificates, and the key usage of none names `purpose`.
pub(super) fn warn_if_none_is_for(purpose: Purpose, all: &[Candidate], setting: &Setting) {
    let possible = || all.iter().filter(|it| purpose.is_possible_with(it.certificate));
    if let Some(first) = possible().next()
        && !possible().any(|it| purpose.is_allowed_by(it.certificate))
    {
        let purpose = purpose.name();
        setting.warn(format!(
            "the key usage of {} does not allow {purpose}, but it is used for that, as no other \
             certificate allows it; if there is one for {purpose}, add it",
            first.file
        ));
    }
}

/// Warns of two certificates between which neither key usage nor dates decide.
pub(super) fn warn_of_pairs(purpose: Purpose, all: &[Candidate], setting: &Setting, remedy: &str) {
    let now = Timestamp::now();
    let competes = |it: &&Candidate| {
        purpose.is_allowed_by(it.certificate) && it.certificate.not_after() >= now
    };
    let mut rivals: Vec<_> = all.iter().filter(competes).collect();
    rivals.sort_by_key(|it| it.start());
    for (earlier, later) in rivals.iter().zip(rivals.iter().skip(1)) {
        let gap = later.start().duration_since(earlier.start());
        let is_decided = gap > PAIR_GAP_MAX || (later.from.is_some() && gap.is_positive());
        if !is_decided
            && !earlier.certificate.public_key().public_eq(later.certificate.public_key())
        {
            setting.warn(format!(
                "{} and {} cannot be told apart: both allow {} and they start within a day, so \
                 the use of {} is a guess; {remedy}",
                earlier.file,
                later.file,
                purpose.name(),
                later.file
            ));
        }
    }
}

/// Warns of certificates that serve no purpose, or that a message could not name.
pub(super) fn warn_of_unfit(all: &[Candidate], setting: &Setting) {
    for (position, Candidate { certificate, file, .. }) in all.iter().enumerate() {
        let is_for_nothing = !Purpose::ALL.iter().any(|it| it.is_allowed_by(certificate));
        if is_for_nothing && all.len() > 1 {
            setting.warn(format!(
                "the key usage of {file} allows neither signing nor encryption; remove it"
            ));
        }
        let has_same_name = |other: &&Candidate| {
            (other.certificate.serial(), other.certificate.issuer())
                == (certificate.serial(), certificate.issuer())
                && !other.certificate.public_key().public_eq(certificate.public_key())
        };
        if let Some(other) = all[..position].iter().find(has_same_name) {
            setting.warn(format!(
                "{} and {file} cannot be told apart in a message, as they have the same issuer and \
                 serial number; have one issued again with another serial number",
                other.file
            ));
        }
    }
}
