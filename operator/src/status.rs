//! An Agent's status, from its pods.

use ax_crds::{Agent, AgentStatus, NETWORK_ISOLATED, READY};
use ax_protocol::sandbox::EXIT_NOT_ISOLATED;
use jiff::Timestamp;
use k8s_openapi::{
    api::core::v1::{ContainerStatus, Pod},
    apimachinery::pkg::apis::meta::v1::{Condition, Time},
};

use crate::plan::{Plan, is_ready};

/// A condition's status, reason and message.
type Verdict = (&'static str, String, String);

fn verdict(status: &'static str, reason: &str, message: impl Into<String>) -> Verdict {
    (status, reason.to_owned(), message.into())
}

pub(crate) struct Observation<'a> {
    pub(crate) plan: &'a Plan<'a>,
    pub(crate) template: &'a str,
    pub(crate) isolation_required: bool,
    /// Why the API server refused a new pod, if it did.
    pub(crate) refusal: Option<String>,
}

/// Equal to the Agent's current status unless something has changed.
pub(crate) fn status(agent: &Agent, seen: &Observation<'_>, now: Timestamp) -> AgentStatus {
    let isolated = isolation(seen);
    let ready = readiness(agent, seen, &isolated);
    let condition = |kind: &str, (status, reason, message): Verdict| {
        let before =
            agent.status.as_ref().and_then(|status| status.condition(kind)).filter(|before| before.status == status);
        Condition {
            type_: kind.into(),
            status: status.into(),
            reason,
            message,
            observed_generation: agent.metadata.generation,
            last_transition_time: before.map_or(Time(now), |before| before.last_transition_time.clone()),
        }
    };
    AgentStatus {
        observed_generation: agent.metadata.generation.unwrap_or_default(),
        template_hash: seen.template.to_owned(),
        warm: seen.plan.warm.iter().filter(|pod| is_ready(pod)).count() as u32,
        sessions: seen.plan.bound.len() as u32,
        conditions: vec![condition(READY, ready), condition(NETWORK_ISOLATED, isolated)],
    }
}

/// Only warm pods are believed when they report a failed proof: a bound one runs whatever a model wrote.
fn isolation(seen: &Observation<'_>) -> Verdict {
    let Plan { warm, bound, .. } = seen.plan;
    if !seen.isolation_required {
        verdict("Unknown", "NotRequired", "sandbox.requireNetworkIsolation is false, so nothing is checked")
    } else if warm.iter().any(|pod| !is_ready(pod) && last_exit(pod) == Some(EXIT_NOT_ISOLATED.into())) {
        let message = "a sandbox reached a port that its NetworkPolicy closes; the cluster's network plugin does not \
                       enforce policies, or another policy opens the sandboxes' egress";
        verdict("False", "PolicyNotEnforced", message)
    } else if warm.iter().chain(bound).any(|pod| is_ready(pod)) {
        verdict("True", "ProbeBlocked", "the sandboxes could not reach the host's probe port")
    } else {
        verdict("Unknown", "NotProbed", "no sandbox is running")
    }
}

fn readiness(agent: &Agent, seen: &Observation<'_>, isolated: &Verdict) -> Verdict {
    let Plan { warm, bound, .. } = seen.plan;
    let ready = |reason: &str, message: &str| {
        verdict(
            "True",
            reason,
            agent.spec.inactive_fields().map_or(message.to_owned(), |note| format!("{message}; {note}")),
        )
    };
    if isolated.0 == "False" {
        isolated.clone()
    } else if warm.iter().any(|pod| is_ready(pod)) {
        ready("SandboxWarm", "a warm sandbox is waiting")
    } else if let Some(refusal) = &seen.refusal {
        verdict("False", "PodRefused", refusal)
    } else if let Some(trouble) = warm.iter().find_map(|pod| trouble(pod)) {
        trouble
    } else if agent.spec.sandbox.warm == 0 || !bound.is_empty() {
        ready("OnDemand", "a new conversation waits for a sandbox")
    } else {
        verdict("False", "Starting", "the first sandbox is starting")
    }
}

fn container(pod: &Pod) -> Option<&ContainerStatus> {
    pod.status.as_ref()?.container_statuses.as_ref()?.iter().find(|container| container.name == "agent")
}

fn last_exit(pod: &Pod) -> Option<i32> {
    let container = container(pod)?;
    [&container.state, &container.last_state]
        .into_iter()
        .find_map(|state| Some(state.as_ref()?.terminated.as_ref()?.exit_code))
}

/// Why a pod is not starting, in the words of the scheduler or the kubelet.
fn trouble(pod: &Pod) -> Option<Verdict> {
    let status = pod.status.as_ref()?;
    let mut conditions = status.conditions.iter().flatten();
    let unscheduled = conditions.find(|condition| condition.type_ == "PodScheduled" && condition.status == "False");
    let mut containers = status.init_container_statuses.iter().flatten().chain(container(pod));
    let waiting = containers.find_map(|container| container.state.as_ref()?.waiting.as_ref());
    let (reason, message) = match (unscheduled, waiting) {
        (Some(condition), _) => (&condition.reason, &condition.message),
        (None, Some(waiting)) => (&waiting.reason, &waiting.message),
        (None, None) => (&status.reason, &status.message),
    };
    let reason = reason.as_deref().filter(|reason| !matches!(*reason, "ContainerCreating" | "PodInitializing"))?;
    Some(verdict("False", reason, message.as_deref().unwrap_or(reason)))
}
