//! Judges the certificates that a message to or from the partner would use now.

use consign_answers::DiagnosisResult::{self, Failed, NotUsed, Passed, Warning};
use consign_answers::DiagnosisStep;
use consign_cms::Certificate;
use consign_config::{Partner, Purpose, Receipt, Station, expires_soon};
use jiff::Timestamp;

use super::Finding;

const RENEW_OURS: &str = "make a new key with `consign keys new`, and give them its certificate";
const RENEW_THEIRS: &str = "ask the partner for a current one";

pub(super) fn judge(
    partner: &Partner,
    stations: &[&Station],
    now: Timestamp,
) -> Vec<(DiagnosisStep, Finding)> {
    let judge = Judge { partner, now };
    let signing = of_stations(stations, |station| judge.our_signing(station));
    let decryption = of_stations(stations, |station| judge.our_decryption(station));
    let mut all = Vec::new();
    all.extend(signing.into_iter().map(|it| (DiagnosisStep::OurSigning, it)));
    all.extend(decryption.into_iter().map(|it| (DiagnosisStep::OurDecryption, it)));
    all.extend(judge.our_tls_client().map(|it| (DiagnosisStep::OurTlsClient, it)));
    all.push((DiagnosisStep::TheirSigning, judge.their_signing()));
    all.push((DiagnosisStep::TheirEncryption, judge.their_encryption()));
    all.extend(judge.their_tls_client().map(|it| (DiagnosisStep::TheirTlsClient, it)));
    all
}

/// The partner may deal with only one of several stations, so it is a failure only if all fail.
fn of_stations(stations: &[&Station], judge: impl Fn(&Station) -> Finding) -> Vec<Finding> {
    if stations.is_empty() {
        return vec![(Failed, "the hub has no station; add one under [stations]".into())];
    }
    let findings: Vec<_> = stations.iter().map(|station| judge(station)).collect();
    let have_all_failed = findings.iter().all(|(result, _)| *result == Failed);
    let named = |(station, finding): (&&Station, Finding)| {
        let (result, text) = failing_only_if(have_all_failed, finding);
        (result, format!("station {}: {text}", station.name))
    };
    stations.iter().zip(findings).map(named).collect()
}

fn failing_only_if(is_needed: bool, (result, text): Finding) -> Finding {
    (if result == Failed && !is_needed { Warning } else { result }, text)
}

struct Judge<'a> {
    partner: &'a Partner,
    now: Timestamp,
}

impl Judge<'_> {
    fn we_send(&self) -> bool {
        self.partner.url.is_some()
    }

    /// For what only their messages need. A partner that we send to may never send any.
    fn lack_for_receiving(&self) -> DiagnosisResult {
        if self.we_send() { Warning } else { Failed }
    }

    fn our_signing(&self, station: &Station) -> Finding {
        let signs_messages = self.we_send() && self.partner.sign.is_some();
        let Some(key) = station.signing_key_for(self.partner, self.now) else {
            let text =
                "it has no key in force to sign messages or receipts with; add one to `keys`";
            return failing_only_if(signs_messages, (Failed, text.into()));
        };
        let (result, text) = self.assess(key.certificate(), Some(Purpose::Signing), RENEW_OURS);
        let text = match (&self.partner.sign_with, station.key_named_by(self.partner)) {
            (None, _) => text,
            (Some(_), Some(key)) => format!("`sign_with` chooses {}: {text}", key.file),
            (Some(_), None) => format!("`sign_with` names no key of it, so it signs with {text}"),
        };
        failing_only_if(signs_messages || !self.we_send(), (result, text))
    }

    fn our_decryption(&self, station: &Station) -> Finding {
        // A key that is on standby or scheduled decrypts too.
        let any = || station.decryption_keys().find(|key| key.certificate().can_encrypt());
        let is_required = self.partner.require_encryption;
        match station.encryption_key(self.now).or_else(any) {
            Some(key) => failing_only_if(
                is_required,
                self.assess(key.certificate(), Some(Purpose::Encryption), RENEW_OURS),
            ),
            None if is_required => (
                self.lack_for_receiving(),
                "it has no RSA key, so all that they send is refused; add one to `keys`, or turn \
                 off `require_encryption`"
                    .into(),
            ),
            None => (NotUsed, "it has no RSA key, and encryption is not required".into()),
        }
    }

    fn their_signing(&self) -> Finding {
        let partner = self.partner;
        let signs_receipts =
            self.we_send() && partner.signed_receipt && partner.receipt != Receipt::None;
        // One that is scheduled verifies too.
        let any = || partner.verification_certificates().next();
        let missing = "no certificate verifies their signatures; add theirs to `certificates`";
        match partner.certificate_for(Purpose::Signing, self.now).or_else(any) {
            Some(certificate) => failing_only_if(
                signs_receipts || partner.require_signature,
                self.assess(certificate, Some(Purpose::Signing), RENEW_THEIRS),
            ),
            None if signs_receipts => (Failed, missing.into()),
            None if partner.require_signature => (self.lack_for_receiving(), missing.into()),
            None => (NotUsed, "the profile asks for no signature".into()),
        }
    }

    fn their_encryption(&self) -> Finding {
        if !self.we_send() || self.partner.encrypt.is_none() {
            return (NotUsed, "we send them nothing encrypted".into());
        }
        match self.partner.encryption_certificate(self.now) {
            Ok(certificate) => self.assess(certificate, Some(Purpose::Encryption), RENEW_THEIRS),
            Err(error) => (Failed, error.to_string()),
        }
    }

    /// Whether it will do is for their server to say, which the TLS step shows.
    fn our_tls_client(&self) -> Option<Finding> {
        let x509 = self.partner.tls.identity.as_ref()?.certificate.clone();
        let certificate = Certificate::from_x509(x509).ok()?;
        Some(failing_only_if(false, self.assess(&certificate, None, "replace `tls.certificate`")))
    }

    fn their_tls_client(&self) -> Option<Finding> {
        let all = self.partner.client_certificates.iter();
        let best = all.max_by_key(|it| (it.is_valid_at(self.now), it.not_after()))?;
        Some(self.assess(best, None, RENEW_THEIRS))
    }

    /// Names the certificate, with the worst that there is to say of it.
    fn assess(&self, certificate: &Certificate, purpose: Option<Purpose>, renew: &str) -> Finding {
        let end = certificate.not_after();
        let (first_day, last_day) = (certificate.not_before().strftime("%F"), end.strftime("%F"));
        let key = certificate.public_key();
        let (result, state) = if end < self.now && self.partner.allow_expired_certificates {
            (Warning, format!("expired on {last_day}, which the profile allows; {renew}"))
        } else if end < self.now {
            (Failed, format!("expired on {last_day}; {renew}"))
        } else if self.now < certificate.not_before() {
            (Warning, format!("is not valid before {first_day}; until then it may be refused"))
        } else if let Some(purpose) = purpose.filter(|it| !it.is_allowed_by(certificate)) {
            let purpose = purpose.name();
            (Warning, format!("has a key usage that does not allow {purpose}; add one that does"))
        } else if certificate.has_weak_key() {
            (Warning, format!("has a weak key of {} bits; {renew}", key.bits()))
        } else if expires_soon(end, self.now) {
            (Warning, format!("expires on {last_day}; {renew}"))
        } else {
            (Passed, format!("is valid until {last_day}"))
        };
        // The start of the fingerprint is what `consign keys` and the console name it by.
        let (subject, fingerprint) = (certificate.subject(), certificate.fingerprint_hex());
        (result, format!("\"{subject:.200}\" ({fingerprint:.8}) {state}"))
    }
}
