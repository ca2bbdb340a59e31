//! The public HTTP API. Every route but health and git, which has its own, sits behind [`authenticate`], so a
//! new one can't be left open.

mod chat;
mod error;
mod extract;
mod git;
mod history;
mod keys;
mod models;
mod proposals;
mod purge;
mod sessions;
mod turns;

use std::sync::Arc;

use ax_protocol::Code;
use ax_store::Store;
use axum::{
    Extension, Router,
    extract::{Request, State},
    http::{Method, Uri},
    middleware::{self, Next},
    response::Response,
    routing::{any, delete, get, post},
};

use self::{error::ApiResult, extract::BodyLimit};
use crate::{
    agents::Agents,
    auth::{Caller, Keys},
    http,
    turn::Pipeline,
};

/// What the handlers work with.
#[derive(Clone)]
pub(crate) struct Api {
    pub(crate) store: Store,
    pub(crate) agents: Agents,
    pub(crate) keys: Arc<Keys>,
    pub(crate) pipeline: Arc<Pipeline>,
}

pub(crate) fn routes(api: Api) -> Router {
    let admin = Router::new()
        .route("/admin/api/keys", get(keys::list).post(keys::create))
        .route("/admin/api/keys/{id}", delete(keys::revoke))
        .route("/admin/api/purge", post(purge::purge))
        .layer(middleware::from_fn(require_admin));
    let signed_in = Router::new()
        .route("/v1/models", get(models::list))
        .route("/v1/models/{*id}", get(models::get))
        .route("/v1/chat/completions", post(chat::complete))
        .route("/v1/chat/sessions", get(sessions::list).post(sessions::create))
        .route("/v1/chat/sessions/{id}", get(sessions::get).patch(sessions::rename).delete(sessions::delete))
        .route("/v1/chat/sessions/{id}/history", get(history::get))
        .route("/v1/turns/{id}/cancel", post(turns::cancel))
        .route("/v1/turns/{id}/diff", get(turns::diff))
        .route("/v1/turns/{id}/undo", post(turns::undo))
        .route("/v1/turns/{id}/fork", post(turns::fork))
        .route("/admin/api/proposals", get(proposals::list))
        .route("/admin/api/proposals/{id}", get(proposals::get).post(proposals::decide))
        .merge(admin)
        .fallback(no_route)
        .method_not_allowed_fallback(wrong_method)
        .layer(Extension(BodyLimit(api.pipeline.limits.max_body_bytes)))
        .layer(middleware::from_fn_with_state(api.keys.clone(), authenticate));
    signed_in
        .route("/git/{*path}", any(git::serve))
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .with_state(api)
}

async fn authenticate(State(keys): State<Arc<Keys>>, mut request: Request, next: Next) -> ApiResult<Response> {
    let missing = || Code::InvalidApiKey.because("send the admin token or an API key as `Authorization: Bearer TOKEN`");
    let caller = keys.authenticate(&http::bearer(request.headers()).ok_or_else(missing)?).await?;
    request.extensions_mut().insert(caller);
    Ok(next.run(request).await)
}

async fn require_admin(Extension(caller): Extension<Caller>, request: Request, next: Next) -> ApiResult<Response> {
    if !caller.is_admin() {
        return Err(Code::Forbidden.because("this route needs the admin token").into());
    }
    Ok(next.run(request).await)
}

async fn ready(State(api): State<Api>) -> ApiResult<&'static str> {
    api.store.ping().await?;
    Ok("ok\n")
}

async fn no_route(uri: Uri) -> error::ApiError {
    Code::NotFound.because(format!("there is no route {}; an OpenAI client's base URL ends in /v1", uri.path())).into()
}

async fn wrong_method(method: Method, uri: Uri) -> error::ApiError {
    Code::MethodNotAllowed.because(format!("{} does not take {method}", uri.path())).into()
}
