//! Session objects, through which the operator learns that a pod is wanted, bound or released. They are
//! written in the background, so no turn waits for them. The steward makes good any write that is lost.

use std::{
    collections::{HashMap, hash_map::Entry},
    time::{Duration, Instant},
};

use ax_crds::{ObjectName, Session, SessionSpec};
use ax_kubernetes::Cluster;
use ax_protocol::{AgentId, SandboxId, TurnId};
use ax_store::Binding;
use kube::{
    Resource, ResourceExt,
    api::{Patch, PatchParams},
};
use parking_lot::Mutex;

use crate::agents::Agents;

const PAUSES: [Duration; 3] = [Duration::from_secs(1), Duration::from_secs(4), Duration::from_secs(15)];
const REPEAT: Duration = Duration::from_secs(5);

/// Named after the turn that made the claim, so that a conversation's next sandbox gets a new object.
pub(crate) fn name(agent: &AgentId, turn: &TurnId) -> String {
    format!("{}-{:.20}", agent.as_str().rsplit('/').next().unwrap_or_default(), turn.as_str())
}

pub(crate) struct Claims {
    cluster: Cluster,
    agents: Agents,
    repeated: Mutex<HashMap<SandboxId, Instant>>,
}

impl Claims {
    pub(super) fn new(cluster: Cluster, agents: Agents) -> Self {
        Self { cluster, agents, repeated: Mutex::default() }
    }

    pub(super) fn demand(&self, agent: &AgentId, turn: &TurnId) {
        self.apply("ax-host-demand", agent, &name(agent, turn), SessionSpec::default());
    }

    pub(super) fn report(&self, binding: &Binding) {
        let pod = Some(ObjectName(self.cluster.locate(binding.sandbox.as_str()).1.to_owned()));
        let released = binding.session.is_none();
        let manager = if released { "ax-host-release" } else { "ax-host" };
        self.apply(manager, &binding.agent, &binding.claim, SessionSpec { pod, released, ..SessionSpec::default() });
    }

    /// Reports what should have been reported already, and is seen not to have had its effect. It is not sent
    /// again and again, however often that is seen.
    pub(crate) fn repeat(&self, binding: &Binding) {
        let mut repeated = self.repeated.lock();
        repeated.retain(|_, at| at.elapsed() < REPEAT);
        if let Entry::Vacant(entry) = repeated.entry(binding.sandbox.clone()) {
            entry.insert(Instant::now());
            self.report(binding);
        }
    }

    /// Each step has a manager of its own, so that one which arrives late does not undo the next.
    fn apply(&self, manager: &str, agent: &AgentId, name: &str, spec: SessionSpec) {
        // A deleted Agent takes its pods with it.
        let Ok(agent) = self.agents.get(agent) else { return };
        let mut session = Session::new(name, SessionSpec { agent: ObjectName(agent.resource.name_any()), ..spec });
        session.metadata.owner_references = agent.resource.owner_ref(&()).map(|owner| vec![owner]);
        let api = self.cluster.api::<Session>(&agent.resource.namespace().unwrap_or_default());
        let params = PatchParams::apply(manager).force();
        tokio::spawn(async move {
            for pause in PAUSES {
                let Err(error) = api.patch(&session.name_any(), &params, &Patch::Apply(&session)).await else { return };
                tracing::warn!(session = session.name_any(), "writing a Session: {error}");
                tokio::time::sleep(pause).await;
            }
        });
    }
}
