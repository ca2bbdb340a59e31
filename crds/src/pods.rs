//! How sandbox pods are named and labelled.
//!
//! The host has no rights on pods. It learns a pod's Agent and template from the pod's name, for which
//! the API server vouches when it reviews the pod's token.

use sha2::{Digest, Sha256};

pub const AGENT_LABEL: &str = "ax.dev/agent";
pub const STATE_LABEL: &str = "ax.dev/state";
pub const WARM: &str = "warm";
pub const BOUND: &str = "bound";
/// The service account of every sandbox pod. It has no rights.
pub const SERVICE_ACCOUNT: &str = "ax-sandbox";

/// `AGENT-TEMPLATE-SUFFIX`, where only the Agent's name may itself hold dashes.
#[derive(Debug, PartialEq, Eq)]
pub struct PodName<'a> {
    pub agent: &'a str,
    pub template: &'a str,
    pub suffix: &'a str,
}

impl<'a> PodName<'a> {
    pub fn parse(name: &'a str) -> Option<Self> {
        let (rest, suffix) = name.rsplit_once('-')?;
        let (agent, template) = rest.rsplit_once('-')?;
        Some(Self { agent, template, suffix })
    }
}

impl std::fmt::Display for PodName<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}-{}-{}", self.agent, self.template, self.suffix)
    }
}

/// Short enough for a pod's name.
pub fn hash(spec: &serde_json::Value) -> String {
    hex::encode(&Sha256::digest(spec.to_string())[..4])
}
