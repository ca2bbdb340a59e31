//! The agent process: finds the host, in a pod or on a laptop, and serves it until told to stop.

use std::{env, io, path::Path, process::ExitCode};

use ax_protocol::sandbox;
use tokio::{
    net::UnixStream,
    signal::unix::{SignalKind, signal},
};

use crate::{
    bridge,
    files::{Files, Sidecar},
    ipc::{HttpIpc, SocketIpc},
    isolation, orders,
    tools::{Gateway, Toolbox},
    turn::Sandbox,
};

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("{step}: {source}")]
    Io { step: &'static str, source: io::Error },
    #[error("{} must be a URL such as http://10.0.0.1:8081", sandbox::HOST_URL_VAR)]
    HostUrl,
    #[error("this pod can reach the host's probe port, so no NetworkPolicy confines it")]
    NotIsolated,
}

fn during(step: &'static str) -> impl FnOnce(io::Error) -> Error {
    move |source| Error::Io { step, source }
}

/// Runs the agent. Call it from `main`, outside any runtime.
pub fn main() -> ExitCode {
    tracing_subscriber::fmt().json().flatten_event(true).with_span_list(false).with_writer(io::stderr).init();
    // Not the host's own, so that new files get the modes that git expects.
    rustix::process::umask(rustix::fs::Mode::WGRP | rustix::fs::Mode::WOTH);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let result = runtime.map_err(during("starting the runtime")).and_then(|runtime| {
        let result = runtime.block_on(run());
        runtime.shutdown_background();
        result
    });
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error}");
            if matches!(error, Error::NotIsolated) { sandbox::EXIT_NOT_ISOLATED.into() } else { ExitCode::FAILURE }
        }
    }
}

async fn run() -> Result<(), Error> {
    let mut terminate = signal(SignalKind::terminate()).map_err(during("listening for SIGTERM"))?;
    let serve = async {
        match env::var(sandbox::HOST_URL_VAR) {
            Ok(url) => in_pod(url.trim_end_matches('/')).await,
            Err(_) => on_laptop().await,
        }
    };
    tokio::select! {
        result = serve => result,
        _ = terminate.recv() => Ok(()),
    }
}

async fn in_pod(host_url: &str) -> Result<(), Error> {
    let url: http::Uri = host_url.parse().map_err(|_| Error::HostUrl)?;
    let (host, port) = url.host().zip(url.port_u16()).ok_or(Error::HostUrl)?;
    let required = env::var(sandbox::REQUIRE_ISOLATION_VAR).as_deref() != Ok("false");
    if required && !isolation::prove(host.trim_matches(['[', ']']), port, sandbox::PROBE_PORT).await {
        return Err(Error::NotIsolated);
    }
    let tools = toolbox(host, port)?;
    let sidecar_port = env::var(sandbox::SIDECAR_PORT_VAR).ok().and_then(|port| port.parse().ok());
    let sidecar = Sidecar::reach(sidecar_port.unwrap_or(sandbox::SIDECAR_PORT)).await;
    let ipc = HttpIpc::new(host_url);
    let token_file = Path::new(sandbox::POD_TOKEN_DIR).join(sandbox::POD_TOKEN_FILE);
    let orders = ipc.orders(token_file, sandbox::READY_FILE.into());
    orders::serve(&Sandbox::new(ipc, Files::Sidecar(sidecar), tools), orders).await;
    Ok(())
}

async fn on_laptop() -> Result<(), Error> {
    for (port, socket) in
        [(sandbox::INTERNAL_PORT, sandbox::INTERNAL_SOCKET), (sandbox::WEB_PROXY_PORT, sandbox::WEB_PROXY_SOCKET)]
    {
        bridge::start(port, socket.into()).await.map_err(during("opening a loopback bridge"))?;
    }
    let tools = toolbox(&sandbox::BRIDGE_ADDRESS.to_string(), sandbox::INTERNAL_PORT)?;
    let socket = UnixStream::connect(sandbox::IPC_SOCKET).await.map_err(during("connecting to the host"))?;
    let (ipc, orders) = SocketIpc::new(socket);
    orders::serve(&Sandbox::new(ipc, Files::Host, tools), orders).await;
    Ok(())
}

fn toolbox(host: &str, port: u16) -> Result<Toolbox, Error> {
    Toolbox::new(Path::new(sandbox::WORKSPACE), Path::new(sandbox::OUTPUT_DIR), Gateway { host: host.to_owned(), port })
        .map_err(during("opening the workspace"))
}
