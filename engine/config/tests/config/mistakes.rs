//! Each mistake is reported once, at its line and key, with a remedy.

use crate::site::{PARTIES, Site};

const WRITER: &str = "[targets.t]\ntype = 'file-writer'\ndirectory = 'd'\n";
const POSTER: &str = "[targets.t]\ntype = 'http-poster'\nurl = 'http://erp/'\n";
const RECEIVER: &str = "[sources.s]\ntype = 'as2-receiver'\nlisten = '0.0.0.0:4080'\n";
const PARTNER: &str = "[partners.p]\nas2_id = 'P'\n";
const ROUTE: &str = "targets.t.type = 'as2-sender'\n[[routes]]\ntargets = 't'\n";

#[test]
fn one_mistake_gives_one_report() {
    let site = Site::new();
    #[rustfmt::skip]
    let cases = [
        ("", "# cut off", "1 : the file sets nothing"),
        ("", "[parnters.p]", "1 parnters: unknown key; did you mean `partners`?"),
        ("", "[partners.p]\nas2-id = 'P'", "2 partners.p.as2-id: unknown key; did you mean `as2_id`?"),
        ("", "\n[partners.'a b']", "2 partners.\"a b\".as2_id: is missing; add as2_id ="),
        ("", "[partners]\nas2_id = 'P'", "2 partners.as2_id: found text in quotes; write each entry under its own heading"),
        ("", "[partners.'a/b']\nas2_id = 'P'", "1 partners.\"a/b\": is not a usable name"),
        ("", "[partners.p]\nas2_id = 'Müller'", "2 partners.p.as2_id: \"Müller\" is not an AS2 ID"),
        ("", "[routes]\ntargets = []", "1 routes: found a table; write each route under its own [[routes]]"),
        ("", "[settings]\nreminders = 0", "2 settings.reminders: 0 is out of range"),
        ("", "[settings]\nreminder_delays = []", "2 settings.reminder_delays: is empty"),
        ("", "[settings]\nreminder_delays = [\n'1s',\n'soon']", "4 settings.reminder_delays[1]: \"soon\" is not a duration"),
        ("", "[settings]\nretention = 90", "2 settings.retention: found a number; write a number with its unit"),
        ("", "[settings]\nretention = '3M'", "2 settings.retention: \"3M\" may mean minutes or months"),
        ("", "[settings]\nretention = '999y'", "2 settings.retention: \"999y\" is too long"),
        ("", "[settings]\nnotify = 'a@b.example'", "2 settings.notify: needs a mail server"),
        ("", "[settings]\nretention = 90d", "2 : not valid TOML"),
        ("", "[api]\nlisten = '4081'", "2 api.listen: \"4081\" is not an address with a port"),
        ("", "[targets.t]\ntype = 'ftp'\nhost = 'h'", "2 targets.t.type: \"ftp\" is not known; use one of: file-writer,"),
        ("", "[sources.api]\ntype = 'as2-receiver'\nlisten = '0.0.0.0:1'", "1 sources.api: `api` is the built-in source"),
        (PARTNER, "sign = 'md5'", "3 partners.p.sign: md5 is too weak to send with; use one of: none, sha1,"),
        (PARTNER, "encrypt = true", "3 partners.p.encrypt: found true or false; write one of: none, 3des,"),
        (PARTNER, "url = 'as2.example.com:443'", "3 partners.p.url: is not a URL of the right kind"),
        (PARTNER, "receipt_hosts = ['https://a.example']", "3 partners.p.receipt_hosts[0]: is not a host"),
        (PARTNER, "[partners.q]\nas2_id = 'P'", "4 partners.q.as2_id: `p` has the AS2 ID \"P\" too"),
        (PARTNER, "auth = { username = 'u', password = { env = 'CONSIGN_UNSET' } }", "3 partners.p.auth.password.env: the environment variable CONSIGN_UNSET is not set"),
        (PARTNER, "certificates = { certificate = 'acme.crt', from = 2027-01-01T08:00:00 }", "3 partners.p.certificates.from: \"2027-01-01T08:00:00\" is not a definite time"),
        (WRITER, "stage = 'receipt'", "4 targets.t.stage: a target cannot deliver the `receipt` stage"),
        (WRITER, "file_name = '{filename}'", "4 targets.t.file_name: {filename} is not a placeholder here; did you mean `file_name`?"),
        (WRITER, "file_name = '{id'", "4 targets.t.file_name: a brace has no counterpart"),
        (WRITER, "file_name = '../{id}'", "4 targets.t.file_name: must name a visible file inside"),
        (WRITER, "file_name = '/tmp/{id}'", "4 targets.t.file_name: must name a visible file inside"),
        (WRITER, "retry = { atempts = 3 }", "4 targets.t.retry.atempts: unknown key; did you mean `attempts`?"),
        (WRITER, "retry = { backoff = nan }", "4 targets.t.retry.backoff: is out of range"),
        (WRITER, "rate = '10/0s'", "4 targets.t.rate: is not a rate above zero"),
        (WRITER, "exception_target = 't'", "4 targets.t.exception_target: makes a cycle (t → t)"),
        (POSTER, "headers = { Content-Length = 3 }", "4 targets.t.headers.Content-Length: is set by Consign"),
        (POSTER, "headers = { A = \"x\\r\\nB: y\" }", "4 targets.t.headers.A: holds a line break"),
        (RECEIVER, "max_size = 'big'", "4 sources.s.max_size: \"big\" is not a size"),
        (RECEIVER, "[api]\nlisten = '127.0.0.1:4080'", "3 sources.s.listen: the API listens on 127.0.0.1:4080 too"),
        (ROUTE, "then = ['tt']", "4 routes[0].then[0]: there is no target named `tt`; did you mean `t`?"),
        (ROUTE, "then = ['t']", "4 routes[0].then[0]: makes a cycle (t → t)"),
        (ROUTE, "from = []", "4 routes[0].from: is an empty list"),
        (ROUTE, "source = 'rest'", "4 routes[0].source: there is no source named `rest`; use one of: api"),
        (ROUTE, "file_name = '[a'", "4 routes[0].file_name: error parsing glob"),
        (ROUTE, "[[routes]]\nname = 'r'", "4 routes[1].targets: is missing"),
    ];
    for (start, rest, expected) in cases {
        let found = site.mistakes([start, rest].concat());
        assert!(found.len() == 1 && found[0].starts_with(expected), "{rest}\n{found:#?}");
    }
}

#[test]
fn all_mistakes_come_at_once_in_the_order_of_the_file() {
    let text = "[[routes]]\ntargets = ['t', 'gone']\n[targets.t]\ntype = 'file-writer'\nqueue = 'fifo'\n\
                [partners.p]\ncertificates = ['none.crt']\nsign = 'sha3'\n";
    let found = Site::new().mistakes(text);
    let places: Vec<_> = found.iter().filter_map(|it| it.split(':').next()).collect();
    let expected = [
        "2 routes[0].targets[1]",
        "3 targets.t.directory",
        "5 targets.t.queue",
        "6 partners.p.as2_id",
        "7 partners.p.certificates[0]",
        "8 partners.p.sign",
    ];
    assert_eq!(places, expected);
}

#[test]
fn a_cycle_is_found_across_routes() {
    let text = "[targets]\na.type = 'as2-sender'\nb.type = 'as2-sender'\nc.type = 'as2-sender'\n\
                [[routes]]\ntargets = 'a'\nthen = ['b', 'c']\n[[routes]]\ntargets = 'b'\nthen = 'c'\n";
    let site = Site::new();
    site.load(text).unwrap();
    let found = site.mistakes(format!("{text}[[routes]]\ntargets = 'c'\nthen = 'a'"));
    assert!(found[0].starts_with("13 routes[2].then: makes a cycle (a → b → c → a)"), "{found:?}");
}

#[test]
fn a_missing_certificate_is_a_mistake_only_where_we_send() {
    let site = Site::new();
    let bare = "[partners.p]\nas2_id = 'P'\nurl = 'http://p/'\n";
    let sender = "[targets.out]\ntype = 'as2-sender'\n";
    let warned = site.load([bare, RECEIVER].concat()).unwrap().warnings;
    assert!(warned[0].message.starts_with("all they send will be refused"));
    assert_eq!(site.mistakes([bare, sender].concat()).len(), 3);
    site.load([bare, "sign = 'none'\nencrypt = 'none'\nsigned_receipt = false\n", sender].concat())
        .unwrap();

    let asynchronous =
        [sender, PARTIES, "url = 'http://p/'\nreceipt = 'async'\n", RECEIVER].concat();
    assert!(site.mistakes(&asynchronous)[0].contains("set `public_url`"));
    site.load(asynchronous + "public_url = 'https://us.example/as2'").unwrap();
}

#[test]
fn a_file_that_is_not_toml_says_how_to_save_it() {
    let site = Site::new();
    let utf16: Vec<u8> = "\u{feff}[api]".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (text, line, remedy) in [
        (&b"[api]\n# M\xfcller\n"[..], "2", "save the file as UTF-8"),
        (&utf16, "1", "save the file as UTF-8"),
        (b"[api]\nlisten = \"C:\\data\"", "2", "'single quotes'"),
        ("[api]\n\nlisten = “a”".as_bytes(), "3", "straight ones"),
        (b"```toml\n[api]", "1", "Markdown fence"),
        (b"[api]\n[api]", "2", "keep one"),
    ] {
        let found = site.mistakes(text);
        assert!(found[0].starts_with(line) && found[0].contains(remedy), "{found:?}");
    }
}
