//! `consign cert`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::anyhow;
use consign_cms::{Certificate, KeyKind};
use consign_config::keys::{self, KeyFile, KeyFileError};
use consign_config::{Purpose, Secret};
use jiff::Timestamp;
use openssl::pkey::Id;
use serde_json::json;

/// Make or inspect certificates
#[derive(clap::Subcommand)]
pub enum Args {
    /// Make a private key and a self-signed certificate for a station
    ///
    /// Writes NAME.crt, which you give to partners, and NAME.key, which you give to nobody. It
    /// never replaces a file.
    New(New),
    /// Describe the certificates in a PEM, DER, PKCS#7 or PKCS#12 file
    Show(Show),
}

#[derive(clap::Args)]
pub struct New {
    /// The path of the two files, without .crt and .key
    name: PathBuf,
    /// The certificate's common name, by custom the AS2 ID [default: the file name]
    #[arg(long, value_name = "TEXT")]
    common_name: Option<String>,
    /// How long the certificate is valid
    #[arg(long, default_value_t = keys::VALIDITY_DAYS_DEFAULT, value_parser = clap::value_parser!(u32).range(1..=36_500))]
    days: u32,
    /// The kind of key
    #[arg(long, value_enum, default_value = "rsa2048", ignore_case = true)]
    key_type: KeyType,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum KeyType {
    Rsa2048,
    Rsa3072,
    Rsa4096,
    /// P-256: it signs, but partners cannot encrypt for it
    Ec,
}

#[derive(clap::Args)]
pub struct Show {
    file: PathBuf,
    /// The password of a PKCS#12 file
    #[arg(long, env = "CONSIGN_KEY_PASSWORD", hide_env_values = true)]
    password: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let text = match args {
        Args::New(args) => new(args)?,
        Args::Show(args) => show(args)?,
    };
    writeln!(std::io::stdout(), "{text}")?;
    Ok(ExitCode::SUCCESS)
}

fn new(args: New) -> anyhow::Result<String> {
    let kind = match args.key_type {
        KeyType::Rsa2048 => KeyKind::Rsa2048,
        KeyType::Rsa3072 => KeyKind::Rsa3072,
        KeyType::Rsa4096 => KeyKind::Rsa4096,
        KeyType::Ec => KeyKind::Ec,
    };
    let file_name = args.name.file_name().map(|name| name.to_string_lossy().into_owned());
    let common_name =
        file_name.map(|name| args.common_name.unwrap_or(name)).filter(|it| !it.is_empty());
    let common_name = common_name
        .ok_or_else(|| anyhow!("the name is empty; give one, as in `consign cert new hub`"))?;
    let identity = keys::generate(&common_name, args.days, kind)?;
    let [certificate, key] = ["crt", "key"].map(|ending| args.name.with_added_extension(ending));
    keys::save(&identity, &certificate, &key)?;
    Ok(format!(
        "{}\n\nGive {} to your partners, and add this to the station's keys:\n  \
         {{ certificate = {:?}, private_key = {:?} }}\n\
         Beside a key that is in use, add `signs = false` to it until they all have it.",
        describe(identity.certificate()),
        certificate.display(),
        std::path::absolute(&certificate)?,
        std::path::absolute(&key)?,
    ))
}

fn show(args: Show) -> anyhow::Result<String> {
    let certificates = read(&args.file, args.password.map(Secret::new).as_ref())
        .map_err(|error| anyhow!("{} {error}", args.file.display()))?;
    if !args.json {
        return Ok(certificates.iter().map(describe).collect::<Vec<_>>().join("\n\n"));
    }
    let items = certificates.iter().map(|certificate| {
        json!({
            "subject": certificate.subject(),
            "issuer": certificate.issuer(),
            "serial": certificate.serial(),
            "not_before": certificate.not_before().to_string(),
            "not_after": certificate.not_after().to_string(),
            "key": key_text(certificate),
            "usage": purposes(certificate),
            "sha256": certificate.fingerprint_hex(),
        })
    });
    Ok(format!("{:#}", json!({ "items": items.collect::<Vec<_>>() })))
}

fn read(path: &Path, password: Option<&Secret>) -> Result<Vec<Certificate>, KeyFileError> {
    let file = KeyFile::read(path, password)?;
    file.certificates()?.iter().map(|x509| Ok(Certificate::from_x509(x509.clone())?)).collect()
}

fn describe(certificate: &Certificate) -> String {
    let now = Timestamp::now();
    let start = certificate.not_before();
    let end = certificate.not_after();
    let standing = match now {
        _ if now < start => "not valid yet".to_owned(),
        _ if now > end => "expired".to_owned(),
        _ => format!("{} days left", (end.as_second() - now.as_second()) / 86_400),
    };
    let usage = match purposes(certificate) {
        purposes if purposes.is_empty() => "neither signing nor encryption".to_owned(),
        purposes => purposes.join(" and "),
    };
    let rows = [
        ("Subject", certificate.subject()),
        ("Issuer", certificate.issuer()),
        ("Serial", certificate.serial()),
        ("Valid", &format!("{start} to {end} ({standing})")),
        ("Key", &key_text(certificate)),
        ("Usage", &usage),
        ("SHA-256", &certificate.fingerprint_hex()),
    ];
    rows.map(|(label, value)| format!("{label:<9}{value}")).join("\n")
}

/// What its key usage allows.
fn purposes(certificate: &Certificate) -> Vec<&'static str> {
    let allowed = Purpose::ALL.into_iter().filter(|purpose| purpose.is_allowed_by(certificate));
    allowed.map(Purpose::name).collect()
}

fn key_text(certificate: &Certificate) -> String {
    let key = certificate.public_key();
    let kind = match key.id() {
        Id::RSA => "RSA",
        Id::RSA_PSS => "RSA-PSS",
        Id::EC => "EC",
        Id::DSA => "DSA",
        _ => "other",
    };
    format!("{kind}, {} bits", key.bits())
}
