//! Session objects, through which the operator learns that a pod is wanted, bound or released.
//! They are written in the background: no turn waits for them.

use std::time::Duration;

use ax_crds::{Session, SessionSpec};
use ax_protocol::{AgentId, SandboxId};
use ax_store::{Binding, Store};
use futures::{Stream, StreamExt};
use kube::{
    Api, Resource, ResourceExt,
    api::{DeleteParams, Patch, PatchParams, PostParams},
    runtime::{WatchStreamExt, watcher},
};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{agents::Agents, internal::LiveTurn};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// Named after the turn that made the claim, so that a conversation's next sandbox gets a new object.
pub(super) fn name(turn: &LiveTurn) -> String {
    format!("{}-{:.20}", turn.agent.id, turn.id.as_str())
}

pub(super) struct Claims {
    api: Api<Session>,
    agents: Agents,
}

/// A Pending Session. Dropping this withdraws it, unless a pod has taken it in the meantime.
pub(super) struct Demand {
    _withdraw: DropGuard,
}

impl Claims {
    pub(super) fn new(kube: kube::Client, agents: Agents) -> Self {
        Self { api: Api::default_namespaced(kube), agents }
    }

    pub(super) fn demand(&self, turn: &LiveTurn, store: Store) -> Demand {
        let (api, session, over) = (self.api.clone(), turn.session.clone(), CancellationToken::new());
        let object = self.object(&name(turn), &turn.agent.id, None, false);
        let demand = Demand { _withdraw: over.clone().drop_guard() };
        tokio::spawn(async move {
            retry("asking for a pod", || async { api.create(&PostParams::default(), &object).await.map(drop) }).await;
            over.cancelled().await;
            let name = object.name_any();
            if store.binding_of(&session).await.is_ok_and(|binding| binding.is_none_or(|binding| binding.claim != name))
            {
                retry("withdrawing a claim", || async { api.delete(&name, &DeleteParams::default()).await.map(drop) })
                    .await;
            }
        });
        demand
    }

    pub(super) fn report(&self, binding: Binding) {
        let released = binding.session.is_none();
        let object = self.object(&binding.claim, &binding.agent, Some(binding.sandbox.to_string()), released);
        // With a manager of its own, `released` survives a late report of the binding.
        let params = PatchParams::apply(if released { "ax-host-release" } else { "ax-host" }).force();
        let api = self.api.clone();
        tokio::spawn(async move {
            retry("reporting a binding", || async {
                api.patch(&binding.claim, &params, &Patch::Apply(&object)).await.map(drop)
            })
            .await;
        });
    }

    pub(super) async fn is_gone(&self, claim: &str) -> bool {
        matches!(self.api.get_opt(claim).await, Ok(None))
    }

    /// The pods whose Sessions are deleted: by the operator because the pod is gone, or by a person.
    pub(super) fn ended(&self) -> impl Stream<Item = SandboxId> + use<> {
        watcher(self.api.clone(), watcher::Config::default()).default_backoff().filter_map(|event| async {
            match event.inspect_err(|error| tracing::warn!("watching Sessions: {error}")) {
                Ok(watcher::Event::Delete(session)) => session.spec.pod.map(SandboxId::new),
                _ => None,
            }
        })
    }

    fn object(&self, name: &str, agent: &AgentId, pod: Option<String>, released: bool) -> Session {
        let mut session = Session::new(name, SessionSpec { agent: agent.to_string(), prompt: None, pod, released });
        let owner = self.agents.get(agent).ok().and_then(|agent| agent.resource.owner_ref(&()));
        session.metadata.owner_references = owner.map(|owner| vec![owner]);
        session
    }
}

/// Goes on until it works, since the operator would otherwise miscount the pods. Finding the object
/// already there, or already gone, counts as success.
async fn retry<F: Future<Output = kube::Result<()>>>(what: &str, call: impl Fn() -> F) {
    let mut pause = FIRST_PAUSE;
    loop {
        match call().await {
            Ok(()) => return,
            Err(kube::Error::Api(status)) if matches!(status.code, 404 | 409) => return,
            Err(error) => tracing::warn!("{what}: {error}"),
        }
        tokio::time::sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}
