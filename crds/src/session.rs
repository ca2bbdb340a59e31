//! The `Session` resource. Doc comments here become the text of `kubectl explain`.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A conversation's claim on a sandbox.
#[derive(CustomResource, JsonSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[kube(group = "ax.dev", version = "v1alpha1", kind = "Session", namespaced, category = "ax", status = "SessionStatus")]
#[kube(doc = "A conversation's claim on a sandbox. The host makes these; deleting one ends its pod.")]
#[kube(printcolumn = r#"{"name":"Agent","type":"string","jsonPath":".spec.agent"}"#)]
#[kube(printcolumn = r#"{"name":"Phase","type":"string","jsonPath":".status.phase"}"#)]
#[kube(printcolumn = r#"{"name":"Pod","type":"string","jsonPath":".status.pod"}"#)]
#[kube(printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#)]
pub struct SessionSpec {
    /// An Agent in the same namespace.
    pub agent: String,
    /// A prompt to run once. This version of ax does not run it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    /// Set by the host: the pod that the conversation has claimed. Absent while it waits for one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod: Option<String>,
    /// Set by the host: the conversation no longer needs its pod.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub released: bool,
}

#[derive(JsonSchema, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SessionStatus {
    /// Pending until it has a pod, then Running.
    pub phase: SessionPhase,
    /// The pod that the operator has adopted for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod: Option<String>,
    /// Why it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

#[derive(JsonSchema, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum SessionPhase {
    Pending,
    Running,
    Idle,
    Succeeded,
    Failed,
}
