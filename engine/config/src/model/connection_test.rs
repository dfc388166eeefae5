//! The connection test of a source or target: all that can be checked without moving a message.

use std::pin::Pin;
use std::time::Duration;

/// A person waits for the test, so none of its waits lasts longer, whatever the settings say.
pub const CONNECTION_TEST_WAIT_MAX: Duration = Duration::from_secs(15);

/// Does nothing until it is polled, on any thread. Dropping it ends the test.
///
/// It opens a connection of its own, takes no file and leaves none behind. It sends no secret to a
/// server that the settings do not trust.
pub type ConnectionTest = Pin<Box<dyn Future<Output = ConnectionReport> + Send>>;

/// The steps that a connection test has reached, in order.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ConnectionReport {
    pub steps: Vec<ConnectionStep>,
    pub offer: Option<SettingOffer>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ConnectionStep {
    /// A stable code, such as `connection`, `host_key`, `login` or `folder`.
    pub name: &'static str,
    pub result: StepResult,
    /// What was seen, and unless it passed, the remedy. It holds no secret.
    pub detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StepResult {
    Passed,
    /// It works, with a weaker promise.
    Warning,
    Failed,
}

/// A value that would mend a failed step, and that only a person can decide to trust.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SettingOffer {
    /// A key of the source or target, such as `host_key`.
    pub setting: &'static str,
    /// Takes the place of the key's present value.
    pub value: String,
}

impl ConnectionReport {
    pub fn pass(&mut self, step: &'static str, detail: impl Into<String>) {
        self.add(step, StepResult::Passed, detail.into());
    }

    pub fn warn(&mut self, step: &'static str, detail: impl Into<String>) {
        self.add(step, StepResult::Warning, detail.into());
    }

    pub fn fail(&mut self, step: &'static str, cause_and_remedy: impl Into<String>) {
        self.add(step, StepResult::Failed, cause_and_remedy.into());
    }

    pub fn offer(&mut self, setting: &'static str, value: impl Into<String>) {
        self.offer = Some(SettingOffer { setting, value: value.into() });
    }

    pub fn has_failed(&self) -> bool {
        self.steps.iter().any(|step| step.result == StepResult::Failed)
    }

    fn add(&mut self, name: &'static str, result: StepResult, detail: String) {
        self.steps.push(ConnectionStep { name, result, detail });
    }
}
