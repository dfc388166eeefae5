//! The requests, packed before the clock starts.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use bytes::Bytes;
use consign_as2::{Encryption, ExpectedMic, Outbound, Packer, PartInfo, ReceiptWanted, Signing};
use consign_cms::{Certificate, Identity};
use consign_config::Secret;
use consign_config::keys::{KeyFile, KeyFileError};
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderName, HeaderValue};
use jiff::Timestamp;

use super::args::{LoadArgs, Profile};
use super::order;

/// The pool shrinks to fit in this.
const POOL_BYTES: u64 = 256 << 20;
/// What one message for each partner may take.
const POOL_BYTES_MAX: u64 = 8 << 30;
/// Room for the layers and their certificates.
const OVERHEAD_BYTES: usize = 8 << 10;
const X12: &str = "application/edi-x12";

pub struct Message {
    /// The Message-ID among them is a stand-in. No HTTP header is signed, so it can be replaced.
    pub headers: HeaderMap,
    pub body: Bytes,
    /// Absent for a bare document, which gets no receipt.
    pub mic: Option<ExpectedMic>,
}

pub struct Messages {
    pool: Vec<Message>,
    /// Present if receipts must be signed.
    pub server_certificate: Option<Certificate>,
    /// Tells this run's Message-IDs from another's.
    run: u64,
}

impl Messages {
    pub fn build(args: &LoadArgs) -> anyhow::Result<Self> {
        let size = args.size.0;
        ensure!(
            size >= order::BYTES_MIN,
            "an order needs a --size of {} or more",
            order::BYTES_MIN
        );
        ensure!(
            args.profile != Profile::Rest || args.partners.is_none() && args.acknowledged.is_none(),
            "--partners and --acknowledged are for AS2; leave them out with the rest profile"
        );
        let partners = u64::from(args.partners.unwrap_or(1));
        ensure!(
            size.saturating_mul(partners) <= POOL_BYTES_MAX,
            "the messages would take more than {} of memory; lower --size or --partners",
            bytesize::ByteSize(POOL_BYTES_MAX)
        );
        let wanted = u64::from(args.pool).min(POOL_BYTES / size).max(partners);
        let count = (wanted - wanted % partners).min(args.count.unwrap_or(u64::MAX));

        let keys = (args.profile == Profile::Secure).then(|| read_keys(args)).transpose()?;
        let first_order = fastrand::u32(1..900_000_000);
        let pack = |position: u64| {
            let order_number = first_order + position as u32;
            if args.profile == Profile::Rest {
                return bare_document(order_number, size);
            }
            let suffix = args.partners.map(|_| (position % partners + 1).to_string());
            let from = args.as2_from.clone() + &suffix.unwrap_or_default();
            message(&outbound(from, args, keys.as_ref()), order_number, size)
        };
        let pool = (0..count).map(pack).collect::<anyhow::Result<_>>()?;
        Ok(Self {
            pool,
            server_certificate: keys.map(|(_, server)| server),
            run: fastrand::u64(..),
        })
    }

    pub fn get(&self, number: u64) -> &Message {
        &self.pool[(number % self.pool.len() as u64) as usize]
    }

    pub fn id(&self, number: u64) -> String {
        format!("<{:016x}.{number}@bench.invalid>", self.run)
    }
}

fn read_keys(args: &LoadArgs) -> anyhow::Result<(Identity, Certificate)> {
    let (key, server) = args.key.as_deref().zip(args.server_cert.as_deref()).context(
        "the secure profile needs --key, --cert and --server-cert; give them, or use --profile plain",
    )?;
    let password = args.password.as_deref().map(Secret::new);
    let own = with_key_file(args.cert.as_deref().unwrap_or(key), password.as_ref(), |file| {
        Ok(file.certificates()?.to_vec())
    })?;
    let identity = with_key_file(key, password.as_ref(), |file| file.into_identity(&own))?;
    let server = with_key_file(server, None, |file| {
        file.leaves()?.pop().ok_or(KeyFileError::NoCertificate)
    })?;
    Ok((identity, server))
}

pub fn with_key_file<T>(
    path: &Path,
    password: Option<&Secret>,
    take: impl FnOnce(KeyFile) -> Result<T, KeyFileError>,
) -> anyhow::Result<T> {
    KeyFile::read(path, password)
        .and_then(take)
        .map_err(|error| anyhow!("{} {error}", path.display()))
}

fn outbound(from: String, args: &LoadArgs, keys: Option<&(Identity, Certificate)>) -> Outbound {
    let stand_in = "<0@bench.invalid>".to_owned();
    Outbound {
        sign: keys.map(|(identity, _)| Signing::new(identity.clone())),
        encrypt: keys.map(|(_, server)| Encryption::new(server.clone())),
        receipt: Some(ReceiptWanted { signed: keys.is_some(), url: None }),
        ..Outbound::new(from, args.as2_to.clone(), stand_in, Timestamp::now())
    }
}

fn message(outbound: &Outbound, order_number: u32, size: u64) -> anyhow::Result<Message> {
    let part = PartInfo {
        content_type: X12.to_owned(),
        file_name: Some(format!("PO{order_number:08}.x12")),
    };
    let mut packer = Packer::new(outbound, &[part])?;
    let mut headers = HeaderMap::new();
    for (name, value) in packer.headers().iter() {
        headers.append(
            HeaderName::try_from(name)?,
            HeaderValue::from_maybe_shared(Bytes::from(value.to_owned()))?,
        );
    }
    let mut body = Vec::with_capacity(usize::try_from(size + size / 100)? + OVERHEAD_BYTES);
    order::write(order_number, size, |piece| packer.push(piece, &mut body))?;
    let mic = packer.finish(&mut body)?;
    body.shrink_to_fit();
    Ok(Message { headers, body: body.into(), mic: Some(mic) })
}

fn bare_document(order_number: u32, size: u64) -> anyhow::Result<Message> {
    let mut body = Vec::with_capacity(usize::try_from(size)?);
    order::write(order_number, size, |piece| body.write_all(piece))?;
    let headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static(X12))]);
    Ok(Message { headers, body: body.into(), mic: None })
}
