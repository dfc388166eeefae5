//! `consign keys`.

use std::process::ExitCode;

use anyhow::bail;
use jiff::Timestamp;
use serde_json::Value;

use crate::client::output::{Column, Output, cell, items};
use crate::client::{Client, Connection, time};

const COLUMNS: &[Column] = &[
    ("STATION", "name"),
    ("KEY", "key"),
    ("STATE", "state"),
    ("FROM", "from"),
    ("UNTIL", "not_after"),
    ("IN USE BY", "in_use_by"),
];
/// So many characters of its fingerprint name a key in the table.
const KEY_CHARS: usize = 8;

/// Change a station's key in steps, without a shared minute with the partners
///
/// Make a key, give partners its certificate, switch signing to it, and retire the old one.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:
  consign keys new hub
  consign keys certificate hub 3F:A9:1C > hub-new.crt
  consign keys switch hub 3F:A9:1C --from 2030-03-01")]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Args)]
struct Named {
    station: String,
    /// The start of its fingerprint
    key: String,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make a key, which decrypts at once and signs only after a switch
    New { station: String },
    /// Print a key's certificate, to give to partners
    Certificate(Named),
    /// Sign with this key
    Switch {
        #[command(flatten)]
        named: Named,
        /// When: 2030-03-01 (UTC), 2h (from now), or an RFC 3339 time [default: now]
        #[arg(long, value_name = "TIME", value_parser = time::future)]
        from: Option<Timestamp>,
        /// Go ahead although partners may lack its certificate
        #[arg(long)]
        confirm: bool,
    },
    /// Call off a switch that is scheduled
    Standby(Named),
    /// Take a key out of its station
    Retire {
        #[command(flatten)]
        named: Named,
        /// Go ahead although partners still encrypt to it
        #[arg(long)]
        confirm: bool,
    },
}

fn keys(client: &Client, station: Option<&str>) -> anyhow::Result<Value> {
    client.get(&["certificates"]).query("role", Some("station")).query("name", station).json()
}

impl Named {
    fn find(&self, client: &Client) -> anyhow::Result<Value> {
        let digits = |text: &str| text.replace(':', "").to_uppercase();
        let (all, start) = (keys(client, Some(&self.station))?, &self.key);
        let fits = |key: &&Value| digits(&cell(&key["fingerprint"])).starts_with(&digits(start));
        match items(&all["items"]).iter().filter(fits).collect::<Vec<_>>()[..] {
            [key] => Ok(key.clone()),
            [] => bail!("station {} has no key {start}; `consign keys` lists them", self.station),
            _ => bail!("several keys start with {start}; give more of the fingerprint"),
        }
    }

    fn fingerprint(&self, client: &Client) -> anyhow::Result<String> {
        Ok(cell(&self.find(client)?["fingerprint"]))
    }
}

pub fn run(Args { command, output, connection }: Args) -> anyhow::Result<ExitCode> {
    let client = connection.client()?;
    let mut list = match command {
        None => keys(&client, None)?,
        Some(Command::New { station }) => client.post(&["stations", &station, "keys"]).json()?,
        Some(Command::Certificate(named)) => {
            let key = named.find(&client)?;
            output.show(&key, || key["pem"].as_str().unwrap_or_default().to_owned())?;
            return Ok(ExitCode::SUCCESS);
        }
        Some(Command::Switch { named, from, confirm }) => {
            let path = ["stations", &named.station, "keys", &named.fingerprint(&client)?, "switch"];
            client.post(&path).query("from", from).flag("confirm", confirm).json()?
        }
        Some(Command::Standby(named)) => {
            let path =
                ["stations", &named.station, "keys", &named.fingerprint(&client)?, "standby"];
            client.post(&path).json()?
        }
        Some(Command::Retire { named, confirm }) => {
            let path = ["stations", &named.station, "keys", &named.fingerprint(&client)?];
            client.delete(&path).flag("confirm", confirm).json()?
        }
    };
    for key in list["items"].as_array_mut().into_iter().flatten() {
        let fingerprint = cell(&key["fingerprint"]);
        let uses = client.get(&["certificates", &fingerprint, "use"]).json()?;
        key["in_use_by"] = items(&uses["items"]).iter().map(|it| it["partner"].clone()).collect();
        key["key"] = fingerprint.get(..KEY_CHARS).into();
    }
    output.list(&list, COLUMNS)?;
    Ok(ExitCode::SUCCESS)
}
