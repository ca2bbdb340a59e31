//! `ax-git-server`: the repositories of a cluster, on a volume.

use std::{net::IpAddr, path::PathBuf, time::Duration};

use anyhow::Context;
use ax_git::Server;
use secrecy::{ExposeSecret, SecretString};

use super::server::{self, Servers, Signals};

const PORT: u16 = 8083;
/// How long open transfers get to finish.
const DRAIN: Duration = Duration::from_secs(20);

/// The ax git server, as the Helm chart runs it
#[derive(Debug, clap::Parser)]
#[command(name = "ax-git-server", version)]
pub struct Options {
    /// The token with which the host calls
    #[arg(long, env = "AX_GIT_TOKEN", hide_env_values = true)]
    token: SecretString,
    /// The folder of the repositories
    #[arg(long, env = "AX_GIT_ROOT")]
    root: PathBuf,
    /// The address on which the port is opened
    #[arg(long, env = "AX_BIND_ADDRESS", default_value = "0.0.0.0")]
    bind_address: IpAddr,
}

/// Serves until told to stop.
pub async fn serve(options: Options) -> anyhow::Result<()> {
    anyhow::ensure!(!options.token.expose_secret().trim().is_empty(), "AX_GIT_TOKEN is empty");
    std::fs::create_dir_all(&options.root).with_context(|| format!("can't use {}", options.root.display()))?;
    let repositories = Server::start(options.root);
    repositories.check().await?;
    let (mut signals, servers) = (Signals::new()?, Servers::default());
    let listener = server::tcp(&std::net::SocketAddr::new(options.bind_address, PORT).to_string()).await?;
    servers.serve(listener, ax_git::http::routes(repositories, &options.token));
    tracing::info!("listening");
    signals.next().await;
    tokio::time::timeout(DRAIN, servers.close()).await.ok();
    Ok(())
}
