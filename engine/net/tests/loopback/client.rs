use std::io::Read;
use std::net::TcpListener;
use std::time::Duration;

use consign_net::client::{Client, Ending, Fault};

use crate::support::{OK, Post, on_reactor, scripted};

#[test]
fn a_request_has_its_names_as_spelled_and_a_length() {
    let (address, server) = scripted(|accept| {
        let mut peer = accept();
        let request = peer.read();
        peer.send(OK);
        request
    });
    let mut post = Post::to(format!("http://user:secret@localhost:{}/as2?a=b#c", address.port()));
    post.headers = [("AS2-From", "a"), ("Message-ID", "<b>"), ("x-low", "c")].into_iter().collect();
    post.body = "x".repeat(3_000_000).into();
    assert_eq!(post.once().unwrap().body, "ok");
    let request = server.join().unwrap();
    let expected = format!(
        "POST /as2?a=b HTTP/1.1\r\nAS2-From: a\r\nMessage-ID: <b>\r\nX-Low: c\r\n\
         Host: localhost:{}\r\nContent-Length: 3000000\r\n\r\n",
        address.port()
    );
    assert_eq!(request.head, expected);
    assert!(request.body == post.body);
}

#[test]
fn interim_answers_are_skipped_and_the_final_head_is_kept_raw() {
    const LINES: &str = "content-TYPE: a;\r\n b\r\nLocation: /other\r\n";
    let (address, _) = scripted(|accept| {
        let mut peer = accept();
        peer.read();
        peer.send("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 102 Processing\r\nA: b\r\n\r\n");
        peer.send(format!("HTTP/1.1 302 Found\r\n{LINES}\r\nuntil the close"));
    });
    let response = Post::to(format!("http://{address}/")).once().unwrap();
    assert_eq!((response.status.as_u16(), response.ending), (302, Ending::Whole));
    assert_eq!(response.head.header_lines(), LINES.as_bytes());
    assert_eq!(response.body, "until the close");
}

#[test]
fn a_connection_is_kept_and_replaced_once_when_it_dies() {
    let (address, server) = scripted(|accept| {
        let mut first = accept();
        for _ in 0..3 {
            first.read();
            first.send(OK);
        }
        first.read();
        drop(first);
        let mut second = accept();
        second.read();
        second.send(OK).read();
        drop(second);
        accept().read();
    });
    on_reactor(async {
        let (client, post) = (Client::default(), Post::to(format!("http://{address}/")));
        for repeated in [false, false, false, true] {
            assert_eq!(post.send(&client).await.unwrap().repeated, repeated);
        }
        let error = post.send(&client).await.unwrap_err();
        assert!(matches!(error.fault, Fault::Closed(_)) && error.may_have_arrived, "{error}");
    });
    server.join().unwrap();
}

#[test]
fn a_connection_that_the_server_wants_closed_is_not_reused() {
    let (address, _) = scripted(|accept| {
        let mut kept_open = Vec::new();
        for start in ["HTTP/1.1 200 OK\r\nConnection: close", "HTTP/1.0 200 OK", "HTTP/1.1 200 OK"]
        {
            let mut peer = accept();
            peer.read();
            peer.send(format!("{start}\r\nContent-Length: 0\r\n\r\n"));
            kept_open.push(peer);
        }
    });
    on_reactor(async {
        let (client, post) = (Client::default(), Post::to(format!("http://{address}/")));
        for _ in 0..3 {
            assert!(!post.send(&client).await.unwrap().repeated);
        }
    });
}

#[test]
fn an_early_answer_is_read_even_if_the_server_closes_on_us() {
    let (address, _) = scripted(|accept| {
        let mut peer = accept();
        peer.read_head();
        peer.send("HTTP/1.1 413 Too Large\r\nContent-Length: 2\r\n\r\nno");
    });
    let mut post = Post::to(format!("http://{address}/"));
    post.body = vec![0; 64 << 20].into();
    let response = post.once().unwrap();
    assert_eq!((response.status.as_u16(), response.early), (413, true));
}

#[test]
fn a_request_goes_on_after_an_early_success_however_that_is_framed() {
    for answer in [
        OK,
        "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\nok",
        "HTTP/1.0 200 OK\r\n\r\nok",
    ] {
        let (address, server) = scripted(move |accept| {
            let mut peer = accept();
            peer.read_head();
            peer.send(answer);
            peer.0.read_exact(&mut vec![0; 32 << 20]).is_ok()
        });
        let mut post = Post::to(format!("http://{address}/"));
        post.body = vec![0; 32 << 20].into();
        let response = post.once().unwrap();
        assert_eq!((response.early, &response.body[..]), (false, &b"ok"[..]), "{answer}");
        assert!(server.join().unwrap(), "{answer}");
    }
}

#[test]
fn an_early_success_counts_for_nothing_if_the_server_does_not_read_on() {
    for closes in [true, false] {
        let (address, _server) = scripted(move |accept| {
            let mut peer = accept();
            peer.read_head();
            peer.send(OK);
            (!closes).then_some(peer)
        });
        let mut post = Post::to(format!("http://{address}/"));
        post.body = vec![0; 64 << 20].into();
        post.timeout = Duration::from_secs(1);
        let response = post.once().unwrap();
        assert_eq!((response.status.as_u16(), response.early), (200, true));
    }
}

#[test]
fn an_answer_tells_whether_it_is_whole() {
    for (length, sent, ending) in [(5 << 20, 5 << 20, Ending::TooLarge), (9, 4, Ending::BrokenOff)]
    {
        let (address, _) = scripted(move |accept| {
            let mut peer = accept();
            peer.read();
            peer.send(format!("HTTP/1.1 200 OK\r\nContent-Length: {length}\r\n\r\n"));
            let _ = std::io::Write::write_all(peer.0.get_mut(), &vec![0; sent]);
        });
        let response = Post::to(format!("http://{address}/")).once().unwrap();
        assert_eq!((response.ending, response.body.len()), (ending, sent.min(4 << 20)));
    }
}

#[test]
fn errors_tell_whether_the_request_may_have_arrived() {
    let unlistened =
        socket2::Socket::new(socket2::Domain::IPV4, socket2::Type::STREAM, None).unwrap();
    unlistened.bind(&std::net::SocketAddr::from(([127, 0, 0, 1], 0)).into()).unwrap();
    let closed = unlistened.local_addr().unwrap().as_socket().unwrap();
    let error = Post::to(format!("http://me:secret@{closed}/secret")).once().unwrap_err();
    assert!(matches!(error.fault, Fault::Connect(_)) && !error.may_have_arrived, "{error}");
    assert!(error.to_string().starts_with(&format!("{closed}: cannot connect")), "{error}");
    assert!(!format!("{error} {error:?}").contains("secret"));

    let deaf = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut post = Post::to(format!("http://{}/", deaf.local_addr().unwrap()));
    post.timeout = Duration::from_millis(200);
    for (size, may_have_arrived) in [(5, true), (64 << 20, false)] {
        post.body = vec![0; size].into();
        let error = post.once().unwrap_err();
        assert!(matches!(error.fault, Fault::Timeout(_) | Fault::SlowReader(_)), "{error}");
        assert_eq!(error.may_have_arrived, may_have_arrived);
    }
}

#[test]
fn an_answer_that_is_not_http_is_named() {
    let (address, _) = scripted(|accept| {
        let mut peer = accept();
        peer.read();
        peer.send("220 mail ready\r\n");
    });
    let error = Post::to(format!("http://{address}/")).once().unwrap_err();
    assert!(matches!(error.fault, Fault::NotHttp(_)), "{error}");
}

#[test]
fn a_line_break_never_gets_into_a_header() {
    let deaf = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut post = Post::to(format!("http://{}/", deaf.local_addr().unwrap()));
    post.headers.add("Subject", "a\r\nOther: b");
    let error = post.once().unwrap_err();
    assert!(matches!(error.fault, Fault::Request(_)) && !error.may_have_arrived, "{error}");
}

#[test]
fn a_proxy_gets_the_whole_url_and_its_credentials() {
    let (address, proxy) = scripted(|accept| {
        let mut peer = accept();
        let request = peer.read();
        peer.send(OK);
        request
    });
    let origin = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut post = Post::to(format!("http://{}/as2", origin.local_addr().unwrap()));
    post.proxy = format!("http://{address}").parse().ok();
    post.once().unwrap();
    let request = proxy.join().unwrap();
    assert!(request.head.starts_with(&format!("POST {} HTTP/1.1\r\n", post.url)));
    assert_eq!(request.header("Proxy-Authorization"), Some("Basic c2VjcmV0"));
}

#[test]
fn answers_in_chunks_and_without_a_body_leave_the_connection_usable() {
    const ANSWERS: [(&str, &str); 3] = [
        (
            "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\no\r\n1;x\r\nk\r\n0\r\n\r\n",
            "ok",
        ),
        ("HTTP/1.1 204 No Content\r\n\r\n", ""),
        ("HTTP/1.1 200\r\nContent-Length : 2\r\n\r\nok", "ok"),
    ];
    let (address, server) = scripted(|accept| {
        let mut peer = accept();
        for (answer, _) in ANSWERS {
            peer.read();
            peer.send(answer);
        }
    });
    on_reactor(async {
        let (client, post) = (Client::default(), Post::to(format!("http://{address}/")));
        for (_, body) in ANSWERS {
            let response = post.send(&client).await.unwrap();
            assert_eq!((response.ending, &response.body[..]), (Ending::Whole, body.as_bytes()));
        }
    });
    server.join().unwrap();
}

#[test]
fn a_server_that_echoes_more_than_is_kept_still_gets_the_whole_request() {
    const SIZE: usize = 32 << 20;
    let (address, server) = scripted(|accept| {
        let mut peer = accept();
        peer.read_head();
        peer.send(format!("HTTP/1.1 200 OK\r\nContent-Length: {SIZE}\r\n\r\n"));
        let mut out = peer.0.get_ref().try_clone().unwrap();
        std::io::copy(&mut (&mut peer.0).take(SIZE as u64), &mut out).unwrap()
    });
    let mut post = Post::to(format!("http://{address}/"));
    post.body = vec![0; SIZE].into();
    let response = post.once().unwrap();
    assert_eq!((response.ending, response.early), (Ending::TooLarge, false));
    assert_eq!(server.join().unwrap(), SIZE as u64);
}
