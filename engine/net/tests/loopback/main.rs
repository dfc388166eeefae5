//! The server and the client, each against plain blocking sockets on loopback.

mod client;
mod limits;

mod server;
mod support;
mod tls;
