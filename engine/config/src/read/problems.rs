//! Reports a problem once, however many partners inherit the default that has it.

use std::collections::{BTreeSet, HashMap};

use crate::problem::Problem;

/// The problems of one reading.
#[derive(Default)]
pub(crate) struct Problems {
    /// Each with the partners for which an inherited value has it. None are kept for a problem that
    /// the value has by itself.
    found: Vec<(Problem, BTreeSet<String>)>,
    /// A table with a mistake is read more than once, so the same problem can be noted again.
    positions: HashMap<String, usize>,
}

impl Problems {
    /// `heir` is the key of the partner that was being read, if the value is inherited.
    pub fn add(&mut self, problem: Problem, heir: Option<&str>) {
        let position = *self.positions.entry(problem.to_string()).or_insert(self.found.len());
        match (self.found.get_mut(position), heir) {
            (None, _) => self.found.push((problem, heir.map(str::to_owned).into_iter().collect())),
            (Some((_, heirs)), None) => heirs.clear(),
            (Some((_, heirs)), Some(heir)) if !heirs.is_empty() => {
                heirs.insert(heir.to_owned());
            }
            (Some(_), Some(_)) => {}
        }
    }

    pub fn is_empty(&self) -> bool {
        self.found.is_empty()
    }

    /// Those of the main file first.
    pub fn in_file_order(self) -> Vec<Problem> {
        let name_heirs = |(mut problem, heirs): (Problem, BTreeSet<String>)| {
            if let Some(first) = heirs.first() {
                problem.message += &match heirs.len() - 1 {
                    0 => format!(" (as inherited by {first})"),
                    more => format!(" (as inherited by {first} and {more} more)"),
                };
            }
            problem
        };
        let mut problems: Vec<_> = self.found.into_iter().map(name_heirs).collect();
        problems.sort_by(|a, b| (&a.included_file, a.line).cmp(&(&b.included_file, b.line)));
        problems
    }
}
