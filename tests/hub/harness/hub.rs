//! A `consign serve` process with a data directory of its own, or the two nodes of a cluster.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::Ordering::Relaxed;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

use super::cluster::{Cluster, HOSTS};
use super::{Answer, Partner, eventually, free_port, identity, request, try_request};

pub const TOKEN: &str = "test-token";

/// Ends in an open table, so that a test's own text can add to it.
const CONFIG: &str = r#"
[api]
listen = "127.0.0.1:API_PORT"

[stations.hub]
as2_id = "HUB"
keys = [{ certificate = "hub.crt", private_key = "hub.key" }]

[sources.as2]
type = "as2-receiver"
listen = "127.0.0.1:AS2_PORT"

[partners.acme]
as2_id = "ACME"
certificates = ["acme.crt"]
"#;

pub struct Hub {
    directory: TempDir,
    /// One, or one for each node.
    processes: Vec<Child>,
    pub(super) cluster: Option<Cluster>,
    pub api_port: u16,
    pub as2_port: u16,
    /// More variables for the next start.
    pub environment: Vec<(&'static str, String)>,
    /// A command with its arguments that the next start runs through. It must `exec` the hub.
    pub wrapper: Vec<String>,
}

/// The binary under test. `CONSIGN_BIN` names another, such as a packaged or an earlier one.
pub fn binary() -> PathBuf {
    std::env::var_os("CONSIGN_BIN").unwrap_or(env!("CARGO_BIN_EXE_consign").into()).into()
}

/// The texts of a message's history, one a line.
pub fn history(message: &Value) -> String {
    let lines = message["history"].as_array().unwrap().iter();
    lines.map(|line| line["text"].as_str().unwrap()).collect::<Vec<_>>().join("\n")
}

impl Hub {
    /// Starts two shards with the station `hub`, the receiver `as2` and the partner `acme`, followed
    /// by `more`. Its first lines go into `[partners.acme]`.
    pub fn start(more: &str) -> Hub {
        let mut hub = Hub::prepare(more);
        hub.run();
        hub
    }

    /// As `start`, without starting.
    pub fn prepare(more: &str) -> Hub {
        // Not in /tmp: that may be a tmpfs, which hides mistakes in direct I/O.
        let directory = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let (api_port, as2_port) = (free_port(), free_port());
        let hub = Hub {
            cluster: Cluster::if_wanted(directory.path()),
            directory,
            processes: Vec::new(),
            api_port,
            as2_port,
            environment: Vec::new(),
            wrapper: Vec::new(),
        };
        for name in ["hub", "acme"] {
            let [certificate, key] =
                ["crt", "key"].map(|extension| hub.path(name).with_extension(extension));
            consign_config::keys::save(&identity(name), &certificate, &key).unwrap();
        }
        hub.write_config(more);
        hub
    }

    pub fn write_config(&self, more: &str) {
        self.write_whole_config(&format!("{CONFIG}{more}\n"));
    }

    /// `API_PORT` and `AS2_PORT` in the text stand for the hub's ports.
    pub fn write_whole_config(&self, text: &str) {
        let text = text.replace("API_PORT", &self.api_port.to_string());
        fs::write(self.path("consign.toml"), text.replace("AS2_PORT", &self.as2_port.to_string()))
            .unwrap();
    }

    /// Puts an `include` at the top of the configuration.
    pub fn include(&self, pattern: &str) {
        let text = fs::read_to_string(self.path("consign.toml")).unwrap();
        self.write("consign.toml", format!("include = [{pattern:?}]\n{text}"));
    }

    /// Writes a file in the data directory, and creates the directories that it needs.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Replaces `more` and reloads.
    pub fn reconfigure(&self, more: &str) {
        self.write_config(more);
        let answer = self.api("POST", "/config/reload", b"");
        assert!(answer.status < 300, "{}", answer.text());
    }

    /// A path in the data directory.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.directory.path().join(name)
    }

    /// `consign` with these arguments, set up to find this hub's data and API.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(binary());
        command.args(arguments).current_dir(self.directory.path());
        command.env("CONSIGN_DATA", self.directory.path()).env("CONSIGN_ADMIN_TOKEN", TOKEN);
        command.env("CONSIGN_URL", self.url("")).env("CONSIGN_TOKEN", TOKEN).env_remove("RUST_LOG");
        command.envs(self.cluster.iter().flat_map(Cluster::environment));
        command.envs(self.environment.clone());
        command
    }

    /// Starts it and waits until it is ready.
    pub fn run(&mut self) {
        if self.cluster.is_some() {
            return self.run_nodes();
        }
        let is_new = !self.path("manifest.json").exists();
        self.spawn(if is_new { &["serve", "--shards", "2"] } else { &["serve"] });
        self.wait_until_ready(0);
    }

    fn run_nodes(&mut self) {
        let (file, is_new) = (self.path("consign.toml"), !self.path("second-node").exists());
        let text = fs::read(&file).unwrap();
        self.spawn(&Cluster::arguments(0));
        if is_new {
            self.wait_until_ready(0);
        }
        self.spawn(&Cluster::arguments(1));
        (0..2).for_each(|node| self.wait_until_ready(node));
        // A node starts with the cluster's configuration, so an edit made meanwhile needs a reload.
        if fs::read(&file).unwrap() != text {
            fs::write(&file, text).unwrap();
            self.act("/config/reload");
        }
    }

    fn spawn(&mut self, arguments: &[&str]) {
        let log = File::options().create(true).append(true).open(self.path("log.txt")).unwrap();
        let mut command = self.command(arguments);
        if let [program, arguments @ ..] = &self.wrapper[..] {
            let inner = std::mem::replace(&mut command, Command::new(program));
            command.args(arguments).arg(inner.get_program()).args(inner.get_args());
            command.current_dir(self.directory.path()).env_remove("RUST_LOG");
            command.envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));
        }
        self.processes.push(command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap());
    }

    fn wait_until_ready(&mut self, node: usize) {
        let url = format!("http://{}:{}/readyz", HOSTS[node], self.api_port);
        eventually("the hub to be ready", || {
            assert_eq!(self.processes[node].try_wait().unwrap(), None, "the hub has exited");
            try_request("GET", &url, &[], b"").ok().filter(|answer| answer.status == 200)
        });
    }

    pub fn pid(&self) -> u32 {
        self.processes[0].id()
    }

    /// SIGHUP goes only to the node whose file the test edits.
    pub fn signal(&self, signal: Signal) {
        let count = if signal == Signal::HUP { 1 } else { self.processes.len() };
        for process in &self.processes[..count] {
            kill_process(Pid::from_child(process), signal).unwrap();
        }
    }

    /// `kill -9`.
    pub fn kill(&mut self) {
        self.processes.iter_mut().for_each(|process| drop(process.kill()));
        self.processes.drain(..).for_each(|mut process| _ = process.wait().unwrap());
    }

    /// SIGTERM. Of two nodes, one that has failed counts.
    pub fn stop(&mut self) -> ExitStatus {
        self.signal(Signal::TERM);
        let exit =
            |process: &mut Child| eventually("the hub to exit", || process.try_wait().unwrap());
        let status = self.processes.iter_mut().map(exit).min_by_key(ExitStatus::success);
        self.processes.clear();
        status.unwrap()
    }

    pub fn crash_and_restart(&mut self) {
        self.kill();
        self.run();
    }

    /// All that it has written to standard output and error.
    pub fn log(&self) -> String {
        fs::read_to_string(self.path("log.txt")).unwrap_or_default()
    }

    /// The log, once it has that text. Lines are written a moment after what they tell.
    #[track_caller]
    pub fn wait_for_log(&self, text: &str) -> String {
        eventually(&format!("the log to say {text:?}"), || {
            Some(self.log()).filter(|log| log.contains(text))
        })
    }

    /// For what each process has, or bounds, by itself.
    pub fn nodes(&self) -> usize {
        if self.cluster.is_some() { HOSTS.len() } else { 1 }
    }

    /// From now on all requests go to one process: the one whose files and ID the test knows.
    pub fn keep_to_first_node(&self) {
        self.cluster.iter().for_each(|it| it.is_first_only.store(true, Relaxed));
    }

    /// So that the next start rebuilds it. A cluster has none.
    pub fn remove_catalog(&self) {
        if self.cluster.is_none() {
            fs::remove_dir_all(self.path("catalog")).unwrap();
        }
    }

    fn next_host(&self) -> &str {
        self.cluster.as_ref().map_or(HOSTS[0], Cluster::next_host)
    }

    pub fn url(&self, path: &str) -> String {
        // The file that tests edit by hand is the first node's.
        let host = if path.starts_with("/api/v1/config") { HOSTS[0] } else { self.next_host() };
        format!("http://{host}:{}{path}", self.api_port)
    }

    pub fn as2_url(&self) -> String {
        format!("http://{}:{}/as2", self.next_host(), self.as2_port)
    }

    /// A request under `/api/v1`, as the admin. A body that starts with `{` goes as JSON.
    #[track_caller]
    pub fn api(&self, method: &str, path: &str, body: &[u8]) -> Answer {
        self.api_as(TOKEN, method, path, body)
    }

    #[track_caller]
    pub fn api_as(&self, token: &str, method: &str, path: &str, body: &[u8]) -> Answer {
        let authorization = format!("Bearer {token}");
        let kind =
            if body.starts_with(b"{") { "application/json" } else { "application/octet-stream" };
        let headers = [("Authorization", authorization.as_str()), ("Content-Type", kind)];
        request(
            method,
            &self.url(&format!("/api/v1{path}")),
            &headers[..1 + usize::from(!body.is_empty())],
            body,
        )
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.api("GET", path, b"").expect(200)
    }

    /// Makes a token with these fields, and returns its secret.
    #[track_caller]
    pub fn add_token(&self, fields: Value) -> String {
        let made = self.api("POST", "/tokens", fields.to_string().as_bytes()).expect(201);
        made["token"].as_str().unwrap().to_owned()
    }

    /// The `items` of a list.
    #[track_caller]
    pub fn items(&self, path: &str) -> Vec<Value> {
        self.get(path)["items"].as_array().unwrap().clone()
    }

    /// A POST without a body that must succeed.
    #[track_caller]
    pub fn act(&self, path: &str) -> Answer {
        let answer = self.api("POST", path, b"");
        assert!(answer.status < 300, "{path}: {} {}", answer.status, answer.text());
        answer
    }

    /// Posts a document from `hub` to `acme`; `query` is empty or like `&group=a`. Returns its ID.
    #[track_caller]
    pub fn send(&self, query: &str, content: &[u8]) -> String {
        let message =
            self.api("POST", &format!("/messages?from=hub&to=acme{query}"), content).expect(201);
        message["id"].as_str().unwrap().to_owned()
    }

    /// Has `acme` send a signed, encrypted document, and returns the hub's receipt.
    #[track_caller]
    pub fn receive(
        &self,
        message_id: &str,
        file_name: &str,
        content: &[u8],
    ) -> consign_as2::Receipt {
        let packed = Partner::pack(&Partner::outbound(message_id), file_name, content);
        Partner::read_receipt(&Partner::post(&self.as2_url(), &packed).unwrap())
    }

    #[track_caller]
    pub fn message(&self, id: &str) -> Value {
        self.get(&format!("/messages/{id}"))
    }

    /// The message, once it has that status.
    #[track_caller]
    pub fn wait_for(&self, id: &str, status: &str) -> Value {
        eventually(&format!("{id} to be {status}"), || {
            Some(self.message(id)).filter(|it| it["status"] == status)
        })
    }

    /// Waits until so many messages have that status.
    #[track_caller]
    pub fn wait_for_count(&self, status: &str, count: usize) {
        let what = format!("{count} messages to be {status}");
        eventually(&what, || (self.get("/summary")["statuses"][status] == count).then_some(()));
    }

    /// The kinds of the open alerts about one message.
    #[track_caller]
    pub fn alerts_of(&self, id: &str) -> Vec<String> {
        let alerts =
            self.items("/alerts?limit=1000").into_iter().filter(|alert| alert["message_id"] == id);
        alerts.map(|alert| alert["kind"].as_str().unwrap().to_owned()).collect()
    }

    /// The finished files in a directory, by name.
    pub fn files(&self, directory: &str) -> BTreeMap<String, Vec<u8>> {
        let entries = fs::read_dir(self.path(directory)).into_iter().flatten().flatten();
        let files = entries.map(|entry| (entry.file_name().into_string().unwrap(), entry.path()));
        let finished = files.filter(|(name, path)| !name.starts_with('.') && path.is_file());
        finished.map(|(name, path)| (name, fs::read(path).unwrap())).collect()
    }
}

impl Drop for Hub {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let (url, token) = (self.url("/api/v1/summary"), format!("Bearer {TOKEN}"));
            let summary = try_request("GET", &url, &[("Authorization", &token)], b"");
            summary.iter().for_each(|answer| eprintln!("The hub's summary: {}", answer.text()));
        }
        self.kill();
        if std::thread::panicking() {
            let log = self.log();
            let last: Vec<_> = log.lines().rev().take(40).collect();
            eprintln!("The hub's log ends with:");
            last.iter().rev().for_each(|line| eprintln!("{line}"));
        }
    }
}
