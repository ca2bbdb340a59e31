//! The `SkillCredential` resource. Doc comments here become the text of `kubectl explain`.

use k8s_openapi::api::core::v1::Secret;
use kube::{CustomResource, KubeSchema, ResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Conditions, HostPattern, ObjectName, Reason, VariableName, Verdict};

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
    /// The variable that holds its placeholder in the sandbox.
    pub env_name: VariableName,
    /// The one skill whose MCP servers and APIs may be sent it.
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

impl SecretKeyRef {
    /// The value in `secret`, if that is meant for this. No message holds anything of its data.
    pub fn value_in(&self, secret: Option<&Secret>) -> Result<String, Verdict> {
        let (name, key) = (&self.name.0, &self.key);
        let secret = secret
            .ok_or_else(|| Reason::SecretNotFound.fails(format!("there is no Secret {name} in this namespace")))?;
        if secret.labels().get(CREDENTIAL_LABEL).is_none_or(|value| value != "true") {
            return Err(
                Reason::SecretNotLabelled.fails(format!("the Secret {name} lacks the label {CREDENTIAL_LABEL}=true"))
            );
        }
        let written = secret.string_data.as_ref().and_then(|data| data.get(key)).map(String::as_bytes);
        let bytes = written.or(secret.data.as_ref().and_then(|data| data.get(key)).map(|bytes| &bytes.0[..]));
        // A Secret made from a file often ends in a line break.
        match str::from_utf8(bytes.unwrap_or_default()).map(|text| text.trim_start_matches('\u{feff}').trim()) {
            Ok("") => Err(Reason::KeyNotFound.fails(format!("the Secret {name} has no value under the key {key}"))),
            Ok(value) if !value.contains(char::is_control) => Ok(value.to_owned()),
            _ => Err(Reason::KeyNotFound.fails(format!("the key {key} of the Secret {name} is not one line of UTF-8"))),
        }
    }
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
