//! What the host tells a sandbox to do.

use serde::{Deserialize, Serialize};

use crate::{AgentId, Brief, Token, TurnId, tools::ToolName};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// Run this turn. The order may be repeated; one for the turn that is running changes nothing.
    Run(Box<Work>),
    /// Abandon this turn and end the commands that it is running.
    Stop(TurnId),
    /// Tell the git sidecar that a turn is waiting for its files to be saved.
    Save,
}

/// One turn's work. It has no history: the host keeps that, so that a sandbox can't rewrite it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Work {
    pub turn: TurnId,
    /// Authorises IPC and LLM proxy calls until the turn ends.
    pub token: Token,
    pub agent: AgentId,
    pub brief: Brief,
    /// A model that the LLM proxy accepts.
    pub proxy_model: String,
    pub tools: Vec<ToolName>,
    pub limits: ToolLimits,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ToolLimits {
    /// Tool calls in a turn.
    pub calls: u32,
    /// How much of one result the model is shown.
    pub result_bytes: usize,
    pub bash_default_secs: u64,
    pub bash_max_secs: u64,
}
