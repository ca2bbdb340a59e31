//! The web proxy: HTTP, and CONNECT with TLS ended here, so that every request is seen whole.
//!
//! A connection names its turn with that turn's token as its password, and is cut when the turn ends.

mod admission;
mod exchange;
mod placeholders;
mod response;
mod tunnel;

use std::sync::Arc;

use ax_egress::Target;
use ax_protocol::{Code, Failure};
use axum::{
    Router,
    extract::{Request, State},
    http::{HeaderValue, Method, StatusCode, header},
    response::{IntoResponse, Response},
};
use tokio::sync::OwnedSemaphorePermit;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::Web;
use crate::{
    http,
    internal::{LiveTurn, LiveTurns},
};

pub(crate) struct Proxy {
    pub(crate) web: Arc<Web>,
    pub(crate) live: Arc<LiveTurns>,
    pub(crate) tunnels: TaskTracker,
    /// Cancelled when this replica is about to stop. A tunnel then closes after its response.
    pub(crate) closing: CancellationToken,
}

/// Where a request is to go.
#[derive(Clone)]
struct Origin {
    target: Target,
    is_tls: bool,
}

/// The proxy's own answer. Its text is for the model.
struct Refusal(StatusCode, String);

impl Refusal {
    fn forbidden(cause: impl Into<String>) -> Self {
        Self(StatusCode::FORBIDDEN, cause.into())
    }
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        let is_token = failure.code == Code::InvalidApiKey;
        Self(
            if is_token { StatusCode::PROXY_AUTHENTICATION_REQUIRED } else { http::status(failure.code) },
            failure.message,
        )
    }
}

impl From<ax_egress::Error> for Refusal {
    fn from(error: ax_egress::Error) -> Self {
        match error {
            ax_egress::Error::Refused(cause) => Self::forbidden(cause),
            ax_egress::Error::Failed(cause) => Self(StatusCode::BAD_GATEWAY, cause),
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response = (self.0, format!("ax web proxy: {}\n", self.1)).into_response();
        if self.0 == StatusCode::PROXY_AUTHENTICATION_REQUIRED {
            response.headers_mut().insert(header::PROXY_AUTHENTICATE, HeaderValue::from_static("Basic realm=\"ax\""));
        }
        response
    }
}

impl Proxy {
    pub(crate) fn routes(self) -> Router {
        let serve = async |State(proxy): State<Arc<Self>>, request: Request| proxy.serve(request).await;
        Router::new().fallback(serve).with_state(Arc::new(self))
    }

    async fn serve(self: Arc<Self>, request: Request) -> Result<Response, Refusal> {
        let token = request.headers().get(header::PROXY_AUTHORIZATION).and_then(http::password_in);
        let turn = self.live.authenticate(token.as_ref(), "web_proxy").await?;
        let place = seat(&turn)?;
        let (uri, bad) = (request.uri(), |cause: &str| Refusal(StatusCode::BAD_REQUEST, cause.to_owned()));
        let is_tls = match uri.scheme_str() {
            None if request.method() == Method::CONNECT => true,
            Some(scheme @ ("http" | "https")) => scheme == "https",
            _ => return Err(bad("send CONNECT, or a request with an http or https URL")),
        };
        let target = uri.authority().and_then(|it| Target::parse(it.as_str(), if is_tls { 443 } else { 80 }));
        let target = target.ok_or_else(|| bad("the request names no valid host"))?;
        if request.method() == Method::CONNECT {
            self.tunnels.spawn(self.clone().tunnel(turn, target, hyper::upgrade::on(request), place));
            return Ok(Response::default());
        }
        Ok(self.web.exchange(&turn, &Origin { target, is_tls }, request, Some(place)).await)
    }
}

fn seat(turn: &LiveTurn) -> Result<OwnedSemaphorePermit, Refusal> {
    let full = |_| Refusal(StatusCode::TOO_MANY_REQUESTS, "this turn has too many connections open".into());
    turn.connections.clone().try_acquire_owned().map_err(full)
}
