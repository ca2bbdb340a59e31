//! `AGENT:plain`: one call to the agent's fast model, for clients that want titles and tags. It is not a
//! turn: nothing is stored and no sandbox is used.

use std::{pin::pin, sync::Arc};

use ax_models::{Event as ModelEvent, Models, Request};
use ax_protocol::{Reply, TurnId};
use ax_store::TurnRequest;
use futures::StreamExt;

use crate::{
    agents::{Permit, Task},
    random,
    turn::{Answer, Started, Update, events::Event},
};

pub(super) fn start(models: Arc<Models>, permit: &Permit, request: TurnRequest) -> Started {
    let (id, agent, user) = (TurnId::new(random::id()), permit.agent().clone(), permit.caller().user().clone());
    let TurnRequest { messages, instructions, streamed, .. } = request;
    let request = Request { system: instructions, messages, streamed, ..Request::default() };
    let request_id = id.clone();
    let updates = async_stream::stream! {
        let mut events = pin!(models.stream(agent.chain(Task::Fast), &request));
        while let Some(event) = events.next().await {
            match event {
                ModelEvent::Accepted => yield Update::Event(Event::Accepted),
                ModelEvent::Text(text) => yield Update::Text(text),
                ModelEvent::Done(reply) => {
                    let tokens = reply.as_ref().map(|reply| reply.usage.total()).ok();
                    tracing::info!(%request_id, agent = %agent.id, %user, tokens, "plain_completion");
                    let answer = |reply: Reply| Answer { text: reply.text(), stop: reply.stop, usage: reply.usage };
                    yield Update::Done(reply.map(answer));
                }
                _ => {}
            }
        }
    };
    Started { id, session: None, updates: updates.boxed() }
}
