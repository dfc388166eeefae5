//! What one recipient has yet to hear, and when it may go.

use std::mem::take;
use std::time::{Duration, Instant};

use consign_model::Time;
use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::recipient::Recipient;

const BACKOFF_FIRST: Duration = Duration::from_secs(1);
const BACKOFF_MAX: Duration = Duration::from_secs(300);

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Outbox {
    pub recipient: Recipient,
    /// Kept until the server has accepted it, in case the hub ends first.
    sending: Digest,
    gathering: Digest,
    /// In milliseconds since the Unix epoch.
    sent_at: Option<u64>,
    /// When the last attempt failed, and how long to wait from then.
    #[serde(skip)]
    backoff: Option<(Time, Duration)>,
    /// When the first of the attempts that have failed in a row began.
    #[serde(skip)]
    pub failing_since: Option<Instant>,
}

impl Outbox {
    pub fn new(recipient: Recipient) -> Outbox {
        let (sending, gathering) = Default::default();
        Outbox { recipient, sending, gathering, sent_at: None, backoff: None, failing_since: None }
    }

    pub fn add(&mut self, digest: Digest) {
        self.gathering.append(digest);
    }

    /// All that is unsent, if it is due. `succeed` or `fail` must follow.
    pub fn begin(&mut self, now: Time, interval: Duration) -> Option<Digest> {
        // A clock that was set back must not silence the hub.
        let waits = |(since, length): (Time, Duration)| (since..since + length).contains(&now);
        let is_early = self.sent_at.is_some_and(|at| waits((Time(at), interval)));
        if is_early || self.backoff.is_some_and(waits) {
            return None;
        }
        self.sending.append(take(&mut self.gathering));
        (self.sending.count > 0).then(|| self.sending.clone())
    }

    pub fn succeed(&mut self, now: Time) {
        self.sending = Digest::default();
        self.sent_at = Some(now.0);
        self.backoff = None;
        self.failing_since = None;
    }

    /// The number of alerts that have not gone out.
    pub fn unsent(&self) -> u64 {
        self.sending.count + self.gathering.count
    }

    /// Returns the time until the next attempt.
    pub fn fail(&mut self, now: Time) -> Duration {
        let delay = self.backoff.map_or(BACKOFF_FIRST, |(_, last)| BACKOFF_MAX.min(last * 2));
        self.backoff = Some((now, delay));
        delay
    }

    pub fn retry_at_once(&mut self) {
        self.backoff = None;
    }

    pub fn into_unsent(mut self) -> Digest {
        self.sending.append(self.gathering);
        self.sending
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::digest::tests::failure;

    fn due(outbox: &mut Outbox, second: u64) -> Option<u64> {
        outbox.begin(Time(second * 1000), Duration::from_secs(60)).map(|digest| digest.count)
    }

    #[test]
    fn the_first_goes_at_once_and_what_follows_waits_for_the_interval() {
        let mut outbox = Outbox::new(Recipient::Webhook);
        assert_eq!(due(&mut outbox, 100), None);
        outbox.add(failure("first"));
        assert_eq!(due(&mut outbox, 100), Some(1));
        outbox.add(failure("while the first is on its way"));
        outbox.succeed(Time(100_000));
        outbox.add(failure("later"));
        assert_eq!(due(&mut outbox, 159), None);
        assert_eq!(due(&mut outbox, 160), Some(2));
        outbox.succeed(Time(160_000));
        outbox.add(failure("after the clock was set back"));
        assert_eq!(due(&mut outbox, 10), Some(1));
    }

    #[test]
    fn a_failure_keeps_everything_and_backs_off_to_a_limit() {
        let mut outbox = Outbox::new(Recipient::Webhook);
        let mut now = 0;
        for (count, delay) in (1..).zip([1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300]) {
            outbox.add(failure("refused"));
            assert_eq!(due(&mut outbox, now), Some(count));
            assert_eq!(outbox.fail(Time(now * 1000)).as_secs(), delay);
            now += delay;
            assert_eq!(due(&mut outbox, now - 1), None);
        }
    }
}
