//! Defaults, and the ways a value may be written.

use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use consign_cms::{Cipher, Digest};
use consign_config::*;
use consign_connectors::{As2Receiver, FilePoller, FileWriter};

use crate::site::{PARTIES, Site, kinds};

const SERVICES: &str = r#"
[sources.as2]
type = "as2-receiver"
listen = "127.0.0.1:4080"
[sources.outbox]
type = "file-poller"
directory = "outbox"
from = "hub"
to = "acme"
[targets.inbox]
type = "file-writer"
directory = "./inbox"
"#;

fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

#[test]
fn only_identities_addresses_and_directories_are_required() {
    let site = Site::new();
    let config = site.load([PARTIES, SERVICES].concat()).unwrap();
    assert_eq!(config.api.listen.to_string(), "127.0.0.1:4081");
    assert_eq!(config.settings.reminders, 5);
    assert_eq!(config.settings.reminder_delays, [10, 30, 120, 600].map(secs));
    assert_eq!(config.settings.retention, secs(90 * 86_400));
    assert_eq!(config.settings.repeat_window, secs(30 * 86_400));
    assert_eq!(config.warnings, []);
    assert_eq!(config.files, ["acme.crt", "hub.crt", "hub.key"].map(|name| site.path(name)));

    let acme = config.partner_by_as2_id("ACME").unwrap();
    assert!(config.partner_by_as2_id("acme").is_none());
    assert_eq!((acme.sign, acme.encrypt), (Some(Digest::Sha256), Some(Cipher::Aes256Cbc)));
    assert!(acme.require_signature && acme.require_encryption && acme.signed_receipt);
    assert!(!acme.allow_expired_certificates && !acme.allow_weak_algorithms);
    assert_eq!((acme.receipt, acme.compress), (Receipt::Sync, Compress::None));
    assert_eq!(acme.receipt_timeout.to_string(), "24h");

    let receiver: &As2Receiver = config.sources["as2"].settings.get().unwrap();
    assert_eq!(receiver.max_size, 4 << 30);
    assert!(receiver.serves("/as2/") && !receiver.serves("/as2x") && !receiver.serves("/"));
    assert_eq!(config.receipt_url().unwrap().as_str(), "http://127.0.0.1:4080/as2");
    let poller: &FilePoller = config.sources["outbox"].settings.get().unwrap();
    assert_eq!((poller.polling.direction, poller.polling.interval), (Direction::Outbound, secs(1)));

    let inbox = &config.targets["inbox"];
    assert_eq!((inbox.queue, inbox.concurrency), (QueueKind::Continuous, None));
    let retry = Retry {
        attempts: 10,
        interval: secs(30),
        backoff: 2.0,
        max_interval: secs(3600),
        expiry: None,
    };
    assert_eq!(inbox.retry, retry);
    let writer: &FileWriter = inbox.settings.get().unwrap();
    assert_eq!((&writer.directory, writer.stage), (&site.path("inbox"), Stage::Unpacked));
    assert_eq!(writer.file_name.to_string(), "{file_name}");
}

#[test]
fn a_file_from_windows_with_any_letter_case_reads_the_same() {
    let text = format!(
        "\u{feff}{PARTIES}sign = ' SHA-512 '\nencrypt = 'None'\ncompress = 'Before_Signing'\n\
         receipt_timeout = '90 S'\n[api]\nmax_size = '64 kib'\n"
    );
    let config = Site::new().load(text.replace('\n', "\r\n")).unwrap();
    let acme = &config.partners["acme"];
    assert_eq!((acme.sign, acme.encrypt), (Some(Digest::Sha512), None));
    assert_eq!(acme.compress, Compress::BeforeSigning);
    assert_eq!(acme.receipt_timeout, WrittenDuration { duration: secs(90), text: "90 S".into() });
    assert_eq!(config.api.max_size, 65_536);
}

fn target(settings: &str) -> Target {
    let config = Site::new().load(format!("[targets.t]\ntype = 'as2-sender'\n{settings}")).unwrap();
    Target::clone(&config.targets["t"])
}

#[test]
fn a_rate_is_a_number_per_second_or_per_period() {
    for (written, millis) in [
        ("10", 100),
        ("0.5", 2000),
        ("'10/s'", 100),
        ("'600/m'", 100),
        ("'5 / 10s'", 2000),
        ("'3600/hour'", 1000),
    ] {
        let rate = target(&format!("rate = {written}")).rate.unwrap();
        assert_eq!(rate.interval(), Duration::from_millis(millis), "{written}");
    }
}

#[test]
fn a_default_retry_interval_gives_way_to_the_one_that_is_set() {
    assert_eq!(target("retry = { interval = '2h' }").retry.max_interval, secs(7200));
    assert_eq!(target("retry = { max_interval = '1s' }").retry.interval, secs(1));
}

#[test]
fn a_senders_retry_interval_gives_way_to_the_partners() {
    for (own, intervals) in [("interval = '2h'", (7200, 7200)), ("max_interval = '1s'", (1, 1))] {
        let text = format!("[partners.p]\nas2_id = 'P'\nretry = {{ {own} }}");
        let partners = Site::new().load(text).unwrap().partners;
        let retry = target("retry = { attempts = 3 }").queue_settings(Some(&partners["p"])).retry;
        assert_eq!((retry.interval.as_secs(), retry.max_interval.as_secs()), intervals);
        assert_eq!(retry.attempts, 3);
    }
}

#[test]
fn mail_needs_starttls_unless_the_server_is_local() {
    for (url, host, port, security) in [
        ("smtp://mail.example.com:587", "mail.example.com", 587, SmtpSecurity::StartTlsRequired),
        ("smtps://mail.example.com", "mail.example.com", 465, SmtpSecurity::Tls),
        ("smtp://[::1]", "::1", 25, SmtpSecurity::StartTlsOpportunistic),
    ] {
        let config = Site::new().load(format!("[smtp]\nurl = '{url}'\nfrom = 'Hub <a@b.example>'"));
        let smtp = config.unwrap().smtp.unwrap();
        assert_eq!((smtp.host.as_str(), smtp.port, smtp.security), (host, port, security));
    }
}

#[test]
fn a_partner_inherits_overrides_or_declines_the_proxy() {
    let text = "settings.proxy = 'http://all:3128'\n[partners]\na = { as2_id = 'A' }\n\
                b = { as2_id = 'B', proxy = 'http://own:8080' }\nc = { as2_id = 'C', proxy = 'none' }";
    let config = Site::new().load(text).unwrap();
    let proxies: Vec<_> =
        config.partners.values().map(|it| it.proxy.as_ref().map(Endpoint::to_string)).collect();
    assert_eq!(proxies, [Some("http://all:3128".into()), Some("http://own:8080".into()), None]);
}

#[test]
fn receipts_go_only_to_the_partners_own_hosts() {
    let text = format!(
        "{PARTIES}url = 'https://as2.acme.example/in'\nreceipt_hosts = ['MDN.acme.example:8443', '::1']"
    );
    let config = Site::new().load(text).unwrap();
    for (url, allowed) in [
        ("http://AS2.acme.example:81/mdn", true),
        ("https://mdn.acme.example:8443/", true),
        ("http://[::1]:9/", true),
        ("https://mdn.acme.example/", false),
        ("https://as2.acme.example.other.example/", false),
        ("https://as2.acme.example@other.example/", false),
        ("ftp://as2.acme.example/", false),
    ] {
        assert_eq!(
            config.partners["acme"].allows_receipt_url(&url.parse().unwrap()),
            allowed,
            "{url}"
        );
    }
}

#[test]
fn a_first_run_gives_a_working_hub_and_replaces_nothing() {
    let site = Site::new();
    let data = site.path("new/data");
    assert_eq!(first_run(&data, "[::]:9081".parse().unwrap()).unwrap().len(), 3);
    let config = Config::read(&data.join(FILE_NAME), &kinds()).unwrap();
    assert_eq!(config.api.listen.to_string(), "[::]:9081");
    assert_eq!(config.warnings, []);
    assert_eq!(config.route(&RouteInput::default()).targets[0].name, "inbox");
    assert_eq!(data.join("hub.key").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(first_run(&data, "127.0.0.1:4081".parse().unwrap()).unwrap().is_empty());

    let old_key = std::fs::read(site.path("hub.key")).unwrap();
    assert_eq!(first_run(&site.path(""), "127.0.0.1:4081".parse().unwrap()).unwrap().len(), 3);
    assert_eq!(std::fs::read(site.path("hub.key")).unwrap(), old_key);
    assert!(
        Config::read(&site.path(FILE_NAME), &kinds())
            .unwrap()
            .files
            .contains(&site.path("hub-2.key"))
    );
}

#[test]
fn the_first_runs_commented_settings_are_valid() {
    let site = Site::new();
    first_run(&site.path(""), "127.0.0.1:4081".parse().unwrap()).unwrap();
    let uncomment = |line: &str| match line.strip_prefix("# ") {
        Some(setting) if setting.starts_with('[') || setting.contains(" = ") => {
            format!("{setting}\n")
        }
        _ => format!("{line}\n"),
    };
    let config = site.load(site.text().lines().map(uncomment).collect::<String>()).unwrap();
    assert!(config.smtp.is_some() && config.partners.len() == 1 && config.sources.len() == 2);
}
