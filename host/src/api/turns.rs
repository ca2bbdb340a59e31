//! `/v1/turns/{id}/*`: the caller's own turns.

use ax_protocol::{Code, SessionId, TurnId, UserId};
use ax_store::Session;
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
    extract::{Body, Segment},
    sessions,
};
use crate::{auth::Caller, random, turn::SessionName};

/// The caller's turn that the path names. Someone else's is simply not found.
pub(super) struct Owned {
    id: TurnId,
    session: Session,
    number: i64,
}

impl FromRequestParts<Api> for Owned {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, api: &Api) -> ApiResult<Self> {
        let unknown = || Code::NotFound.because("you have no turn with that id");
        let Segment(id) = Segment::from_request_parts(parts, api).await?;
        // A turn that a fork has copied has a number after its session's id.
        let is_id = id.len() <= 64 && id.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
        let id = is_id.then(|| TurnId::new(id)).ok_or_else(unknown)?;
        let owner: &UserId = parts.extensions.get().map(Caller::user).ok_or_else(unknown)?;
        let (session, number) = api.store.find_turn(owner, &id).await?.ok_or_else(unknown)?;
        Ok(Self { id, session, number })
    }
}

impl Owned {
    /// Refuses unless this turn and all before it have ended.
    async fn require_ended(&self, api: &Api) -> ApiResult<()> {
        if api.store.has_open_turn_up_to(&self.session.id, self.number).await? {
            return Err(Code::Conflict.because("the turn, or one before it, has not ended").into());
        }
        Ok(())
    }
}

pub(super) async fn cancel(State(api): State<Api>, turn: Owned) -> ApiResult<Json<Value>> {
    let cancelled = api.pipeline.cancel(&turn.id, &turn.session.id).await?;
    Ok(Json(json!({"id": turn.id, "cancelled": cancelled})))
}

pub(super) async fn diff(State(api): State<Api>, turn: Owned) -> ApiResult<Json<Value>> {
    let is_unsaved = api.store.is_unsaved(&turn.id).await?;
    let (commits, changes) = api.pipeline.workspaces.diff(&turn.session.agent, &turn.id).await?;
    Ok(Json(json!({
        "id": turn.id,
        "unsaved": is_unsaved,
        "commits": commits,
        "files": changes.files,
        "diff": changes.diff,
        "truncated": changes.truncated,
    })))
}

pub(super) async fn undo(
    State(api): State<Api>,
    Extension(caller): Extension<Caller>,
    turn: Owned,
) -> ApiResult<Json<Value>> {
    let permit = api.agents.authorise(&caller, turn.session.agent.as_str())?;
    turn.require_ended(&api).await?;
    if !api.pipeline.settle(&turn.id, &turn.session.id).await? {
        return Err(Code::Conflict.because("the turn is unsaved; it can be undone once its files are in git").into());
    }
    let commits = api.pipeline.workspaces.undo(&permit, &turn.id).await?;
    Ok(Json(json!({"id": turn.id, "undone": !commits.is_empty(), "commits": commits})))
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Fork {
    #[serde(alias = "session_id")]
    id: Option<String>,
}

pub(super) async fn fork(State(api): State<Api>, turn: Owned, Body(fork): Body<Fork>) -> ApiResult<Json<Value>> {
    turn.require_ended(&api).await?;
    let id = random::id();
    let name = SessionName::parse(fork.id.as_deref().unwrap_or(&id))?.as_str().to_owned();
    let Session { id: source, owner, agent, title, .. } = turn.session;
    let copy = Session { title, ..Session::new(SessionId::new(id), owner, name, agent) };
    if !api.store.fork_session(&source, turn.number, &copy).await? {
        return Err(sessions::taken(&copy));
    }
    let mut described = sessions::describe(&copy);
    described["session_id"] = copy.name.into();
    Ok(Json(described))
}
