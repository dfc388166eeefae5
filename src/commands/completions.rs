//! `consign completions`.

use std::io::Write;
use std::process::ExitCode;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_long_help = "Examples:
  consign completions bash > ~/.local/share/bash-completion/completions/consign
  consign completions fish > ~/.config/fish/completions/consign.fish")]
pub struct Args {
    #[arg(ignore_case = true)]
    shell: clap_complete::Shell,
}

pub fn run(args: Args, mut command: clap::Command) -> anyhow::Result<ExitCode> {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "consign", &mut script);
    std::io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}
