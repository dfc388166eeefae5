//! An SMTP server on loopback that keeps what it gets. It knows no mailbox named `closed`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use openssl::ssl::{SslAcceptor, SslFiletype, SslMethod};

use crate::harness::{Hub, eventually};

#[derive(Clone, Default, Debug)]
pub struct Mail {
    pub recipients: Vec<String>,
    pub head: String,
    pub body: String,
    pub is_encrypted: bool,
    /// The decoded argument of `AUTH PLAIN`.
    pub login: String,
}

#[derive(Clone)]
pub enum Security {
    Plain,
    StartTls(SslAcceptor),
    Tls(SslAcceptor),
}

pub fn acceptor(hub: &Hub) -> SslAcceptor {
    crate::tls_files::write(hub);
    let mut builder = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls_server()).unwrap();
    builder.set_certificate_chain_file(hub.path("tls.crt")).unwrap();
    builder.set_private_key_file(hub.path("tls.key"), SslFiletype::PEM).unwrap();
    builder.build()
}

#[derive(Clone, Default)]
pub struct MailServer(Arc<Mutex<Vec<Mail>>>);

impl MailServer {
    /// It listens until the test process ends.
    pub fn start(port: u16, security: Security) -> MailServer {
        let (listener, server) = (TcpListener::bind(("127.0.0.1", port)).unwrap(), Self::default());
        let serving = server.clone();
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|stream| _ = serving.serve(stream, &security));
        });
        server
    }

    pub fn mails(&self) -> Vec<Mail> {
        self.0.lock().unwrap().clone()
    }

    #[track_caller]
    pub fn wait_for(&self, count: usize) -> Vec<Mail> {
        eventually(&format!("{count} mails"), || Some(self.mails()).filter(|it| it.len() >= count))
    }

    fn serve(&self, mut stream: TcpStream, security: &Security) -> Option<()> {
        const GREETING: &str = "220 test\r\n";
        let encrypted = Mail { is_encrypted: true, ..Mail::default() };
        match security {
            Security::Plain => self.talk(stream, GREETING, "", Mail::default()),
            Security::Tls(tls) => self.talk(tls.accept(stream).ok()?, GREETING, "", encrypted),
            Security::StartTls(tls) => {
                self.talk(&mut stream, GREETING, "250-STARTTLS\r\n", Mail::default())?;
                self.talk(tls.accept(stream).ok()?, "", "", encrypted)
            }
        }
    }

    /// Returns `Some` where the client asks for STARTTLS.
    fn talk(
        &self,
        stream: impl Read + Write,
        greeting: &str,
        offer: &str,
        mut mail: Mail,
    ) -> Option<()> {
        let (mut reader, mut reply) = (BufReader::new(stream), greeting.to_owned());
        loop {
            reader.get_mut().write_all(reply.as_bytes()).ok()?;
            let mut line = String::new();
            reader.read_line(&mut line).ok()?;
            reply = match line.get(..4)? {
                "EHLO" => format!("250-test\r\n{offer}250 AUTH PLAIN\r\n"),
                "STAR" => return reader.get_mut().write_all(b"220 go on\r\n").ok(),
                "AUTH" => {
                    let login = openssl::base64::decode_block(line.rsplit(' ').next()?).unwrap();
                    mail.login = String::from_utf8(login).unwrap();
                    "235 welcome\r\n".into()
                }
                "RCPT" if line.contains("<closed@") => "550 no such mailbox\r\n".into(),
                "RCPT" => {
                    mail.recipients.push(line.split(['<', '>']).nth(1)?.into());
                    "250 ok\r\n".into()
                }
                "DATA" => {
                    reader.get_mut().write_all(b"354 go on\r\n").ok()?;
                    (mail.head, mail.body) = read_content(&mut reader)?;
                    self.0.lock().unwrap().push(mail.clone());
                    "250 stored\r\n".into()
                }
                "QUIT" => "221 bye\r\n".into(),
                _ => "250 ok\r\n".into(),
            };
        }
    }
}

fn read_content(reader: &mut impl BufRead) -> Option<(String, String)> {
    let mut text = String::new();
    while !text.ends_with("\r\n.\r\n") {
        reader.read_line(&mut text).ok().filter(|&read| read > 0)?;
    }
    let (head, body) = text.strip_suffix("\r\n.\r\n")?.split_once("\r\n\r\n")?;
    let headers = consign_mime::Headers::parse(head.as_bytes());
    let mut decoder = consign_mime::TransferDecoder::new(&headers).unwrap();
    let mut decoded = decoder.push(body.as_bytes()).unwrap().to_vec();
    decoded.extend(decoder.finish().unwrap());
    Some((head.into(), String::from_utf8(decoded).unwrap()))
}
