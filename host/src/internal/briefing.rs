//! The order that starts a turn in a sandbox.

use ax_protocol::{Brief, Failure, Token, ToolLimits, Work, tokens, tools::ToolName};

use super::{Ipc, LiveTurn};
use crate::turn;

/// The parts of the model's window that the prompt with its tools, and that one tool result, may take.
const PROMPT_SHARE: usize = 3;
const RESULT_SHARE: usize = 6;
const MIN_RESULT_BYTES: usize = 1024;

impl Ipc {
    pub(crate) async fn work(&self, turn: &LiveTurn, token: &Token) -> Result<Box<Work>, Failure> {
        let usable = turn.agent.models().find(|model| self.models.providers().get(model).is_ok());
        let brief = self.brief(turn).await?.clone();
        Ok(Box::new(Work {
            turn: turn.id.clone(),
            token: token.clone(),
            agent: turn.agent.id.clone(),
            web: self.web.access(turn, &brief.credentials),
            brief,
            proxy_model: usable.map(|model| model.name.clone()).unwrap_or_default(),
            tools: self.tools(turn),
            limits: self.tool_limits(turn),
        }))
    }

    /// Those that the agent can use.
    pub(super) fn tools(&self, turn: &LiveTurn) -> Vec<ToolName> {
        ToolName::ALL.iter().copied().filter(|&tool| self.web.offers(&turn.agent, tool)).collect()
    }

    pub(super) fn tool_limits(&self, turn: &LiveTurn) -> ToolLimits {
        let (window, limits) =
            (turn.agent.window(turn::task(&turn.request), &self.models, &self.limits), self.limits.tools());
        let share = tokens::as_bytes(window / RESULT_SHARE).max(MIN_RESULT_BYTES);
        ToolLimits { result_bytes: limits.result_bytes.min(share), ..limits }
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
                credentials: self.web.credentials(turn),
                budget: windows.min().unwrap_or_default() / PROMPT_SHARE,
                ..Brief::default()
            })
        };
        turn.brief.get_or_try_init(read).await
    }
}
