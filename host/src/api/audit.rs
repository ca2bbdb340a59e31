//! `/admin/api/audit`

use std::io;

use ax_store::{Actor, AuditEntry, AuditFilter, AuditPlace};
use axum::{Json, body::Body, extract::State, http::header, response::IntoResponse};
use schemars::JsonSchema;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};

use super::{
    Api,
    error::ApiResult,
    extract::{MAX_PAGE, Page, Params, invalid},
};
use crate::{audit::describe, auth};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Filter {
    agent: String,
    user: String,
    #[serde(alias = "session")]
    session_id: String,
    #[serde(alias = "request_id")]
    turn_id: String,
    chain: String,
    action: String,
    verdict: String,
    /// In milliseconds since 1970.
    since: i64,
    #[serde(rename = "after")]
    #[schemars(skip)]
    _after: IgnoredAny,
    #[serde(rename = "limit")]
    #[schemars(skip)]
    _limit: IgnoredAny,
}

impl Filter {
    fn parsed(self) -> (AuditFilter, AuditPlace) {
        let Self { agent, user, session_id: session, turn_id: turn, chain, action, verdict, since, .. } = self;
        let (agent, user) = (agent.trim().to_lowercase(), auth::user_id(&user).to_string());
        (AuditFilter { actor: Actor { chain, agent, user, session, turn }, action, verdict }, (since, String::new(), 0))
    }
}

fn place(entry: &AuditEntry) -> AuditPlace {
    (entry.at, entry.actor.chain.clone(), entry.seq)
}

pub(super) async fn list(
    State(api): State<Api>,
    Params(filter): Params<Filter>,
    page: Page<String>,
) -> ApiResult<Json<Value>> {
    let (filter, start) = filter.parsed();
    let cursor = |text: &str| match text.split('.').collect::<Vec<_>>()[..] {
        [at, chain, seq] => Some((at.parse().ok()?, chain.to_owned(), seq.parse().ok()?)),
        _ => None,
    };
    let after = page
        .after
        .as_deref()
        .map_or(Some(start), cursor)
        .ok_or_else(|| invalid("after: must be the previous page's `next`"))?;
    api.pipeline.meter.settle().await?;
    let entries = api.store.audit(&filter, &after, page.limit).await?;
    let next = page.last_of(&entries).map(place).map(|(at, chain, seq)| format!("{at}.{chain}.{seq}"));
    Ok(Json(json!({"entries": entries.iter().map(describe).collect::<Value>(), "next": next})))
}

pub(super) async fn export(State(api): State<Api>, Params(filter): Params<Filter>) -> ApiResult<impl IntoResponse> {
    api.pipeline.meter.settle().await?;
    let (filter, start) = filter.parsed();
    let pages = futures::stream::try_unfold((api.store, filter, start), async |(store, filter, after)| {
        let entries = store.audit(&filter, &after, MAX_PAGE).await.map_err(io::Error::other)?;
        let lines: String = entries.iter().map(|entry| format!("{}\n", describe(entry))).collect();
        Ok::<_, io::Error>(entries.last().map(|last| (lines, (store, filter, place(last)))))
    });
    Ok(([(header::CONTENT_TYPE, "application/x-ndjson")], Body::from_stream(pages)))
}

pub(super) async fn verify(State(api): State<Api>) -> ApiResult<Json<Value>> {
    api.pipeline.meter.settle().await?;
    let (entries, breaks) = api.store.verify_audit().await?;
    Ok(Json(json!({"ok": breaks.is_empty(), "entries": entries, "breaks": breaks})))
}
