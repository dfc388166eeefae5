//! The server and the client, each against plain blocking sockets on loopback.

mod client;
mod limits;
mod pool;
mod server;
mod support;
mod tls;
