//! `consign config`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use base64::prelude::{BASE64_STANDARD, Engine};
use consign_answers::{ConfigBundle, ConfigDiff, ConfigDifference, Mistake, choices};
use consign_config::{Bundle, ConfigError, FILE_NAME, MAIN_FILE, Problem, path_of};

use crate::client::output::{Output, json_line, printable};
use crate::client::{Answer, Call, Connection, Refusal};

const EXIT_DIFFERENT: u8 = 3;
const EXIT_OUTDATED: u8 = 4;

/// Compare local configuration files with a running hub, or apply them
///
/// The main file goes with those that it includes, and with the keys, certificates and secrets that
/// they name within its directory. For one that is not there, the hub uses its own.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:\n  consign config diff edi/consign.toml\n  \
                             consign config apply edi/consign.toml --revision 5f0c2a9e81d347b6")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show what applying would change; exits with 3 if anything differs in meaning
    Diff(Local),
    /// Change all files of the hub's configuration at once, and put them in force
    Apply {
        #[command(flatten)]
        local: Local,
        /// The revision that diff printed; exits with 4 if the hub's has changed since
        #[arg(long)]
        revision: Option<String>,
        /// Go ahead though deliveries lose their partner or target, or an edit on the hub is lost
        #[arg(long)]
        confirm: bool,
    },
}

#[derive(clap::Args)]
struct Local {
    /// The main file, or the directory that has it as consign.toml
    #[arg(value_name = "FILE", default_value = FILE_NAME)]
    path: PathBuf,
}

pub fn run(Args { command, output, connection }: Args) -> anyhow::Result<ExitCode> {
    let client = connection.client()?;
    let (Command::Diff(local) | Command::Apply { local, .. }) = &command;
    let path = if local.path.is_dir() { local.path.join(FILE_NAME) } else { local.path.clone() };
    let body = gather(&path)?;
    let diff = || send(client.post(&["config", "diff"]), &body, &path);
    let Command::Apply { revision, confirm, .. } = command else {
        let diff = diff()?;
        show(output, &diff, &path, false)?;
        return Ok(if differs(&diff) { EXIT_DIFFERENT.into() } else { ExitCode::SUCCESS });
    };
    // A variable that a pipeline failed to set must not switch the guard off.
    anyhow::ensure!(
        revision.as_ref().is_none_or(|it| !it.trim().is_empty()),
        "--revision is empty; give the one that `consign config diff` printed"
    );
    let revision = revision.map_or_else(|| diff().map(|it| it.value.revision), Ok)?;
    let call = client.post(&["config", "apply"]).header("If-Match", Some(revision));
    match send(call.flag("confirm", confirm), &body, &path) {
        Ok(applied) => show(output, &applied, &path, true)?,
        Err(error) if Refusal::is_outdated(&error) => {
            eprintln!("error: {error}");
            return Ok(EXIT_OUTDATED.into());
        }
        Err(error) => return Err(error),
    }
    Ok(ExitCode::SUCCESS)
}

/// The request's body.
fn gather(path: &Path) -> anyhow::Result<Vec<u8>> {
    let (Bundle { texts, key_files }, left_out) = Bundle::read(path, &consign_connectors::kinds())?;
    if !left_out.is_empty() {
        let files = choices(left_out.iter().map(|file| file.display()));
        eprintln!("Not sent, so the hub uses its own: {}", printable(&files));
    }
    let encoded = |(name, content)| (name, BASE64_STANDARD.encode::<Vec<u8>>(content));
    let key_files = key_files.into_iter().map(encoded).collect();
    Ok(serde_json::to_vec(&ConfigBundle { text: texts.main, included: texts.included, key_files })?)
}

/// The mistakes that the hub finds are reported as `consign check` would, in the local files.
fn send(call: Call<'_>, body: &[u8], path: &Path) -> anyhow::Result<Answer<ConfigDiff>> {
    let call = call.header("Content-Type", Some("application/json"));
    call.upload(&mut &body[..], Some(body.len() as u64)).map_err(|error| {
        let problems: Vec<_> = Refusal::mistakes(&error).iter().map(|it| local(it, path)).collect();
        if problems.is_empty() { error } else { ConfigError { problems }.into() }
    })
}

fn local(mistake: &Mistake, main: &Path) -> Problem {
    Problem {
        file: path_of(main, &printable(mistake.file.as_deref().unwrap_or(MAIN_FILE))),
        included_file: mistake.file.clone(),
        line: mistake.line,
        key: printable(&mistake.key),
        message: printable(&mistake.message),
    }
}

fn differs(diff: &ConfigDiff) -> bool {
    !diff.differences.is_empty() || !diff.changed_key_files.is_empty()
}

fn show(
    output: Output,
    diff: &Answer<ConfigDiff>,
    path: &Path,
    is_apply: bool,
) -> std::io::Result<()> {
    for warning in &diff.warnings {
        eprintln!("warning: {}", local(warning, path));
    }
    if !is_apply && !diff.hand_edits.is_empty() {
        let files = printable(&choices(&diff.hand_edits));
        eprintln!(
            "warning: {files} has been edited on the hub and is not in force; apply needs --confirm"
        );
    }
    output.show(&diff.json, || {
        let mut lines: Vec<_> = diff.differences.iter().map(line).collect();
        lines.extend(diff.changed_key_files.iter().map(|it| format!("~ the content of {it}")));
        if !differs(diff) {
            lines.push("Nothing differs in meaning.".into());
        }
        if !diff.changed_files.is_empty() {
            lines.push(format!("Files: {}", choices(&diff.changed_files)));
        }
        lines.push(match (is_apply, diff.applied) {
            (false, _) => format!("The hub's revision is {}", diff.revision),
            (true, true) => format!("Applied. The hub's revision is now {}", diff.revision),
            (true, false) => format!("Nothing to apply. The hub's revision is {}", diff.revision),
        });
        lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n")
    })
}

fn line(ConfigDifference { key, old, new }: &ConfigDifference) -> String {
    match (old.as_ref().map(json_line), new.as_ref().map(json_line)) {
        (Some(old), Some(new)) if old == new => format!("~ {key}: its secret"),
        (Some(old), Some(new)) => format!("~ {key}: {old} -> {new}"),
        (Some(old), None) => format!("- {key}: {old}"),
        (None, new) => format!("+ {key}: {}", new.unwrap_or_default()),
    }
}
