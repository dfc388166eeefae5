//! An OpenID provider that signs whatever claims a test gives it. tests/console has a real one.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use openssl::hash::MessageDigest;
use serde_json::{Value, json};

use crate::harness::{free_port, identity};

#[derive(Default)]
pub struct Script {
    /// The name of the key that it publishes.
    pub key: &'static str,
    /// By code: the PKCE challenge, and the ID token. Unlike a real provider, it takes a code twice.
    pub codes: HashMap<String, (String, String)>,
    pub is_down: bool,
}

#[derive(Clone)]
pub struct Provider {
    pub issuer: String,
    pub script: Arc<Mutex<Script>>,
}

/// With the key of that name, or unsigned.
pub fn sign(claims: &Value, key: Option<&str>) -> String {
    let header = json!({ "alg": if key.is_some() { "RS256" } else { "none" }, "kid": "current" });
    let text = [&header, claims].map(|part| BASE64.encode(part.to_string())).join(".");
    let signature = key.map(identity).map(|identity| {
        let signer = openssl::sign::Signer::new(MessageDigest::sha256(), identity.private_key());
        signer.unwrap().sign_oneshot_to_vec(text.as_bytes()).unwrap()
    });
    format!("{text}.{}", BASE64.encode(signature.unwrap_or_default()))
}

impl Provider {
    /// It listens until the test process ends.
    pub fn start() -> Provider {
        let port = free_port();
        let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
        let script = Arc::new(Mutex::new(Script { key: "acme", ..Script::default() }));
        let provider = Provider { issuer: format!("http://127.0.0.1:{port}"), script };
        let served = provider.clone();
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|it| _ = served.serve(it))
        });
        provider
    }

    fn serve(&self, stream: TcpStream) -> Option<()> {
        let (mut reader, mut head) = (BufReader::new(stream), String::new());
        while !head.ends_with("\r\n\r\n") {
            reader.read_line(&mut head).ok().filter(|&count| count > 0)?;
        }
        let headers = consign_as2::Headers::parse(head.as_bytes());
        let mut body = vec![0; headers.get("Content-Length").map_or(0, |it| it.parse().unwrap())];
        reader.read_exact(&mut body).ok()?;
        let (status, answer) = self.answer(head.split(' ').nth(1)?, &body)?;
        let head = format!(
            "HTTP/1.1 {status} Test\r\nContent-Type: application/json\r\nConnection: close"
        );
        write!(reader.get_mut(), "{head}\r\n\r\n{answer}").ok()
    }

    fn answer(&self, path: &str, body: &[u8]) -> Option<(u16, Value)> {
        let (script, issuer) = (self.script.lock().unwrap(), &self.issuer);
        let answer = match path {
            _ if script.is_down => return None,
            "/keys" => {
                let key = identity(script.key).private_key().rsa().unwrap();
                let [n, e] = [key.n(), key.e()].map(|number| BASE64.encode(number.to_vec()));
                json!({ "keys": [{ "kty": "RSA", "kid": "current", "n": n, "e": e }] })
            }
            "/token" => {
                let form: HashMap<_, _> = url::form_urlencoded::parse(body).collect();
                let proof = BASE64.encode(openssl::sha::sha256(form["code_verifier"].as_bytes()));
                let Some((_, token)) = script.codes.get(&*form["code"]).filter(|it| it.0 == proof)
                else {
                    return Some((400, json!({ "error": "invalid_grant" })));
                };
                json!({ "access_token": "unused", "token_type": "Bearer", "id_token": token })
            }
            _ => json!({
                "issuer": issuer,
                "authorization_endpoint": format!("{issuer}/login"),
                "token_endpoint": format!("{issuer}/token"),
                "jwks_uri": format!("{issuer}/keys"),
                "response_types_supported": ["code"],
                "subject_types_supported": ["public"],
                "id_token_signing_alg_values_supported": ["RS256", "none"],
            }),
        };
        Some((200, answer))
    }
}
