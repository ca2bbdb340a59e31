//! An Agent's NetworkPolicy: nothing comes in, and only the host's internal port can be reached.

use ax_crds::{Agent, pods::AGENT_LABEL};
use ax_protocol::sandbox::INTERNAL_PORT;
use kube::{Resource, ResourceExt};
use serde_json::{Value, json};

pub(crate) fn name(agent: &Agent) -> String {
    format!("ax-agent-{}", agent.name_any())
}

pub(crate) fn build(agent: &Agent) -> Value {
    let host = json!({"app.kubernetes.io/name": "ax", "app.kubernetes.io/component": "host"});
    json!({
        "apiVersion": "networking.k8s.io/v1",
        "kind": "NetworkPolicy",
        "metadata": {
            "name": name(agent),
            "labels": {AGENT_LABEL: agent.name_any()},
            "ownerReferences": [agent.controller_owner_ref(&())],
        },
        "spec": {
            "podSelector": {"matchLabels": {AGENT_LABEL: agent.name_any()}},
            "policyTypes": ["Ingress", "Egress"],
            "egress": [{
                "to": [{"podSelector": {"matchLabels": host}}],
                "ports": [{"protocol": "TCP", "port": INTERNAL_PORT}],
            }],
        },
    })
}
