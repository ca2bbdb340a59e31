//! OAuth: an admin's start, the provider's callback, and registered providers.

use ax_protocol::Code;
use axum::{
    Extension, Json,
    extract::State,
    http::{HeaderMap, Method, StatusCode},
};
use serde_json::{Value, json};

use super::{
    Api,
    credentials::Which,
    error::ApiResult,
    extract::{Body, Params, Segment},
    page::{PageResult, escaped, page},
};
use crate::{
    audit::{self, deed},
    auth::Caller,
    credentials::{Callback, providers::Provider},
};

pub(super) async fn start(
    State(api): State<Api>,
    Extension(caller): Extension<Caller>,
    headers: HeaderMap,
    Body(which): Body<Which>,
) -> ApiResult<Json<Value>> {
    let (agent, need) = api.need(&caller, &which, caller.user()).await?;
    Ok(Json(
        json!({"url": api.credentials.begin_oauth(&agent, caller.user(), &need, &api.gate.base_url(&headers)).await?}),
    ))
}

pub(super) async fn callback(
    State(api): State<Api>,
    Segment(provider): Segment,
    Params(callback): Params<Callback>,
    headers: HeaderMap,
) -> PageResult {
    let browser = api.gate.by_cookie(&headers, &Method::GET).await.ok().flatten();
    let (user, need) =
        api.credentials.end_oauth(&api.agents, &provider, callback, browser.as_ref().map(Caller::user)).await?;
    let whom = if need.is_shared() { "all of the agent's users" } else { user.as_str() };
    let [variable, whom] = [need.variable(), whom].map(escaped);
    Ok(page("Connected", &format!("<p>The account is now {variable}, for <b>{whom}</b>. You can go back to the chat.")))
}

fn describe(provider: &Provider) -> Value {
    let mut described = json!(Provider { client_secret: None, ..provider.clone() });
    described["clientSecret"] = provider.client_secret.is_some().into();
    described
}

pub(super) async fn providers(State(api): State<Api>) -> ApiResult<Json<Value>> {
    Ok(Json(json!({"providers": api.credentials.providers().await?.iter().map(describe).collect::<Value>()})))
}

pub(super) async fn register(
    State(api): State<Api>,
    Extension(caller): Extension<Caller>,
    Body(mut provider): Body<Provider>,
) -> ApiResult<Json<Value>> {
    api.credentials.register(&mut provider).await?;
    api.credentials
        .audit
        .record(deed(audit::person(caller.user()), "oauth_provider", "registered", describe(&provider)))
        .await?;
    Ok(Json(describe(&provider)))
}

pub(super) async fn unregister(
    State(api): State<Api>,
    Extension(caller): Extension<Caller>,
    Segment(name): Segment,
) -> ApiResult<StatusCode> {
    if !api.credentials.unregister(&name).await? {
        return Err(Code::NotFound.because("no provider of that name is registered").into());
    }
    api.credentials
        .audit
        .record(deed(audit::person(caller.user()), "oauth_provider", "removed", json!({"provider": name})))
        .await?;
    Ok(StatusCode::NO_CONTENT)
}
