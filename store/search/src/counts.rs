//! How many messages there are. A store keeps one row for each [`CountKey`], so that any scope's
//! counts are a sum of a few rows, in which no message is twice.

use std::collections::BTreeMap;

use consign_model::{Direction, Facts, SmolStr, Status};

use crate::scope::parties;
use crate::{Names, Scope, Search, SearchError, StateSummary};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct CountKey {
    pub direction: Direction,
    pub status: Status,
    /// The sender, the recipient and those that it is relayed to. Each name is a line.
    pub parties: String,
    /// Each name is a line.
    pub targets: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CountRow {
    pub key: CountKey,
    pub messages: u64,
    /// How many of them need a person.
    pub needing_attention: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct StatusCount {
    pub direction: Direction,
    pub status: Status,
    pub messages: u64,
    /// How many of them need a person.
    pub needing_attention: u64,
}

/// A configured name has no control character. Data of format 1 can have a stranger's words as a name.
fn lines<'a>(names: impl Iterator<Item = &'a SmolStr>) -> String {
    names.filter(|name| !name.contains(char::is_control)).flat_map(|name| [name, "\n"]).collect()
}

impl CountKey {
    pub fn of(facts: &Facts, summary: &StateSummary) -> CountKey {
        let relayed_to = summary.partners.iter().filter(|&partner| *partner != facts.to);
        CountKey {
            direction: facts.direction,
            status: summary.status,
            parties: lines(parties(facts, summary.status).chain(relayed_to)),
            targets: lines(summary.targets.iter()),
        }
    }

    /// From the numbers under which a store keeps the direction and the status.
    pub fn stored(
        direction: usize,
        status: usize,
        parties: String,
        targets: String,
    ) -> Option<Self> {
        let (direction, status) = (*Direction::ALL.get(direction)?, *Status::ALL.get(status)?);
        Some(CountKey { direction, status, parties, targets })
    }

    pub(crate) fn is_within(&self, scope: &Scope) -> bool {
        scope.is_all()
            || self.parties.lines().any(|name| scope.has_partner(name))
            || self.targets.lines().any(|name| scope.has_target(name))
    }
}

impl dyn Search + '_ {
    /// One for each direction and status, even if it is zero.
    pub fn counts(&self) -> Result<Vec<StatusCount>, SearchError> {
        let mut sums = BTreeMap::<_, (u64, u64)>::new();
        for CountRow { key, messages, needing_attention } in self.count_rows()? {
            let sum = sums.entry((key.direction, key.status)).or_default();
            *sum = (sum.0 + messages, sum.1 + needing_attention);
        }
        let count = |direction, status| {
            let (messages, needing_attention) = *sums.get(&(direction, status)).unwrap_or(&(0, 0));
            StatusCount { direction, status, messages, needing_attention }
        };
        let of_direction = |&direction| Status::ALL.iter().map(move |&it| count(direction, it));
        Ok(Direction::ALL.iter().flat_map(of_direction).collect())
    }

    /// Those to which a stored message has a delivery.
    pub fn used_targets(&self) -> Result<Names, SearchError> {
        let rows = self.count_rows()?;
        Ok(rows.iter().flat_map(|row| row.key.targets.lines()).map(SmolStr::new).collect())
    }
}
