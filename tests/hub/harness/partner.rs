//! The partner `acme`, whose certificate every test hub has.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex};

use consign_as2::{
    Encryption, Outbound, Packed, Part, PartInfo, Policy, Receipt, ReceiptWanted, Signing,
};
use consign_cms::{Identity, KeyKind};
use jiff::Timestamp;

use super::{Answer, Seen, try_request};

/// One RSA key for each name, made once for all tests.
pub fn identity(name: &str) -> Identity {
    static MADE: LazyLock<Mutex<HashMap<String, Identity>>> = LazyLock::new(Mutex::default);
    consign_cms::init();
    let make = || consign_config::keys::generate(name, 365, KeyKind::default()).unwrap();
    MADE.lock().unwrap().entry(name.into()).or_insert_with(make).clone()
}

pub struct Partner;

impl Partner {
    /// From ACME to HUB, signed and encrypted, asking for a signed synchronous receipt.
    pub fn outbound(message_id: &str) -> Outbound {
        let mut outbound =
            Outbound::new("ACME", "HUB", format!("<{message_id}@acme>"), Timestamp::now());
        outbound.sign = Some(Signing {
            identity: identity("acme"),
            digest: Default::default(),
            scheme: Default::default(),
        });
        outbound.encrypt = Some(Encryption {
            recipient: identity("hub").certificate().clone(),
            cipher: Default::default(),
            key_transport: Default::default(),
            gcm_wrapping: Default::default(),
        });
        outbound.receipt = Some(ReceiptWanted { signed: true, url: None });
        outbound
    }

    pub fn pack(outbound: &Outbound, file_name: &str, content: &[u8]) -> Packed {
        let info = PartInfo {
            content_type: "application/edi-x12".into(),
            file_name: Some(file_name.into()),
        };
        consign_as2::pack(outbound, &[Part { info, content: content.to_vec() }]).unwrap().0
    }

    pub fn post(url: &str, packed: &Packed) -> std::io::Result<Answer> {
        try_request("POST", url, &packed.headers.iter().collect::<Vec<_>>(), &packed.body)
    }

    #[track_caller]
    pub fn read_receipt(answer: &Answer) -> Receipt {
        Receipt::parse(&answer.headers, &answer.body, &Partner::policy()).unwrap()
    }

    /// Opens a request of the hub's. Returns its document, and a signed receipt that says `processed`.
    pub fn open(seen: &Seen) -> (Vec<u8>, Packed) {
        let request = consign_as2::Request::new(seen.headers.clone()).unwrap();
        let (unpacked, mut parts) =
            consign_as2::unpack(&request, &seen.body, Partner::policy()).unwrap();
        (parts.remove(0).content, Partner::receipt(seen, &unpacked.answer(), "acme"))
    }

    /// A receipt for a request of the hub's, signed by the key of that name.
    pub fn receipt(seen: &Seen, answer: &consign_as2::Answer, signer: &str) -> Packed {
        let request = consign_as2::Request::new(seen.headers.clone()).unwrap();
        let (signer, id) = (identity(signer), format!("<{}@acme>", fastrand::u64(..)));
        consign_as2::build_receipt(
            &request,
            answer,
            Some((&signer, Default::default())),
            &id,
            Timestamp::now(),
        )
        .unwrap()
    }

    fn policy() -> Policy {
        let mut policy = Policy::new(Timestamp::now());
        policy.identities = vec![identity("acme")];
        policy.certificates = vec![identity("hub").certificate().clone()];
        policy
    }
}
