//! A kind of target that the engine has never heard of, added by one registration.
//!
//! CONTRIBUTING.md uses it as the example of a connector.

#![allow(clippy::unwrap_used, reason = "a test's helpers may panic too")]

use std::path::Path;
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use consign_config::{Config, Secret, TargetSettings, formats};
use consign_connector::{Attempt, AttemptError, AttemptReport, Registry, Shard, TargetConnector};
use consign_hub::{Describer, Hub, Intake, Submission};
use consign_log::DataDir;
use consign_model::{
    Content, DeliveryState, Direction, Facts, Fault, MessageId, SmolStr, Stage, Time,
};
use futures_lite::future::block_on;

/// Prints each document, a few characters in each attempt.
#[derive(Debug, Clone, PartialEq, serde::Deserialize, schemars::JsonSchema)]
struct PrinterSettings {
    /// How many characters fit on a page.
    #[serde(with = "formats::Count")]
    #[schemars(extend("default" = 80))]
    page_size: u32,
    /// It hangs before this page, counted from 0.
    #[serde(default, with = "formats::Count")]
    jams_at: Option<u32>,
    /// Unlocks the printer.
    #[serde(default, with = "formats::Password")]
    pin: Option<Secret>,
}

impl TargetSettings for PrinterSettings {}

/// The world outside the hub: what has happened to the printers, in order.
static PAPER: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct Printer {
    settings: PrinterSettings,
}

impl TargetConnector for Printer {
    const TYPE: &'static str = "printer";
    type Settings = PrinterSettings;

    fn open(_shard: &Rc<Shard>, _name: &SmolStr, settings: &PrinterSettings) -> Self {
        Printer { settings: settings.clone() }
    }

    async fn attempt(&self, attempt: &Attempt) -> Result<AttemptReport, AttemptError> {
        let contents = attempt.documents(Stage::Unpacked)?.remove(0).contents;
        let document = attempt.read_whole(contents).await?;
        let pages: Vec<_> = document.chunks(self.settings.page_size as usize).collect();
        let page = attempt.resume_state().map_or(0, |state| state[0]);
        if self.settings.jams_at == Some(page.into()) {
            print("jammed");
            let error = attempt.cancelled().await;
            print("cancelled");
            return Err(error);
        }
        attempt.save_resume_state(Some(vec![page + 1]), "a page is begun").await?;
        print(str::from_utf8(pages[usize::from(page)]).unwrap());
        if usize::from(page) + 1 < pages.len() {
            return Err(AttemptError::temporary(Fault::new("out_of_paper", "add a sheet")));
        }
        Ok(AttemptReport::delivered("printed"))
    }
}

impl Drop for Printer {
    fn drop(&mut self) {
        print("closed");
    }
}

fn print(text: &str) {
    PAPER.lock().unwrap().push(text.into());
}

fn wait_for_paper(expected: &[&str]) {
    wait_until(|| PAPER.lock().unwrap().len() >= expected.len());
    assert_eq!(*PAPER.lock().unwrap(), expected);
}

fn wait_until(is_done: impl Fn() -> bool) {
    let started = Instant::now();
    while !is_done() {
        assert!(started.elapsed() < Duration::from_secs(60), "{PAPER:?}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn registry() -> Registry {
    let mut registry = Registry::default();
    registry.add_target::<Printer>();
    registry
}

fn config(keys: &str) -> Result<Arc<Config>, String> {
    let text = format!(
        "[targets.office]\ntype = 'printer'\n{keys}\nretry = {{ interval = '10ms' }}\n\
         [[routes]]\ntargets = ['office']\n"
    );
    let config = Config::from_text(&text, "consign.toml".as_ref(), registry().kinds());
    config.map(Arc::new).map_err(|error| error.to_string())
}

fn start(directory: &Path, keys: &str) -> Hub {
    let data = DataDir::open_or_create(directory, Some(1)).unwrap();
    consign_runtime::start(data, config(keys).unwrap(), &registry(), Default::default()).unwrap()
}

fn submit(hub: &Hub, document: &str) -> MessageId {
    let mut facts = Facts::new(Direction::Outbound, "api", "us", "them", Time::now());
    let content = Content::InMemory(document.into());
    let part =
        Describer::default().finish(None, "text/plain".into(), content, &mut facts.identifiers);
    facts.parts.push(part);
    let id = hub.new_id(None);
    block_on(hub.admit(Submission::new(id, facts, Intake::Accept, Vec::new()))).unwrap();
    id
}

/// A hub's threads end only with the process, so its successor gets a copy of its directory.
fn copy_of(directory: &Path) -> tempfile::TempDir {
    let copy = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let mut command = std::process::Command::new("cp");
    assert!(
        command.arg("-a").arg(directory.join(".")).arg(copy.path()).status().unwrap().success()
    );
    copy
}

#[test]
fn it_resumes_after_a_cancelled_attempt_and_a_restart_and_is_closed_when_it_changes() {
    let directory = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let hub = start(directory.path(), "page_size = 3\njams_at = 2");
    let id = submit(&hub, "onetwosixten");
    wait_for_paper(&["one", "two", "jammed"]);
    block_on(hub.drain()).unwrap();
    hub.save_before_exit();
    wait_for_paper(&["one", "two", "jammed", "cancelled"]);

    let directory = copy_of(directory.path());
    let hub = start(directory.path(), "page_size = 3");
    let message = || block_on(hub.message(id)).unwrap().unwrap();
    wait_until(|| message().state.deliveries[0].state == DeliveryState::Delivered);
    wait_for_paper(&["one", "two", "jammed", "cancelled", "six", "ten"]);
    let history = message().history;
    let faults = history.iter().filter_map(|line| Some(line.event.fault()?.code.as_str()));
    assert_eq!(Vec::from_iter(faults), ["out_of_paper"; 3]);
    assert!(history.iter().any(|line| line.event.code() == "attempt_cancelled"));
    assert_eq!(hub.services()[0].kind, "printer");

    block_on(hub.apply_config(config("page_size = 3").unwrap())).unwrap();
    assert_eq!(PAPER.lock().unwrap().len(), 6, "a target that has not changed stays open");
    block_on(hub.apply_config(config("page_size = 4").unwrap())).unwrap();
    assert_eq!(PAPER.lock().unwrap()[6..], ["closed"]);
}

#[test]
fn its_settings_are_checked_and_in_the_schema() {
    let error = config("page_sise = 3").unwrap_err();
    assert!(error.contains("consign.toml:3") && error.contains("page_size"), "{error}");

    let config = config("pin = '2468'").unwrap();
    let settings: &PrinterSettings = config.targets["office"].settings.get().unwrap();
    assert_eq!((settings.page_size, settings.pin.as_ref().unwrap().expose()), (80, "2468"));

    let schema = registry().kinds().schema();
    let keys = &schema["properties"]["targets"]["additionalProperties"]["oneOf"][0]["properties"];
    assert_eq!(keys["page_size"]["description"], "How many characters fit on a page.");
}
