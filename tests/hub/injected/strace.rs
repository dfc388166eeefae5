//! strace, attached to a running hub.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};

use crate::harness::{Hub, PATIENCE};

pub struct Strace {
    process: Child,
    /// Each starts with `[pid N] `, and shows the paths of descriptors.
    pub lines: Receiver<String>,
}

impl Strace {
    /// `expressions` are the values of `-e`. Returns once every thread is traced.
    pub fn attach(hub: &Hub, expressions: &[&str]) -> Strace {
        let mut command = Command::new("strace");
        command.args(["-f", "-y", "-s", "0", "-p", &hub.pid().to_string()]);
        command.args(expressions.iter().flat_map(|expression| ["-e", expression]));
        let mut process = command.stderr(Stdio::piped()).spawn().expect("strace is installed");
        let (output, (sender, lines)) = (process.stderr.take().unwrap(), mpsc::channel());
        std::thread::spawn(move || {
            BufReader::new(output).lines().map_while(Result::ok).try_for_each(|it| sender.send(it))
        });
        let strace = Strace { process, lines };
        strace.wait_for(" attached");
        strace
    }

    /// The next line that holds `text`.
    #[track_caller]
    pub fn wait_for(&self, text: &str) -> String {
        let mut lines = std::iter::from_fn(|| self.lines.recv_timeout(PATIENCE).ok());
        lines
            .find(|line| line.contains(text))
            .unwrap_or_else(|| panic!("strace showed no {text:?}"))
    }
}

impl Drop for Strace {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
