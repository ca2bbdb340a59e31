//! Carries loopback TCP to a Unix socket, so that ordinary clients reach the host without a network.

use std::{io, path::PathBuf, time::Duration};

use ax_protocol::sandbox::BRIDGE_ADDRESS;
use tokio::net::{TcpListener, TcpStream, UnixStream};

const UP_BYTES: usize = 16 << 10;
const DOWN_BYTES: usize = 64 << 10;

pub(crate) async fn start(port: u16, socket: PathBuf) -> io::Result<()> {
    let listener = TcpListener::bind((BRIDGE_ADDRESS, port)).await?;
    tokio::spawn(async move {
        loop {
            match listener.accept().await {
                Ok((client, _)) => drop(tokio::spawn(carry(client, socket.clone()))),
                // Out of descriptors, most likely. Trying again at once would spin.
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        }
    });
    Ok(())
}

async fn carry(mut client: TcpStream, socket: PathBuf) -> io::Result<()> {
    client.set_nodelay(true)?;
    let mut host = UnixStream::connect(socket).await?;
    tokio::io::copy_bidirectional_with_sizes(&mut client, &mut host, UP_BYTES, DOWN_BYTES).await.map(drop)
}
