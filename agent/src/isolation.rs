//! A pod's proof that its NetworkPolicy is enforced.

use std::time::Duration;

use futures::future::join_all;
use tokio::{
    net::TcpStream,
    time::{sleep, timeout},
};

/// A policy drops packets silently, so this much silence counts as a refusal.
const CONNECT_LIMIT: Duration = Duration::from_millis(500);
const PAUSE: Duration = Duration::from_millis(250);
/// Some network plugins apply a policy a few seconds after the pod has started.
const TRIES: u32 = 40;
/// The host's Service spreads connections over its replicas. One alone might go to a replica that has just
/// died, whose silence would pass for the policy's.
const PROBES: usize = 16;

/// True once the probe port is closed while the internal port of the same host is open, before and
/// after. Waits for as long as the host is away, since then a closed port proves nothing.
pub(crate) async fn prove(host: &str, internal_port: u16, probe_port: u16) -> bool {
    let mut reached = 0;
    while reached < TRIES {
        if reachable(host, internal_port).await {
            if join_all((0..PROBES).map(|_| reachable(host, probe_port))).await.contains(&true) {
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
