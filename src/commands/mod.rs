//! One module for each subcommand, with its `Args` and `run`.

pub mod alerts;
pub mod audit;
pub mod bench;
pub mod cert;
pub mod check;
pub mod cluster;
pub mod completions;
pub mod config;
pub mod deliveries;
pub mod demo;
pub mod errors;
pub mod evidence;
pub mod held_files;
pub mod holds;
pub mod import;
pub mod jobs;
pub mod keys;
pub mod mailbox;
pub mod messages;
pub mod partners;
pub mod password;
pub mod queues;
pub mod reconcile;
pub mod reports;
pub mod send;
pub mod serve;
pub mod services;
pub mod storage;
pub mod tokens;

use std::path::PathBuf;

/// Where a hub keeps its data and its configuration.
#[derive(clap::Args)]
pub struct Location {
    /// The data directory
    #[arg(long, value_name = "DIR", env = "CONSIGN_DATA", default_value = "data")]
    pub data: PathBuf,
    /// The configuration file [default: consign.toml in the data directory]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

impl Location {
    pub fn config_path(&self) -> PathBuf {
        self.config.clone().unwrap_or_else(|| self.data.join(consign_config::FILE_NAME))
    }
}
