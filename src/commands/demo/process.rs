//! One hub of the demo: a `consign serve` that cannot outlive it.

use std::fs::{self, File};
use std::net::SocketAddr;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, bail, ensure};
use consign_answers::{List, Message, MessageDetail};
use consign_model::Status;
use rustix::process::{Signal, set_parent_process_death_signal};

use super::documents::Document;
use super::wait::wait_for;
use crate::client::Client;
use crate::client::output::cell;
use crate::commands::send::outcome::cause;

const LOG_FILE: &str = "log.txt";
const PARENT_VARIABLE: &str = "CONSIGN_DEMO_PARENT";
/// Inherited, these would make a hub of the demo join somebody's real cluster.
const CLUSTER_VARIABLES: [&str; 5] =
    ["CONSIGN_CLUSTER", "CONSIGN_BLOBS", "CONSIGN_CLUSTER_SECRET", "CONSIGN_NODE", "CONSIGN_BIND"];

pub struct Hub {
    pub directory: PathBuf,
    pub url: String,
    pub token: String,
    pub client: Client,
    /// What makes it a node of a cluster. Other users could read these on a command line.
    pub variables: Vec<(&'static str, String)>,
    process: Option<Child>,
}

/// Runs in the child: the kernel keeps the request across `exec`, and honours it even if the
/// parent is killed.
pub fn become_hub(directory: &Path) -> anyhow::Result<std::convert::Infallible> {
    set_parent_process_death_signal(Some(Signal::KILL))?;
    let parent = std::os::unix::process::parent_id().to_string();
    ensure!(std::env::var(PARENT_VARIABLE) == Ok(parent), "the demo has ended");
    let mut serve = Command::new(std::env::current_exe()?);
    Err(serve.args(["serve", "--shards", "2", "--data"]).arg(directory).exec().into())
}

pub fn random_secret() -> anyhow::Result<String> {
    let mut secret = [0; 16];
    openssl::rand::rand_bytes(&mut secret)?;
    Ok(format!("{:032x}", u128::from_le_bytes(secret)))
}

impl Hub {
    pub fn new(directory: PathBuf, api: SocketAddr, token: String) -> anyhow::Result<Hub> {
        let url = format!("http://{api}");
        let client = Client::plain(&url, &token)?;
        Ok(Hub { directory, url, token, client, variables: Vec::new(), process: None })
    }

    /// Call it on the main thread, since the hub dies with the thread that started it.
    pub fn start(&mut self) -> anyhow::Result<()> {
        let log_path = self.directory.join(LOG_FILE);
        let log = File::create(&log_path)?;
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["demo", "--hub"]).arg(&self.directory);
        command.env(PARENT_VARIABLE, std::process::id().to_string());
        command.env("CONSIGN_ADMIN_TOKEN", &self.token).env("RUST_LOG", "info");
        for name in CLUSTER_VARIABLES {
            command.env_remove(name);
        }
        command.envs(self.variables.clone());
        // In a group of its own, Ctrl-C reaches only the demo.
        command.process_group(0).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        let process = self.process.insert(command.spawn().context("cannot start a hub")?);
        // Its own word, since another program could have taken the port and be answering.
        wait_for("a hub to start", || {
            let has_exited = process.try_wait()?.is_some();
            let log = fs::read_to_string(&log_path)?;
            ensure!(!has_exited, "a hub did not start:\n{}", log.trim_end());
            Ok(log.contains(" is ready at ").then_some(()))
        })
    }

    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = process.kill();
            let _ = process.wait();
        }
    }

    /// Returns the message's ID. Sending a document again gives the same message.
    pub fn send(&self, document: &Document, after: Option<&str>) -> anyhow::Result<String> {
        let call = (self.client.post(&["messages"]))
            .query("from", Some(document.from))
            .query("to", Some(document.to))
            .query("file_name", Some(&document.file_name))
            .query("after", after)
            .header("Idempotency-Key", Some(&document.file_name))
            .header("Content-Type", Some(document.content_type));
        let length = Some(document.text.len() as u64);
        Ok(cell(&call.upload::<Message>(&mut document.text.as_bytes(), length)?.id))
    }

    /// The message, once it has that status.
    pub fn wait_until(&self, id: &str, status: Status) -> anyhow::Result<MessageDetail> {
        wait_for(&format!("message {id} to be {status}"), || {
            let message: MessageDetail = self.client.get(&["messages", id]).json()?.value;
            match message.message.status.0 {
                now if now == status => Ok(Some(message)),
                Status::Error => bail!("message {id} failed: {}", cause(&message)),
                _ => Ok(None),
            }
        })
    }

    /// The newest message that the filter selects, once there is one.
    pub fn find(&self, filter: &'static str, value: &str) -> anyhow::Result<MessageDetail> {
        let list = self.client.get(&["messages"]).query(filter, Some(value));
        let id = wait_for(&format!("a message whose {filter} is {value}"), || {
            Ok(list.clone().json::<List<Message>>()?.items.first().map(|it| cell(&it.id)))
        })?;
        Ok(self.client.get(&["messages", &id]).json()?.value)
    }

    /// Takes the document out of the inbox as a business system would, and checks every byte.
    pub fn collect(&self, document: &Document) -> anyhow::Result<()> {
        let name = &document.file_name;
        let inbox = self.directory.join("inbox");
        let path = inbox.join(name);
        let bytes = wait_for(&format!("{name} to arrive"), || Ok(fs::read(&path).ok()))?;
        ensure!(bytes == document.text.as_bytes(), "{name} arrived with other content");
        Ok(fs::remove_file(path)?)
    }
}

impl Drop for Hub {
    fn drop(&mut self) {
        self.kill();
    }
}
