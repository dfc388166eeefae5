//! Importing partners from a spreadsheet.

use consign_config::ConfigFile;
use consign_config::spreadsheet::{
    GivenFile, GivenFiles, PartnerImport, PartnerSheet, RowOutcome, SheetError,
};

use crate::site::{ACME, Site};

const CONFIG: &str = "\
# Our first partner.
[partners.acme]
as2_id = '00123' # as they write it
certificates = [{ certificate = 'acme.crt', from = 2027-03-01 }]
auth = { username = 'hub', password = 'old secret' }
";

const CLEAN: &str = "\
name,as2_id,tags,require_signature,retry.attempts,retry.backoff,subject
bolt,007,\"retail, north\",no,30,1.5,Für Müller
cog,COG,,,,,
";

fn import_with(site: &Site, csv: &[u8], files: &GivenFiles) -> Result<PartnerImport, SheetError> {
    let file = ConfigFile::read(&site.path("consign.toml"), &consign_connectors::kinds()).unwrap();
    PartnerSheet::read(csv)?.import(&file, files, None)
}

fn site() -> Site {
    let site = Site::new();
    site.write("consign.toml", CONFIG);
    site
}

/// The text of the configuration after the import.
fn imported(csv: impl AsRef<[u8]>) -> String {
    let import = import_with(&site(), csv.as_ref(), &GivenFiles::new()).unwrap();
    import.draft.config.texts().main.clone()
}

/// Each as "row column: message".
fn mistakes(csv: impl AsRef<[u8]>) -> Vec<String> {
    let SheetError(problems) =
        import_with(&site(), csv.as_ref(), &GivenFiles::new()).err().unwrap();
    problems
        .iter()
        .map(|it| format!("{} {}: {}", it.row.unwrap_or(0), it.column, it.message))
        .collect()
}

#[track_caller]
fn assert_mistakes(csv: impl AsRef<[u8]>, starts: &[&str]) {
    let found = mistakes(csv);
    let fits = found.iter().zip(starts).all(|(found, start)| found.starts_with(start));
    assert!(fits && found.len() == starts.len(), "{found:#?}");
}

#[test]
fn cells_become_the_values_of_keys() {
    let config = import_with(&site(), CLEAN.as_bytes(), &GivenFiles::new()).unwrap().draft.config;
    let bolt = &config.partners["bolt"];
    assert_eq!((bolt.as2_id.as_str(), bolt.require_signature), ("007", false));
    assert_eq!(bolt.tags, ["retail", "north"]);
    assert_eq!((bolt.retry.attempts, bolt.retry.backoff), (Some(30), Some(1.5)));
    assert!(config.partners["cog"].require_signature);
    assert!(config.texts().main.starts_with(CONFIG), "{}", config.texts().main);
}

#[test]
fn a_spreadsheet_as_people_save_it_imports_as_a_clean_one_does() {
    let german = "Partners of 2027;;\n\n\
        Name;AS2 ID;Tag;Require-Signature;Retry attempts;RETRY.BACKOFF;Subject;# Contact;;\n\
        bolt ; =\"007\";retail|north;FALSCH;30,0;1,5;Für Müller;Kim;;\n;;;;;;;;;\n\n;COG\n";
    let tabs = CLEAN.replace(',', "\t").replace("retail\t north", "retail\nnorth");
    let utf_16 = format!("\u{feff}{tabs}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let windows = encoding_rs::WINDOWS_1252.encode(german).0.into_owned();
    let texts = [
        german.to_owned(),
        format!("\u{feff}sep=;\r\n{}", german.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        format!("{CLEAN}{}", CLEAN.lines().next().unwrap()),
    ];
    let clean = imported(CLEAN);
    for csv in texts.map(String::into_bytes).into_iter().chain([utf_16, windows]) {
        assert_eq!(imported(&csv), clean, "{}", String::from_utf8_lossy(&csv));
    }
}

#[test]
fn every_bad_row_is_named_as_the_spreadsheet_numbers_it() {
    let csv = "sep=,\r\nOur partners\r\n\r\nName,AS2 ID,Encrypt,Tags,Signed receipt,EDI IDs\r\n\
        a,A,,\"one\r\ntwo\"\r\n\r\nb,1.23E+11\r\nc,C,rot13\r\nd,D,,,perhaps\r\na,E\r\nf\r\n\
        acme,123\r\ng,A\r\nh,H,,,,\"123,456,789\"\r\ni,I,,,,,surplus\r\nACME,OTHER\r\n";
    assert_mistakes(
        csv,
        &[
            "6 AS2 ID: \"1.23E+11\" looks like an ID that the spreadsheet has rewritten",
            "7 Encrypt: \"rot13\" is not known",
            "8 Signed receipt: is neither yes nor no",
            "9 Name: row 4 is about partner `a` too",
            "10 AS2 ID: is missing",
            "11 AS2 ID: lacks the leading zeros",
            "12 AS2 ID: `a` has the AS2 ID \"A\" too",
            "13 EDI IDs: \"123,456,789\" looks like an ID",
            "14 G: has a value and no heading",
            "15 Name: differs from partner `acme` only in letter case",
        ],
    );
}

#[test]
fn a_file_or_a_column_that_cannot_be_used_is_refused_with_the_remedy() {
    for (csv, start) in [
        (&b"PK\x03\x04\x14"[..], "0 : it is a workbook"),
        (b"n\0a\0m\0e\0", "0 : its encoding is not known"),
        (b"", "0 : no row has the heading"),
        (b"bolt,BOLT,a secret", "0 : no row has the heading"),
        (b"name,as2_id\n", "1 : has the headings, and there is no partner"),
        (b"as2_id,#note\nA,\"open\nB,\n", "2 : a cell starts with a quote that is never closed"),
        (b"as2_id,Encryt\nA,none", "1 Encryt: is not a partner key; did you mean `encrypt`?"),
        (b"as2_id,retry\nA,3", "1 retry: is a table; give each of its keys a column"),
        (b"as2_id,AS2-ID\nA,A", "1 AS2-ID: is the same key as column A"),
        (b"Name,as2_id\na/b,A", "2 Name: is not a usable name"),
        (b"as2_id;rate\nA;1.000", "2 rate: \"1.000\" may have decimals or a separator"),
        (b"as2_id,certificates\nA,gone.crt", "2 certificates: the file \"gone.crt\" is neither"),
    ] {
        assert_mistakes(csv, &[start]);
    }
}

#[test]
fn an_existing_partner_keeps_its_comments_and_the_keys_whose_cells_are_empty() {
    let csv = "AS2 ID,auth.username,rate,headers.X-Office,receipt\n00123,east,60/m,north,\n";
    let site = site();
    let import = import_with(&site, csv.as_bytes(), &GivenFiles::new()).unwrap();
    let keys = ["auth.username", "headers", "rate"].map(String::from).to_vec();
    assert_eq!(
        (&*import.rows[0].name, &import.rows[0].outcome),
        ("acme", &RowOutcome::Changed(keys))
    );
    let (config, _) = import.draft.save().unwrap();
    for kept in ["# Our first partner.", "'00123' # as they write it", "'old secret'"] {
        assert!(config.texts().main.contains(kept), "{}", config.texts().main);
    }
    let again = import_with(&site, csv.as_bytes(), &GivenFiles::new()).unwrap();
    assert_eq!(again.rows[0].outcome, RowOutcome::Unchanged);
    assert_eq!(again.draft.config.texts().main, config.texts().main);
}

#[test]
fn a_certificate_is_stored_unless_the_partner_has_it_already() {
    let site = site();
    let given = |name: &str, file: &str| {
        let content = std::fs::read(site.path(file)).unwrap();
        (name.to_owned(), GivenFile { content, path: None })
    };
    let files = [given("theirs.pem", "acme.crt"), given("secret.pem", "acme.key")].into();
    let csv = b"name,as2_id,certificate\nacme,,certs\\theirs.pem\nbolt,BOLT,certs\\theirs.pem";
    let import = import_with(&site, csv, &files).unwrap();
    assert_eq!(import.rows[0].outcome, RowOutcome::Unchanged);
    assert!(!site.path("keys").exists());
    let (config, _) = import.draft.save().unwrap();
    let stored = &config.partners["bolt"].certificates[0];
    assert!(stored.file.starts_with("keys/theirs-") && site.path(&stored.file).exists());
    assert_eq!(stored.certificate, *ACME.certificate());

    for (csv, cause) in [
        ("as2_id,certificates\nA,secret.pem", "holds a private key"),
        ("as2_id,certificates\nA,a/theirs.pem\nB,b/theirs.pem", "several files called"),
    ] {
        let SheetError(problems) = import_with(&site, csv.as_bytes(), &files).err().unwrap();
        assert!(problems[0].message.contains(cause), "{problems:?}");
    }
}

#[test]
fn an_ssh_key_comes_with_the_spreadsheet() {
    let site = site();
    let key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOaVZNkw/nWIMtfWnKdNXZj3yqNh6TGjES2WsYs3/gqx edi@bolt\r\n";
    let given =
        |name: &str, text: &str| (name.into(), GivenFile { content: text.into(), path: None });
    let files = [given("bolt.pub", key), given("cut.pub", &key[..40])].into();
    let import = import_with(&site, b"name,as2_id,ssh_keys\nbolt,BOLT,bolt.pub", &files).unwrap();
    assert_eq!(import.draft.save().unwrap().0.partners["bolt"].ssh_keys.len(), 1);
    let SheetError(problems) =
        import_with(&site, b"as2_id,ssh_keys\nA,cut.pub", &files).err().unwrap();
    assert!(problems[0].message.contains("cut short"), "{problems:?}");
}

#[test]
fn a_partner_is_changed_in_its_own_file_and_a_new_one_goes_where_it_is_told() {
    let site = Site::new();
    std::fs::create_dir(site.path("partners")).unwrap();
    let main = "include = ['partners/*.toml']\n";
    site.write("consign.toml", main);
    site.write("partners/old.toml", CONFIG.replace("acme.crt", "../acme.crt"));
    site.write("password.txt", "secret");
    let content = std::fs::read(site.path("hub.crt")).unwrap();
    let files = [("new.crt".to_owned(), GivenFile { content, path: None })].into();
    let csv = "name,as2_id,certificates,auth.username,auth.password.file\n\
               acme,,acme.crt;new.crt\nbolt,BOLT,acme.crt,hub,password.txt";
    let import = |into| {
        let file = ConfigFile::read(&site.path("consign.toml"), &crate::site::kinds()).unwrap();
        PartnerSheet::read(csv.as_bytes())?.import(&file, &files, Some(into))
    };
    let SheetError(problems) = import("other/new.toml").err().unwrap();
    assert!(problems[0].message.contains("`include` does not take in"), "{problems:?}");
    import("partners/{name}.toml").unwrap().draft.save().unwrap();

    let text = |name| std::fs::read_to_string(site.path(name)).unwrap();
    assert_eq!(text("consign.toml"), main);
    let old = text("partners/old.toml");
    assert!(
        old.contains("from = 2027-03-01 }, \"../keys/new-") && old.starts_with("# Our"),
        "{old}"
    );
    assert!(text("partners/bolt.toml").contains("certificates = [\"../acme.crt\"]"));
    let again = import("partners/other.toml").unwrap();
    assert!(again.rows.iter().all(|row| row.outcome == RowOutcome::Unchanged), "{:?}", again.rows);
}
