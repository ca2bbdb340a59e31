//! `/auth/*` and `/v1/me`

use ax_protocol::{Code, Failure, Token};
use axum::{
    Extension, Json,
    body::Body,
    extract::State,
    http::{HeaderMap, Method, header, request::Parts},
    response::{AppendHeaders, IntoResponse, Redirect, Response},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Api,
    error::ApiError,
    extract::{Params, visitor},
    page::{self, PageResult, escaped, field},
};
use crate::auth::{Caller, oidc::Callback};

const HOME: &str = "/approvals";

#[derive(Deserialize, JsonSchema)]
pub(super) struct Onward {
    /// The path to go on to.
    next: Option<String>,
}

impl Onward {
    /// Only ever a path of this host.
    fn path(self) -> String {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "/-_".contains(c);
        let is_ours = |path: &String| {
            path.starts_with('/') && !path.starts_with("//") && path.len() < 200 && path.chars().all(is_plain)
        };
        self.next.filter(is_ours).unwrap_or_else(|| HOME.to_owned())
    }
}

/// Sends a browser that is not signed in to do that.
pub(super) fn turn_away(head: &Parts, failure: Failure) -> Response {
    let is_browser = head.headers.get(header::ACCEPT).is_some_and(|kinds| kinds.as_bytes().starts_with(b"text/html"));
    match failure.code {
        Code::InvalidApiKey if is_browser && head.method == Method::GET => {
            Redirect::to(&format!("/auth/login?next={}", Onward { next: Some(head.uri.path().into()) }.path()))
                .into_response()
        }
        _ if is_browser => page::PageError::from(failure).into_response(),
        _ => ApiError::from(failure).into_response(),
    }
}

pub(super) async fn page(State(api): State<Api>, Params(onward): Params<Onward>) -> Response {
    let next = escaped(&onward.path());
    let provider = format!(r#"<p><a href="/auth/oidc?next={next}">Sign in with your organisation's account</a>"#);
    let form = format!(
        r#"<form method="post" action="/auth/login?next={next}"><p><label>API key or admin token<br>
<input name="token" type="password" size="40" required></label><button>Sign in</button></form>"#
    );
    page::page("Sign in", &(if api.gate.oidc.is_some() { provider } else { String::new() } + &form))
}

pub(super) async fn by_token(
    State(api): State<Api>,
    Params(onward): Params<Onward>,
    head: Parts,
    body: Body,
) -> PageResult {
    // Otherwise another site could sign the browser in as someone of its own.
    api.gate.check_origin(&head.headers)?;
    let cookie = api.gate.sign_in_by_token(&Token::new(field(body, "token").await?), visitor(&head)).await?;
    Ok(([cookie], Redirect::to(&onward.path())).into_response())
}

#[derive(Deserialize)]
pub(super) struct Link {
    token: Token,
}

pub(super) async fn by_link(State(api): State<Api>, Params(link): Params<Link>, head: Parts) -> PageResult {
    Ok(([api.gate.sign_in_by_link(&link.token, visitor(&head)).await?], Redirect::to(HOME)).into_response())
}

pub(super) async fn begin(State(api): State<Api>, Params(onward): Params<Onward>, headers: HeaderMap) -> PageResult {
    let oidc =
        api.gate.oidc.as_ref().ok_or_else(|| Code::NotFound.because("no provider is set up (AX_OIDC_ISSUER)"))?;
    let (cookie, url) = api.gate.begin_flow(oidc, &headers, onward.path()).await?;
    Ok(([cookie], Redirect::to(&url)).into_response())
}

pub(super) async fn end(State(api): State<Api>, Params(callback): Params<Callback>, head: Parts) -> PageResult {
    let (cookies, next) = api.gate.end_flow(callback, visitor(&head)).await?;
    Ok((AppendHeaders(cookies), Redirect::to(&next)).into_response())
}

pub(super) async fn sign_out(State(api): State<Api>, headers: HeaderMap) -> PageResult {
    Ok(([api.gate.sign_out(&headers).await?], Redirect::to("/auth/login")).into_response())
}

pub(super) async fn me(Extension(caller): Extension<Caller>) -> Json<Value> {
    Json(json!({"user": caller.user(), "admin": caller.is_admin(), "groups": caller.groups()}))
}
