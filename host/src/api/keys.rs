//! `/admin/api/keys`

use ax_store::ApiKey;
use axum::{Extension, Json, extract::State};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Api,
    error::ApiResult,
    extract::{Body, Page, Segment, invalid},
};
use crate::{
    auth::{self, Caller},
    random,
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewKey {
    /// For a front end's key, only a label.
    user: Option<String>,
    /// The groups of whoever calls with it.
    #[serde(default)]
    groups: Vec<String>,
    /// Whether it is a front end's, so that each request must name its user.
    #[serde(default)]
    delegating: bool,
}

pub(super) async fn create(
    State(api): State<Api>,
    Extension(caller): Extension<Caller>,
    Body(new): Body<NewKey>,
) -> ApiResult<Json<Value>> {
    let user =
        new.user.as_deref().or(new.delegating.then_some("front-end")).ok_or_else(|| invalid("missing field `user`"))?;
    let (key, token) = api.gate.issue(&caller, auth::user_id(user), new.groups, new.delegating).await?;
    let mut described = describe(&key);
    described["key"] = json!(token);
    Ok(Json(described))
}

pub(super) async fn list(State(api): State<Api>, page: Page<String>) -> ApiResult<Json<Value>> {
    if page.after.as_deref().is_some_and(|id| !random::is_id(id)) {
        return Err(invalid("after: must be the previous page's `next`"));
    }
    let keys = api.store.keys(page.after.as_deref().unwrap_or_default(), page.limit).await?;
    Ok(Json(
        json!({"keys": keys.iter().map(describe).collect::<Value>(), "next": page.last_of(&keys).map(|key| &key.id)}),
    ))
}

pub(super) async fn revoke(
    State(api): State<Api>,
    Extension(caller): Extension<Caller>,
    Segment(id): Segment,
) -> ApiResult<Json<Value>> {
    api.gate.revoke(&caller, &id).await?;
    Ok(Json(json!({"id": id, "deleted": true})))
}

fn describe(ApiKey { id, owner, groups, is_delegating, created_at }: &ApiKey) -> Value {
    json!({"id": id, "user": owner, "groups": groups, "delegating": is_delegating, "created_at": created_at / 1000})
}
