//! `consign keys`.

use std::process::ExitCode;

use anyhow::bail;
use consign_answers::{CertificateInfo, CertificateUse, List};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::client::output::{Column, Output, columns};
use crate::client::{Answer, Client, Connection, time};

const COLUMNS: &[Column<KeyRow>] = columns! {
    "STATION": certificate.name,
    "KEY": key,
    "STATE": certificate.state,
    "FROM": certificate.from,
    "UNTIL": certificate.facts.not_after,
    "IN USE BY": in_use_by,
};
/// So many characters of its fingerprint name a key in the table.
const KEY_CHARS: usize = 8;

/// A key with the two fields that this command adds to the hub's answer.
#[derive(Deserialize)]
struct KeyRow {
    #[serde(flatten)]
    certificate: CertificateInfo,
    key: Option<String>,
    in_use_by: Vec<String>,
}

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

fn keys(client: &Client, station: Option<&str>) -> anyhow::Result<Answer<List<Value>>> {
    client.get(&["certificates"]).query("role", Some("station")).query("name", station).json()
}

impl Named {
    fn find(&self, client: &Client) -> anyhow::Result<Answer<CertificateInfo>> {
        let digits = |text: &str| text.replace(':', "").to_uppercase();
        let start = &self.key;
        let all = keys(client, Some(&self.station))?.value.items.into_iter().map(Answer::parse);
        let mut found: Vec<Answer<CertificateInfo>> = all.collect::<Result<_, _>>()?;
        found.retain(|key| digits(&key.facts.fingerprint).starts_with(&digits(start)));
        match found.len() {
            1 => Ok(found.remove(0)),
            0 => bail!("station {} has no key {start}; `consign keys` lists them", self.station),
            _ => bail!("several keys start with {start}; give more of the fingerprint"),
        }
    }

    fn fingerprint(&self, client: &Client) -> anyhow::Result<String> {
        Ok(self.find(client)?.value.facts.fingerprint)
    }
}

/// Makes a [`KeyRow`] of a certificate.
fn with_uses(client: &Client, certificate: Value) -> anyhow::Result<Value> {
    let Answer { value, mut json } = Answer::<CertificateInfo>::parse(certificate)?;
    let fingerprint = &value.facts.fingerprint;
    let uses = client.get(&["certificates", fingerprint, "use"]).json::<List<CertificateUse>>()?;
    json["in_use_by"] = uses.items.iter().map(|used| json!(used.partner)).collect();
    json["key"] = fingerprint.get(..KEY_CHARS).into();
    Ok(json)
}

pub fn run(Args { command, output, connection }: Args) -> anyhow::Result<ExitCode> {
    let client = connection.client()?;
    let mut list = match command {
        None => keys(&client, None)?,
        Some(Command::New { station }) => client.post(&["stations", &station, "keys"]).json()?,
        Some(Command::Certificate(named)) => {
            let key = named.find(&client)?;
            output.show(&key.json, || key.pem.clone())?;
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
    let rows = list.value.items.into_iter().map(|key| with_uses(&client, key));
    list.json["items"] = rows.collect::<anyhow::Result<_>>()?;
    output.list(&Answer::parse(list.json)?, COLUMNS)?;
    Ok(ExitCode::SUCCESS)
}
