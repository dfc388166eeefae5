//! `[partner_defaults]`.

use std::time::Duration;

use consign_config::{Receipt, Section};

use crate::site::Site;

fn partners(own: [&str; 3]) -> String {
    let partner = |(name, own)| format!("[partners.{name}]\nas2_id = '{name}'\n{own}\n");
    ["a", "b", "c"].into_iter().zip(own).map(partner).collect()
}

#[test]
fn an_own_key_wins_tables_merge_by_key_and_a_default_can_be_declined() {
    let site = Site::new();
    site.write("shared/password.txt", "from a file");
    site.write(
        "shared/defaults.toml",
        "[partner_defaults]\nreceipt = 'async'\ntags = ['x', 'y']\n\
         resend = { after = '2h', times = 3 }\nheaders = { X-A = '1', X-B = 'hunter2' }\n\
         auth = { username = 'edi', password = { file = 'password.txt' } }",
    );
    let own = [
        "",
        "tags = ['z']\nresend = { times = 5 }\nheaders = { x-b = '2' }\nauth = { username = 'b' }",
        "receipt = 'sync'\nwithout_defaults = ['resend', 'headers']\nheaders = { X-C = '3' }",
    ];
    let config = site.load(format!("include = 'shared/*'\n{}", partners(own))).unwrap();
    let [a, b, c] = ["a", "b", "c"].map(|name| &config.partners[name]);
    assert_eq!([a, b, c].map(|it| it.receipt), [Receipt::Async, Receipt::Async, Receipt::Sync]);
    assert_eq!([a, b].map(|it| it.tags.join(" ")), ["x y", "z"]);
    let resend = [a, b, c].map(|it| it.resend.as_ref().map(|it| (it.after, it.times)));
    let after = Duration::from_secs(7200);
    assert_eq!(resend, [Some((after, 3)), Some((after, 5)), None]);
    let mut headers = [b, c].map(|it| it.headers.iter().map(|(_, it)| it).collect::<Vec<_>>());
    headers[0].sort_unstable();
    assert_eq!(headers, [&["1", "2"][..], &["3"]]);
    let login = b.auth.as_ref().unwrap();
    assert_eq!((&*login.username, login.password.expose()), ("b", "from a file"));

    let shown = site.open().get(Section::PartnerDefaults, None).unwrap();
    assert_eq!(shown["headers"]["X-B"], "********");
    assert_eq!(
        site.open().get(Section::Partners, Some("a")).unwrap().as_object().unwrap().len(),
        1
    );
}

#[test]
fn a_mistake_in_a_default_is_reported_once_at_its_own_line() {
    let site = Site::new();
    for (default, expected) in [
        ("timeout = 'soon'", "2 partner_defaults.timeout: \"soon\" is not a duration"),
        ("sing = 'sha1'", "2 partner_defaults.sing: unknown key; did you mean `sign`?"),
        ("tls = { ca = 'gone.crt' }", "2 partner_defaults.tls.ca: "),
        ("tls = { cq = 'a' }", "2 partner_defaults.tls.cq: unknown key"),
        ("resend = { times = 2 }", "2 partner_defaults.resend.after: is missing"),
        ("as2_id = 'X'", "2 partner_defaults.as2_id: belongs to one partner"),
        ("edi_ids = ['X']", "2 partner_defaults.edi_ids: belongs to one partner"),
    ] {
        for partners in [String::new(), partners([""; 3])] {
            let mistakes = site.mistakes(format!("[partner_defaults]\n{default}\n{partners}"));
            let is_right = mistakes[0].starts_with(expected) && !mistakes[0].contains("inherited");
            assert!(is_right && mistakes.len() == 1, "{mistakes:?}");
        }
    }
}

#[test]
fn a_default_that_does_not_suit_some_partners_names_them() {
    let own = ["receipt = 'async'\nresend = false\nwithout_defaults = 'resnd'", "", ""];
    let text = format!("[partner_defaults]\nresend = {{ after = '2h' }}\n{}", partners(own));
    let mistakes = Site::new().mistakes(text);
    assert!(mistakes[0].ends_with("(as inherited by partners.b and 1 more)"), "{mistakes:?}");
    assert!(mistakes[1].ends_with("write without_defaults = [\"resend\"]"), "{mistakes:?}");
    assert!(mistakes[2].ends_with("did you mean `resend`?"), "{mistakes:?}");
    assert_eq!(mistakes.len(), 3);
}
