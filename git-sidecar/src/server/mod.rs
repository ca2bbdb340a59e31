//! The sidecar of a sandbox pod: the only container that has the git directories and a token for them.
//!
//! Anything in the pod can call its routes, so they take no instructions. They only prompt it to ask the
//! host what is due, and tell the caller nothing of the repositories.

mod host;

use std::{io, net::Ipv4Addr, path::Path, process::ExitCode, sync::Arc, time::Duration};

use ax_protocol::{Code, ipc::Pull, sandbox};
use axum::{
    Json, Router,
    extract::{Query, State},
    http::StatusCode,
    routing::{get, post},
};
use serde_json::{Value, json};
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};

use self::host::HttpHost;
use crate::{
    Keeper, Origin, Places,
    git::{Remote, Repo},
};

const RETRY: Duration = Duration::from_secs(1);

/// Runs the sidecar. Call it from `main`, outside any runtime.
pub fn main() -> ExitCode {
    tracing_subscriber::fmt().json().flatten_event(true).with_span_list(false).with_writer(io::stderr).init();
    match tokio::runtime::Builder::new_current_thread().enable_all().build().and_then(|runtime| runtime.block_on(run()))
    {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error}");
            ExitCode::FAILURE
        }
    }
}

async fn run() -> io::Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let variable = |name: &str| std::env::var(name).map_err(|_| io::Error::other(format!("{name} is not set")));
    let (host_url, git_dir) = (variable(sandbox::HOST_URL_VAR)?, Path::new(sandbox::GIT_DIR));
    let port: u16 = variable(sandbox::SIDECAR_PORT_VAR)?.parse().map_err(io::Error::other)?;
    let token_file = Path::new(sandbox::POD_TOKEN_DIR).join(sandbox::POD_TOKEN_FILE);
    for name in ["workspace.git", "agent.git"] {
        // While the pod is warm, so that no turn waits for it.
        Repo::scratch(git_dir.join(name)).create().map_err(io::Error::other)?;
    }
    let origin =
        |url: String, name: &str| Origin::Remote(Remote { url, token_file: token_file.clone() }, git_dir.join(name));
    let places = Places {
        tree: sandbox::WORKSPACE.into(),
        owner: None,
        state: git_dir.to_owned(),
        workspace: origin(variable(sandbox::WORKSPACE_REPO_VAR)?, "workspace.git"),
        agent: origin(format!("{host_url}/internal/git/agent.git"), "agent.git"),
    };
    let keeper = Keeper::new(HttpHost::new(host_url, token_file), places);
    let routes = Router::new()
        .route("/health", get(async || Json(json!({"ok": true}))))
        .route("/pull", post(pull))
        .route("/turn-complete", post(turn_complete))
        .with_state(keeper.clone());
    tokio::select! {
        served = axum::serve(TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?, routes) => served?,
        _ = terminate.recv() => {}
    }
    // The kubelet sends SIGTERM once the agent's container has ended, and SIGKILL when the pod's time is up.
    while let Err(failure) = keeper.close().await {
        if failure.code == Code::Forbidden {
            return Err(io::Error::other(failure.message));
        }
        tracing::warn!("the last save has failed, and is tried again: {failure}");
        tokio::time::sleep(RETRY).await;
    }
    Ok(())
}

async fn pull(State(keeper): State<Arc<Keeper<HttpHost>>>, Query(Pull { early }): Query<Pull>) -> Json<Value> {
    Json(json!(keeper.pull(early).await))
}

async fn turn_complete(State(keeper): State<Arc<Keeper<HttpHost>>>) -> (StatusCode, Json<Value>) {
    match keeper.save_due().await {
        Ok(()) => (StatusCode::OK, Json(json!({"ok": true}))),
        Err(failure) if failure.code == Code::Conflict => {
            (StatusCode::CONFLICT, Json(json!({"ok": false, "error": failure.message})))
        }
        Err(_) => (StatusCode::SERVICE_UNAVAILABLE, Json(json!({"ok": false, "error": "the files were not saved"}))),
    }
}
