//! Our SFTP writer and poller against our SFTP server. tests/transfer has other people's software.

use crate::harness::{Hub, eventually, free_port, history};

/// What `hub` sends to `bank` is uploaded as `bank`, waits in its `/out`, and is polled into a folder.
fn configuration(port: u16, host_key: &str, mailbox_keys: &str) -> String {
    let login = format!("password = 'bank secret'\n{host_key}");
    format!(
        "[partners.bank]\nas2_id = 'BANK'\nrequire_signature = false\n\
         require_auth = {{ username = 'bank', password = 'bank secret' }}\n\
         [sources.server]\ntype = 'sftp-server'\nlisten = '127.0.0.1:{port}'\nto = 'hub'\n\
         mailbox = 'pickup'\n\
         [sources.fetch]\ntype = 'sftp-poller'\nurl = 'sftp://bank@127.0.0.1:{port}/out'\n{login}\n\
         from = 'bank'\nto = 'hub'\ninterval = '100ms'\nmin_age = '0s'\n\
         [targets.upload]\ntype = 'sftp-writer'\nurl = 'sftp://bank@127.0.0.1:{port}/in'\n{login}\n\
         retry = {{ interval = '100ms', backoff = 1.0, attempts = 1000 }}\n\
         [targets.pickup]\ntype = 'mailbox'\n\
         [targets.uploaded]\ntype = 'file-writer'\ndirectory = 'uploaded'\n{mailbox_keys}\n\
         [targets.fetched]\ntype = 'file-writer'\ndirectory = 'fetched'\n\
         [[routes]]\nsource = 'api'\ntargets = ['upload', 'pickup']\n\
         [[routes]]\nsource = 'server'\ntargets = ['uploaded']\n\
         [[routes]]\nsource = 'fetch'\ntargets = ['fetched']\n"
    )
}

#[test]
fn files_go_both_ways_between_our_client_and_our_server_also_when_it_pushes_back() {
    let port = free_port();
    let hub = Hub::start(&configuration(port, "", ""));
    let offer = hub.api("POST", "/services/upload/test", b"").expect(200)["offer"].clone();
    let host_key = format!("host_key = {}", offer["value"]);
    hub.reconfigure(&configuration(port, &host_key, "enabled = false\nhigh_threshold = 1"));

    let large: Vec<u8> = (0..300_000_u32).map(|number| (number % 251) as u8).collect();
    let files = [("a.edi", b"small".to_vec()), ("b.bin", large)];
    let send = |(name, content): &(&str, Vec<u8>)| {
        let path = format!("/messages?from=hub&to=bank&file_name={name}");
        hub.api("POST", &path, content).expect(201)["id"].as_str().unwrap().to_owned()
    };
    hub.wait_for(&send(&files[0]), "delivered");
    let second = send(&files[1]);
    eventually("the push-back", || {
        history(&hub.message(&second)).contains("is busy").then_some(())
    });
    hub.reconfigure(&configuration(port, &host_key, ""));

    hub.wait_for_count("delivered", 6);
    let expected = files.map(|(name, content)| (name.to_owned(), content)).into();
    assert_eq!(hub.files("uploaded"), expected);
    assert_eq!(hub.files("fetched"), expected);
}
