//! Writes each target's first inputs to `corpus/`, with Consign's own encoders.

use std::fs;
use std::path::Path;

use consign_as2::*;
use consign_cms::{Cipher, Deflater, Digest, Encryptor, GcmWrapping, KeyTransport};
use consign_cms::{SignatureScheme, sign_detached};
use consign_fuzz::X12_HEADING;
use consign_fuzz::parties::{CORPUS, EC, MESSAGE_ID, NOW, RSA, documents, policy};

const PIECE_SIZE: &[u8] = &[6];

/// Forms that Consign reads and never writes.
const ENTITIES: [&str; 4] = [
    "Content-Transfer-Encoding: quoted-printable\r\nSubject: =?iso-8859-1?Q?a=FC_b?=\r\n\r\na=3D=\r\nb \r\n",
    "Content-Disposition: attachment;\r\n\tfilename*0*=utf-8'de'%C3%BC; filename*1=\"b\\\"c\"\r\n\r\n",
    "Content-Type: text/plain; name=\"=?utf-8?B?w7w=?= ../con.txt\"\r\n\r\n",
    "Content-Type: multipart/mixed; boundary=b\r\n\r\npreamble\n--b \n\none\n--b\nA: b\n\ntwo\n--b--\n",
];

fn main() {
    let messages: Vec<_> = outbounds().iter().enumerate().map(message).collect();
    let envelope = format!("AS2-From: \"A a\"\r\nAS2-To: B\r\nMessage-ID: {MESSAGE_ID}\r\n");
    let by_hand = ENTITIES.map(|entity| [&envelope, entity].concat().into_bytes());
    let misdeclared = messages.iter().step_by(4).flat_map(misdeclared);
    let requests: Vec<_> = messages.iter().map(wire).chain(by_hand).chain(misdeclared).collect();
    save("mime", PIECE_SIZE, &requests);
    save("message", PIECE_SIZE, &requests);
    save("cms", PIECE_SIZE, &structures());
    save("receipt", &[], &receipts());
    save("edi", PIECE_SIZE, &interchanges());
    let edits: Vec<_> = (0..12).map(|n| vec![n % 2, n / 2, n, 100, 0, 0xff]).collect();
    save("recovery", &[], &edits);
}

fn save(target: &str, prefix: &[u8], seeds: &[Vec<u8>]) {
    let directory = Path::new(CORPUS).join(target);
    fs::create_dir_all(&directory).unwrap();
    for (number, seed) in seeds.iter().enumerate() {
        fs::write(directory.join(format!("seed-{number}")), [prefix, seed].concat()).unwrap();
    }
}

fn wire(packed: &Packed) -> Vec<u8> {
    [&packed.headers.to_bytes()[..], b"\r\n", &packed.body].concat()
}

/// With a Message-ID in Latin-1 and text before the body: declared as base64, and really in base64.
fn misdeclared(packed: &Packed) -> [Vec<u8>; 2] {
    let first: &[u8] = b"Message-ID: <1@Gr\xf6\xdfe>\r\nContent-Transfer-Encoding: base64\r\n";
    let body = [b"This is an S/MIME signed message\r\n", &packed.body[..]].concat();
    let encoded = openssl::base64::encode_block(&body).into_bytes();
    [body, encoded].map(|body| [first, &packed.headers.to_bytes(), b"\r\n", &body].concat())
}

fn signings() -> [Signing; 3] {
    let rsa = || Signing::new(RSA.clone());
    let pss = Signing { scheme: SignatureScheme::Pss, digest: Digest::Sha384, ..rsa() };
    [rsa(), pss, Signing::new(EC.clone())]
}

fn encryptions() -> [Encryption; 4] {
    let cbc = || Encryption::new(RSA.certificate().clone());
    let gcm = || Encryption { cipher: Cipher::Aes128Gcm, ..cbc() };
    [
        cbc(),
        Encryption { cipher: "3des".parse().unwrap(), ..cbc() },
        Encryption { key_transport: KeyTransport::OaepSha256, ..gcm() },
        Encryption { gcm_wrapping: GcmWrapping::Enveloped, ..gcm() },
    ]
}

fn plain() -> Outbound {
    let receipt = Some(ReceiptWanted { signed: true, url: Some("http://127.0.0.1/as2".into()) });
    Outbound { receipt, ..Outbound::new("A", "B", MESSAGE_ID, NOW) }
}

fn outbounds() -> Vec<Outbound> {
    let mut all = Vec::new();
    for sign in signings().map(Some).into_iter().chain([None]) {
        for compress in [Compression::None, Compression::BeforeSigning, Compression::AfterSigning] {
            for base64 in [false, true] {
                all.push(Outbound { sign: sign.clone(), compress, base64, ..plain() });
            }
        }
    }
    for (number, encryption) in encryptions().into_iter().enumerate() {
        let sign = (number % 2 == 0).then(|| Signing::new(EC.clone()));
        all.push(Outbound { sign, encrypt: Some(encryption), ..plain() });
    }
    all
}

fn message((number, outbound): (usize, &Outbound)) -> Packed {
    let count = if number % 5 == 3 { 2 } else { 1 };
    pack(outbound, &documents()[..count]).unwrap().0
}

fn structures() -> Vec<Vec<u8>> {
    let content = &documents()[0].content;
    let sign = |signing: Signing| sign_detached(&signing, &signing.digest.of(content), NOW);
    let mut all = Vec::from(signings().map(|signing| sign(signing).unwrap()));
    for encryption in encryptions() {
        let (mut encryptor, mut ber) = (Encryptor::new(&encryption).unwrap(), Vec::new());
        encryptor.push(content, &mut ber).unwrap();
        encryptor.finish(&mut ber).unwrap();
        all.push(ber);
    }
    let (mut deflater, mut ber) = (Deflater::default(), Vec::new());
    deflater.push(content, &mut ber).unwrap();
    deflater.finish(&mut ber).unwrap();
    all.push(ber);
    let streamed: Vec<_> = all.iter().map(|der| with_indefinite_lengths(der)).collect();
    [all, streamed].concat()
}

/// Rewrites the outer containers as Java peers write them.
fn with_indefinite_lengths(der: &[u8]) -> Vec<u8> {
    let split = |element: &[u8]| -> (usize, usize) {
        let extra = if element[1] < 0x80 { 0 } else { usize::from(element[1] & 0x7f) };
        let long = element[2..2 + extra].iter().fold(0, |len, &byte| len << 8 | usize::from(byte));
        (2 + extra, if extra == 0 { element[1].into() } else { long })
    };
    let inside = &der[split(der).0..];
    let (kind, explicit) = inside.split_at(split(inside).0 + split(inside).1);
    let structure = &explicit[split(explicit).0..];
    let fields = &structure[split(structure).0..];
    [&[0x30, 0x80], kind, &[0xa0, 0x80, 0x30, 0x80], fields, &[0; 6]].concat()
}

/// Each standard's documents and answers, in the forms that take paths of their own.
fn interchanges() -> Vec<Vec<u8>> {
    let x12 = |sets| format!("{X12_HEADING}{sets}GE*1*42~IEA*1*000000042~");
    let edifact = |content| format!("UNA:+.? 'UNB+UNOD:4+A+B+260101:1200+07'{content}UNZ+1+07'");
    let clean = [
        x12("ST*850*1~BEG*00*SA*P1~REF*PO*P2~BIN*4*~ST*~BDS*NOF*2*\r\n~SE*6*1~"),
        x12("TA1*42*260101*1200*A*000~ST*997*1~AK1*PO*042~AK2*850*1~AK5*R~AK9*E*2*2*1~SE*6*1~"),
        edifact("UNG+ORDERS+A+B+260101:1200+1'UNH+1+ORDERS:D'BGM+220+P?+1'RFF+ON:P2'UNT+4+1'"),
        edifact("UNO+P+1:7+13:PDF+3:1'USH+1'a'?UNP+3+P'USD+2''?USU+2'"),
        edifact("UNH+1+CONTRL:D'UCI+7+A+B+7'UCF+1+A+B+4'UCF+2+A+B+7'UCM+1+ORDERS+4'UNT+6+1'"),
    ];
    let mut all = vec![b"<!-- a --><!DOCTYPE a [<!ENTITY b 'c'>]><a b='c'/>".to_vec()];
    for text in clean {
        all.extend([
            format!("Vendor\r\n{text}\nVND+1'{}", text.to_lowercase()).into_bytes(),
            format!("{}\n{text}{text}{text}{text}{text}", "x".repeat(4090)).into_bytes(),
            text.as_bytes().chunks(20).collect::<Vec<_>>().join(&b"\r\n"[..]),
            text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            text.replace(['~', '\''], "\n").into_bytes(),
            text.into_bytes(),
        ]);
    }
    all
}

fn receipts() -> Vec<Vec<u8>> {
    let packed = message((0, &plain()));
    let request = Request::new(packed.headers).unwrap();
    let (unpacked, _) = unpack(&request, &packed.body, policy()).unwrap();
    let refusal = Answer::error(Reason::AuthenticationFailed, "not your key");
    let reply = |answer: &Answer, signer| {
        wire(&build_receipt(&request, answer, signer, "<2@receiver.example>", NOW).unwrap())
    };
    let with_comments = String::from_utf8(reply(&unpacked.answer(), None))
        .unwrap()
        .replace("; processed", " (a; b); processed (stored: (yes) \\))")
        .replace(", sha-256", " (no algorithm)");
    vec![
        with_comments.into_bytes(),
        reply(&unpacked.answer(), None),
        reply(&Answer::duplicate(unpacked.mic.clone()), None),
        reply(&refusal, None),
        reply(&refusal, Some((&RSA, SignatureScheme::Pkcs1))),
        reply(&refusal, Some((&RSA, SignatureScheme::Pss))),
        reply(&refusal, Some((&EC, SignatureScheme::Pkcs1))),
    ]
}
