//! `consign serve --cluster`.

use std::net::IpAddr;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use consign_cluster::{ClusterSettings, NodeSettings, Opened};
use consign_config::Config;
use consign_connectors::Registry;
use consign_hub::Hub;

use super::{Args, is_first_run, warned_of, write_first_config};

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster", about = None, long_about = None)]
pub struct NodeArgs {
    /// Run as a node of the cluster in this PostgreSQL database; needs CONSIGN_CLUSTER_SECRET. The
    /// data directory is then only scratch space
    #[arg(long, value_name = "URL", env = "CONSIGN_CLUSTER", hide_env_values = true)]
    cluster: Option<String>,
    /// Where the cluster keeps large content: s3://BUCKET/PREFIX or file:///DIRECTORY
    #[arg(long, value_name = "URL", env = "CONSIGN_BLOBS")]
    blobs: Option<String>,
    /// The node's name [default: the host's]
    #[arg(long, value_name = "NAME", env = "CONSIGN_NODE")]
    node: Option<String>,
    /// The address that replaces the host of every `listen`; what is on loopback stays there
    #[arg(long, value_name = "ADDRESS", env = "CONSIGN_BIND")]
    bind: Option<IpAddr>,
}

impl NodeArgs {
    /// A node whose database was left out must not come up as a new, empty hub.
    pub fn is_wanted(&self) -> anyhow::Result<bool> {
        let has_others = self.blobs.is_some() || self.node.is_some() || self.bind.is_some();
        ensure!(
            self.cluster.is_some() || !has_others,
            "--blobs, --node and --bind are for a node of a cluster; add --cluster or set CONSIGN_CLUSTER"
        );
        Ok(self.cluster.is_some())
    }
}

/// The secret is no option, since other users can read a command line.
pub fn cluster_settings(database_url: String) -> ClusterSettings {
    ClusterSettings {
        database_url,
        secret: std::env::var("CONSIGN_CLUSTER_SECRET").unwrap_or_default(),
    }
}

/// Also returns where the node keeps its copy of the configuration.
pub fn start(args: &Args, registry: &Registry) -> anyhow::Result<(Hub, PathBuf)> {
    let (NodeArgs { cluster, blobs, node, bind }, directory) = (&args.node, &args.location.data);
    ensure!(
        !directory.join(consign_log::MANIFEST).exists(),
        "{} holds a hub's data, which a node would not use; give the node another --data, and move \
         the messages with `consign cluster import`",
        directory.display()
    );
    let settings = NodeSettings {
        blobs_url: blobs
            .clone()
            .context("a node needs --blobs, as s3://BUCKET/PREFIX or file:///DIRECTORY")?,
        name: node.clone(),
        bind: *bind,
        directory: directory.clone(),
        shards: args.shards,
        io: args.io.into(),
    };
    let opened = Opened::new(&cluster_settings(cluster.clone().unwrap_or_default()), &settings)?;
    let config = cluster_config(args, &opened, registry)?;
    let path = opened.config_path();
    Ok((opened.start(warned_of(config), registry)?, path))
}

/// The first node of an empty database stores its own there.
fn cluster_config(args: &Args, opened: &Opened, registry: &Registry) -> anyhow::Result<Config> {
    let path = args.location.config_path();
    if let Some(config) = opened.config(registry.kinds())? {
        if args.location.config.is_some() {
            tracing::info!("the cluster has its configuration, so {} is not read", path.display());
        }
        return Ok(config);
    }
    let written = if is_first_run(&args.location) { write_first_config(args)? } else { Vec::new() };
    if opened.offer_config(&Config::read(&std::path::absolute(&path)?, registry.kinds())?)? {
        tracing::info!(
            "stored {} and the files that it names as the cluster's configuration",
            path.display()
        );
    } else if !written.is_empty() {
        // A reload would put this key in force, and a person might give its certificate to partners.
        written.iter().try_for_each(std::fs::remove_file)?;
        tracing::info!("removed them again, since another node has stored its own first");
    }
    opened.config(registry.kinds())?.context("the cluster's configuration has gone; start again")
}
