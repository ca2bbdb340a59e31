//! Passes a call to a provider that speaks the same format, and reads the usage from its answer.

use ax_models::{
    CallError,
    anthropic::{Endpoint, WireUsage},
};
use ax_protocol::{Code, Failure, Usage};
use axum::{
    Json,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use serde::Deserialize;

use super::{Call, LlmProxy, error_body, event, event_stream};
use crate::{http, internal::meter::Tab};

/// No event with usage is nearly this long, so longer lines are not kept.
const MAX_LINE_BYTES: usize = 16 << 10;
/// About how many bytes of a stream carry one token, events and all.
const STREAM_BYTES_PER_TOKEN: u64 = 32;

impl LlmProxy {
    pub(super) async fn forward(
        &self,
        call: Call<'_>,
        endpoint: Endpoint,
        headers: &HeaderMap,
    ) -> Result<Response, Failure> {
        let Call { turn, model, provider, body, mut tab } = call;
        let (streamed, bytes) = (body.streamed, body.for_model(&model.name));
        let betas = headers.iter().filter(|(name, _)| *name == "anthropic-beta");
        let betas = betas.map(|(name, value)| (name.clone(), value.clone())).collect();
        let failed = |error: CallError| error.into_failure(model, provider);
        let response = self.models.forward(provider, endpoint, betas, bytes).await;
        if !response.as_ref().is_ok_and(|response| response.status().is_success()) {
            tab.usage = Usage::default();
        }
        let mut response = response.map_err(failed)?;
        if !response.status().is_success() {
            let status = response.status();
            return Ok(refusal(status, &failed(CallError::from_response(response).await)));
        }
        let broke = || Code::ProviderUnavailable.because("the provider's reply broke off");
        if !streamed {
            let bytes = response.bytes().await.map_err(|_| broke())?;
            serde_json::from_slice::<Counted>(&bytes).unwrap_or_default().usage.update(&mut tab.usage);
            return Ok(([(header::CONTENT_TYPE, "application/json")], bytes).into_response());
        }
        let mut counter = StreamCounter { tab, line: Vec::new(), uncounted_bytes: 0 };
        Ok(event_stream(async_stream::stream! {
            loop {
                match turn.while_running(response.chunk()).await.and_then(|chunk| chunk.map_err(|_| broke())) {
                    Ok(Some(chunk)) => {
                        counter.feed(&chunk);
                        yield chunk;
                    }
                    Ok(None) => break,
                    Err(failure) => break yield [&b"\n\n"[..], &event(&error_body(&failure))].concat().into(),
                }
            }
        }))
    }
}

/// The provider's status is kept, so that an SDK retries as it would, except for a refusal of the host's
/// own key: a 401 here would say that the turn has ended.
fn refusal(status: StatusCode, failure: &Failure) -> Response {
    let mut body = error_body(failure);
    if status == StatusCode::BAD_REQUEST {
        body["error"]["type"] = "invalid_request_error".into();
    }
    let mut response = http::failure_response(failure, Json(body));
    if status != StatusCode::UNAUTHORIZED && !status.is_redirection() {
        *response.status_mut() = status;
        response.headers_mut().remove("x-should-retry");
    }
    response
}

/// A message, a `message_start` event or a `message_delta` event.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Counted {
    usage: WireUsage,
    message: Option<Box<Counted>>,
}

struct StreamCounter {
    tab: Tab,
    line: Vec<u8>,
    /// What has streamed since the last count.
    uncounted_bytes: u64,
}

impl StreamCounter {
    fn feed(&mut self, chunk: &[u8]) {
        for piece in chunk.split_inclusive(|&byte| byte == b'\n') {
            if self.line.len() < MAX_LINE_BYTES {
                self.line.extend_from_slice(piece);
            }
            if piece.ends_with(b"\n") {
                self.count_line();
                self.line.clear();
            }
        }
    }

    fn count_line(&mut self) {
        let Some(data) = str::from_utf8(&self.line).ok().and_then(|line| line.strip_prefix("data:")) else { return };
        if data.contains("\"usage\"") {
            let counted: Counted = serde_json::from_str(data).unwrap_or_default();
            counted.message.as_deref().unwrap_or(&counted).usage.update(&mut self.tab.usage);
            self.uncounted_bytes = 0;
        } else if data.contains("\"content_block_delta\"") {
            self.uncounted_bytes += data.len() as u64;
        }
    }
}

impl Drop for StreamCounter {
    /// Output is counted only at a stream's end, so hanging up just before it must not make it free.
    fn drop(&mut self) {
        self.tab.usage.output = self.tab.usage.output.saturating_add(self.uncounted_bytes / STREAM_BYTES_PER_TOKEN);
    }
}
