//! Writes each target's first inputs to `corpus/`, with Consign's own encoders.

use std::fs;
use std::path::Path;

use consign_as2::*;
use consign_cms::{Cipher, Deflater, Digest, Encryptor, GcmWrapping, KeyTransport};
use consign_cms::{SignatureScheme, sign_detached};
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
    let requests: Vec<_> = messages.iter().map(wire).chain(by_hand).collect();
    save("mime", PIECE_SIZE, &requests);
    save("message", PIECE_SIZE, &requests);
    save("cms", PIECE_SIZE, &structures());
    save("receipt", &[], &receipts());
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

fn receipts() -> Vec<Vec<u8>> {
    let packed = message((0, &plain()));
    let request = Request::new(packed.headers).unwrap();
    let (unpacked, _) = unpack(&request, &packed.body, policy()).unwrap();
    let refusal = Answer::error(Reason::AuthenticationFailed, "not your key");
    let reply = |answer: &Answer, signer| {
        wire(&build_receipt(&request, answer, signer, "<2@receiver.example>", NOW).unwrap())
    };
    vec![
        reply(&unpacked.answer(), None),
        reply(&Answer::duplicate(unpacked.mic.clone()), None),
        reply(&refusal, None),
        reply(&refusal, Some((&RSA, SignatureScheme::Pkcs1))),
        reply(&refusal, Some((&RSA, SignatureScheme::Pss))),
        reply(&refusal, Some((&EC, SignatureScheme::Pkcs1))),
    ]
}
