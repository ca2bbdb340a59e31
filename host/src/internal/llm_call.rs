//! The `llm_call` action. The host supplies the history and the tools' schemas, so a sandbox can neither
//! rewrite the past nor slip in anything that would make the provider fetch or run something.

use std::pin::pin;

use ax_models::{Event as ModelEvent, Request};
use ax_protocol::{Code, Failure, Reply, Usage, ipc::Calls, tokens, tools::ToolName};
use ax_store::{Journal, Place, Step, Summary, TurnRequest};
use futures::StreamExt;

use super::{Ipc, LiveTurn, meter::Tab, transcript::Transcript};
use crate::{
    context::{Context, Room, summarise::Summariser},
    turn::{
        self,
        events::{self, Event, MAX_TEXT_BYTES},
        transcript,
    },
};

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
        if !transcript.journal().is_settled_before(round) {
            transcript.refresh(&self.store, turn).await?;
        }
        if transcript.journal().reply(round).is_none() {
            self.check_next(transcript.journal(), round)?;
            let tools: Vec<ToolName> = ToolName::ALL.iter().copied().filter(|tool| tools.contains(tool)).collect();
            let mut tab = self.meter.tab(&turn.id);
            let reply = self.next_reply(turn, transcript, system, &tools, &mut tab).await?;
            if transcript.record(&self.store, turn, Step::Reply { round, reply }).await? {
                // The recorded reply carries these tokens.
                tab.usage = Usage::default();
            }
        }
        self.check_limit(transcript.journal())?;
        let reply =
            transcript.journal().reply(round).ok_or_else(|| Code::InvalidApiKey.because("the turn has ended"))?;
        Ok(Calls { calls: reply.calls().cloned().collect() })
    }

    /// Summarises first if the conversation is getting long, and once more if the provider says that it is.
    async fn next_reply(
        &self,
        turn: &LiveTurn,
        transcript: &mut Transcript,
        system: String,
        tools: &[ToolName],
        tab: &mut Tab,
    ) -> Result<Reply, Failure> {
        let (fixed, said) =
            (tokens::in_text(&system) + tokens::in_tools(tools), transcript::text(transcript.journal()).len());
        let TurnRequest { effort, streamed, .. } = turn.request;
        let tools = tools.iter().map(|tool| tool.definition().clone()).collect();
        let mut request = Request { system, tools, effort, streamed, ..Request::default() };
        let mut refusal = None;
        loop {
            let window = turn.agent.window(turn::task(&turn.request), &self.models, &self.limits);
            let mut context = transcript.context();
            let compacted = match context.cut(Room { window, fixed, was_refused: refusal.is_some() }) {
                Some(until) => Some(self.compact(turn, transcript, &context, until, window).await),
                None => None,
            };
            match (compacted, &refusal) {
                (Some(Ok(())), _) => context = transcript.context(),
                (Some(Err(failure)), Some(_)) => return Err(failure),
                (None, Some(refusal)) => return Err(explained(refusal, fixed, window)),
                // There is still a quarter of the window to spare, and the next call tries again.
                (Some(Err(_)) | None, None) => {}
            }
            (request.postscript, request.messages) = (context.postscript(), context.into_messages());
            match self.ask(turn, &request, said, tab).await {
                Err(failure) if failure.code == Code::ContextLengthExceeded && refusal.is_none() => {
                    refusal = Some(failure)
                }
                outcome => return outcome,
            }
        }
    }

    async fn compact(
        &self,
        turn: &LiveTurn,
        transcript: &mut Transcript,
        context: &Context,
        until: Place,
        window: usize,
    ) -> Result<(), Failure> {
        let status = Event::status("compaction", "running", "Summarising the earlier part of the conversation");
        self.bus.publish(&events::of_turn(&turn.id), &status).await;
        let Self { models, meter, limits, .. } = self;
        let summariser = Summariser { models, meter, limits, agent: &turn.agent, turn: &turn.id };
        let text = summariser.summarise(context, until, window).await?;
        let round = transcript.journal().replies().len() as u32;
        tracing::info!(until_turn = until.turn, window, "compacted");
        transcript.record(&self.store, turn, Step::Summary(Summary { until, round, text })).await.map(drop)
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

/// No summary helps if it is the prompt that fills the window.
fn explained(refusal: &Failure, fixed: usize, window: usize) -> Failure {
    if fixed < window * 3 / 4 {
        return refusal.clone();
    }
    refusal.code.because(format!(
        "{refusal}. The system prompt and the tools take about {fixed} of the model's {window} tokens; shorten the \
         Agent's instructions, or its SOUL.md, AGENTS.md, IDENTITY.md or USER.md"
    ))
}
