//! Evidence bundles of real exchanges, and what happens when one is altered.

use std::collections::BTreeMap;
use std::io::{Cursor, Read, Write};
use std::process::Command;

use consign_as2::{Answer, Compression, Outbound, Packed, Part, Reason};
use serde_json::Value;

use crate::harness::{Endpoint, Hub, Partner, Reply};
use crate::statuses::{INBOX, async_partner};

const PROVED: &str = "DELIVERY PROVED";
const OPEN: &str = "require_signature = false\nrequire_encryption = false\n";
const SENDER: &str = "[targets.partners]\ntype = \"as2-sender\"\n[[routes]]\nname = \"out\"\ntargets = [\"partners\"]\n";

type Files = BTreeMap<String, Vec<u8>>;

fn document(size: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(size as u64);
    (0..size).map(|_| random.choice(*b"ABC123*~\n\r\xff").unwrap()).collect()
}

fn download(hub: &Hub, id: &str) -> Vec<u8> {
    let answer = hub.api("GET", &format!("/messages/{id}/evidence"), b"");
    assert_eq!(answer.status, 200, "{}", answer.text());
    answer.body
}

fn unzip(bundle: &[u8]) -> Files {
    let mut zip = zip::ZipArchive::new(Cursor::new(bundle)).unwrap();
    let names: Vec<String> = zip.file_names().map(|name| name.unwrap().into()).collect();
    let read = |name: String| {
        let mut bytes = Vec::new();
        zip.by_name(&name).unwrap().read_to_end(&mut bytes).unwrap();
        (name, bytes)
    };
    names.into_iter().map(read).collect()
}

fn zip(files: &Files) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// What `consign evidence verify` prints, as an error if it fails.
fn verify(hub: &Hub, bundle: &[u8]) -> Result<String, String> {
    std::fs::write(hub.path("evidence.zip"), bundle).unwrap();
    let output = hub.command(&["evidence", "verify", "evidence.zip"]).output().unwrap();
    match output.status.code() {
        Some(0) => Ok(String::from_utf8(output.stdout).unwrap()),
        Some(1) => Err(String::from_utf8(output.stderr).unwrap()),
        other => panic!("it ended with {other:?}"),
    }
}

fn shown(hub: &Hub, id: &str) -> String {
    verify(hub, &download(hub, id)).unwrap()
}

fn post(hub: &Hub, packed: &Packed) -> String {
    assert_eq!(Partner::post(&hub.as2_url(), packed).unwrap().status, 200);
    hub.items("/messages?limit=1")[0]["id"].as_str().unwrap().to_owned()
}

fn receive(hub: &Hub, outbound: &Outbound, documents: &[Vec<u8>]) -> String {
    let part = |it: &Vec<u8>| Part::new("application/edi-x12", "my $(order).edi", it.clone());
    let parts: Vec<_> = documents.iter().map(part).collect();
    post(hub, &consign_as2::pack(outbound, &parts).unwrap().0)
}

/// Every mix of signing, encrypting, compressing and base64.
fn mixes() -> impl Iterator<Item = (bool, bool, Compression, bool)> {
    let compressions = [Compression::None, Compression::BeforeSigning, Compression::AfterSigning];
    (0..8)
        .flat_map(move |bits| compressions.map(|it| (bits & 1 > 0, bits & 2 > 0, it, bits & 4 > 0)))
}

fn inbound_bundles(hub: &Hub, mut check: impl FnMut(Vec<u8>, &[Vec<u8>], bool)) {
    let sets = [vec![document(300)], vec![document(40), Vec::new(), document(90_000)]];
    for (number, (sign, encrypt, compress, base64)) in mixes().enumerate() {
        for documents in &sets {
            let mut outbound = Partner::outbound(&format!("{number}-{}", documents.len()));
            outbound.sign.take_if(|_| !sign);
            outbound.encrypt.take_if(|_| !encrypt);
            (outbound.compress, outbound.base64) = (compress, base64);
            check(download(hub, &receive(hub, &outbound, documents)), documents, sign);
        }
    }
}

fn sending_hub(profile: &str) -> (Hub, Endpoint) {
    let partner = Endpoint::start(|seen| Reply::Full(200, Partner::open(seen).1));
    (Hub::start(&format!("url = \"{}\"\n{profile}\n{SENDER}", partner.url)), partner)
}

fn delivered(hub: &Hub, content: &[u8]) -> String {
    let id = hub.send("&file_name=order.edi", content);
    hub.wait_for(&id, "delivered");
    id
}

#[test]
fn every_inbound_mix_of_layers_verifies_and_holds_its_documents() {
    let hub = Hub::start(&format!("{OPEN}{INBOX}"));
    let [theirs, ours] =
        ["acme", "hub"].map(|it| crate::harness::identity(it).certificate().fingerprint_hex());
    inbound_bundles(&hub, |bundle, documents, is_signed| {
        let text = verify(&hub, &bundle).unwrap();
        assert!(text.contains(PROVED) && text.contains(&ours), "{text}");
        assert_eq!(text.contains(&theirs), is_signed, "{text}");
        let files = unzip(&bundle);
        assert!(
            files.iter().filter(|it| it.0.starts_with("documents/")).map(|it| it.1).eq(documents)
        );
        assert!(files.values().all(|it| memchr::memmem::find(it, b"PRIVATE KEY").is_none()));
    });
}

#[test]
fn every_outbound_mix_of_layers_verifies() {
    let (hub, partner) = sending_hub("");
    for (sign, encrypt, compress, base64) in mixes() {
        let sign = if sign { "sha256" } else { "none" };
        let encrypt = if encrypt { "aes256-cbc" } else { "none" };
        let compress = ["none", "before-signing", "after-signing"][compress as usize];
        let encoding = if base64 { "base64" } else { "binary" };
        hub.reconfigure(&format!(
            "url = \"{}\"\nsign = \"{sign}\"\nencrypt = \"{encrypt}\"\ncompress = \"{compress}\"\n\
             transfer_encoding = \"{encoding}\"\n{SENDER}",
            partner.url
        ));
        for size in [300, 150_000] {
            let text = shown(&hub, &delivered(&hub, &document(size)));
            assert!(text.contains(PROVED), "{sign} {encrypt} {compress} {encoding}: {text}");
        }
    }
}

/// Changes one byte of `name`, after `near`.
fn alter(files: &mut Files, name: &str, near: &[u8]) {
    let bytes = files.get_mut(name).unwrap();
    let at = memchr::memmem::find(bytes, near).unwrap() + near.len();
    bytes[at] ^= 1;
}

/// As a forger would.
fn mend_manifest(files: &mut Files) {
    let mut manifest: Value =
        serde_json::from_slice(&files.remove("manifest.json").unwrap()).unwrap();
    for (name, bytes) in &*files {
        let digest: String =
            openssl::sha::sha256(bytes).iter().map(|it| format!("{it:02x}")).collect();
        manifest["files"][name] = digest.into();
    }
    files.insert("manifest.json".into(), manifest.to_string().into());
}

#[test]
fn one_changed_byte_fails_even_with_a_manifest_to_match() {
    let content =
        b"an order for 100 pallets, to be delivered to the rear dock before the end of March";
    let receiver = Hub::start(INBOX);
    receiver.receive("one", "order.edi", content);
    let received = receiver.items("/messages")[0]["id"].as_str().unwrap().to_owned();
    let (signing, unsigning) = (sending_hub("").0, sending_hub("sign = \"none\"").0);
    for (hub, id, directory) in [
        (&receiver, received, "inbound"),
        (&signing, delivered(&signing, content), "outbound-1"),
        (&unsigning, delivered(&unsigning, content), "outbound-1"),
    ] {
        let whole = unzip(&download(hub, &id));
        assert!(verify(hub, &zip(&whole)).unwrap().contains(PROVED));
        let [covered, receipt, copy] = ["content.bin", "receipt.txt", "receipt-content.txt"]
            .map(|it| format!("{directory}/{it}"));
        let document = "documents/1-order.edi";
        for (names, near) in [
            (&[document][..], "for "),
            (&[&covered], "for "),
            (&[document, &covered], "for "),
            (&[&receipt], "Content-MIC: "),
            (&[&copy], "Content-MIC: "),
            (&[&receipt, &copy], "Final-Recipient: rfc822; "),
        ] {
            let mut files = whole.clone();
            names.iter().for_each(|name| alter(&mut files, name, near.as_bytes()));
            assert!(verify(hub, &zip(&files)).unwrap_err().contains("has been changed"));
            mend_manifest(&mut files);
            assert!(verify(hub, &zip(&files)).is_err(), "{names:?}");
        }
    }
    assert!(verify(&receiver, b"no zip").unwrap_err().contains("not a whole evidence bundle"));
}

#[test]
fn sent_does_not_read_as_delivered_until_the_asynchronous_receipt_has_come() {
    let partner = Endpoint::start(|_| Reply::Status(200));
    let hub = Hub::start(&async_partner(&partner.url, "", ""));
    let [taken, refused] = [1, 2].map(|size| {
        let id = hub.send("", &document(size));
        hub.wait_for(&id, "awaiting_receipt");
        id
    });
    let text = shown(&hub, &taken);
    assert!(text.contains("NOT PROVED: there is no receipt") && !text.contains(PROVED), "{text}");

    let seen = partner.wait_for(2);
    Partner::post(&hub.as2_url(), &Partner::open(&seen[0]).1).unwrap();
    let refusal = Answer::error(Reason::UnexpectedProcessingError, "no");
    Partner::post(&hub.as2_url(), &Partner::receipt(&seen[1], &refusal, "acme")).unwrap();
    assert!(shown(&hub, &taken).contains(PROVED));
    let text = shown(&hub, &refused);
    assert!(text.contains("NOT DELIVERED") && !text.contains(PROVED), "{text}");
}

#[test]
fn evidence_outlives_the_keys_and_a_crash() {
    let mut hub = Hub::start(INBOX);
    let id = receive(&hub, &Partner::outbound("one"), &[document(500)]);
    let before = shown(&hub, &id);
    hub.kill();
    for name in ["hub", "acme"] {
        let [certificate, key] = ["crt", "key"].map(|it| hub.path(name).with_extension(it));
        [&certificate, &key].iter().for_each(|path| std::fs::remove_file(path).unwrap());
        let successor = crate::harness::identity(&format!("next-{name}"));
        consign_config::keys::save(&successor, &certificate, &key).unwrap();
    }
    hub.run();
    assert!(before.contains(PROVED));
    assert_eq!(shown(&hub, &id), before);
}

#[test]
fn a_large_document_is_not_stored_a_further_time() {
    let hub = Hub::start(INBOX);
    let id = receive(&hub, &Partner::outbound("one"), &[document(1 << 20)]);
    assert!(shown(&hub, &id).contains(PROVED));
    fn blobs(path: &std::path::Path, id: &str) -> usize {
        let inside = std::fs::read_dir(path).into_iter().flatten().flatten();
        let own = path.file_name().unwrap().to_string_lossy().starts_with(id);
        usize::from(own) + inside.map(|it| blobs(&it.path(), id)).sum::<usize>()
    }
    assert_eq!(blobs(&hub.path(""), &id), 2, "the document and the HTTP body");
}

#[test]
fn a_signature_over_other_line_ends_verifies() {
    let hub = Hub::start(&format!("{OPEN}{INBOX}"));
    let outbound = Outbound { encrypt: None, base64: true, ..Partner::outbound("one") };
    let mut packed = Partner::pack(&outbound, "order.edi", &document(500));
    packed.body.retain(|&byte| byte != b'\r');
    assert!(shown(&hub, &post(&hub, &packed)).contains(PROVED));
}

#[test]
fn a_refusal_a_repeat_and_a_message_without_as2_claim_no_more_than_they_show() {
    let hub = Hub::start(INBOX);
    let unsigned = Outbound { sign: None, ..Partner::outbound("unsigned") };
    assert!(shown(&hub, &receive(&hub, &unsigned, &[document(9)])).contains("NOT DELIVERED"));
    assert!(shown(&hub, &hub.send("", b"text")).contains("has not travelled over AS2"));
    let large = Partner::pack(&Partner::outbound("twice"), "order.edi", &document(100_000));
    post(&hub, &large);
    assert!(shown(&hub, &post(&hub, &large)).contains("No content was unpacked and kept"));
}

/// Whether each of the summary's commands succeeds.
fn run_commands(hub: &Hub, files: &Files) -> Vec<(String, bool)> {
    for (name, bytes) in files {
        let path = hub.path("unzipped").join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
    let summary = String::from_utf8_lossy(&files["SUMMARY.txt"]);
    let run = |command: &str| {
        let output =
            Command::new("sh").args(["-c", command]).current_dir(hub.path("unzipped")).output();
        (command.to_owned(), output.unwrap().status.success())
    };
    let commands = summary.lines().filter_map(|line| line.strip_prefix("    $ "));
    commands.map(run).collect()
}

#[test]
#[ignore = "needs the openssl command"]
fn the_summarys_commands_do_the_same_checks() {
    let hub = Hub::start(&format!("{OPEN}{INBOX}"));
    inbound_bundles(&hub, |bundle, _, is_signed| {
        let results = run_commands(&hub, &unzip(&bundle));
        assert!(results.iter().all(|it| it.1), "{results:#?}");
        let count = |start| results.iter().filter(|it| it.0.starts_with(start)).count();
        assert_eq!((count("openssl cms"), count("grep")), (1 + usize::from(is_signed), 1));
    });
    let (hub, _partner) = sending_hub("");
    let whole = unzip(&download(&hub, &delivered(&hub, b"an order for 100 pallets")));
    assert!(run_commands(&hub, &whole).iter().all(|it| it.1));
    for (name, near, failing) in [
        ("documents/1-order.edi", "for ", 1),
        ("outbound-1/content.bin", "for ", 3),
        ("outbound-1/receipt-content.txt", "Content-MIC: ", 2),
    ] {
        let mut files = whole.clone();
        alter(&mut files, name, near.as_bytes());
        assert_eq!(run_commands(&hub, &files).iter().filter(|it| !it.1).count(), failing, "{name}");
    }
}

/// A hub that takes one capture's message.
fn hub_for(case: &std::path::Path, facts: &Value) -> Hub {
    let mut hub = Hub::prepare("");
    for (theirs, ours) in
        [("receiver.crt", "hub.crt"), ("receiver.key", "hub.key"), ("sender.crt", "acme.crt")]
    {
        if case.join(theirs).exists() {
            std::fs::copy(case.join(theirs), hub.path(ours)).unwrap();
        }
    }
    hub.write_config(&format!(
        "allow_expired_certificates = true\nallow_weak_algorithms = true\n{OPEN}{INBOX}"
    ));
    let config = std::fs::read_to_string(hub.path("consign.toml")).unwrap();
    let config = config.replace("\"HUB\"", &facts["as2_to"].to_string());
    hub.write_whole_config(&config.replace("\"ACME\"", &facts["as2_from"].to_string()));
    hub.run();
    hub
}

#[test]
#[ignore = "needs the openssl command"]
fn openssl_accepts_the_evidence_of_a_signature_whose_attributes_came_unsorted() {
    use crate::peers::framing::{reversed, with_attributes};
    let hub = Hub::start(&format!("{OPEN}{INBOX}"));
    let signed = consign_as2::Outbound { encrypt: None, ..Partner::outbound("1") };
    let packed = with_attributes(&Partner::pack(&signed, "a", b"order"), reversed);
    Partner::post(&hub.as2_url(), &packed).unwrap();
    let id = crate::statuses::only_message(&hub, "delivered");
    let results = run_commands(&hub, &unzip(&download(&hub, &id)));
    assert_eq!(results.iter().filter(|it| it.0.starts_with("openssl cms")).count(), 2);
    assert!(results.iter().all(|it| it.1), "{results:#?}");
}

#[test]
#[ignore = "needs the openssl command and other vendors' captures"]
fn other_vendors_messages_give_evidence_that_openssl_accepts() {
    let shared = std::env::var("CONSIGN_SHARED").unwrap_or("../shared".into());
    let mut checked = 0;
    for case in std::fs::read_dir(format!("{shared}/corpus")).unwrap().map(|it| it.unwrap().path())
    {
        let Ok(payload) = std::fs::read(case.join("payload")) else { continue };
        let facts: Value =
            serde_json::from_slice(&std::fs::read(case.join("case.json")).unwrap()).unwrap();
        let request = std::fs::read(case.join("request.http")).unwrap();
        let (head, body) =
            request.split_at(memchr::memmem::find(&request, b"\r\n\r\n").unwrap() + 4);
        let mut headers = consign_as2::Headers::new();
        for (name, value) in consign_as2::Headers::parse(head).iter() {
            let left_out =
                ["host", "connection", "content-length", "expect", "receipt-delivery-option"];
            if !left_out.contains(&&*name.to_lowercase()) {
                headers.push(name, value);
            }
        }
        let hub = hub_for(&case, &facts);
        let bundle = download(&hub, &post(&hub, &Packed { headers, body: body.to_vec() }));
        let (text, files) = (verify(&hub, &bundle).unwrap(), unzip(&bundle));
        let is_signed = facts["layers"].as_array().unwrap().contains(&"signed".into());
        assert_eq!(text.contains("The content is signed by"), is_signed, "{case:?}: {text}");
        assert!(
            files.iter().any(|it| it.0.starts_with("documents/") && *it.1 == payload),
            "{case:?}"
        );
        let results = run_commands(&hub, &files);
        assert!(results.iter().all(|it| it.1), "{case:?}: {results:#?}");
        checked += 1;
    }
    assert!(checked >= 20, "only {checked} captures were found");
}
