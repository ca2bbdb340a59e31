//! The `SkillCredential` resource. Doc comments here become the text of `kubectl explain`.

use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A secret that the host may send on an agent's behalf.
#[derive(CustomResource, KubeSchema, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[kube(group = "ax.dev", version = "v1alpha1", kind = "SkillCredential", namespaced, category = "ax")]
#[kube(doc = "A secret that the host may send on an agent's behalf. This version of ax does not use it.")]
#[serde(rename_all = "camelCase")]
pub struct SkillCredentialSpec {
    /// An Agent in the same namespace.
    pub agent: String,
    /// The variable under which skills know it.
    #[x_kube(validation = Rule::new("self.matches('^[A-Za-z_][A-Za-z0-9_]*$')")
        .message("write a variable's name, such as TRACKER_TOKEN"))]
    #[schemars(length(max = 128))]
    pub env_name: String,
    /// The one skill that may use it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skill: Option<String>,
    /// The one user that it belongs to. When absent, every user of the agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// The only hosts, or host:port, to which the value is ever sent.
    #[x_kube(validation = Rule::new("size(self) > 0").message("name at least one host"))]
    pub domains: Vec<String>,
    /// Where the value is.
    pub secret_key_ref: SecretKeyRef,
}

#[derive(JsonSchema, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SecretKeyRef {
    /// A Secret in the same namespace, with the label `ax.dev/credential: "true"`.
    pub name: String,
    /// A key of that Secret.
    pub key: String,
}
