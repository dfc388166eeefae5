//! The commands that are clients of the API, and the demo.

mod config;
mod demo;
mod jobs;
mod messages;
mod operations;
mod partner_import;
mod pauses;
mod reports;
mod send;

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use crate::harness::{Hub, eventually};

struct Ran {
    code: Option<i32>,
    out: String,
    errors: String,
}

impl Ran {
    /// Standard output, once the exit status is seen to be as expected.
    #[track_caller]
    fn expect(self, code: i32) -> String {
        assert_eq!(self.code, Some(code), "{}{}", self.out, self.errors);
        self.out
    }

    #[track_caller]
    fn json(self) -> Value {
        serde_json::from_str(&self.expect(0)).unwrap()
    }

    #[track_caller]
    fn fails(self, code: i32, text: &str) -> String {
        assert!(self.errors.contains(text), "no {text:?} in: {}", self.errors);
        self.expect(code)
    }
}

fn finish(command: &mut Command, input: &[u8]) -> Ran {
    let command = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    // A command that is refused reads nothing.
    let _ = child.stdin.take().unwrap().write_all(input);
    let output = child.wait_with_output().unwrap();
    let [out, errors] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    Ran { code: output.status.code(), out, errors }
}

fn command(hub: &Hub, line: &str) -> Command {
    hub.command(&line.split_whitespace().collect::<Vec<_>>())
}

/// Runs `consign` with these words, in the hub's directory.
fn run(hub: &Hub, line: &str) -> Ran {
    finish(&mut command(hub, line), b"")
}

/// A command that runs until it is dropped, and writes all its output to a file.
struct Running {
    child: Child,
    output: PathBuf,
}

impl Running {
    fn start(mut command: Command, output: &Path) -> Running {
        let file = File::create(output).unwrap();
        let child = command.stdout(file.try_clone().unwrap()).stderr(file).spawn().unwrap();
        Running { child, output: output.into() }
    }

    /// All that it has written, once that holds the text.
    #[track_caller]
    fn wait_for(&mut self, text: &str) -> String {
        eventually(text, || {
            let has_exited = self.child.try_wait().unwrap().is_some();
            let output = std::fs::read_to_string(&self.output).unwrap();
            assert!(!has_exited || output.contains(text), "it has exited: {output}");
            output.contains(text).then_some(output)
        })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
