//! `/internal/llm-proxy`: Anthropic's Messages API for programs in the sandbox, with the turn's token as
//! the key. It serves only the Agent's models, and counts their tokens towards the turn.

mod forward;
mod screen;
mod translate;

use std::sync::Arc;

use ax_models::{ModelId, Models, Provider, Wire, anthropic::Endpoint};
use ax_protocol::{Code, Failure, Token, tokens};
use axum::{
    Json, Router,
    extract::{Request, State},
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
    routing::post,
};
use bytes::Bytes;
use serde_json::{Value, json};

use self::screen::Screened;
use super::{LiveTurn, LiveTurns, Meter, meter::Tab};
use crate::{Limits, guard::Guard, http};

pub(crate) struct LlmProxy {
    pub(crate) models: Arc<Models>,
    pub(crate) live: Arc<LiveTurns>,
    pub(crate) meter: Arc<Meter>,
    pub(crate) guard: Arc<Guard>,
    pub(crate) limits: Limits,
}

/// A request that has passed every check.
struct Call<'a> {
    turn: Arc<LiveTurn>,
    model: &'a ModelId,
    provider: &'a Provider,
    body: Screened,
    /// Has an estimate of the prompt on it until the provider says more, so that hanging up makes no call free.
    tab: Tab,
}

pub(super) fn routes(proxy: Arc<LlmProxy>) -> Router {
    let to = |endpoint: Endpoint| {
        post(move |State(proxy): State<Arc<LlmProxy>>, request: Request| async move {
            let result = proxy.serve(endpoint, request).await;
            result.unwrap_or_else(|failure| http::failure_response(&failure, Json(error_body(&failure))))
        })
    };
    Router::new()
        .route("/internal/llm-proxy/v1/messages", to(Endpoint::Messages))
        .route("/internal/llm-proxy/v1/messages/count_tokens", to(Endpoint::CountTokens))
        .with_state(proxy)
}

impl LlmProxy {
    async fn serve(&self, endpoint: Endpoint, request: Request) -> Result<Response, Failure> {
        let (parts, body) = request.into_parts();
        let turn = self.live.authenticate(key(&parts.headers).as_ref(), "llm_proxy").await?;
        let (bytes, _in_memory) = turn.read_body(body, self.limits.max_body_bytes).await?;
        let estimate = if matches!(endpoint, Endpoint::Messages) { tokens::in_bytes(bytes.len()) } else { 0 };
        let (model, body) = match Screened::new(bytes).and_then(|body| Ok((self.pick(&turn, &body.model)?, body))) {
            Ok(checked) => checked,
            Err(failure) => {
                self.guard.refused(&turn, "llm_proxy", json!({}), &failure.message).await;
                return Err(failure);
            }
        };
        let (providers, estimate) =
            (self.models.providers(), estimate.min(turn.agent.stated_window(model, &self.limits)));
        let provider = providers.get(model)?;
        let mut tab = turn.while_running(self.meter.open(&turn.agent, &turn.actor, "llm_proxy", estimate)).await??;
        (tab.model, tab.usage.input) = (model.to_string(), estimate as u64);
        let call = Call { turn: turn.clone(), model, provider, body, tab };
        match (call.provider.wire, endpoint) {
            (Wire::Messages, _) => turn.while_running(self.forward(call, endpoint, &parts.headers)).await?,
            (Wire::ChatCompletions, Endpoint::Messages) => turn.while_running(self.translate(call)).await?,
            (Wire::ChatCompletions, Endpoint::CountTokens) => {
                Err(Code::NotFound.because(format!("{model} can't count tokens")))
            }
        }
    }

    /// A model is named with or without its provider.
    fn pick<'a>(&self, turn: &'a LiveTurn, asked: &str) -> Result<&'a ModelId, Failure> {
        let named =
            |model: &&ModelId| model.name == asked || asked.split_once('/') == Some((&model.provider, &model.name));
        let best = turn.agent.models().filter(named).min_by_key(|model| self.models.providers().get(model).is_err());
        best.ok_or_else(|| {
            let allowed: Vec<String> = turn.agent.models().map(ModelId::to_string).collect();
            Code::Forbidden.because(format!("model: this agent may use only {}", allowed.join(", ")))
        })
    }
}

fn key(headers: &HeaderMap) -> Option<Token> {
    headers.get("x-api-key").and_then(|key| key.to_str().ok()).map(Token::new).or_else(|| http::bearer(headers))
}

fn error_body(failure: &Failure) -> Value {
    let kind = match http::status(failure.code) {
        StatusCode::BAD_REQUEST => "invalid_request_error",
        StatusCode::UNAUTHORIZED => "authentication_error",
        StatusCode::FORBIDDEN => "permission_error",
        StatusCode::NOT_FOUND => "not_found_error",
        StatusCode::PAYLOAD_TOO_LARGE => "request_too_large",
        StatusCode::TOO_MANY_REQUESTS => "rate_limit_error",
        _ => "api_error",
    };
    json!({"type": "error", "error": {"type": kind, "message": failure.message, "code": failure.code}})
}

/// A server-sent event, named after its data's `type`.
fn event(data: &Value) -> Bytes {
    format!("event: {}\ndata: {data}\n\n", data["type"].as_str().unwrap_or_default()).into()
}

fn event_stream(events: impl futures::Stream<Item = Bytes> + Send + 'static) -> Response {
    let body = axum::body::Body::from_stream(futures::StreamExt::map(events, Ok::<_, std::convert::Infallible>));
    ([(header::CONTENT_TYPE, "text/event-stream")], body).into_response()
}
