//! Anthropic's Messages API.

mod request;
mod stream;

use bytes::Bytes;
pub use request::block;
pub(crate) use request::body;
use reqwest::{Response, header::HeaderMap};
pub(crate) use stream::Decoder;
pub use stream::{WireUsage, wire_usage};

use crate::{CallError, Models, Provider};

pub(crate) const VERSION: &str = "2023-06-01";
/// Lets a request say what is to happen to thinking that is bound to another conversation.
pub(crate) const BINDING_BETA: &str = "thinking-binding-controls-2026-08-01";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Endpoint {
    Messages,
    CountTokens,
}

impl Models {
    /// Sends a body that is already in this format, once, and returns the response whatever its status.
    pub async fn forward(
        &self,
        provider: &Provider,
        endpoint: Endpoint,
        headers: HeaderMap,
        body: Bytes,
    ) -> Result<Response, CallError> {
        let mut url = provider.endpoint.clone();
        if endpoint == Endpoint::CountTokens {
            url.set_path(&format!("{}/count_tokens", url.path()));
        }
        let limit = self.limits.timeout;
        let sent = self.post(provider, url, body).headers(headers).timeout(limit).send().await;
        sent.map_err(|error| {
            if error.is_timeout() && !error.is_connect() {
                CallError::TimedOut(limit)
            } else {
                CallError::transport(error)
            }
        })
    }
}
