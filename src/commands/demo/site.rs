//! The two hubs with their keys, configurations and ports, in a directory that goes with them.

use std::fs;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::Path;

use anyhow::Context;
use consign_cms::KeyKind;
use consign_config::keys;
use tempfile::TempDir;

use super::process::{Hub, random_secret};

const AS2_PORT: u16 = 4080;
const API_PORT: u16 = 4081;

/// The fields are dropped in this order: the hubs end before their directory goes.
pub struct Site {
    pub hub: Hub,
    pub suppliers: Hub,
    pub as2: SocketAddr,
    directory: TempDir,
}

fn listen(port: u16) -> std::io::Result<TcpListener> {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port))
}

/// For the hub's API and receiver, then the suppliers'. All are held until each is chosen.
pub fn addresses(console_port: Option<u16>) -> anyhow::Result<[SocketAddr; 4]> {
    let preferring = |port| listen(port).or_else(|_| listen(0));
    let (api, as2) = match console_port {
        None => (preferring(API_PORT)?, preferring(AS2_PORT)?),
        Some(port) => {
            (listen(port).with_context(|| format!("cannot listen on port {port}"))?, listen(0)?)
        }
    };
    let others = [listen(0)?, listen(0)?];
    Ok([api.local_addr()?, as2.local_addr()?, others[0].local_addr()?, others[1].local_addr()?])
}

pub fn temporary_directory() -> anyhow::Result<TempDir> {
    TempDir::with_prefix("consign-demo-")
        .context("cannot create a temporary directory; set TMPDIR to a place for one")
}

/// Makes a party's key in `owner`, and gives `peer` its certificate.
pub fn make_key(name: &str, owner: &Path, peer: &Path) -> anyhow::Result<()> {
    let identity = keys::generate(name, keys::VALIDITY_DAYS_DEFAULT, KeyKind::default())?;
    let [certificate, key] = ["crt", "key"].map(|ending| format!("{name}.{ending}"));
    keys::save(&identity, &owner.join(&certificate), &owner.join(key))?;
    fs::copy(owner.join(&certificate), peer.join(&certificate))?;
    Ok(())
}

/// Each of `places` is a word in the template, and the address that replaces it.
pub fn write_config(
    home: &Path,
    template: &str,
    places: &[(&str, SocketAddr)],
) -> std::io::Result<()> {
    let fill = |text: String, (name, at): &(&str, SocketAddr)| text.replace(name, &at.to_string());
    fs::write(home.join(consign_config::FILE_NAME), places.iter().fold(template.into(), fill))
}

impl Site {
    pub fn start(console_port: Option<u16>, faulty_server: SocketAddr) -> anyhow::Result<Site> {
        let directory = temporary_directory()?;
        let [ours, theirs] = ["hub", "suppliers"].map(|name| directory.path().join(name));
        [&ours, &theirs].into_iter().try_for_each(fs::create_dir)?;
        for name in ["hub", "acme", "bolt", "others"] {
            let (owner, peer) = if name == "hub" { (&ours, &theirs) } else { (&theirs, &ours) };
            make_key(name, owner, peer)?;
        }
        let [api, as2, suppliers_api, suppliers_as2] = addresses(console_port)?;
        let places = [
            ("HUB_API", api),
            ("HUB_AS2", as2),
            ("SUPPLIERS_API", suppliers_api),
            ("SUPPLIERS_AS2", suppliers_as2),
            ("FAULTY_SERVER", faulty_server),
        ];
        write_config(&ours, include_str!("hub.toml"), &places)?;
        write_config(&theirs, include_str!("suppliers.toml"), &places)?;
        let hub = Hub::new(ours, api, random_secret()?)?;
        let suppliers = Hub::new(theirs, suppliers_api, random_secret()?)?;
        let mut site = Site { hub, suppliers, as2, directory };
        site.hub.start()?;
        site.suppliers.start()?;
        Ok(site)
    }

    pub fn path(&self) -> &Path {
        self.directory.path()
    }
}
