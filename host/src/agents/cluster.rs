//! Agents from the Kubernetes API. Turns read this copy, so none waits for the API server.

use ax_protocol::AgentId;
use futures::StreamExt;
use kube::{
    Api, ResourceExt,
    core::DeserializeGuard,
    runtime::{WatchStreamExt, watcher},
};

use super::Agents;

/// Returns once the first full list has arrived.
pub(crate) async fn follow(client: kube::Client, agents: Agents) {
    let mut listed = agents.changes();
    // The guard keeps one unreadable Agent from failing the list of all.
    let api: Api<DeserializeGuard<ax_crds::Agent>> = Api::default_namespaced(client);
    let mut events = watcher(api, watcher::Config::default()).default_backoff().boxed();
    tokio::spawn(async move {
        let mut list = Vec::new();
        while let Some(event) = events.next().await {
            match event {
                Ok(watcher::Event::Init) => list.clear(),
                Ok(watcher::Event::InitApply(agent)) => list.extend(readable(agent)),
                Ok(watcher::Event::InitDone) => agents.replace(list.drain(..)),
                Ok(watcher::Event::Apply(agent)) => {
                    let id = AgentId::new(agent.name_any());
                    readable(agent).map_or_else(|| agents.remove(&id), |agent| agents.put(agent));
                }
                Ok(watcher::Event::Delete(agent)) => agents.remove(&AgentId::new(agent.name_any())),
                Err(error) => tracing::warn!("watching Agents: {error}"),
            }
        }
    });
    listed.changed().await.ok();
}

fn readable(agent: DeserializeGuard<ax_crds::Agent>) -> Option<ax_crds::Agent> {
    agent.0.inspect_err(|invalid| tracing::error!(agent = invalid.metadata.name, "unreadable Agent: {invalid}")).ok()
}
