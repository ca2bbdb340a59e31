//! `POST /admin/api/purge`

use ax_git::{RepoId, ops::Purge};
use ax_protocol::{AgentId, Code};
use ax_store::Actor;
use axum::{Extension, Json, extract::State};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Api,
    error::ApiResult,
    extract::{Body, invalid},
};
use crate::{
    audit::{self, deed},
    auth::Caller,
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Request {
    agent: String,
}

/// Deletes what a removed agent has left. If this is cut short, calling it again does the rest.
pub(super) async fn purge(
    State(api): State<Api>,
    Extension(caller): Extension<Caller>,
    Body(request): Body<Request>,
) -> ApiResult<Json<Value>> {
    let agent = AgentId::new(request.agent.trim().to_lowercase());
    let is_name = |name: &str| !name.is_empty() && name.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'-');
    if !agent.as_str().splitn(2, '/').all(is_name) {
        return Err(invalid("agent: must be an agent's name, or namespace/name"));
    }
    if api.agents.get(&agent).is_ok() {
        return Err(Code::Conflict.because(format!("the agent `{agent}` still exists; delete it first")).into());
    }
    let actor = Actor { agent: agent.to_string(), ..audit::person(caller.user()) };
    api.gate.audit.record(deed(actor, "purge", "allowed", json!({}))).await?;
    let mut conversations = 0;
    loop {
        let sessions = api.store.some_sessions_of(&agent).await?;
        if sessions.is_empty() {
            break;
        }
        conversations += sessions.len();
        for session in &sessions {
            api.pipeline.delete(session).await?;
        }
    }
    api.store.forget_agent(&agent).await?;
    let repositories = api.pipeline.workspaces.git.run(&RepoId::of_agent(&agent), Purge).await?;
    tracing::info!(%agent, conversations, repositories, "purged an agent");
    Ok(Json(json!({"agent": agent, "conversations": conversations, "repositories": repositories})))
}
