//! The order that starts a turn in a sandbox.

use ax_protocol::{Brief, Failure, Token, Work, tokens, tools::ToolName};

use super::{Ipc, LiveTurn};
use crate::turn;

/// The parts of the model's window that the prompt with its tools, and that one tool result, may take.
const PROMPT_SHARE: usize = 3;
const RESULT_SHARE: usize = 6;
const MIN_RESULT_BYTES: usize = 1024;

impl Ipc {
    pub(crate) async fn work(&self, turn: &LiveTurn, token: &Token) -> Result<Box<Work>, Failure> {
        let usable = turn.agent.models().find(|model| self.models.providers().get(model).is_ok());
        let window = turn.agent.window(turn::task(&turn.request), &self.models, &self.limits);
        let mut limits = self.limits.tools();
        limits.result_bytes = limits.result_bytes.min(tokens::as_bytes(window / RESULT_SHARE).max(MIN_RESULT_BYTES));
        Ok(Box::new(Work {
            turn: turn.id.clone(),
            token: token.clone(),
            agent: turn.agent.id.clone(),
            brief: self.brief(turn).await?.clone(),
            proxy_model: usable.map(|model| model.name.clone()).unwrap_or_default(),
            tools: ToolName::ALL.to_vec(),
            limits,
        }))
    }

    /// Read once for each turn, as it starts.
    pub(crate) async fn brief<'a>(&self, turn: &'a LiveTurn) -> Result<&'a Brief, Failure> {
        let LiveTurn { agent, owner, request, .. } = turn;
        let read = async || {
            let notes = async { Ok(self.store.user_notes(&agent.id, owner).await?) };
            let (identity, user_notes) = tokio::try_join!(self.governance.identities.of(&agent.id), notes)?;
            // Not what a refusal has taught, which differs between replicas and would change the prompt.
            let windows = agent.chain(turn::task(request)).iter().map(|model| agent.stated_window(model, &self.limits));
            Ok(Brief {
                instructions: agent.resource.spec.instructions.clone().unwrap_or_default(),
                client_instructions: request.instructions.clone(),
                identity,
                user_notes,
                is_admin: agent.is_admin(owner),
                shared_workspace: agent.workspace_of(owner).is_shared_workspace(),
                budget: windows.min().unwrap_or_default() / PROMPT_SHARE,
                ..Brief::default()
            })
        };
        turn.brief.get_or_try_init(read).await
    }
}
