//! The `Session` resource. Doc comments here become the text of `kubectl explain`.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Conditions, ObjectName};

/// A prompt to run once, or a conversation's claim on a sandbox.
#[derive(CustomResource, KubeSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[kube(group = "ax.dev", version = "v1alpha1", kind = "Session", namespaced, status = "SessionStatus")]
#[kube(category = "ax", shortname = "sess")]
#[kube(doc = "With a prompt, a turn that runs once, like a Job. Without one, a conversation's claim on a sandbox: \
              the host makes those, and deleting one ends its pod.")]
#[kube(printcolumn(name = "Agent", type_ = "string", json_path = ".spec.agent"))]
#[kube(printcolumn(name = "Phase", type_ = "string", json_path = ".status.phase"))]
#[kube(printcolumn(name = "Pod", type_ = "string", json_path = ".status.pod"))]
#[kube(printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"))]
#[kube(printcolumn(name = "Message", type_ = "string", priority = 1, json_path = ".status.message"))]
#[x_kube(validation = Rule::new(
    "self.agent == oldSelf.agent && has(self.prompt) == has(oldSelf.prompt) \
     && (!has(self.prompt) || self.prompt == oldSelf.prompt)"
).message("agent and prompt can't be changed; delete the Session and apply it again"))]
#[serde(rename_all = "camelCase")]
pub struct SessionSpec {
    /// An Agent in the same namespace.
    pub agent: ObjectName,
    /// What the agent is asked, once, by its service user.
    #[x_kube(validation = Rule::new("self.trim() != ''").message("write what the agent is to do"))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    /// How long a Session with a prompt is kept once it has finished. One day when absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(max = 2_000_000_000))]
    pub ttl_seconds_after_finished: Option<u32>,
    /// Set by the host: the pod that the conversation has claimed. Absent while it waits for one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod: Option<ObjectName>,
    /// Set by the host: the conversation no longer needs its pod.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub released: bool,
}

impl Session {
    /// Whether the host has made it for a conversation. Those belong to their Agent.
    pub fn is_claim(&self) -> bool {
        let mut owners = self.metadata.owner_references.iter().flatten();
        self.spec.prompt.is_none() && (self.spec.pod.is_some() || owners.any(|owner| owner.kind == "Agent"))
    }
}

/// How far the Session has come.
#[derive(JsonSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SessionStatus {
    /// The generation of the spec that this status describes.
    pub observed_generation: i64,
    /// Pending until it has a pod, Running during a turn, and Idle between turns. A prompt ends as Succeeded or Failed.
    pub phase: SessionPhase,
    /// The pod that serves it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod: Option<String>,
    /// Why it waits, or why it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// While Idle, when the last turn ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle_since: Option<Time>,
    /// The name of the prompt's conversation, among those of the Agent's service user.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conversation: Option<String>,
    /// The agent's answer to the prompt, up to 64 KiB. The conversation has all of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response: Option<String>,
    /// The tokens that the prompt took.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<TokenUsage>,
    /// Ready while it has a pod. A prompt ends with Complete or Failed.
    pub conditions: Conditions,
}

#[derive(JsonSchema, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum SessionPhase {
    #[default]
    Pending,
    Running,
    Idle,
    Succeeded,
    Failed,
}

#[derive(JsonSchema, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TokenUsage {
    /// Read by the model, cached ones included.
    pub input_tokens: u64,
    /// Written by the model.
    pub output_tokens: u64,
}
