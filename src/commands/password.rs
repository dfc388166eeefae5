//! `consign password`.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

/// Reset a console user's password
#[derive(clap::Subcommand)]
pub enum Args {
    /// Give a user a new random password, and print it
    ///
    /// The user is logged out everywhere. It takes effect at once, also on a running hub. If the
    /// user admin has been removed, this brings it back.
    Reset {
        #[arg(default_value = "admin")]
        user: String,
        /// The data directory
        #[arg(long, value_name = "DIR", env = "CONSIGN_DATA", default_value = "data")]
        data: PathBuf,
    },
}

pub fn run(Args::Reset { user, data }: Args) -> anyhow::Result<ExitCode> {
    let password = consign_api::reset_password(&data, &user)?;
    eprintln!("The new password of {user} is:");
    writeln!(std::io::stdout(), "{password}")?;
    Ok(ExitCode::SUCCESS)
}
