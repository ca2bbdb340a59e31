//! A sandbox pod: no credential but its own name, no DNS, and the `restricted` Pod Security level.

use std::{
    collections::BTreeSet,
    net::{IpAddr, SocketAddr},
};

use ax_crds::{
    Agent,
    pods::{self, AGENT_LABEL, PodName, SERVICE_ACCOUNT, STATE_LABEL, WARM},
};
use ax_protocol::sandbox;
use k8s_openapi::api::core::v1::Pod;
use kube::{Resource, ResourceExt};
use serde::Deserialize;
use serde_json::{Value, json};

/// The user `agent` of Dockerfile.agent.
const UID: u32 = 1000;
/// How long the sidecar may go on trying to save once the pod is deleted. A pod ends as soon as it has.
const LAST_SAVE_SECS: u32 = 600;

/// The cluster autoscaler may take a warm pod's node away, but not a bound one's.
const SAFE_TO_EVICT: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";

/// The chart's part of every sandbox. The API server checks the values that are only passed on.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Defaults {
    image: String,
    pull_policy: String,
    image_pull_secrets: Vec<String>,
    pub(crate) require_network_isolation: bool,
    runtime_class_name: String,
    priority_class_name: String,
    node_selector: Value,
    tolerations: Value,
    resources: Value,
    sidecar_resources: Value,
}

/// The spec of an Agent's pods. It holds nothing of the Agent but `spec.sandbox`, so that an edit to
/// instructions or models replaces no pod.
pub(crate) struct Template {
    spec: Value,
    pub(crate) hash: String,
}

impl Template {
    pub(crate) fn new(agent: &Agent, defaults: &Defaults, host: IpAddr) -> Self {
        let (settings, host_url) =
            (&agent.spec.sandbox, format!("http://{}", SocketAddr::new(host, sandbox::INTERNAL_PORT)));
        let own_secrets = settings.image_pull_secrets.iter().flatten().map(|secret| &secret.name.0);
        let secrets: BTreeSet<&String> = own_secrets.chain(&defaults.image_pull_secrets).collect();
        let runtime = settings.runtime_class_name.as_ref().map_or(&defaults.runtime_class_name, |name| &name.0);
        let spec = json!({
            "serviceAccountName": SERVICE_ACCOUNT,
            "automountServiceAccountToken": false,
            "enableServiceLinks": false,
            "dnsPolicy": "None",
            "dnsConfig": {"nameservers": ["127.0.0.1"]},
            // A container that is killed for its memory comes back to the same files and session.
            "restartPolicy": "Always",
            "terminationGracePeriodSeconds": LAST_SAVE_SECS,
            "runtimeClassName": (!runtime.is_empty()).then_some(runtime),
            "priorityClassName": defaults.priority_class_name,
            "nodeSelector": or(&settings.node_selector, &defaults.node_selector),
            "tolerations": or(&settings.tolerations, &defaults.tolerations),
            "imagePullSecrets": secrets.iter().map(|name| json!({"name": name})).collect::<Value>(),
            "securityContext": {
                "runAsNonRoot": true,
                "runAsUser": UID,
                "runAsGroup": UID,
                "fsGroup": UID,
                "seccompProfile": {"type": "RuntimeDefault"},
            },
            "initContainers": [sidecar(defaults, &host_url)],
            "containers": [container(agent, defaults, &host_url)],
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
        Self { hash: pods::hash(&spec), spec }
    }

    pub(crate) fn warm_pod(&self, agent: &Agent, suffix: &str) -> serde_json::Result<Pod> {
        let name = agent.name_any();
        serde_json::from_value(json!({
            "metadata": {
                "name": PodName { agent: &name, template: &self.hash, suffix }.to_string(),
                "labels": {AGENT_LABEL: name, STATE_LABEL: WARM},
                // A service mesh would add a container, with a credential of its own.
                "annotations": {
                    SAFE_TO_EVICT: "true", "sidecar.istio.io/inject": "false", "linkerd.io/inject": "disabled",
                },
                "ownerReferences": [agent.controller_owner_ref(&())],
            },
            "spec": self.spec,
        }))
    }
}

/// The merge patch that gives a pod to the Session which has claimed it.
pub(crate) fn adoption(session: &ax_crds::Session) -> Value {
    json!({"metadata": {
        "labels": {STATE_LABEL: pods::BOUND},
        "annotations": {SAFE_TO_EVICT: "false"},
        "ownerReferences": [session.controller_owner_ref(&())],
    }})
}

fn or(own: &Option<impl serde::Serialize>, default: &Value) -> Value {
    own.as_ref().map_or_else(|| default.clone(), |own| json!(own))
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
fn sidecar(defaults: &Defaults, host_url: &str) -> Value {
    json!({
        "name": "git-sidecar",
        "restartPolicy": "Always",
        "image": defaults.image,
        "imagePullPolicy": defaults.pull_policy,
        "command": ["tini", "--", "ax-git-sidecar"],
        "workingDir": "/",
        "env": [
            {"name": sandbox::HOST_URL_VAR, "value": host_url},
            {"name": sandbox::WORKSPACE_REPO_VAR, "value": format!("{host_url}/internal/git/workspace.git")},
            {"name": sandbox::SIDECAR_PORT_VAR, "value": sandbox::SIDECAR_PORT.to_string()},
        ],
        "resources": defaults.sidecar_resources,
        "securityContext": restricted(),
        "volumeMounts": [
            {"name": "workspace", "mountPath": sandbox::WORKSPACE},
            {"name": "git", "mountPath": sandbox::GIT_DIR},
            {"name": "git-identity", "mountPath": sandbox::POD_TOKEN_DIR, "readOnly": true},
        ],
    })
}

fn container(agent: &Agent, defaults: &Defaults, host_url: &str) -> Value {
    let settings = &agent.spec.sandbox;
    json!({
        "name": "agent",
        "image": settings.image.as_ref().map_or(&defaults.image, |image| &image.0),
        "imagePullPolicy": settings.image.is_none().then_some(&defaults.pull_policy),
        "env": [
            {"name": sandbox::HOST_URL_VAR, "value": host_url},
            {"name": sandbox::SIDECAR_PORT_VAR, "value": sandbox::SIDECAR_PORT.to_string()},
            {"name": sandbox::REQUIRE_ISOLATION_VAR, "value": defaults.require_network_isolation.to_string()},
        ],
        "resources": or(&settings.resources, &defaults.resources),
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
