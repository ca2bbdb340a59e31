//! `ax-host`: one replica of the host in a cluster, with PostgreSQL, NATS, and sandboxes that are pods.

use std::time::Duration;

use anyhow::Context;
use ax_git::Git;
use ax_kubernetes::{Cluster, Scope};
use ax_protocol::sandbox::{INTERNAL_PORT, PROBE_PORT};
use ax_store::Store;
use axum::Router;
use secrecy::{ExposeSecret, SecretString};

use super::server::{self, Servers, Signals};
use crate::{
    Limits,
    agents::{self, Agents},
    bus::{self, Bus},
    sandboxes::cluster::Pods,
    steward::{
        Steward,
        providers::{self, ProviderSecret},
    },
};

const PUBLIC_PORT: u16 = 8080;
/// The chart starts the database and NATS together with the host, which waits this long for each.
const START_TRIES: u32 = 120;
const START_PAUSE: Duration = Duration::from_secs(1);

/// The ax host, as the Helm chart runs it
#[derive(Debug, clap::Parser)]
#[command(name = "ax-host", version)]
pub struct Options {
    /// The admin's bearer token
    #[arg(long, env = "AX_ADMIN_TOKEN", hide_env_values = true)]
    admin_token: SecretString,
    /// A PostgreSQL URL
    #[arg(long, env = "AX_DATABASE_URL", hide_env_values = true)]
    database_url: SecretString,
    /// A NATS URL
    #[arg(long, env = "AX_NATS_URL", hide_env_values = true)]
    nats_url: SecretString,
    /// The git server's URL
    #[arg(long, env = "AX_GIT_URL")]
    git_url: String,
    /// The token that the git server expects
    #[arg(long, env = "AX_GIT_TOKEN", hide_env_values = true)]
    git_token: SecretString,
    /// The address on which every port is opened
    #[arg(long, env = "AX_BIND_ADDRESS", default_value = "0.0.0.0")]
    bind_address: std::net::IpAddr,
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    providers: providers::Options,
    #[command(flatten)]
    limits: Limits,
}

/// Serves until told to stop.
pub async fn serve(options: Options) -> anyhow::Result<()> {
    let store =
        patiently("PostgreSQL", async || Ok(Store::postgres(options.database_url.expose_secret()).await?)).await?;
    let nats = patiently("NATS", async || bus::connect_nats(options.nats_url.expose_secret()).await).await?;
    let kube = kube::Client::try_default().await.context("can't reach Kubernetes; on one machine, use `ax serve`")?;
    let (cluster, agents) = (Cluster::new(kube, options.scope, "ax-host"), Agents::default());
    agents::cluster::follow(&cluster, agents.clone()).await;

    let signals = Signals::new()?;
    let (internal, public) = (Servers::default(), Servers::default());
    let git = Git::remote(&options.git_url, options.git_token).context("setting up the git server's client")?;
    let workspaces = super::git_side(store, Bus::Nats(nats.clone()), git, &agents, options.limits).await;
    let (ipc, turn_routes) = super::inner_side(&workspaces, None, &agents, super::providers()).await?;
    let secret = ProviderSecret::follow(&cluster, options.providers, ipc.models.clone()).await;
    let closing = internal.closing.clone();
    let pods = Pods::new(ipc.clone(), workspaces.clone(), agents.clone(), nats, cluster.clone(), closing);
    let (pipeline, routes) = super::outer_side(&ipc, workspaces, agents.clone(), pods.clone(), &options.admin_token)?;
    tokio::spawn(pipeline.clone().sweep());
    let steward = Steward::new(cluster, agents, pods.clone(), pipeline.clone(), secret).await;

    let listen =
        async |port: u16| server::tcp(&std::net::SocketAddr::new(options.bind_address, port).to_string()).await;
    // The probe port opens first: a closed one would look to a pod like proof of isolation.
    internal.serve(listen(PROBE_PORT).await?, Router::new());
    internal.serve_with_peers(listen(INTERNAL_PORT).await?, turn_routes.merge(pods.routes()));
    public.serve(listen(PUBLIC_PORT).await?, routes);
    tracing::info!("listening");
    let steward = tokio::spawn(steward.run(public.closing.clone()));
    server::drain_on_signal(signals, &pipeline, public, internal).await;
    tokio::time::timeout(START_PAUSE, steward).await.ok();
    Ok(())
}

async fn patiently<T>(what: &str, connect: impl AsyncFn() -> anyhow::Result<T>) -> anyhow::Result<T> {
    for _ in 1..START_TRIES {
        match connect().await {
            Ok(connection) => return Ok(connection),
            Err(error) => tracing::warn!("waiting for {what}: {error}"),
        }
        tokio::time::sleep(START_PAUSE).await;
    }
    connect().await.with_context(|| format!("can't use {what}"))
}
