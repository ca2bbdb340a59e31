//! Agents from the Kubernetes API. Turns read this copy, so none waits for the API server.

use ax_kubernetes::{Cache, Change, Cluster};
use ax_protocol::AgentId;
use kube::{ResourceExt, runtime::watcher};

use super::Agents;

/// Returns once every namespace has been listed.
pub(crate) async fn follow(cluster: &Cluster, agents: Agents) {
    let names = cluster.clone();
    let changed = move |change: Change<'_, ax_crds::Agent>| {
        let id = AgentId::new(names.qualify(&change.group.namespace, &change.group.name));
        if change.is_deleted { agents.remove(&id) } else { agents.put(id, change.object.clone()) }
    };
    Cache::watch(cluster, watcher::Config::default(), |agent| agent.name_any(), changed).await;
}
