//! `/v1/chat/sessions`: the caller's own conversations.

use ax_protocol::{Code, SessionId};
use ax_store::{Cursor, Session};
use axum::{
    Extension, Json,
    extract::{FromRequestParts, State},
    http::request::Parts,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Api,
    error::{ApiError, ApiResult},
    extract::{Body, Page, Segment, invalid},
};
use crate::{auth::Caller, random, turn::SessionName};

const MAX_TITLE_CHARS: usize = 200;

/// The caller's session that the path names. Someone else's is simply not found.
pub(super) struct Owned(pub(super) Session);

impl FromRequestParts<Api> for Owned {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, api: &Api) -> ApiResult<Self> {
        let unknown = || Code::NotFound.because("you have no session with that id");
        let Segment(name) = Segment::from_request_parts(parts, api).await?;
        let name = SessionName::parse(&name).map_err(|_| unknown())?;
        let caller: &Caller = parts.extensions.get().ok_or_else(unknown)?;
        Ok(Self(api.store.session(caller.user(), name.as_str()).await?.ok_or_else(unknown)?))
    }
}

pub(super) async fn list(
    State(api): State<Api>,
    Extension(caller): Extension<Caller>,
    page: Page<String>,
) -> ApiResult<Json<Value>> {
    let cursor = |text: &str| {
        let (time, name) = text.split_once('.')?;
        Some(Cursor { updated_at: time.parse().ok()?, name: SessionName::parse(name).ok()?.as_str().to_owned() })
    };
    let after = page
        .after
        .as_deref()
        .map(|text| cursor(text).ok_or_else(|| invalid("after: must be the previous page's `next`")));
    let sessions = api.store.sessions(caller.user(), after.transpose()?.as_ref(), page.limit).await?;
    let next = page.last_of(&sessions).map(|last| format!("{}.{}", last.updated_at, last.name));
    Ok(Json(json!({"sessions": sessions.iter().map(describe).collect::<Value>(), "next": next})))
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct NewSession {
    #[serde(alias = "session_id")]
    id: Option<String>,
    #[serde(alias = "model")]
    agent: Option<String>,
    title: Option<String>,
}

pub(super) async fn create(
    State(api): State<Api>,
    Extension(caller): Extension<Caller>,
    Body(new): Body<NewSession>,
) -> ApiResult<Json<Value>> {
    let agent = match (&new.agent, &api.agents.open_to(&caller)[..]) {
        (Some(name), _) => api.agents.authorise(&caller, name)?.agent().id.clone(),
        (None, [only]) => only.id.clone(),
        (None, _) => return Err(invalid(format!("agent: is required; {}", api.agents.choices(&caller)))),
    };
    let id = random::id();
    let name = SessionName::parse(new.id.as_deref().unwrap_or(&id))?.as_str().to_owned();
    let title = new.title.as_deref().map(title).transpose()?;
    let session = Session { title, ..Session::new(SessionId::new(id), caller.user().clone(), name, agent) };
    if !api.store.create_session(&session).await? {
        return Err(taken(&session));
    }
    Ok(Json(describe(&session)))
}

pub(super) async fn get(Owned(session): Owned) -> Json<Value> {
    Json(describe(&session))
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Rename {
    title: String,
}

pub(super) async fn rename(
    State(api): State<Api>,
    Owned(session): Owned,
    Body(rename): Body<Rename>,
) -> ApiResult<Json<Value>> {
    let title = title(&rename.title)?;
    api.store.set_title(&session.id, &title).await?;
    Ok(Json(describe(&Session { title: Some(title), ..session })))
}

pub(super) async fn delete(State(api): State<Api>, Owned(session): Owned) -> ApiResult<Json<Value>> {
    api.pipeline.delete(&session.id).await?;
    Ok(Json(json!({"id": session.name, "deleted": true})))
}

fn title(text: &str) -> ApiResult<String> {
    let text = text.trim();
    if text.is_empty() || text.chars().count() > MAX_TITLE_CHARS || text.contains(char::is_control) {
        return Err(invalid(format!("title: must be one line of 1 to {MAX_TITLE_CHARS} characters")));
    }
    Ok(text.to_owned())
}

pub(super) fn taken(session: &Session) -> ApiError {
    Code::Conflict.because(format!("you already have a session `{}`", session.name)).into()
}

pub(super) fn describe(session: &Session) -> Value {
    json!({
        "id": session.name,
        "agent": session.agent,
        "title": session.title,
        "created_at": session.created_at / 1000,
        "updated_at": session.updated_at / 1000,
    })
}
