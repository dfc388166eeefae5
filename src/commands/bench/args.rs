//! The options of `consign bench`.

use std::path::PathBuf;
use std::time::Duration;

pub const RUN_DEFAULT: Duration = Duration::from_secs(10);
const SECONDS_MAX: f64 = 1e7;
const RATE_MAX: f64 = 1e7;

/// Measure any AS2 server under load
///
/// Posts X12 orders, each under a new Message-ID, and checks that every answer is a positive
/// receipt for it. A random sample of the receipts is also verified for signature and MIC. Exits
/// with 1 if anything failed. Ctrl-C ends the run early and still reports.
#[derive(clap::Args)]
#[command(override_usage = "consign bench [OPTIONS] --as2-from <ID> --as2-to <ID> <URL>
       consign bench --floor [--json]")]
pub struct Args {
    // Absent with `--floor`.
    #[command(flatten)]
    pub load: Option<LoadArgs>,
    /// Send nothing, and report the CPU time of RSA and of a TLS handshake on this machine
    #[arg(long, conflicts_with = "LoadArgs")]
    pub floor: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(clap::Args)]
pub struct LoadArgs {
    /// The server's AS2 address, or for the rest profile a hub's /api/v1/messages
    pub url: url::Url,
    /// The sender's AS2 ID
    #[arg(long, visible_alias = "from", value_name = "ID")]
    pub as2_from: String,
    /// The server's AS2 ID
    #[arg(long, visible_alias = "to", value_name = "ID")]
    pub as2_to: String,
    #[arg(long, value_enum, default_value = "secure")]
    pub profile: Profile,
    /// The sender's private key, or PKCS#12 file
    #[arg(long, value_name = "FILE")]
    pub key: Option<PathBuf>,
    /// The sender's certificate, unless the key's file holds it
    #[arg(long, value_name = "FILE")]
    pub cert: Option<PathBuf>,
    /// The password of the key
    #[arg(long, env = "CONSIGN_KEY_PASSWORD", hide_env_values = true)]
    pub password: Option<String>,
    /// The server's AS2 certificate
    #[arg(long, value_name = "FILE")]
    pub server_cert: Option<PathBuf>,
    /// Authorities to trust for HTTPS, in place of the system's
    #[arg(long, value_name = "FILE")]
    pub ca: Option<PathBuf>,
    /// Accept a TLS certificate from --ca that does not name the URL's host
    #[arg(long, requires = "ca")]
    pub any_host_name: bool,
    /// The API token, for the rest profile
    #[arg(long, env = "CONSIGN_TOKEN", hide_env_values = true)]
    pub token: Option<String>,
    /// The size of each document
    #[arg(long, default_value = "4KiB")]
    pub size: bytesize::ByteSize,
    /// Connections, each with one request at a time
    #[arg(long, visible_alias = "concurrency", value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    pub connections: u16,
    /// Open a new connection for each message, with a full handshake for HTTPS
    #[arg(long)]
    pub reconnect: bool,
    /// Start no request after this long [default: 10, or no limit with --count]
    #[arg(long, value_parser = seconds)]
    pub seconds: Option<Duration>,
    /// Send at most this many messages
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub count: Option<u64>,
    /// Send this many a second, timing each from when it was due [default: as fast as answered]
    #[arg(long, value_name = "N", value_parser = rate)]
    pub rate: Option<f64>,
    /// Send as this many partners with one key: the sender's ID with 1, 2, … added
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub partners: Option<u16>,
    /// Distinct documents to take turns with: fewer if they are large, at least one a partner
    #[arg(long, value_name = "N", default_value_t = 256, value_parser = clap::value_parser!(u32).range(1..))]
    pub pool: u32,
    /// Receipts to verify in full
    #[arg(long, value_name = "N", default_value_t = 100)]
    pub sample: u16,
    /// Seconds allowed for one exchange
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    pub timeout: Duration,
    /// Processes of the server, on this machine, whose CPU time and memory to report
    #[arg(long, num_args = 1..)]
    pub pid: Vec<u32>,
    /// Count the server's CPU time for this long after the run, while it finishes delivering
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub settle: Option<Duration>,
    /// Write the Message-ID of each acknowledged message to this file, one a line
    #[arg(long, value_name = "FILE")]
    pub acknowledged: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Profile {
    /// Signed with SHA-256, encrypted with AES-256-CBC, with a signed receipt
    Secure,
    /// No layers, and an unsigned receipt
    Plain,
    /// Not AS2: bare documents for a hub's REST API, with --from and --to as it names them
    Rest,
}

fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().filter(|seconds| (0.0..=SECONDS_MAX).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or(format!("give a number from 0 to {SECONDS_MAX}"))
}

fn rate(text: &str) -> Result<f64, String> {
    let rate = text.parse().ok().filter(|rate| (0.001..=RATE_MAX).contains(rate));
    rate.ok_or(format!("give a number from 0.001 to {RATE_MAX}"))
}
