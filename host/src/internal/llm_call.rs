//! The `llm_call` action. The host supplies the history and the tools' schemas, so a sandbox can neither
//! rewrite the past nor slip in anything that would make the provider fetch or run something.

use std::pin::pin;

use ax_models::{Event as ModelEvent, Request, Tuning};
use ax_protocol::{Code, Failure, Message, Reply, Usage, ipc::Calls, tools::ToolName};
use ax_store::{Journal, Step, Store};
use futures::StreamExt;

use super::{Ipc, LiveTurn, meter::Tab};
use crate::turn::{
    self,
    events::{self, Event, MAX_TEXT_BYTES},
    transcript,
};

/// This replica's copy of a running turn's conversation. Steps never change once recorded, so the copy
/// can only be incomplete, and is read again when it lacks what an action needs.
pub(super) struct Transcript {
    history: Vec<Message>,
    pub(super) journal: Journal,
}

impl Transcript {
    pub(super) async fn load<'a>(
        slot: &'a mut Option<Self>,
        store: &Store,
        turn: &LiveTurn,
    ) -> Result<&'a mut Self, Failure> {
        let transcript = match slot.take() {
            Some(transcript) => transcript,
            None => {
                let mut turns = store.turns(&turn.session, 1..turn.number + 1).await?;
                let journal = turns.pop().map(|current| current.journal).unwrap_or_default();
                Self { history: transcript::history(turns, &turn.request), journal }
            }
        };
        Ok(slot.insert(transcript))
    }

    pub(super) async fn refresh(&mut self, store: &Store, turn: &LiveTurn) -> Result<(), Failure> {
        self.journal = store.journal(&turn.id).await?;
        Ok(())
    }

    /// Returns false when the step's place was taken. The journal then has the step that took it.
    pub(super) async fn record(&mut self, store: &Store, turn: &LiveTurn, step: Step) -> Result<bool, Failure> {
        let recorded = store.record(&turn.id, &step).await?;
        if recorded {
            self.journal.add(step);
        } else {
            self.refresh(store, turn).await?;
        }
        Ok(recorded)
    }
}

impl Ipc {
    pub(super) async fn llm_call(
        &self,
        turn: &LiveTurn,
        round: u32,
        system: String,
        tools: &[ToolName],
    ) -> Result<Calls, Failure> {
        let mut cached = turn.transcript.lock().await;
        let transcript = Transcript::load(&mut cached, &self.store, turn).await?;
        if !transcript.journal.is_settled_before(round) {
            transcript.refresh(&self.store, turn).await?;
        }
        if transcript.journal.reply(round).is_none() {
            self.check_next(&transcript.journal, round)?;
            let request = Request {
                system,
                messages: transcript.history.iter().cloned().chain(transcript.journal.messages()).collect(),
                tools: ToolName::ALL
                    .iter()
                    .filter(|tool| tools.contains(tool))
                    .map(|tool| tool.definition().clone())
                    .collect(),
                effort: turn.request.effort,
                tuning: Tuning::default(),
                streamed: turn.request.streamed,
            };
            let mut tab = self.meter.tab(&turn.id);
            let reply = self.ask(turn, &request, transcript::text(&transcript.journal).len(), &mut tab).await?;
            if transcript.record(&self.store, turn, Step::Reply { round, reply }).await? {
                // The recorded reply carries these tokens.
                tab.usage = Usage::default();
            }
        }
        self.check_limit(&transcript.journal)?;
        let reply = transcript.journal.reply(round).ok_or_else(|| Code::InvalidApiKey.because("the turn has ended"))?;
        Ok(Calls { calls: reply.calls().cloned().collect() })
    }

    fn check_next(&self, journal: &Journal, round: u32) -> Result<(), Failure> {
        let answered = journal.replies().next_back().is_some_and(|last| last.calls().next().is_none());
        if answered || journal.replies().len() != round as usize {
            return Err(Code::InvalidRequest.because(format!("round {round} does not come next in this turn")));
        }
        self.check_limit(journal)
    }

    fn check_limit(&self, journal: &Journal) -> Result<(), Failure> {
        let limit = self.limits.max_tool_calls;
        if journal.calls().count() > limit as usize {
            return Err(Code::ToolCallLimit
                .because(format!("the turn asked for more than {limit} tool calls (AX_MAX_TOOL_CALLS)")));
        }
        Ok(())
    }

    /// Calls the model and publishes its text, which goes on from byte `said` of the turn's answer.
    async fn ask(&self, turn: &LiveTurn, request: &Request, said: usize, tab: &mut Tab) -> Result<Reply, Failure> {
        let topic = events::of_turn(&turn.id);
        let mut stream = pin!(self.models.stream(turn.agent.chain(turn::task(&turn.request)), request));
        let mut at = said;
        while let Some(event) = stream.next().await {
            tab.follow(&event);
            match event {
                ModelEvent::Done(reply) => return reply,
                ModelEvent::Spent { .. } | ModelEvent::Abandoned => {}
                _ if !request.streamed => {}
                ModelEvent::Accepted => self.bus.publish(&topic, &Event::Accepted).await,
                ModelEvent::Thinking(text) => self.bus.publish(&topic, &Event::Thinking { text }).await,
                ModelEvent::Text(mut text) => {
                    if at == said && said > 0 {
                        text.insert_str(0, transcript::SEPARATOR);
                    }
                    let mut rest = text.as_str();
                    while !rest.is_empty() {
                        let (piece, later) = rest.split_at(rest.floor_char_boundary(MAX_TEXT_BYTES));
                        self.bus.publish(&topic, &Event::Text { at, text: piece.to_owned() }).await;
                        (at, rest) = (at + piece.len(), later);
                    }
                }
            }
        }
        Err(Code::Internal.because("the model call ended without an outcome"))
    }
}
