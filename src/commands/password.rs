//! `consign password`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use consign_control::{Control, SqliteStore, has_format_1_files};
use consign_log::DataDir;
use consign_operations::users::reset_password;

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
        /// A cluster's PostgreSQL database, in place of the data directory; needs CONSIGN_CLUSTER_SECRET
        #[arg(long, value_name = "URL", env = "CONSIGN_CLUSTER", hide_env_values = true)]
        cluster: Option<String>,
    },
}

pub fn run(Args::Reset { user, data, cluster }: Args) -> anyhow::Result<ExitCode> {
    let password = match cluster.map(super::serve::cluster_settings) {
        Some(settings) => reset_password(&consign_cluster::open_control(&settings)?, &user)?,
        None => reset(&data, &user)?,
    };
    eprintln!("The new password of {user} is:");
    writeln!(std::io::stdout(), "{password}")?;
    Ok(ExitCode::SUCCESS)
}

pub(super) fn reset(data: &Path, user: &str) -> anyhow::Result<String> {
    Ok(reset_password(&open_control(data)?, user)?)
}

/// It takes no lock on the directory, so that it works beside a running hub.
fn open_control(data: &Path) -> anyhow::Result<Control> {
    let lacks_manifest = data.join("manifest.json").try_exists().is_ok_and(|exists| !exists);
    anyhow::ensure!(!lacks_manifest, "{} holds no hub's data; check --data", data.display());
    // A hub of format 1 would miss its files, so moving them does need the lock.
    Ok(Control::new(match has_format_1_files(data) {
        true => consign_runtime::open_control(&DataDir::open_or_create(data, None)?)?,
        false => Arc::new(SqliteStore::open(data)?),
    }))
}
