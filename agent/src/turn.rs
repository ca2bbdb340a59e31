//! The native loop: call the model, run its tools, and repeat until it asks for none.
//!
//! The loop keeps no state. Run again for the same turn, it replays the host's journal without
//! calling the model or running a tool twice, and goes on from where the journal ends.

use ax_protocol::{
    Action, Code, Failure, ToolOutput, Work,
    ipc::{Approval, CallRef, Calls, Done},
    tools::{Effect, Tool},
};
use futures::{StreamExt, TryStreamExt, stream};

use crate::{ipc::Ipc, prompt, tools::Toolbox};

const PARALLEL_READS: usize = 8;

/// A call as the model made it: checked, or with the reason why it can't run.
type Checked = (CallRef, Result<Tool, String>);

/// Runs a turn and reports its end. Dropping the future ends any command that is running.
pub async fn run(ipc: &impl Ipc, tools: &Toolbox, work: &Work) {
    let turn = Turn { ipc, tools, work };
    let failure = turn.rounds().await.err();
    if let Some(failure) = &failure {
        tracing::warn!(code = %failure.code, "the turn failed: {failure}");
    }
    if let Err(failure) = ipc.call::<Done>(&work.token, Action::TurnEnd { failure }).await {
        tracing::warn!(code = %failure.code, "the turn's end was not reported: {failure}");
    }
}

struct Turn<'a, I> {
    ipc: &'a I,
    tools: &'a Toolbox,
    work: &'a Work,
}

impl<I: Ipc> Turn<'_, I> {
    async fn rounds(&self) -> Result<(), Failure> {
        let Work { token, tools, limits, .. } = self.work;
        let system = prompt::build(self.work);
        for round in 0..=limits.calls {
            let ask = Action::LlmCall { round, system: system.clone(), tools: tools.clone() };
            let Calls { calls } = self.ipc.call(token, ask).await?;
            if calls.is_empty() {
                return Ok(());
            }
            let checked: Vec<Checked> =
                (0..).zip(&calls).map(|(index, call)| (CallRef { round, index }, Tool::parse(call, tools))).collect();
            for group in checked.chunk_by(|a, b| only_reads(a) && only_reads(b)) {
                let runs = stream::iter(group).map(|call| self.settle(call));
                runs.buffer_unordered(PARALLEL_READS).try_collect::<()>().await?;
            }
        }
        Err(Code::ToolCallLimit.because(format!("the turn made more than {} tool calls", limits.calls)))
    }

    async fn settle(&self, (call, tool): &Checked) -> Result<(), Failure> {
        let (call, token) = (*call, &self.work.token);
        let output = match tool {
            Err(cause) => ToolOutput::error(cause),
            Ok(tool) => {
                let Approval { approved } = self.ipc.call(token, Action::SandboxApprove { call }).await?;
                if !approved {
                    return Ok(());
                }
                self.tools.run(tool.clone(), self.work).await
            }
        };
        self.ipc.call(token, Action::SandboxResult { call, output }).await.map(|Done {}| ())
    }
}

fn only_reads((_, tool): &Checked) -> bool {
    tool.as_ref().is_ok_and(|tool| tool.effect() == Effect::Reads)
}
