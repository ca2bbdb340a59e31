//! `/admin/api/keys`

use ax_protocol::Code;
use axum::{Json, extract::State};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Api,
    error::ApiResult,
    extract::{Body, Page, Segment, invalid},
};
use crate::{auth, random};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct NewKey {
    user: String,
}

pub(super) async fn create(State(api): State<Api>, Body(new): Body<NewKey>) -> ApiResult<Json<Value>> {
    let user = auth::user_id(&new.user);
    let (id, key) = api.keys.issue(&user).await?;
    tracing::info!(id, %user, "issued an API key");
    Ok(Json(json!({"id": id, "user": user, "key": key})))
}

pub(super) async fn list(State(api): State<Api>, page: Page<String>) -> ApiResult<Json<Value>> {
    if page.after.as_deref().is_some_and(|id| !random::is_id(id)) {
        return Err(invalid("after: must be the previous page's `next`"));
    }
    let keys = api.store.keys(page.after.as_deref().unwrap_or_default(), page.limit).await?;
    let listed: Value =
        keys.iter().map(|key| json!({"id": key.id, "user": key.owner, "created_at": key.created_at / 1000})).collect();
    Ok(Json(json!({"keys": listed, "next": page.last_of(&keys).map(|key| &key.id)})))
}

pub(super) async fn revoke(State(api): State<Api>, Segment(id): Segment) -> ApiResult<Json<Value>> {
    if !random::is_id(&id) || !api.store.delete_key(&id).await? {
        return Err(Code::NotFound.because("there is no key with that id").into());
    }
    tracing::info!(id, "revoked an API key");
    Ok(Json(json!({"id": id, "deleted": true})))
}
