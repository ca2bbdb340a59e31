//! Handles a sandbox's actions, whichever transport brought them.

use std::sync::Arc;

use ax_models::Models;
use ax_protocol::{
    Action, Code, Failure, ToolCall, ToolOutput,
    ipc::{Approval, CallRef, Done, Pulled},
    tools::{Effect, Tool, ToolName},
};
use ax_store::{Step, Store};
use serde_json::{Value, json};
use tracing::Instrument;

use super::{LiveTurn, LiveTurns, Meter, transcript::Transcript};
use crate::{
    Limits,
    bus::Bus,
    identity::Governance,
    sandboxes::local::Checkouts,
    turn::events::{self, Event, MAX_TEXT_BYTES, ToolEvent, ToolPhase},
};

/// The most of a sandbox's own account of a failure that is stored and shown.
const MAX_CAUSE_BYTES: usize = 2000;

pub(crate) struct Ipc {
    pub(crate) store: Store,
    pub(crate) bus: Bus,
    pub(crate) models: Arc<Models>,
    pub(crate) live: Arc<LiveTurns>,
    pub(crate) meter: Arc<Meter>,
    pub(crate) governance: Arc<Governance>,
    /// In local mode. A pod has a sidecar instead.
    pub(crate) checkouts: Option<Arc<Checkouts>>,
    pub(crate) limits: Limits,
}

impl Ipc {
    /// Safe to cancel and to repeat: each action is one write to its own place in the journal.
    pub(super) async fn handle(&self, turn: &LiveTurn, id: Option<&str>, action: Action) -> Result<Value, Failure> {
        let handled = async {
            Ok(match action {
                Action::LlmCall { round, system, tools } => json!(self.llm_call(turn, round, system, &tools).await?),
                Action::SandboxApprove { call } => json!(self.approve(turn, call, id).await?),
                Action::SandboxResult { call, output } => json!(self.result(turn, call, output).await?),
                Action::HostTool { call } => json!(self.host_tool(turn, call, id).await?),
                Action::WorkspacePull { early } => json!(self.pull(turn, early).await?),
                Action::TurnEnd { failure } => json!(self.end(turn, failure).await),
            })
        };
        turn.while_running(handled).instrument(tracing::info_span!("ipc", request_id = %turn.id)).await?
    }

    async fn approve(&self, turn: &LiveTurn, call: CallRef, id: Option<&str>) -> Result<Approval, Failure> {
        let mut cached = turn.transcript.lock().await;
        let transcript = Transcript::load(&mut cached, &self.store, turn).await?;
        let asked = self.asked(transcript, turn, call).await?;
        let step = Step::Approval { call, ipc_id: id.map(str::to_owned) };
        if !transcript.record(&self.store, turn, step).await? {
            return Ok(Approval { approved: id.is_some_and(|id| transcript.journal().approved_by(call, id)) });
        }
        tracing::info!(tool = asked.name, "tool_call");
        let arguments = clipped(asked.input.to_string(), MAX_TEXT_BYTES);
        self.announce(turn, call, asked, ToolPhase::Start { arguments }).await;
        Ok(Approval { approved: true })
    }

    async fn result(&self, turn: &LiveTurn, call: CallRef, output: ToolOutput) -> Result<Done, Failure> {
        let mut cached = turn.transcript.lock().await;
        let transcript = Transcript::load(&mut cached, &self.store, turn).await?;
        let asked = self.asked(transcript, turn, call).await?;
        let output = ToolOutput { text: clipped(output.text, self.limits.tool_result_bytes), ..output };
        let phase = ToolPhase::End { output: clipped(output.text.clone(), MAX_TEXT_BYTES), is_error: output.is_error };
        if transcript.record(&self.store, turn, Step::Result { call, output }).await? {
            self.announce(turn, call, asked, phase).await;
        }
        Ok(Done {})
    }

    /// The arguments are the model's own, from the journal: a sandbox can't add a call or change one.
    async fn host_tool(&self, turn: &LiveTurn, call: CallRef, id: Option<&str>) -> Result<Done, Failure> {
        let asked = {
            let mut cached = turn.transcript.lock().await;
            let transcript = Transcript::load(&mut cached, &self.store, turn).await?;
            transcript.refresh(&self.store, turn).await?;
            if transcript.journal().has_result(call) {
                return Ok(Done {});
            }
            self.asked(transcript, turn, call).await?
        };
        let tool = Tool::parse(&asked, ToolName::ALL).ok().filter(|tool| tool.effect() == Effect::Host);
        let tool = tool.ok_or_else(|| Code::InvalidRequest.because("that is not a call to a tool of the host"))?;
        self.approve(turn, call, id).await?;
        self.result(turn, call, self.governance.run_tool(turn, call, tool).await?).await
    }

    async fn pull(&self, turn: &LiveTurn, early: bool) -> Result<Pulled, Failure> {
        let checkouts =
            self.checkouts.as_ref().ok_or_else(|| Code::InvalidRequest.because("a pod asks its sidecar"))?;
        Ok(checkouts.pull(&turn.session, early).await)
    }

    async fn end(&self, turn: &LiveTurn, failure: Option<Failure>) -> Done {
        let verdict = match failure {
            None => Ok(()),
            // The turn is being ended from outside, and whoever does that gives the true cause.
            Some(Failure { code: Code::InvalidApiKey, .. }) => return Done {},
            Some(failure) => Err(Failure { message: clipped(failure.message, MAX_CAUSE_BYTES), ..failure }),
        };
        self.bus.publish(&events::verdict(&turn.id), &verdict).await;
        Done {}
    }

    /// The call as the model made it. A sandbox can't report on one that it made up.
    async fn asked(&self, transcript: &mut Transcript, turn: &LiveTurn, call: CallRef) -> Result<ToolCall, Failure> {
        if transcript.journal().reply(call.round).is_none() {
            transcript.refresh(&self.store, turn).await?;
        }
        let found = transcript.journal().reply(call.round).and_then(|reply| reply.calls().nth(call.index as usize));
        found.cloned().ok_or_else(|| Code::InvalidRequest.because("the model made no such tool call"))
    }

    async fn announce(&self, turn: &LiveTurn, call: CallRef, asked: ToolCall, phase: ToolPhase) {
        let event = ToolEvent { id: format!("{}.{}", call.round, call.index), name: asked.name, phase };
        self.bus.publish(&events::of_turn(&turn.id), &Event::Tool(event)).await;
    }
}

fn clipped(mut text: String, bytes: usize) -> String {
    text.truncate(text.floor_char_boundary(bytes));
    text
}
