//! The findings in words, for `SUMMARY.txt` and for `verify`.

use crate::examine::Findings;
use crate::manifest::{About, Manifest, certificate_path};

const TRUST: &str = "A signature is worth what its certificate is: compare each fingerprint with one that you have\n\
    from that party. The history, the manifest and the HTTP headers are the hub's own record, which\n\
    nobody has signed.\n";

/// Others' text may hold anything, and must not pass for a further line or steer a terminal.
pub(crate) fn line(text: &str) -> String {
    text.replace(char::is_control, " ") + "\n"
}

fn about(About { id, direction, from, to, created_at, .. }: &About) -> String {
    line(&format!("Message {id}, {direction} from {from} to {to}, created {created_at}"))
}

fn exchanges(all: &[Findings], with_commands: bool) -> String {
    let mut text = String::new();
    if all.is_empty() {
        text +=
            "\nNOT PROVED: the message has not travelled over AS2, so nothing here is signed.\n";
    }
    for findings in all {
        text += &format!("\n{}  {}\n", line(&findings.heading), findings.proof.meaning());
        for check in &findings.checks {
            text += &line(&format!("  - {}", check.text));
            if let Some(command) = check.command.as_ref().filter(|_| with_commands) {
                text += &line(&format!("    $ {command}"));
            }
        }
    }
    text
}

pub(crate) fn of_verification(manifest: &Manifest, findings: &[Findings]) -> String {
    format!("{}{}\n{TRUST}", about(&manifest.message), exchanges(findings, false))
}

pub(crate) fn of_bundle(manifest: &Manifest, findings: &[Findings]) -> String {
    let mut text = about(&manifest.message);
    text +=
        &line(&format!("Its status at the hub when this was written: {}", manifest.message.status));
    text += "\n`consign evidence verify FILE` repeats the checks below. Without Consign, unzip the bundle and\n\
             run the commands marked $ in its directory. Each exits with 0 if its check holds.\n";
    text += &exchanges(findings, true);
    text += "\nCertificates\n";
    for entry in &manifest.exchanges {
        for (role, fingerprint) in [
            ("signed the content", &entry.signer),
            ("is the one that it was encrypted for", &entry.recipient),
            ("signed the receipt", &entry.receipt_signer),
        ] {
            let Some(path) = fingerprint.as_deref().map(certificate_path) else { continue };
            text += &format!("  - In {}, this one {role}:\n", entry.directory);
            text += &format!(
                "    $ openssl x509 -in {path} -noout -subject -dates -fingerprint -sha256\n"
            );
        }
    }
    text + "\n" + TRUST
}
