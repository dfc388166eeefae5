//! Comparing two configurations by meaning.

use serde_json::Value;

use crate::site::Site;

const TEXT: &str = "\
[partner_defaults]
timeout = '2m'
[partners.a]
as2_id = 'A'
tags = 'x'
[targets.t]
type = 'http-poster'
url = 'https://edi:hunter2@erp.example/in'
[[routes]]
name = 'one'
targets = 't'
[[routes]]
name = 'two'
targets = 't'
";

#[test]
fn only_what_changes_the_meaning_is_a_difference() {
    let site = Site::new();
    let old = site.load(TEXT).unwrap();
    for (edits, expected) in [
        (&[("'2m'", "'120s'\nsign = 'sha256' # as before"), ("'x'", "['x']")][..], ""),
        (&[("'2m'", "'3m'")], r#"partner_defaults.timeout "2m" "3m""#),
        (&[("tags = 'x'", ""), ("'2m'", "'2m'\ntags = 'x'")], r#"partner_defaults.tags null "x""#),
        (
            &[("'A'", "'A'\nwithout_defaults = 'timeout'")],
            r#"partners.a.without_defaults null "timeout""#,
        ),
        (&[("'two'", "'one' "), ("'one'", "'two'")], r#"routes ["one","two"] ["two","one"]"#),
        (
            &[("hunter2@erp", "hunter3@new")],
            r#"targets.t.url "https://edi:********@erp.example/in" "https://edi:********@new.example/in""#,
        ),
    ] {
        let text =
            edits.iter().fold(TEXT.to_owned(), |text, (old, new)| text.replacen(old, new, 1));
        let differences = site.load(&text).unwrap().differences_from(&old).into_iter();
        let shown = differences
            .map(|it| format!("{} {} {}", it.key, Value::from(it.old), Value::from(it.new)));
        assert_eq!(shown.collect::<Vec<_>>().join("\n"), expected, "{edits:?}");
    }
}
