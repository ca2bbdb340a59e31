//! `POST /v1/chat/completions`

mod asides;
mod plain;
mod request;
mod response;

use ax_store::TurnRequest;
use axum::{
    Extension,
    extract::State,
    http::{HeaderMap, HeaderValue},
    response::{IntoResponse, Response},
};

use self::response::Completion;
pub(super) use self::{request::ChatRequest, response::usage};
use super::{Api, error::ApiResult, extract::Body, models};
use crate::{
    auth::Caller,
    turn::{Prompt, Started},
};

pub(super) async fn complete(
    State(api): State<Api>,
    Extension(caller): Extension<Caller>,
    headers: HeaderMap,
    Body(body): Body<ChatRequest>,
) -> ApiResult<Response> {
    let (name, is_plain) = models::split(&body.model);
    let permit = api.agents.authorise(&caller, name)?;
    let session = if is_plain { None } else { body.session(&headers)? };
    let request = TurnRequest { base_url: api.gate.base_url(&headers), ..body.turn_request(session.is_some())? };
    let streamed = request.streamed;
    let prompt = Prompt { permit, session, request };
    let turn = if is_plain {
        plain::start(&api.pipeline, prompt).await?
    } else {
        start_or_rejoin(&api, prompt, &headers).await?
    };
    let completion = Completion::new(&turn.id, &body.model, api.gate.base_url(&headers));
    let mut response = if streamed {
        let named_events =
            headers.get("x-ax-events").is_some_and(|value| value.as_bytes().eq_ignore_ascii_case(b"true"));
        completion.stream(turn.updates, body.wants_usage(), named_events).await.into_response()
    } else {
        completion.whole(turn.updates).await.into_response()
    };
    for (name, value) in [("x-request-id", Some(turn.id.as_str())), ("x-session-id", turn.session.as_deref())] {
        if let Some(value) = value.and_then(|value| HeaderValue::from_str(value).ok()) {
            response.headers_mut().insert(name, value);
        }
    }
    Ok(response)
}

/// The official clients repeat a request that has timed out, and count their retries in a header.
async fn start_or_rejoin(api: &Api, prompt: Prompt, headers: &HeaderMap) -> ApiResult<Started> {
    let is_retry = headers.get("x-stainless-retry-count").is_some_and(|count| count != "0");
    if is_retry && let Some(turn) = api.pipeline.rejoin(&prompt).await? {
        return Ok(turn);
    }
    Ok(api.pipeline.start(prompt).await?)
}
