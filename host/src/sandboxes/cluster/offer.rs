//! What replicas say to each other about pods.

use std::time::Duration;

use async_nats::RequestErrorKind;
use ax_protocol::{AgentId, SandboxId, Token, TurnId};
use serde::{Deserialize, Serialize};

use crate::bus::Topic;

/// How long an offer waits for its answer. With no pod listening, NATS says so at once.
const ANSWER_LIMIT: Duration = Duration::from_secs(2);

/// A request to whichever replica holds a pod's connection. It is small: that replica reads the turn from the store.
#[derive(Serialize, Deserialize)]
pub(super) enum Offer {
    Run { token: Token },
    Stop { turn: TurnId },
    Save,
}

/// What becomes of an offer to run a turn.
pub(super) enum Answer {
    Taken(SandboxId),
    /// The pod that it reached has left the pool, so the next offer reaches another.
    Withdrawn,
    /// The pod can't run the turn now, or nothing was heard.
    Declined,
    /// NATS is there, and no replica has the pod or any of the pool.
    Absent,
}

impl Answer {
    pub(super) fn into_bytes(self) -> bytes::Bytes {
        match self {
            Self::Taken(sandbox) => serde_json::json!(sandbox).to_string().into(),
            Self::Withdrawn => "null".into(),
            Self::Declined | Self::Absent => "".into(),
        }
    }

    fn parse(bytes: &[u8]) -> Self {
        let sandbox = serde_json::from_slice::<Option<SandboxId>>(bytes);
        sandbox.map_or(Self::Declined, |sandbox| sandbox.map_or(Self::Withdrawn, Self::Taken))
    }
}

pub(super) async fn run(nats: &async_nats::Client, subject: String, token: &Token) -> Answer {
    let offer = serde_json::json!(Offer::Run { token: token.clone() }).to_string();
    match tokio::time::timeout(ANSWER_LIMIT, nats.request(subject, offer.into())).await {
        Ok(Ok(answer)) => Answer::parse(&answer.payload),
        Ok(Err(error)) if error.kind() == RequestErrorKind::NoResponders => Answer::Absent,
        _ => Answer::Declined,
    }
}

/// Offers to any one warm pod that was made from `template`.
pub(super) fn pool_subject(agent: &AgentId, template: &str) -> String {
    format!("ax.pool.{agent}.{template}")
}

/// Offers to one pod.
pub(super) fn sandbox_subject(sandbox: &SandboxId) -> String {
    format!("ax.sandbox.{sandbox}.offers")
}

/// A warm pod has joined the agent's pool.
pub(super) fn pool_changed(agent: &AgentId) -> Topic<()> {
    Topic::new(format!("ax.agent.{agent}.changed"))
}

/// A bound pod has connected again, or has been released.
pub(super) fn sandbox_changed(sandbox: &SandboxId) -> Topic<()> {
    Topic::new(format!("ax.sandbox.{sandbox}.changed"))
}
