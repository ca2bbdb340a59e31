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
/// How long the sidecar may go on trying to save once the pod is deleted. A pod ends as soon as it has.
const LAST_SAVE_SECS: u32 = 600;

/// The spec of an Agent's pods. It holds nothing of the Agent but `spec.sandbox`, so that an edit to
/// instructions or models replaces no pod.
pub(crate) struct Template {
    spec: Value,
    pub(crate) hash: String,
}

impl Template {
    /// `host` is an address, not a name, since a sandbox can resolve none.
    pub(crate) fn new(agent: &Agent, options: &Options, host: IpAddr) -> Self {
        let (settings, host_url) =
            (&agent.spec.sandbox, format!("http://{}", SocketAddr::new(host, sandbox::INTERNAL_PORT)));
        let spec = json!({
            "serviceAccountName": SERVICE_ACCOUNT,
            "automountServiceAccountToken": false,
            "enableServiceLinks": false,
            "dnsPolicy": "None",
            "dnsConfig": {"nameservers": ["127.0.0.1"]},
            // A container that is killed for its memory comes back to the same files and session.
            "restartPolicy": "Always",
            "terminationGracePeriodSeconds": LAST_SAVE_SECS,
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
            "initContainers": [sidecar(options, &host_url)],
            "containers": [container(agent, options, &host_url)],
            "volumes": [
                // Going over one of these evicts the pod, so they leave room for what is not saved.
                {"name": "workspace", "emptyDir": {"sizeLimit": "8Gi"}},
                {"name": "git", "emptyDir": {"sizeLimit": "16Gi"}},
                {"name": "home", "emptyDir": {"sizeLimit": "1Gi"}},
                {"name": "tmp", "emptyDir": {"sizeLimit": "1Gi"}},
                token("identity", sandbox::POD_TOKEN_AUDIENCE),
                token("git-identity", sandbox::GIT_TOKEN_AUDIENCE),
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

fn token(volume: &str, audience: &str) -> Value {
    let token = json!({"audience": audience, "path": sandbox::POD_TOKEN_FILE, "expirationSeconds": 3600});
    json!({"name": volume, "projected": {"sources": [{"serviceAccountToken": token}]}})
}

fn restricted() -> Value {
    json!({"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": {"drop": ["ALL"]}})
}

/// A native sidecar: it is stopped after the agent's container, and so sees the files as they were left.
/// It is trusted, so it runs the chart's image even where the Agent names its own.
fn sidecar(options: &Options, host_url: &str) -> Value {
    json!({
        "name": "git-sidecar",
        "restartPolicy": "Always",
        "image": options.agent_image,
        "imagePullPolicy": options.agent_pull_policy,
        "command": ["tini", "--", "ax-git-sidecar"],
        "workingDir": "/",
        "env": [
            {"name": sandbox::HOST_URL_VAR, "value": host_url},
            {"name": sandbox::WORKSPACE_REPO_VAR, "value": format!("{host_url}/internal/git/workspace.git")},
            {"name": sandbox::SIDECAR_PORT_VAR, "value": sandbox::SIDECAR_PORT.to_string()},
        ],
        "resources": {"requests": {"cpu": "5m", "memory": "16Mi"}, "limits": {"memory": "1Gi"}},
        "securityContext": restricted(),
        "volumeMounts": [
            {"name": "workspace", "mountPath": sandbox::WORKSPACE},
            {"name": "git", "mountPath": sandbox::GIT_DIR},
            {"name": "git-identity", "mountPath": sandbox::POD_TOKEN_DIR, "readOnly": true},
        ],
    })
}

fn container(agent: &Agent, options: &Options, host_url: &str) -> Value {
    let settings = &agent.spec.sandbox;
    let usual = json!({"requests": {"cpu": "20m", "memory": "64Mi"}, "limits": {"memory": "1Gi"}});
    json!({
        "name": "agent",
        "image": settings.image.as_ref().unwrap_or(&options.agent_image),
        "imagePullPolicy": settings.image.is_none().then_some(&options.agent_pull_policy),
        "env": [
            {"name": sandbox::HOST_URL_VAR, "value": host_url},
            {"name": sandbox::SIDECAR_PORT_VAR, "value": sandbox::SIDECAR_PORT.to_string()},
            {"name": sandbox::REQUIRE_ISOLATION_VAR, "value": options.require_network_isolation.to_string()},
        ],
        "resources": settings.resources.as_ref().map_or(usual, |resources| json!(resources)),
        "securityContext": restricted(),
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
