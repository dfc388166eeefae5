//! The load balancer in front of the nodes' AS2 receivers.

use std::net::SocketAddr;

use tokio::net::{TcpListener, TcpStream};

/// Gives each connection to the next node in turn that accepts it.
pub async fn serve<const NODES: usize>(listener: TcpListener, mut nodes: [SocketAddr; NODES]) {
    while let Ok((mut client, _)) = listener.accept().await {
        nodes.rotate_left(1);
        tokio::spawn(async move {
            if let Ok(mut node) = TcpStream::connect(&nodes[..]).await {
                // If the node dies, the partner sees its connection close and tries again.
                let _ = tokio::io::copy_bidirectional(&mut client, &mut node).await;
            }
        });
    }
}
