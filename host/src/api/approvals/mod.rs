//! `/v1/approvals` and `/admin/api/grants`

pub(super) mod pages;

use ax_protocol::Code;
use ax_store::{Actor, Grant, Scope};
use axum::{Extension, Json, extract::State, http::HeaderMap};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Api,
    error::ApiResult,
    extract::{Body, Segment},
};
use crate::{
    approvals::describe,
    audit::{self, deed},
    auth::Caller,
    identity::Decision,
};

/// Adds the link to its page. `base` is the host's URL.
pub(super) fn linked(mut approval: Value, base: &str) -> Value {
    approval["url"] = format!("{base}/approvals/{}", approval["id"].as_str().unwrap_or_default()).into();
    approval
}

pub(super) async fn list(
    State(api): State<Api>,
    Extension(caller): Extension<Caller>,
    headers: HeaderMap,
) -> ApiResult<Json<Value>> {
    let (pending, base) = (api.approvals.pending(&caller).await?, api.gate.base_url(&headers));
    let approvals: Value = pending.iter().map(|(approval, rights)| linked(describe(approval, rights), &base)).collect();
    Ok(Json(json!({"approvals": approvals})))
}

pub(super) async fn get(
    State(api): State<Api>,
    Extension(caller): Extension<Caller>,
    headers: HeaderMap,
    Segment(id): Segment,
) -> ApiResult<Json<Value>> {
    let (approval, rights) = api.approvals.find(&id, &caller).await?;
    Ok(Json(linked(describe(&approval, &rights), &api.gate.base_url(&headers))))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Answer {
    decision: Decision,
    /// One of the approval's `scopes`: once, conversation or always. The first of them when absent.
    #[schemars(with = "Option<String>")]
    scope: Option<Scope>,
}

pub(super) async fn decide(
    State(api): State<Api>,
    Extension(caller): Extension<Caller>,
    headers: HeaderMap,
    Segment(id): Segment,
    answer: ApiResult<Body<Answer>>,
) -> ApiResult<Json<Value>> {
    api.approvals.find(&id, &caller).await?;
    let Body(Answer { decision, scope }) = answer?;
    api.approvals.decide(&id, &caller, matches!(decision, Decision::Approve), scope).await?;
    get(State(api), Extension(caller), headers, Segment(id)).await
}

pub(super) async fn grants(State(api): State<Api>, Extension(caller): Extension<Caller>) -> ApiResult<Json<Value>> {
    Ok(Json(json!({"grants": administered(&api, &caller).await?.iter().map(described).collect::<Value>()})))
}

pub(super) async fn revoke(
    State(api): State<Api>,
    Extension(caller): Extension<Caller>,
    Segment(id): Segment,
) -> ApiResult<Json<Value>> {
    let grant = administered(&api, &caller).await?.into_iter().find(|grant| grant.id == id);
    let grant = grant.ok_or_else(|| Code::NotFound.because("your agents have no grant with that id"))?;
    api.store.revoke_grant(&id).await?;
    let actor = Actor { agent: grant.agent.to_string(), ..audit::person(caller.user()) };
    api.gate.audit.record(deed(actor, "grant", "revoked", described(&grant))).await?;
    Ok(Json(json!({"id": id, "deleted": true})))
}

async fn administered(api: &Api, caller: &Caller) -> ApiResult<Vec<Grant>> {
    let mut grants = api.store.lasting_grants().await?;
    grants.retain(|grant| {
        caller.is_admin() || api.agents.get(&grant.agent).is_ok_and(|agent| agent.is_admin(caller.user()))
    });
    Ok(grants)
}

fn described(Grant { id, agent, kind, subject, granted_by, created_at }: &Grant) -> Value {
    json!({
        "id": id, "agent": agent, "kind": kind, "subject": subject, "granted_by": granted_by,
        "created_at": created_at / 1000,
    })
}
