//! Why one call to one model failed, and whether trying again can help.

use std::{error::Error, time::Duration};

use ax_protocol::{Code, Failure};
use reqwest::{Response, StatusCode, header::HeaderMap};
use serde_json::Value;

use crate::{ModelId, Provider};

/// How much of a provider's error is read, and how much of it is passed on.
const BODY_BYTES: usize = 64 << 10;
const DETAIL_BYTES: usize = 600;
const TOO_LONG_CODE: &str = "context_length_exceeded";
const TOO_LONG: [&str; 11] = [
    TOO_LONG_CODE,
    "prompt is too long",
    "input is too long",
    "context length",
    "context window",
    "context limit",
    "context size",
    "input length",
    "prompt length",
    "maximum number of tokens",
    "reduce the length of the messages",
];
/// These come as 429 or 500, though no wait would help.
const NEVER_FITS: [&str; 2] = ["Request too large", "maximum input length"];

#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error("refused the key (HTTP 401)")]
    Unauthorized,
    #[error("refused the request (HTTP {}): {detail}", status.as_u16())]
    Rejected { status: StatusCode, detail: String },
    #[error("is rate limited (HTTP 429): {detail}")]
    RateLimited { wait: Option<Duration>, detail: String },
    /// A server error, an overload, or a connection or stream that broke.
    #[error("failed: {detail}")]
    Unavailable { wait: Option<Duration>, detail: String },
    #[error("can't be reached: {0}")]
    Unreachable(String),
    #[error("did not finish within {0:?} (AX_LLM_TIMEOUT_MS)")]
    TimedOut(Duration),
}

impl CallError {
    pub(crate) fn broken(detail: impl Into<String>) -> Self {
        Self::Unavailable { wait: None, detail: detail.into() }
    }

    /// The URL is left out, since it can hold a password.
    pub(crate) fn transport(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let cause = std::iter::successors(error.source(), |&cause| cause.source()).last();
        let detail = cause.map_or_else(|| error.to_string(), ToString::to_string);
        if error.is_connect() { Self::Unreachable(detail) } else { Self::broken(detail) }
    }

    pub async fn from_response(mut response: Response) -> Self {
        let (status, wait) = (response.status(), retry_after(response.headers()));
        let mut body = Vec::new();
        while body.len() < BODY_BYTES
            && let Ok(Some(chunk)) = response.chunk().await
        {
            body.extend_from_slice(&chunk);
        }
        let detail =
            serde_json::from_slice(&body).map_or_else(|_| String::from_utf8_lossy(&body).into(), |json| message(&json));
        Self::from_status(status, wait, detail)
    }

    /// An error event inside a stream that began with 200.
    pub(crate) fn from_event(event: &Value) -> Self {
        let error = &event["error"];
        let status = match error["type"].as_str() {
            Some("invalid_request_error") => Some(StatusCode::BAD_REQUEST),
            Some("rate_limit_error") => Some(StatusCode::TOO_MANY_REQUESTS),
            _ => error["code"].as_u64().and_then(|code| StatusCode::from_u16(code.try_into().ok()?).ok()),
        };
        status.map_or_else(|| Self::broken(message(event)), |status| Self::from_status(status, None, message(event)))
    }

    fn from_status(status: StatusCode, wait: Option<Duration>, detail: String) -> Self {
        match status.as_u16() {
            401 => Self::Unauthorized,
            _ if NEVER_FITS.iter().any(|sign| detail.contains(sign)) => Self::Rejected { status, detail },
            429 => Self::RateLimited { wait, detail },
            code @ (408 | 409 | 500..) => Self::Unavailable { wait, detail: format!("HTTP {code}: {detail}") },
            _ => Self::Rejected { status, detail },
        }
    }

    /// Whether the same request might be answered later, or by another model.
    pub(crate) fn is_transient(&self) -> bool {
        !matches!(self, Self::Unauthorized | Self::Rejected { .. })
    }

    pub(crate) fn wait(&self) -> Option<Duration> {
        match self {
            Self::RateLimited { wait, .. } | Self::Unavailable { wait, .. } => *wait,
            _ => None,
        }
    }

    /// Thinking that the provider no longer accepts, for instance because it was signed under another key.
    pub(crate) fn is_stale_thinking(&self) -> bool {
        matches!(self, Self::Rejected { detail, .. } if detail.contains("signature") && detail.contains("thinking"))
    }

    /// The provider's words, if they say that the request does not fit the model.
    pub(crate) fn too_long(&self) -> Option<&str> {
        let Self::Rejected { status, detail } = self else { return None };
        let words = detail.to_lowercase();
        let is_said =
            TOO_LONG.iter().any(|sign| words.contains(sign)) || NEVER_FITS.iter().any(|sign| detail.contains(sign));
        (is_said || *status == StatusCode::PAYLOAD_TOO_LARGE).then_some(detail)
    }

    pub fn into_failure(self, model: &ModelId, provider: &Provider) -> Failure {
        let mut message = provider.redact(&format!("{model} {self}"));
        message.truncate(message.floor_char_boundary(DETAIL_BYTES));
        let code = match &self {
            Self::Unauthorized => {
                message += &format!("; check {}_API_KEY in the host's environment", provider.prefix);
                Code::ProviderAuthFailed
            }
            _ if self.too_long().is_some() => Code::ContextLengthExceeded,
            Self::Rejected { .. } => Code::ProviderRejected,
            Self::RateLimited { .. } => Code::ProviderRateLimited,
            Self::Unavailable { .. } => Code::ProviderUnavailable,
            Self::Unreachable(_) => {
                message += &format!("; check {}_BASE_URL and the host's network", provider.prefix);
                Code::ProviderUnavailable
            }
            Self::TimedOut(_) => Code::ProviderTimeout,
        };
        Failure { code, message, retry_after_secs: self.wait().map(|wait| wait.as_secs_f64().ceil() as u64) }
    }
}

fn message(body: &Value) -> String {
    let places = [&body["error"]["message"], &body["error"], &body["message"], &body[0]["error"]["message"]];
    let message = places.into_iter().find_map(Value::as_str).map_or_else(|| body.to_string(), str::to_owned);
    // OpenRouter keeps the words of the provider behind it in `raw`.
    let cause = body["error"]["metadata"]["raw"]
        .as_str()
        .or(body["error"]["code"].as_str().filter(|&code| code == TOO_LONG_CODE));
    cause.map(|cause| format!("{message} ({cause})")).unwrap_or(message)
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = |name: &str| headers.get(name)?.to_str().ok();
    let number = |name: &str| text(name)?.trim().parse::<f64>().ok();
    let until_date = || {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text("retry-after")?).ok()?;
        Some(jiff::Timestamp::now().duration_until(date).as_secs_f64())
    };
    let secs = number("retry-after-ms").map(|ms| ms / 1000.0).or_else(|| number("retry-after")).or_else(until_date)?;
    Duration::try_from_secs_f64(secs).ok()
}
