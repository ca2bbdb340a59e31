//! The operator: gives each Agent its NetworkPolicy and its warm pods, and adopts the pods that
//! conversations claim. It has no database, no model key, and no port but that of its metrics.
//!
//! Pure functions decide (`pod`, `policy`, `health`, `census`, `isolation`, `plan`, `status`). `pool` acts on
//! what they say for one Agent, and `controller` runs a pool for each, while this replica is the `leader`.

mod census;
mod controller;
#[cfg(test)]
mod fixtures;
mod health;
mod isolation;
mod leader;
mod metrics;
mod plan;
mod pod;
mod policy;
mod pool;
pub mod prepare;
mod status;

use std::{
    net::{IpAddr, SocketAddr},
    sync::Arc,
};

use anyhow::Context;
use ax_kubernetes::{Cluster, Scope};
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};

use self::{leader::Election, metrics::Metrics, pod::Defaults};

const METRICS_PORT: u16 = 9090;

/// What the chart decides.
#[derive(Clone, Debug, clap::Args)]
pub struct Options {
    /// What goes into every sandbox whose Agent does not say otherwise, as JSON
    #[arg(long, env = "AX_SANDBOX_DEFAULTS", value_parser = |json: &str| serde_json::from_str::<Defaults>(json))]
    defaults: Defaults,
    /// The Service through which sandboxes reach the host
    #[arg(long, env = "AX_HOST_SERVICE", default_value = "ax-internal")]
    host_service: String,
    /// This replica's name in the Lease
    #[arg(long, env = "AX_POD_NAME")]
    pod_name: String,
    /// The address on which the port of health and metrics is opened
    #[arg(long, env = "AX_BIND_ADDRESS", default_value = "0.0.0.0")]
    bind_address: IpAddr,
    #[command(flatten)]
    scope: Scope,
}

/// Waits to become the leader, and then reconciles. Returns on SIGTERM, and fails if the lead is lost.
pub async fn run(options: Options) -> anyhow::Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let metrics = Arc::new(Metrics::default());
    let cluster = Cluster::new(metrics.client().await?, options.scope.clone(), "ax-operator");
    let address = SocketAddr::new(options.bind_address, METRICS_PORT);
    let listener = TcpListener::bind(address).await.with_context(|| format!("can't listen on {address}"))?;
    tokio::spawn(axum::serve(listener, metrics.clone().routes()).into_future());

    let mut election = Election::new(cluster.api(cluster.home()), options.pod_name.clone());
    let lead = async {
        election.win(&metrics.is_ready).await;
        tracing::info!("this replica is the leader");
        metrics.leader.set(1);
        tokio::select! {
            () = election.hold() => {}
            () = controller::run(cluster, options, metrics.clone()) => {}
        }
    };
    tokio::select! {
        () = lead => anyhow::bail!("this replica could not renew its Lease, and stops so that another can lead"),
        _ = terminate.recv() => {}
    }
    election.resign().await;
    Ok(())
}
