//! Sandboxes that are pods. The replica that runs a turn offers it over NATS (`dispatch`), and the replica
//! to which a pod is connected takes it for that pod (`work`). Neither waits for the Kubernetes API: the
//! store binds pod and session, and the operator is told afterwards (`claims`).

pub(crate) mod claims;
mod dispatch;
mod identity;
mod offer;
mod sidecar;
mod work;

use std::{sync::Arc, time::Duration};

use ax_git::{RepoId, ops::Head};
use ax_kubernetes::Cluster;
use ax_protocol::{AgentId, Failure, SandboxId};
use ax_store::Binding;
use axum::{Router, routing::post};
use tokio_util::sync::CancellationToken;

pub(crate) use self::dispatch::cause_of_wait;
use self::{claims::Claims, identity::Reviews, offer::Offer};
use crate::{agents::Agents, bus::Topic, internal::Ipc, workspaces::Workspaces};

/// How long the git server gets to show that it is there.
const GIT_CHECK: Duration = Duration::from_secs(2);

pub(crate) struct Pods {
    pub(crate) claims: Claims,
    ipc: Arc<Ipc>,
    agents: Agents,
    nats: async_nats::Client,
    workspaces: Arc<Workspaces>,
    reviews: Reviews,
    /// Cancelled when this replica is about to stop, so that its pods move to another.
    closing: CancellationToken,
}

impl Pods {
    pub(crate) fn new(
        ipc: Arc<Ipc>,
        workspaces: Arc<Workspaces>,
        agents: Agents,
        nats: async_nats::Client,
        cluster: Cluster,
        closing: CancellationToken,
    ) -> Arc<Self> {
        let claims = Claims::new(cluster.clone(), agents.clone());
        Arc::new(Self { ipc, agents, nats, workspaces, reviews: Reviews::new(cluster), claims, closing })
    }

    pub(crate) fn routes(self: Arc<Self>) -> Router {
        sidecar::routes().route("/internal/work", post(work::serve)).with_state(self)
    }

    /// Whether the git server is there for a pod that has files to save.
    pub(crate) async fn can_save(&self, agent: &AgentId) -> bool {
        let repo = RepoId::of_agent(agent);
        matches!(tokio::time::timeout(GIT_CHECK, self.workspaces.git.run(&repo, Head)).await, Ok(Ok(_)))
    }

    pub(crate) async fn ask_to_save(&self, sandbox: &SandboxId) {
        self.tell(sandbox, &Offer::Save).await;
    }

    /// Ends a sandbox whatever it is doing. It saves once more as it ends.
    pub(crate) async fn release(&self, sandbox: &SandboxId) -> Result<(), Failure> {
        if let Some(binding) = self.ipc.store.release_sandbox(sandbox).await? {
            self.released(binding).await;
        }
        Ok(())
    }

    pub(crate) async fn release_if_parting(&self, sandbox: &SandboxId) -> Result<(), Failure> {
        if let Some(binding) = self.ipc.store.release_if_parting(sandbox).await? {
            self.released(binding).await;
        }
        Ok(())
    }

    /// For a Session that has been deleted: by the operator because its pod is gone, or by a person.
    pub(crate) async fn release_claim(&self, sandbox: &SandboxId, claim: &str) -> Result<(), Failure> {
        let binding = self.ipc.store.binding(sandbox).await?;
        if binding.is_some_and(|binding| binding.claim == claim)
            && self.ipc.store.release_sandbox(sandbox).await?.is_some()
        {
            self.ipc.bus.publish(&offer::sandbox_changed(sandbox), &()).await;
        }
        Ok(())
    }

    async fn released(&self, binding: Binding) {
        tracing::info!(pod = %binding.sandbox, "released a sandbox");
        self.ipc.bus.publish(&offer::sandbox_changed(&binding.sandbox), &()).await;
        self.claims.report(&binding);
    }

    async fn tell(&self, sandbox: &SandboxId, offer: &Offer) {
        self.ipc.bus.publish(&Topic::new(offer::sandbox_subject(sandbox)), offer).await;
    }
}
