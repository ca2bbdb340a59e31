//! The `SkillCredential` resource. Doc comments here become the text of `kubectl explain`.

use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Conditions, HostPattern, ObjectName, VariableName};

/// Only a Secret that has this label, set to `true`, is ever read for a credential.
pub const CREDENTIAL_LABEL: &str = "ax.dev/credential";

/// A secret that the host may send on an agent's behalf.
#[derive(CustomResource, KubeSchema, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[kube(group = "ax.dev", version = "v1alpha1", kind = "SkillCredential", namespaced, status = "CredentialStatus")]
#[kube(category = "ax", shortname = "skc")]
#[kube(doc = "A secret that the host may send on an agent's behalf. It never enters a sandbox.")]
#[kube(printcolumn(name = "Agent", type_ = "string", json_path = ".spec.agent"))]
#[kube(printcolumn(name = "Variable", type_ = "string", json_path = ".spec.envName"))]
#[kube(printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].status"))]
#[kube(printcolumn(name = "Reason", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].reason"))]
#[kube(printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"))]
#[serde(rename_all = "camelCase")]
pub struct SkillCredentialSpec {
    /// An Agent in the same namespace.
    pub agent: ObjectName,
    /// The variable under which skills know it.
    pub env_name: VariableName,
    /// The one skill that may use it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skill: Option<String>,
    /// The one user that it belongs to. When absent, every user of the agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// The only hosts, or host:port, to which the value is ever sent.
    #[x_kube(validation = Rule::new("size(self) > 0").message("name at least one host"))]
    #[schemars(length(max = 256))]
    pub domains: Vec<HostPattern>,
    /// Where the value is.
    pub secret_key_ref: SecretKeyRef,
}

#[derive(JsonSchema, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SecretKeyRef {
    /// A Secret in the same namespace, with the label `ax.dev/credential: "true"`.
    pub name: ObjectName,
    /// A key of that Secret.
    #[schemars(length(min = 1, max = 253))]
    pub key: String,
}

/// Whether the credential has a value.
#[derive(JsonSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CredentialStatus {
    /// The generation of the spec that this status describes.
    pub observed_generation: i64,
    /// The resourceVersion of the Secret as it was last read, which shows that a rotation has been seen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_version: Option<String>,
    /// Ready.
    pub conditions: Conditions,
}
