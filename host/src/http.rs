//! What the public and the internal routes share: tokens, bodies, and the status of each failure.

use std::time::Duration;

use ax_protocol::{Code, Failure, Token};
use axum::{
    body::{Body, BodyDataStream, HttpBody},
    http::{HeaderMap, HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use futures::StreamExt;
use serde::Deserialize;

/// How long the rest of a refused body is read. Closing at once would reset the connection, and many
/// clients would report that instead of the refusal.
const LINGER: Duration = Duration::from_secs(10);

pub(crate) fn bearer(headers: &HeaderMap) -> Option<Token> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| Token::new(token.trim()))
}

/// The password of Basic authentication, or the user's name if that is all there is.
pub(crate) fn password_in(authorization: &HeaderValue) -> Option<Token> {
    let (scheme, encoded) = authorization.to_str().ok()?.split_once(' ')?;
    let pair = BASE64_STANDARD.decode(encoded.trim()).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"))?;
    let (user, password) = str::from_utf8(&pair).ok()?.split_once(':')?;
    Some(Token::new(if password.is_empty() { user } else { password }))
}

pub(crate) async fn read_body(body: Body, limit: usize) -> Result<Bytes, Failure> {
    let announced = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    let mut chunks = body.into_data_stream();
    if announced > limit {
        return Err(refuse(chunks, limit));
    }
    let mut bytes = Vec::with_capacity(announced);
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|error| Code::InvalidRequest.because(format!("the body broke off: {error}")))?;
        if announced > 0 && chunk.len() == announced {
            return Ok(chunk);
        }
        if bytes.len() + chunk.len() > limit {
            return Err(refuse(chunks, limit));
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes.into())
}

fn refuse(rest: BodyDataStream, limit: usize) -> Failure {
    tokio::spawn(tokio::time::timeout(LINGER, rest.take_while(|chunk| std::future::ready(chunk.is_ok())).count()));
    too_large(limit)
}

pub(crate) fn too_large(limit: usize) -> Failure {
    let size = crate::limits::in_words(limit as u64);
    Code::RequestTooLarge.because(format!("the request body is too large: the limit is {size} (AX_MAX_BODY_BYTES)"))
}

/// An error names the field that it is about.
pub(crate) fn parse_json<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Failure> {
    ax_protocol::json::check_size(bytes)?;
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    serde_json::from_slice(bytes).map_err(|error| {
        let located = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_slice(bytes));
        Code::InvalidRequest.because(match located {
            Err(located) if error.is_data() => located.to_string(),
            _ => format!("the body is not valid JSON: {error}"),
        })
    })
}

pub(crate) fn status(code: Code) -> StatusCode {
    match code {
        Code::InvalidRequest | Code::ContextLengthExceeded | Code::MessageBlocked => StatusCode::BAD_REQUEST,
        Code::InvalidApiKey => StatusCode::UNAUTHORIZED,
        Code::Forbidden => StatusCode::FORBIDDEN,
        Code::NotFound | Code::ModelNotFound => StatusCode::NOT_FOUND,
        Code::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
        Code::Conflict | Code::TurnCancelled => StatusCode::CONFLICT,
        Code::RequestTooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Code::ToolCallLimit => StatusCode::UNPROCESSABLE_ENTITY,
        Code::SessionBusy | Code::ProviderRateLimited | Code::BudgetExceeded | Code::TooManyFailures => {
            StatusCode::TOO_MANY_REQUESTS
        }
        Code::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        Code::ProviderAuthFailed | Code::ProviderRejected | Code::ProviderUnavailable | Code::SandboxLost => {
            StatusCode::BAD_GATEWAY
        }
        Code::ProviderNotConfigured | Code::SandboxUnavailable | Code::TurnInterrupted | Code::Unavailable => {
            StatusCode::SERVICE_UNAVAILABLE
        }
        Code::ProviderTimeout | Code::TurnTimeout => StatusCode::GATEWAY_TIMEOUT,
    }
}

/// `body` with the status and headers that `failure` calls for.
pub(crate) fn failure_response(failure: &Failure, body: impl IntoResponse) -> Response {
    let mut response = (status(failure.code), body).into_response();
    let headers = response.headers_mut();
    if let Some(secs) = failure.retry_after_secs {
        headers.insert(header::RETRY_AFTER, secs.into());
    }
    if failure.code == Code::InvalidApiKey {
        headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    // The official clients repeat a request after a 409, 429 or 5xx unless this says not to. A turn that
    // failed may already have run tools, and the host has already retried the provider.
    if !matches!(failure.code, Code::SessionBusy | Code::SandboxUnavailable) {
        headers.insert("x-should-retry", HeaderValue::from_static("false"));
    }
    response
}
