//! Certificates and keys in each form that people have them.

use consign_cms::{Certificate, Identity};
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkcs7::{Pkcs7, Pkcs7Flags};
use openssl::pkcs12::Pkcs12;
use openssl::stack::Stack;
use openssl::symm::Cipher;
use openssl::x509::X509;

use crate::site::{ACME, HUB, Site};

fn pem(identity: &Identity) -> String {
    String::from_utf8(identity.certificate().x509().to_pem().unwrap()).unwrap()
}

/// ACME's key in a certificate that HUB, acting as an authority, has issued.
fn issued() -> X509 {
    let (own, authority) = (ACME.certificate().x509(), HUB.certificate().x509());
    let mut x509 = X509::builder().unwrap();
    x509.set_subject_name(own.subject_name()).unwrap();
    x509.set_issuer_name(authority.subject_name()).unwrap();
    x509.set_not_before(own.not_before()).unwrap();
    x509.set_not_after(own.not_after()).unwrap();
    x509.set_pubkey(ACME.private_key()).unwrap();
    x509.sign(HUB.private_key(), MessageDigest::sha256()).unwrap();
    x509.build()
}

fn pkcs12(password: &str, old_ciphers: bool) -> Vec<u8> {
    consign_cms::init();
    let mut store = Pkcs12::builder();
    store.pkey(HUB.private_key()).cert(HUB.certificate().x509());
    if old_ciphers {
        store.cert_algorithm(Nid::PBE_WITHSHA1AND40BITRC2_CBC).mac_md(MessageDigest::sha1());
        store.key_algorithm(Nid::PBE_WITHSHA1AND3_KEY_TRIPLEDES_CBC);
    }
    store.build2(password).unwrap().to_der().unwrap()
}

fn partner_certificates(site: &Site, content: &[u8]) -> Vec<Certificate> {
    site.write("file", content);
    let config = site.load("[partners.p]\nas2_id = 'P'\ncertificates = 'file'").unwrap();
    config.partners["p"].verification_certificates().cloned().collect()
}

#[test]
fn a_certificate_survives_mail_and_editors() {
    let (site, pem) = (Site::new(), pem(&ACME));
    let bare: String = pem.lines().filter(|line| !line.starts_with('-')).collect();
    let utf16 = format!("\u{feff}{pem}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        format!("\u{feff}{}", pem.replace('\n', "\r\n")),
        format!("0 Bag Attributes: x\nHere it is:\n{pem}\nRegards"),
        pem.replace('\n', "\r"),
        pem.replace('\n', "  \n\n\t"),
        pem.replace('\n', " "),
        pem.repeat(2),
        bare,
    ];
    for content in
        texts.map(String::into_bytes).into_iter().chain([utf16, ACME.certificate().der().to_vec()])
    {
        assert_eq!(partner_certificates(&site, &content), [ACME.certificate().clone()]);
    }
}

#[test]
fn the_authority_in_a_chain_is_not_taken_for_the_partner() {
    let (site, leaf) = (Site::new(), issued());
    let leaf_pem = String::from_utf8(leaf.to_pem().unwrap()).unwrap();
    let mut others = Stack::new().unwrap();
    others.push(leaf.clone()).unwrap();
    let bundle = Pkcs7::sign(
        HUB.certificate().x509(),
        HUB.private_key(),
        &others,
        b"",
        Pkcs7Flags::DETACHED,
    )
    .unwrap();
    for content in [
        (pem(&HUB) + &leaf_pem).into_bytes(),
        (leaf_pem + &pem(&HUB)).into_bytes(),
        bundle.to_der().unwrap(),
        bundle.to_pem().unwrap(),
    ] {
        assert_eq!(
            partner_certificates(&site, &content),
            [Certificate::from_x509(leaf.clone()).unwrap()]
        );
    }
    assert_eq!(partner_certificates(&site, (pem(&HUB) + &pem(&ACME)).as_bytes()).len(), 2);
}

fn station(keys: &str) -> String {
    format!("[stations.s]\nas2_id = 'S'\nkeys = [{{ {keys} }}]")
}

#[test]
fn a_key_opens_in_every_form() {
    let (site, key) = (Site::new(), HUB.private_key());
    let rsa = key.rsa().unwrap();
    site.write("chain", pem(&ACME) + &pem(&HUB));
    let pair = "certificate = 'chain', private_key = 'file'";
    for (keys, content) in [
        (pair, rsa.private_key_to_pem().unwrap()),
        (pair, rsa.private_key_to_der().unwrap()),
        (pair, key.private_key_to_pkcs8().unwrap()),
        ("pkcs12 = 'file'", pkcs12("", false)),
        ("certificate = 'file'", [rsa.private_key_to_pem().unwrap(), pem(&HUB).into()].concat()),
    ] {
        site.write("file", content);
        let config = site.load(station(keys)).unwrap();
        assert_eq!(config.stations["s"].keys[0].identity.certificate(), HUB.certificate());
    }
}

#[test]
fn an_encrypted_key_opens_with_its_password_and_never_prompts() {
    let (site, key, password) = (Site::new(), HUB.private_key(), "sésame");
    let (cipher, bytes) = (Cipher::aes_256_cbc(), password.as_bytes());
    let traditional =
        key.rsa().unwrap().private_key_to_pem_passphrase(Cipher::des_ede3_cbc(), bytes);
    let pair = "certificate = 'hub.crt', private_key = 'file'";
    for (keys, content) in [
        (pair, key.private_key_to_pem_pkcs8_passphrase(cipher, bytes).unwrap()),
        (pair, key.private_key_to_pkcs8_passphrase(cipher, bytes).unwrap()),
        (pair, String::from_utf8(traditional.unwrap()).unwrap().replace('\n', "\r\n").into()),
        ("pkcs12 = 'file'", pkcs12(password, false)),
        ("pkcs12 = 'file'", pkcs12(password, true)),
    ] {
        site.write("file", content);
        let config = site.load(station(&format!("{keys}, password = '{password}'"))).unwrap();
        assert_eq!(config.stations["s"].keys[0].identity.certificate(), HUB.certificate());
        assert!(site.mistakes(station(keys))[0].ends_with("is encrypted; give its `password`"));
        let wrong = site.mistakes(station(&format!("{keys}, password = \"a\\u0000b\"")));
        assert!(wrong[0].contains("does not open with this password"), "{wrong:?}");
    }
}

#[test]
fn the_wrong_file_is_named_with_what_it_is() {
    let site = Site::new();
    site.write("cut", &pem(&HUB)[..300]);
    site.write("jks", [0xFE, 0xED, 0xFE, 0xED, 0, 0, 0, 2]);
    site.write("empty", "");
    for (certificate, key, expected) in [
        ("hub.crt", "acme.key", "acme.key holds a key that is not for certificate \"CN=HUB\""),
        ("hub.crt", "hub.crt", "hub.crt holds no private key"),
        ("hub.key", "hub.key", "hub.key holds no certificate"),
        ("cut", "hub.key", "cut has a CERTIFICATE block that is cut off"),
        ("jks", "hub.key", "jks is a Java keystore"),
        ("empty", "hub.key", "empty is empty"),
        ("consign.toml", "hub.key", "consign.toml is not a certificate or key"),
        ("hub.crt", "gone", "gone cannot be read"),
        ("hub.crt", ".", "it is not a file"),
    ] {
        let found = site
            .mistakes(station(&format!("certificate = '{certificate}', private_key = '{key}'")));
        assert!(found.len() == 1 && found[0].contains(expected), "{found:?}");
    }
}
