//! A turn's updates as a chat completion, whole or streamed.

use std::{convert::Infallible, time::Duration};

use ax_protocol::{Code, Stop, TurnId, Usage};
use axum::{
    Json,
    response::{
        IntoResponse, Sse,
        sse::{self, KeepAlive},
    },
};
use futures::{StreamExt, stream, stream::BoxStream};
use serde_json::{Value, json};

use super::asides;
use crate::{
    api::{
        approvals,
        error::{self, ApiResult},
    },
    turn::{Update, events::Event},
};

/// A stream's headers wait this long for a sign of life, so that an early failure gets its true status.
const HEADER_WAIT: Duration = Duration::from_secs(5);
const KEEP_ALIVE: Duration = Duration::from_secs(15);

pub(super) struct Completion {
    id: String,
    model: String,
    created: i64,
    /// The host's URL, for links.
    base: String,
}

impl Completion {
    pub(super) fn new(turn: &TurnId, model: &str, base: String) -> Self {
        Self {
            id: format!("chatcmpl-{turn}"),
            model: model.to_owned(),
            created: jiff::Timestamp::now().as_second(),
            base,
        }
    }

    pub(super) async fn whole(self, mut updates: BoxStream<'static, Update>) -> ApiResult<Json<Value>> {
        while let Some(update) = updates.next().await {
            let Update::Done(outcome) = update else { continue };
            let answer = outcome?;
            let message = json!({"role": "assistant", "content": answer.text, "refusal": null});
            let choice =
                json!({"index": 0, "message": message, "logprobs": null, "finish_reason": finish_reason(answer.stop)});
            let mut completion = self.envelope("chat.completion", json!([choice]));
            completion["usage"] = usage(answer.usage);
            return Ok(Json(completion));
        }
        Err(Code::Internal.because("the turn ended without an outcome").into())
    }

    pub(super) async fn stream(
        self,
        mut updates: BoxStream<'static, Update>,
        with_usage: bool,
        named_events: bool,
    ) -> ApiResult<impl IntoResponse> {
        let first = first_update(&mut updates, named_events).await;
        if let Some(Update::Done(Err(failure))) = first {
            return Err(failure.into());
        }
        let opening = self.chunk(json!({"role": "assistant", "content": ""}), None);
        let rest = stream::iter(first)
            .chain(updates)
            .flat_map(move |update| stream::iter(self.events(update, with_usage, named_events)));
        let events = stream::iter([opening]).chain(rest).map(Ok::<_, Infallible>);
        Ok((
            [("x-accel-buffering", "no")],
            Sse::new(events).keep_alive(KeepAlive::new().interval(KEEP_ALIVE).text("keep-alive")),
        ))
    }

    fn events(&self, update: Update, with_usage: bool, named_events: bool) -> Vec<sse::Event> {
        let done = sse::Event::default().data("[DONE]");
        match update {
            Update::Text(text) => vec![self.chunk(json!({"content": text}), None)],
            Update::Event(Event::Approval(approval)) => {
                let approval = approvals::linked(approval, &self.base);
                match named_events {
                    true => vec![sse::Event::default().event("approval").data(approval.to_string())],
                    false => vec![self.chunk(json!({"content": asides::approval(&approval)}), None)],
                }
            }
            Update::Event(event) => named(event).filter(|_| named_events).into_iter().collect(),
            Update::Done(Err(failure)) => {
                let mut body = error::body(&failure);
                if let Some(secs) = failure.retry_after_secs {
                    body["error"]["retry_after"] = secs.into();
                }
                vec![data(&body), done]
            }
            Update::Done(Ok(answer)) => {
                let mut total = self.envelope("chat.completion.chunk", json!([]));
                total["usage"] = usage(answer.usage);
                let finish = self.chunk(json!({}), Some(finish_reason(answer.stop)));
                [Some(finish), with_usage.then(|| data(&total)), Some(done)].into_iter().flatten().collect()
            }
        }
    }

    fn chunk(&self, delta: Value, finish_reason: Option<&str>) -> sse::Event {
        data(
            &self.envelope(
                "chat.completion.chunk",
                json!([{"index": 0, "delta": delta, "finish_reason": finish_reason}]),
            ),
        )
    }

    fn envelope(&self, object: &str, choices: Value) -> Value {
        json!({"id": self.id, "object": object, "created": self.created, "model": self.model, "choices": choices})
    }
}

/// A client that won't see status events is better served by a status code. So while its turn has no sandbox it
/// waits on, for a 503 that it can retry.
async fn first_update(updates: &mut BoxStream<'static, Update>, named_events: bool) -> Option<Update> {
    let mut wait = HEADER_WAIT;
    loop {
        match tokio::time::timeout(wait, updates.next()).await.ok()?? {
            Update::Event(status @ Event::Status { .. }) if !named_events => {
                wait = if status.is_wait_for_sandbox() { Duration::MAX } else { HEADER_WAIT };
            }
            update => return Some(update),
        }
    }
}

fn data(value: &Value) -> sse::Event {
    sse::Event::default().data(value.to_string())
}

fn named(event: Event) -> Option<sse::Event> {
    let (name, value) = match event {
        Event::Thinking { text } => ("thinking", json!({"text": text})),
        Event::Tool(tool) => ("tool", json!(tool)),
        Event::Status { operation, phase, message } => {
            ("status", json!({"operation": operation, "phase": phase, "message": message}))
        }
        Event::Card(card) => ("content_block", card),
        Event::Diagnostic { source, message } => ("diagnostic", json!({"source": source, "message": message})),
        Event::Accepted | Event::Text { .. } | Event::Approval(_) => return None,
    };
    Some(sse::Event::default().event(name).data(value.to_string()))
}

fn finish_reason(stop: Stop) -> &'static str {
    match stop {
        Stop::Done => "stop",
        Stop::Length => "length",
        Stop::Refusal => "content_filter",
    }
}

pub(in crate::api) fn usage(usage: Usage) -> Value {
    json!({
        "prompt_tokens": usage.prompt(),
        "completion_tokens": usage.output,
        "total_tokens": usage.total(),
        "prompt_tokens_details": {"cached_tokens": usage.cache_read},
    })
}
