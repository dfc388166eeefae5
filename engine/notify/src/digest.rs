//! Any number of notices in bounded space: counts by cause, and the first few in full.

use serde::{Deserialize, Serialize};

use crate::notice::{Cause, Notice};

const CAUSES_MAX: usize = 50;
const SAMPLE_MAX: usize = 20;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Digest {
    /// Also counts those whose cause found no room.
    pub count: u64,
    pub causes: Vec<(Cause, u64)>,
    pub sample: Vec<Notice>,
}

impl Digest {
    pub fn of(notice: Notice) -> Digest {
        Digest { count: 1, causes: vec![(notice.cause.clone(), 1)], sample: vec![notice] }
    }

    pub fn append(&mut self, later: Digest) {
        self.count += later.count;
        for (cause, count) in later.causes {
            match self.causes.iter().position(|(known, _)| *known == cause) {
                Some(at) => self.causes[at].1 += count,
                None if self.causes.len() < CAUSES_MAX => self.causes.push((cause, count)),
                None => {}
            }
        }
        let room = SAMPLE_MAX.saturating_sub(self.sample.len());
        self.sample.extend(later.sample.into_iter().take(room));
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub fn failure(text: impl ToString) -> Digest {
        let cause = Cause { kind: "message_failed".into(), target: None, text: text.to_string() };
        Digest::of(Notice { cause, raised_at: 0, message_id: None })
    }

    #[test]
    fn a_flood_of_distinct_causes_is_counted_and_takes_bounded_room() {
        let mut digest = Digest::default();
        (0..10_000).for_each(|number| digest.append(failure(number % 1000)));
        assert_eq!(digest.count, 10_000);
        assert_eq!((digest.causes.len(), digest.sample.len()), (CAUSES_MAX, SAMPLE_MAX));
        assert!(digest.causes.iter().all(|&(_, count)| count == 10));
    }
}
