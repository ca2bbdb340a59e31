//! `/admin/api/agents/{id}/mcp-servers`

use ax_skills::McpServer;
use axum::{
    Extension, Json,
    extract::{Path, State},
    http::StatusCode,
};
use serde_json::{Value, json};

use super::{
    Api,
    error::ApiResult,
    extract::{Body, Segment, invalid},
};
use crate::auth::Caller;

const MAX_NAME_BYTES: usize = 63;

pub(super) async fn list(
    State(api): State<Api>,
    Extension(caller): Extension<Caller>,
    Segment(agent): Segment,
) -> ApiResult<Json<Value>> {
    let agent = api.administered(&caller, Some(&agent))?;
    let added = &api.skills_of(&agent, &caller).await?.setup.servers;
    Ok(Json(json!({"servers": added, "declared": agent.resource.spec.mcp_servers})))
}

pub(super) async fn add(
    State(api): State<Api>,
    Extension(caller): Extension<Caller>,
    Segment(agent): Segment,
    Body(server): Body<McpServer>,
) -> ApiResult<Json<Value>> {
    let agent = api.administered(&caller, Some(&agent))?;
    let is_plain = server.name.bytes().all(|c| c.is_ascii_alphanumeric() || b"-_.".contains(&c));
    if !is_plain || !(1..=MAX_NAME_BYTES).contains(&server.name.len()) {
        return Err(invalid(format!("name: write 1 to {MAX_NAME_BYTES} letters, digits, dashes and dots")));
    }
    crate::web::reach_of(&agent, &server.url).map_err(|cause| invalid(format!("url: {cause}")))?;
    api.skills.add_server(&agent.id, &server, caller.user()).await?;
    Ok(Json(json!(server)))
}

pub(super) async fn remove(
    State(api): State<Api>,
    Extension(caller): Extension<Caller>,
    Path((agent, name)): Path<(String, String)>,
) -> ApiResult<StatusCode> {
    api.skills.remove_server(&api.administered(&caller, Some(&agent))?.id, &name, caller.user()).await?;
    Ok(StatusCode::NO_CONTENT)
}
