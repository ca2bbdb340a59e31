//! The two ways to run the host. They differ in where agents, data, messages and sandboxes live; all
//! that is built on those is put together here, once.

pub mod cluster;
pub mod data_dir;
pub mod local;
mod server;

use std::sync::Arc;

use anyhow::Context;
use ax_models::{Models, Providers};
use ax_store::Store;
use axum::Router;
use secrecy::SecretString;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    Limits,
    agents::Agents,
    api::{self, Api},
    auth::Keys,
    bus::Bus,
    internal::{self, Ipc, LiveTurns, LlmProxy, Meter},
    sandboxes::Sandboxes,
    turn::{Pipeline, events},
};

fn providers() -> Providers {
    let text =
        |(name, value): (std::ffi::OsString, std::ffi::OsString)| name.into_string().ok().zip(value.into_string().ok());
    Providers::from_env(std::env::vars_os().filter_map(text))
}

/// What sandboxes call, and its routes.
async fn inner_side(
    store: Store,
    bus: Bus,
    agents: &Agents,
    providers: Providers,
    limits: Limits,
) -> anyhow::Result<(Arc<Ipc>, Router)> {
    let models = Arc::new(Models::new(providers, limits.model_calls()).context("setting up TLS")?);
    let live =
        LiveTurns::new(store.clone(), agents.clone(), models.clone(), limits, bus.subscribe(&events::ended()).await?);
    let meter = Meter::start(store.clone());
    let proxy = LlmProxy { models: models.clone(), live: live.clone(), meter: meter.clone(), limits };
    let ipc = Arc::new(Ipc { store, bus, models, live, meter, limits });
    Ok((ipc.clone(), internal::routes(ipc, proxy.into())))
}

/// What clients call, and its routes.
fn outer_side(
    ipc: &Ipc,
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
        limits: ipc.limits,

        tasks: TaskTracker::new(),
        abort: CancellationToken::new(),
    });
    let keys = Keys::new(ipc.store.clone(), admin_token)?.into();
    Ok((pipeline.clone(), api::routes(Api { store: ipc.store.clone(), agents, keys, pipeline })))
}
