//! The CPU time that no server can avoid, with the OpenSSL that is built into this binary.
//!
//! It calls OpenSSL directly, so that a waste in the hub's own code cannot raise the floor too.

use std::io::Read;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use consign_cms::{Identity, KeyKind};
use openssl::md::Md;
use openssl::pkey_ctx::PkeyCtx;
use openssl::ssl::{Ssl, SslAcceptor, SslContext, SslMethod};

use super::process::thread_cpu;
use super::report::rounded;

/// For each figure. Long enough that the lag of [`thread_cpu`] does not matter.
const SAMPLE_TIME: Duration = Duration::from_millis(500);
/// Stands in for an AES-256 key and for a SHA-256 digest.
const SECRET: [u8; 32] = [7; 32];

#[derive(serde::Serialize)]
pub struct Floor {
    /// Two RSA-2048 private operations: one decrypts a message, one signs its receipt.
    rsa_ms: f64,
    /// The same while every core does it. Hyper-threads slow each other down.
    rsa_all_cores_ms: f64,
    /// The server's side of a connection that ends after a full TLS handshake.
    handshake_ms: f64,
}

impl Floor {
    pub fn measure() -> anyhow::Result<Self> {
        let identity = consign_config::keys::generate("floor", 1, KeyKind::Rsa2048)?;
        Ok(Self {
            rsa_ms: rounded(rsa_ms(&identity)?),
            rsa_all_cores_ms: rounded(rsa_all_cores_ms(&identity)?),
            handshake_ms: rounded(handshake_ms(&identity)?),
        })
    }

    pub fn table(&self) -> String {
        let Self { rsa_ms, rsa_all_cores_ms, handshake_ms } = self;
        format!(
            "RSA-2048       {rsa_ms} ms to decrypt and sign\n\
             On every core  {rsa_all_cores_ms} ms\n\
             TLS handshake  {handshake_ms} ms on the server's side"
        )
    }
}

/// This thread's CPU time for one `step`.
fn cpu_ms(mut step: impl FnMut() -> anyhow::Result<()>) -> anyhow::Result<f64> {
    // The first use of a key sets up what the later ones reuse.
    step()?;
    let started = Instant::now();
    let cpu_before = thread_cpu()?;
    let mut steps = 0_u32;
    while started.elapsed() < SAMPLE_TIME {
        step()?;
        steps += 1;
    }
    Ok((thread_cpu()? - cpu_before).as_secs_f64() * 1000.0 / f64::from(steps))
}

fn rsa_ms(identity: &Identity) -> anyhow::Result<f64> {
    let mut context = PkeyCtx::new(identity.private_key())?;
    let mut encrypted = Vec::new();
    context.encrypt_init()?;
    context.encrypt_to_vec(&SECRET, &mut encrypted)?;
    context.decrypt_init()?;
    let mut signer = PkeyCtx::new(identity.private_key())?;
    signer.sign_init()?;
    signer.set_signature_md(Md::sha256())?;
    let mut output = vec![0; encrypted.len()];
    cpu_ms(|| {
        context.decrypt(&encrypted, Some(&mut output))?;
        signer.sign(&SECRET, Some(&mut output))?;
        Ok(())
    })
}

fn rsa_all_cores_ms(identity: &Identity) -> anyhow::Result<f64> {
    let cores = thread::available_parallelism()?.get();
    thread::scope(|scope| {
        let threads: Vec<_> = (0..cores).map(|_| scope.spawn(|| rsa_ms(identity))).collect();
        let mut sum = 0.0;
        for thread in threads {
            sum += thread.join().map_err(|_| anyhow!("a measuring thread panicked"))??;
        }
        Ok(sum / cores as f64)
    })
}

fn handshake_ms(identity: &Identity) -> anyhow::Result<f64> {
    // The settings of an AS2 receiver.
    let mut acceptor = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls_server())?;
    acceptor.set_read_ahead(true);
    acceptor.set_certificate(identity.certificate().x509())?;
    acceptor.set_private_key(identity.private_key())?;
    let acceptor = acceptor.build();
    let client = SslContext::builder(SslMethod::tls_client())?.build();

    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let address = listener.local_addr()?;
    // Only the closing of the listener ends it, so `accept` never waits for a client that is gone.
    thread::spawn(move || {
        while let Ok(socket) = TcpStream::connect(address) {
            // The server's side reports a handshake that fails.
            let _ = shake_hands(&client, socket);
        }
    });
    cpu_ms(|| {
        let socket = listener.accept()?.0;
        socket.set_nodelay(true)?;
        acceptor.accept(socket)?.shutdown()?;
        Ok(())
    })
}

/// Offers no earlier session, and waits until the server closes.
fn shake_hands(client: &SslContext, socket: TcpStream) -> anyhow::Result<()> {
    socket.set_nodelay(true)?;
    Ssl::new(client)?.connect(socket)?.read_to_end(&mut Vec::new())?;
    Ok(())
}
