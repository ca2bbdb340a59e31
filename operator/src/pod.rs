//! A sandbox pod: no credential but its own name, no DNS, and the `restricted` Pod Security level.

use std::net::{IpAddr, SocketAddr};

use ax_crds::{
    Agent,
    pods::{AGENT_LABEL, PodName, SERVICE_ACCOUNT, STATE_LABEL, WARM},
};
use ax_protocol::sandbox;
use kube::{Resource, ResourceExt};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::Options;

/// The user `agent` of Dockerfile.agent.
const UID: u32 = 1000;

/// The spec of an Agent's pods. It holds nothing of the Agent but `spec.sandbox`, so that an edit to
/// instructions or models replaces no pod.
pub(crate) struct Template {
    spec: Value,
    pub(crate) hash: String,
}

impl Template {
    /// `host` is an address, not a name, since a sandbox can resolve none.
    pub(crate) fn new(agent: &Agent, options: &Options, host: IpAddr) -> Self {
        let settings = &agent.spec.sandbox;
        let spec = json!({
            "serviceAccountName": SERVICE_ACCOUNT,
            "automountServiceAccountToken": false,
            "enableServiceLinks": false,
            "dnsPolicy": "None",
            "dnsConfig": {"nameservers": ["127.0.0.1"]},
            // A container that is killed for its memory comes back to the same files and session.
            "restartPolicy": "Always",
            "terminationGracePeriodSeconds": 5,
            "runtimeClassName": settings.runtime_class_name,
            "nodeSelector": settings.node_selector,
            "tolerations": settings.tolerations,
            "imagePullSecrets": settings.image_pull_secrets,
            "securityContext": {
                "runAsNonRoot": true,
                "runAsUser": UID,
                "runAsGroup": UID,
                "fsGroup": UID,
                "seccompProfile": {"type": "RuntimeDefault"},
            },
            "containers": [container(agent, options, host)],
            "volumes": [
                {"name": "workspace", "emptyDir": {"sizeLimit": "2Gi"}},
                {"name": "home", "emptyDir": {"sizeLimit": "1Gi"}},
                {"name": "tmp", "emptyDir": {"sizeLimit": "1Gi"}},
                {"name": "identity", "projected": {"sources": [{"serviceAccountToken": {
                    "audience": sandbox::POD_TOKEN_AUDIENCE,
                    "path": sandbox::POD_TOKEN_FILE,
                    "expirationSeconds": 3600,
                }}]}},
            ],
        });
        Self { hash: hex::encode(&Sha256::digest(spec.to_string())[..4]), spec }
    }

    pub(crate) fn warm_pod(&self, agent: &Agent, suffix: &str) -> Value {
        let name = agent.name_any();
        json!({
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {
                "name": PodName { agent: &name, template: &self.hash, suffix }.to_string(),
                "labels": {AGENT_LABEL: name, STATE_LABEL: WARM},
                "ownerReferences": [agent.controller_owner_ref(&())],
            },
            "spec": self.spec,
        })
    }
}

fn container(agent: &Agent, options: &Options, host: IpAddr) -> Value {
    let settings = &agent.spec.sandbox;
    let host_url = format!("http://{}", SocketAddr::new(host, sandbox::INTERNAL_PORT));
    let usual = json!({"requests": {"cpu": "20m", "memory": "64Mi"}, "limits": {"memory": "1Gi"}});
    json!({
        "name": "agent",
        "image": settings.image.as_ref().unwrap_or(&options.agent_image),
        "imagePullPolicy": settings.image.is_none().then_some(&options.agent_pull_policy),
        "env": [
            {"name": sandbox::HOST_URL_VAR, "value": host_url},
            {"name": sandbox::REQUIRE_ISOLATION_VAR, "value": options.require_network_isolation.to_string()},
        ],
        "resources": settings.resources.as_ref().map_or(usual, |resources| json!(resources)),
        "securityContext": {
            "allowPrivilegeEscalation": false,
            "readOnlyRootFilesystem": true,
            "capabilities": {"drop": ["ALL"]},
        },
        // Unlike a readiness probe, this one stops once it has passed, so a warm pod costs no CPU.
        "startupProbe": {
            "exec": {"command": ["test", "-e", sandbox::READY_FILE]},
            "periodSeconds": 1,
            "timeoutSeconds": 5,
            "failureThreshold": 600,
        },
        "volumeMounts": [
            {"name": "workspace", "mountPath": sandbox::WORKSPACE},
            {"name": "home", "mountPath": sandbox::HOME},
            {"name": "tmp", "mountPath": "/tmp"},
            {"name": "identity", "mountPath": sandbox::POD_TOKEN_DIR, "readOnly": true},
        ],
    })
}
