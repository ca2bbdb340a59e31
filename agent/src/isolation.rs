//! A pod's proof that its NetworkPolicy is enforced.

use std::time::Duration;

use tokio::{
    net::TcpStream,
    time::{sleep, timeout},
};

/// A policy drops packets silently, so this much silence counts as a refusal.
const CONNECT_LIMIT: Duration = Duration::from_millis(500);
const PAUSE: Duration = Duration::from_millis(250);
/// Some network plugins apply a policy a few seconds after the pod has started.
const TRIES: u32 = 40;

/// True once the probe port is closed while the internal port of the same host is open, before and
/// after. Waits for as long as the host is away, since then a closed port proves nothing.
pub(crate) async fn prove(host: &str, internal_port: u16, probe_port: u16) -> bool {
    let mut reached = 0;
    while reached < TRIES {
        if reachable(host, internal_port).await {
            if reachable(host, probe_port).await {
                reached += 1;
            } else if reachable(host, internal_port).await {
                return true;
            }
        }
        sleep(PAUSE).await;
    }
    false
}

async fn reachable(host: &str, port: u16) -> bool {
    matches!(timeout(CONNECT_LIMIT, TcpStream::connect((host, port))).await, Ok(Ok(_)))
}
