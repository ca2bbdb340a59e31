//! The two ways to run the host. They differ in where agents, data, messages and sandboxes live; all
//! that is built on those is put together here, once.

pub mod cluster;
pub mod data_dir;
pub mod git_server;
pub mod local;
mod server;

use std::sync::Arc;

use anyhow::Context;
use ax_git::Git;
use ax_models::{Models, Providers};
use ax_store::Store;
use axum::Router;
use secrecy::SecretString;
use tokio::sync::Notify;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    Limits,
    agents::Agents,
    api::{self, Api},
    auth::Keys,
    bus::Bus,
    identity::{Governance, Identities},
    internal::{self, Ipc, LiveTurns, LlmProxy, Meter},
    sandboxes::{Sandboxes, local::Checkouts},
    turn::{Pipeline, events},
    workspaces::Workspaces,
};

fn providers() -> Providers {
    let text =
        |(name, value): (std::ffi::OsString, std::ffi::OsString)| name.into_string().ok().zip(value.into_string().ok());
    Providers::from_env(std::env::vars_os().filter_map(text))
}

/// What keeps files and identities in git.
async fn git_side(store: Store, bus: Bus, git: Git, agents: &Agents, limits: Limits) -> Arc<Workspaces> {
    let identities = Identities::new(store.clone(), git.clone());
    identities.clone().follow(agents.clone()).await;
    let governance = Governance { store: store.clone(), git: git.clone(), agents: agents.clone(), identities, limits };
    Arc::new(Workspaces { store, bus, git, governance: governance.into(), limits })
}

/// What sandboxes call, and its routes.
async fn inner_side(
    workspaces: &Workspaces,
    checkouts: Option<Arc<Checkouts>>,
    agents: &Agents,
    providers: Providers,
) -> anyhow::Result<(Arc<Ipc>, Router)> {
    let (store, bus, limits) = (workspaces.store.clone(), workspaces.bus.clone(), workspaces.limits);
    let models = Arc::new(Models::new(providers, limits.model_calls()).context("setting up TLS")?);
    let live = LiveTurns::new(store.clone(), agents.clone(), limits, bus.subscribe(&events::ended()).await?);
    let meter = Meter::start(store.clone());
    let proxy = LlmProxy { models: models.clone(), live: live.clone(), meter: meter.clone(), limits };
    let ipc =
        Arc::new(Ipc { store, bus, models, live, meter, governance: workspaces.governance.clone(), checkouts, limits });
    Ok((ipc.clone(), internal::routes(ipc, proxy.into())))
}

/// What clients call, and its routes.
fn outer_side(
    ipc: &Ipc,
    workspaces: Arc<Workspaces>,
    agents: Agents,
    sandboxes: Arc<dyn Sandboxes>,
    admin_token: &SecretString,
) -> anyhow::Result<(Arc<Pipeline>, Router)> {
    let pipeline = Arc::new(Pipeline {
        store: ipc.store.clone(),
        bus: ipc.bus.clone(),
        models: ipc.models.clone(),
        live: ipc.live.clone(),
        meter: ipc.meter.clone(),
        sandboxes,
        workspaces,
        limits: ipc.limits,
        unsaved: Notify::new(),
        tasks: TaskTracker::new(),
        abort: CancellationToken::new(),
    });
    tokio::spawn(pipeline.clone().retry_saves());
    let keys = Keys::new(ipc.store.clone(), admin_token)?.into();
    Ok((pipeline.clone(), api::routes(Api { store: ipc.store.clone(), agents, keys, pipeline })))
}
