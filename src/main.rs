//! The `consign` command.

mod commands;
mod logging;

use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The same as for a mistake on the command line.
const EXIT_BAD_CONFIGURATION: u8 = 2;

/// A B2B message hub for AS2, folders and REST.
#[derive(Parser)]
#[command(name = "consign", version)]
enum Command {
    Serve(commands::serve::Args),
    Bench(Box<commands::bench::Args>),
    Check(commands::check::Args),
    #[command(subcommand)]
    Cert(commands::cert::Args),
}

fn main() -> ExitCode {
    let command = Command::parse();
    consign_cms::init();
    let result = match command {
        Command::Serve(args) => commands::serve::run(args),
        Command::Bench(args) => commands::bench::run(*args),
        Command::Check(args) => commands::check::run(args),
        Command::Cert(args) => commands::cert::run(args),
    };
    result.unwrap_or_else(|error| report(&error))
}

fn report(error: &anyhow::Error) -> ExitCode {
    if let Some(mistakes) = error.downcast_ref::<consign_config::ConfigError>() {
        mistakes.problems.iter().for_each(|problem| eprintln!("error: {problem}"));
        return ExitCode::from(EXIT_BAD_CONFIGURATION);
    }
    // A reader such as `head` has seen all it wants.
    let kind = error.downcast_ref::<std::io::Error>().map(std::io::Error::kind);
    if kind != Some(std::io::ErrorKind::BrokenPipe) {
        eprintln!("error: {error:#}");
    }
    ExitCode::FAILURE
}
