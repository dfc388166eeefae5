//! Three nodes and their partner, with a database and a directory that go with them.

use std::fs;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use consign_answers::User;
use consign_postgres::TemporaryDatabase;
use tempfile::TempDir;
use url::Url;

use super::balancer;
use crate::commands::demo::process::{Hub, random_secret};
use crate::commands::demo::site::{addresses, make_key, temporary_directory, write_config};
use crate::commands::demo::start_background;

const NODES: [(&str, Ipv4Addr); 3] = [
    ("node-1", Ipv4Addr::new(127, 0, 0, 1)),
    ("node-2", Ipv4Addr::new(127, 0, 0, 2)),
    ("node-3", Ipv4Addr::new(127, 0, 0, 3)),
];

pub struct Node {
    pub name: &'static str,
    pub hub: Hub,
}

/// The fields are dropped in this order: the nodes end before their database and directory go.
pub struct Site {
    pub nodes: Vec<Node>,
    pub supplier: Hub,
    _database: TemporaryDatabase,
    directory: TempDir,
}

impl Site {
    /// `server` is the URL of any database on the PostgreSQL server. That one is not changed.
    pub fn start(server: &str, console_port: Option<u16>) -> anyhow::Result<Site> {
        let [api, as2, supplier_api, supplier_as2] = addresses(console_port)?;
        let receivers = NODES.map(|(_, host)| SocketAddr::from((host, as2.port())));
        // From here on, Ctrl-C lets the demo drop its database.
        let balancer = start_background(|listener| balancer::serve(listener, receivers))?;
        let database = TemporaryDatabase::create(server)?;
        let directory = temporary_directory()?;
        let make_directory = |name: &str| {
            let path = std::path::absolute(directory.path().join(name))?;
            fs::create_dir(&path).map(|()| path)
        };

        let blobs = Url::from_file_path(make_directory("blobs")?);
        let blobs = blobs.map_err(|()| anyhow!("TMPDIR cannot be written as a file:// URL"))?;
        let secret = random_secret()?;
        let token = random_secret()?;
        let mut nodes = Vec::new();
        for (name, host) in NODES {
            let mut hub =
                Hub::new(make_directory(name)?, (host, api.port()).into(), token.clone())?;
            hub.variables = vec![
                ("CONSIGN_CLUSTER", database.url().into()),
                ("CONSIGN_BLOBS", blobs.to_string()),
                ("CONSIGN_CLUSTER_SECRET", secret.clone()),
                ("CONSIGN_NODE", name.into()),
                ("CONSIGN_BIND", host.to_string()),
            ];
            nodes.push(Node { name, hub });
        }
        let supplier = Hub::new(make_directory("supplier")?, supplier_api, random_secret()?)?;

        // Only the first node gets the configuration and the key. The others find them in the database.
        let first = &nodes[0].hub.directory;
        make_key("hub", first, &supplier.directory)?;
        make_key("acme", &supplier.directory, first)?;
        let places = [
            ("NODES_API", api),
            ("NODES_AS2", as2),
            ("SUPPLIER_API", supplier_api),
            ("SUPPLIER_AS2", supplier_as2),
            ("BALANCER", balancer),
        ];
        write_config(first, include_str!("nodes.toml"), &places)?;
        write_config(&supplier.directory, include_str!("supplier.toml"), &places)?;

        let mut site = Site { nodes, supplier, _database: database, directory };
        for node in &mut site.nodes {
            node.hub.start()?;
        }
        site.supplier.start()?;
        Ok(site)
    }

    pub fn path(&self) -> &Path {
        self.directory.path()
    }

    /// The folder that all nodes write to.
    pub fn inbox(&self) -> PathBuf {
        self.nodes[0].hub.directory.join("inbox")
    }

    /// Asks the nodes in turn, from the one that `turn` picks, until one answers. A load balancer
    /// would do the same.
    pub fn ask<T>(&self, turn: u32, ask: impl Fn(&Hub) -> anyhow::Result<T>) -> anyhow::Result<T> {
        let in_turn = self.nodes.iter().cycle().skip(turn as usize % NODES.len());
        let mut answer = Err(anyhow!("there is no node"));
        for node in in_turn.take(NODES.len()) {
            answer = answer.or_else(|_| ask(&node.hub));
        }
        answer.context("no node answers")
    }

    /// Gives `admin` a new password, and returns it.
    pub fn set_password(&self) -> anyhow::Result<String> {
        let password = random_secret()?;
        let call = self.nodes[0].hub.client.patch(&["users", "admin"]);
        call.json_body::<User>(&serde_json::json!({ "password": password }))?;
        Ok(password)
    }
}
