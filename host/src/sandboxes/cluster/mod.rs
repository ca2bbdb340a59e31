//! Sandboxes that are pods. The replica that runs a turn offers it over NATS (`dispatch`), and the replica
//! to which a pod is connected takes it for that pod (`work`). Neither waits for the Kubernetes API: the
//! store binds pod and session, and the operator is told afterwards (`claims`).

mod claims;
mod dispatch;
mod identity;
mod sidecar;
mod work;

use std::sync::Arc;

use ax_protocol::{AgentId, Failure, SandboxId, Token, TurnId};
use ax_store::Binding;
use axum::{Router, routing::post};
use futures::StreamExt;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use self::{claims::Claims, identity::Reviews};
use crate::{agents::Agents, bus::Topic, internal::Ipc, workspaces::Workspaces};

pub(crate) struct Pods {
    ipc: Arc<Ipc>,
    agents: Agents,
    nats: async_nats::Client,
    workspaces: Arc<Workspaces>,
    reviews: Reviews,
    claims: Claims,
    /// Cancelled when this replica is about to stop, so that its pods move to another.
    closing: CancellationToken,
}

impl Pods {
    pub(crate) fn start(
        ipc: Arc<Ipc>,
        workspaces: Arc<Workspaces>,
        agents: Agents,
        nats: async_nats::Client,
        kube: kube::Client,
        closing: CancellationToken,
    ) -> Arc<Self> {
        let claims = Claims::new(kube.clone(), agents.clone());
        let pods = Arc::new(Self { ipc, agents, nats, workspaces, reviews: Reviews::new(kube), claims, closing });
        let releaser = pods.clone();
        tokio::spawn(async move {
            let mut ended = std::pin::pin!(releaser.claims.ended());
            while let Some(sandbox) = ended.next().await {
                // If this fails, the session's next turn finds the pod gone and releases it then.
                if let Ok(Some(binding)) = releaser.ipc.store.release_sandbox(&sandbox).await {
                    releaser.ipc.bus.publish(&sandbox_changed(&binding.sandbox), &()).await;
                }
            }
        });
        pods
    }

    pub(crate) fn routes(self: Arc<Self>) -> Router {
        sidecar::routes().route("/internal/work", post(work::serve)).with_state(self)
    }

    async fn release(&self, sandbox: &SandboxId) -> Result<(), Failure> {
        if let Some(binding) = self.ipc.store.release_sandbox(sandbox).await? {
            self.released(binding).await;
        }
        Ok(())
    }

    async fn released(&self, binding: Binding) {
        tracing::info!(pod = %binding.sandbox, "released a sandbox");
        self.ipc.bus.publish(&sandbox_changed(&binding.sandbox), &()).await;
        self.claims.report(binding);
    }
}

/// A request to whichever replica holds a pod's connection. It is small: that replica reads the turn from the store.
#[derive(Serialize, Deserialize)]
enum Offer {
    /// Answered with the pod's name if it takes the turn, and otherwise with nothing.
    Run {
        token: Token,
    },
    Stop {
        turn: TurnId,
    },
    Save,
}

/// Offers to any one warm pod that was made from `template`.
fn pool_subject(agent: &AgentId, template: &str) -> String {
    format!("ax.pool.{agent}.{template}")
}

/// Offers to one pod.
fn sandbox_subject(sandbox: &SandboxId) -> String {
    format!("ax.sandbox.{sandbox}.offers")
}

/// A warm pod has joined the agent's pool.
fn pool_changed(agent: &AgentId) -> Topic<()> {
    Topic::new(format!("ax.agent.{agent}.changed"))
}

/// A bound pod has connected again, or has been released.
fn sandbox_changed(sandbox: &SandboxId) -> Topic<()> {
    Topic::new(format!("ax.sandbox.{sandbox}.changed"))
}
