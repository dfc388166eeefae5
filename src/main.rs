//! The `consign` command.

mod client;
mod commands;
mod logging;
mod memory;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

/// The same as for a mistake on the command line.
const EXIT_BAD_CONFIGURATION: u8 = 2;

/// A B2B message hub for AS2, folders and REST.
#[derive(Parser)]
#[command(name = "consign", version)]
enum Command {
    Serve(commands::serve::Args),
    Demo(commands::demo::Args),
    Send(Box<commands::send::Args>),
    Messages(Box<commands::messages::Args>),
    Deliveries(Box<commands::deliveries::Args>),
    Queues(Box<commands::queues::Args>),
    Mailbox(Box<commands::mailbox::Args>),
    Errors(Box<commands::errors::Args>),
    Reconcile(Box<commands::reconcile::Args>),
    Reports(Box<commands::reports::Args>),
    Jobs(Box<commands::jobs::Args>),
    Alerts(Box<commands::alerts::Args>),
    Services(Box<commands::services::Args>),
    HeldFiles(Box<commands::held_files::Args>),
    Holds(Box<commands::holds::Args>),
    Partners(Box<commands::partners::Args>),
    Tokens(Box<commands::tokens::Args>),
    Audit(Box<commands::audit::Args>),
    Keys(Box<commands::keys::Args>),
    #[command(subcommand)]
    Cluster(commands::cluster::Args),
    Verify(commands::storage::verify::Args),
    Backup(commands::storage::backup::Args),
    Restore(commands::storage::restore::Args),
    Reshard(commands::storage::reshard::Args),
    Bench(Box<commands::bench::Args>),
    Check(commands::check::Args),
    Config(Box<commands::config::Args>),
    #[command(subcommand)]
    Cert(commands::cert::Args),
    #[command(subcommand)]
    Evidence(commands::evidence::Args),
    #[command(subcommand)]
    Import(commands::import::Args),
    Completions(commands::completions::Args),
    #[command(subcommand)]
    Password(commands::password::Args),
}

fn main() -> ExitCode {
    let command = Command::parse();
    consign_cms::init();
    let result = match command {
        Command::Serve(args) => commands::serve::run(args),
        Command::Demo(args) => commands::demo::run(args),
        Command::Send(args) => commands::send::run(*args),
        Command::Messages(args) => commands::messages::run(*args),
        Command::Deliveries(args) => commands::deliveries::run(*args),
        Command::Queues(args) => commands::queues::run(*args),
        Command::Mailbox(args) => commands::mailbox::run(*args),
        Command::Errors(args) => commands::errors::run(*args),
        Command::Reconcile(args) => commands::reconcile::run(*args),
        Command::Reports(args) => commands::reports::run(*args),
        Command::Jobs(args) => commands::jobs::run(*args),
        Command::Alerts(args) => commands::alerts::run(*args),
        Command::Services(args) => commands::services::run(*args),
        Command::HeldFiles(args) => commands::held_files::run(*args),
        Command::Holds(args) => commands::holds::run(*args),
        Command::Partners(args) => commands::partners::run(*args),
        Command::Audit(args) => commands::audit::run(*args),
        Command::Tokens(args) => commands::tokens::run(*args),
        Command::Keys(args) => commands::keys::run(*args),
        Command::Cluster(args) => commands::cluster::run(args),
        Command::Verify(args) => commands::storage::verify::run(args),
        Command::Backup(args) => commands::storage::backup::run(args),
        Command::Restore(args) => commands::storage::restore::run(args),
        Command::Reshard(args) => commands::storage::reshard::run(args),
        Command::Bench(args) => commands::bench::run(*args),
        Command::Check(args) => commands::check::run(args),
        Command::Config(args) => commands::config::run(*args),
        Command::Import(args) => commands::import::run(args),
        Command::Cert(args) => commands::cert::run(args),
        Command::Evidence(args) => commands::evidence::run(args),
        Command::Completions(args) => commands::completions::run(args, Command::command()),
        Command::Password(args) => commands::password::run(args),
    };
    result.unwrap_or_else(|error| report(&error))
}

fn report(error: &anyhow::Error) -> ExitCode {
    if let Some(mistakes) = error.downcast_ref::<consign_config::ConfigError>() {
        for problem in &mistakes.problems {
            eprintln!("error: {problem}");
        }
        return ExitCode::from(EXIT_BAD_CONFIGURATION);
    }
    // A reader such as `head` has seen all it wants.
    let kind = error.downcast_ref::<std::io::Error>().map(std::io::Error::kind);
    if kind != Some(std::io::ErrorKind::BrokenPipe) {
        eprintln!("error: {error:#}");
    }
    ExitCode::FAILURE
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(command: &clap::Command, path: &str, all: &mut Vec<String>) {
        let path = format!("{path}{} ", command.get_name());
        command.get_subcommands().for_each(|inner| names(inner, &path, all));
        let flags = command.get_arguments().filter(|it| !it.is_hide_set());
        all.extend(flags.filter_map(clap::Arg::get_long).map(|flag| format!("--{flag}")));
        all.push(path.trim_end().into());
    }

    #[test]
    fn the_options_fit_together_and_the_manual_names_every_command_and_option() {
        Command::command().debug_assert();
        let mut all = Vec::new();
        let manual = include_str!("../docs/commands.md");
        names(&Command::command(), "", &mut all);
        all.retain(|name| !manual.contains(name));
        assert_eq!(all, [""; 0], "these are missing from docs/commands.md");
    }
}
