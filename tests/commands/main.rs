//! The commands that need no running hub, through the real binary.
#![allow(clippy::unwrap_used)]

mod bench;
mod cert;
mod check;
mod import;
mod peer;

use std::path::Path;
use std::process::Command;

struct Output {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

/// Runs `consign` in `directory`, with `arguments` split at spaces.
fn consign(directory: &Path, arguments: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_consign"));
    command.current_dir(directory).env_remove("CONSIGN_DATA").args(arguments.split(' '));
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    Output { code: output.status.code(), stdout, stderr }
}
