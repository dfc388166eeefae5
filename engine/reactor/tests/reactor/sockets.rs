use std::future::poll_fn;
use std::io::{ErrorKind, Read, Write};
use std::net::TcpListener;

use consign_reactor::TcpStream;

use crate::on_each_backend;

#[test]
fn more_than_the_kernel_buffers_goes_out_and_the_answer_comes_back() {
    const BYTES: usize = 32 << 20;
    on_each_backend(async || {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut stream = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        std::thread::spawn(move || {
            let mut peer = listener.accept().unwrap().0;
            let count = peer.read_to_end(&mut Vec::new()).unwrap();
            peer.write_all(&[u8::from(count == BYTES)]).unwrap();
        });
        let mut rest = &vec![7; BYTES][..];
        while !rest.is_empty() {
            rest = &rest[poll_fn(|cx| stream.poll_write(cx, rest)).await.unwrap()..];
        }
        stream.shutdown_write().await.unwrap();
        let mut answer = [0];
        poll_fn(|cx| stream.poll_read(cx, &mut answer)).await.unwrap();
        assert_eq!(answer, [1]);
    });
}

#[test]
fn a_close_shows_before_the_reactor_has_looked() {
    on_each_backend(async || {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut peer = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let accepted = listener.accept().unwrap().0;
        let same = accepted.try_clone().unwrap();
        let mut stream = TcpStream::from_std(accepted).unwrap();
        peer.write_all(b"x").unwrap();
        assert_eq!(poll_fn(|cx| stream.poll_read(cx, &mut [0; 9])).await.unwrap(), 1);
        assert!(!stream.is_readable());
        drop(peer);
        while same.peek(&mut [0]).is_err() {}
        assert!(stream.is_readable());
    });
}

#[test]
fn a_refused_connection_says_so() {
    on_each_backend(async || {
        // Bound, so that nobody else can take the port, and not listening.
        let socket =
            socket2::Socket::new(socket2::Domain::IPV4, socket2::Type::STREAM, None).unwrap();
        socket.bind(&std::net::SocketAddr::from(([127, 0, 0, 1], 0)).into()).unwrap();
        let error =
            TcpStream::connect(socket.local_addr().unwrap().as_socket().unwrap()).await.err();
        assert_eq!(error.unwrap().kind(), ErrorKind::ConnectionRefused);
    });
}
