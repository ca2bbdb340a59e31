//! What the operator and the host report of an Agent.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Agent;
use crate::{ConditionType, Conditions, Verdict, pods::PodName};

/// The state of the Agent and its pool.
#[derive(JsonSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AgentStatus {
    /// The generation of the spec that this status describes.
    pub observed_generation: i64,
    /// Names the current pod template. Only pods made from it are given new conversations.
    pub template_hash: String,
    /// Names the `spec.sandbox` from which that template was made.
    pub sandbox_hash: String,
    /// Sandboxes that are ready for a new conversation.
    pub warm: u32,
    /// Sandboxes that belong to a conversation.
    pub sessions: u32,
    /// Conversations that wait for a sandbox.
    pub pending: u32,
    /// Warm pods that are about to be deleted, and so are given no conversation.
    pub retiring: Vec<String>,
    /// Ready, NetworkIsolated, PoolFull, ModelsConfigured and CredentialsResolved.
    pub conditions: Conditions,
}

impl Agent {
    /// The template of the pods that may be claimed. `None` until the operator has seen the latest `spec.sandbox`.
    pub fn current_template(&self) -> Option<&str> {
        let status = self.status.as_ref().filter(|status| status.sandbox_hash == self.spec.sandbox.hash())?;
        Some(&status.template_hash)
    }

    /// Whether a warm pod may be given a conversation.
    pub fn offers(&self, pod: &str) -> bool {
        let is_retiring = self.status.iter().flat_map(|status| &status.retiring).any(|retiring| retiring == pod);
        !is_retiring && PodName::parse(pod).is_some_and(|pod| self.current_template() == Some(pod.template))
    }

    /// The condition of this type, if it is known to be false.
    pub fn failing(&self, kind: ConditionType) -> Option<Verdict> {
        self.status.as_ref()?.conditions.get(kind).filter(Verdict::is_false)
    }
}
