//! `/v1/models`: the agents that the caller may use.

use axum::{Extension, Json, extract::State};
use serde_json::{Value, json};

use super::{Api, error::ApiResult, extract::Segment};
use crate::{agents::Agent, auth::Caller};

const PLAIN: &str = ":plain";

/// Splits a `model` into the agent's name, and whether its plain model is meant.
pub(super) fn split(model: &str) -> (&str, bool) {
    model.strip_suffix(PLAIN).map_or((model, false), |agent| (agent, true))
}

pub(super) async fn list(State(api): State<Api>, Extension(caller): Extension<Caller>) -> Json<Value> {
    let agents = api.agents.open_to(&caller);
    let data: Value =
        [false, true].into_iter().flat_map(|plain| agents.iter().map(move |agent| describe(agent, plain))).collect();
    Json(json!({"object": "list", "data": data}))
}

pub(super) async fn get(
    State(api): State<Api>,
    Extension(caller): Extension<Caller>,
    Segment(id): Segment,
) -> ApiResult<Json<Value>> {
    let (name, plain) = split(&id);
    Ok(Json(describe(api.agents.authorise(&caller, name)?.agent(), plain)))
}

fn describe(agent: &Agent, plain: bool) -> Value {
    let created = agent.resource.metadata.creation_timestamp.as_ref().map_or(0, |time| time.0.as_second());
    let (suffix, description) = match plain {
        true => (PLAIN, Some("The agent's fast model alone: no tools, sandbox or stored history")),
        false => ("", agent.resource.spec.description.as_deref()),
    };
    json!({
        "id": format!("{}{suffix}", agent.id),
        "object": "model",
        "created": created,
        "owned_by": "ax",
        "description": description,
    })
}
