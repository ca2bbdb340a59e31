//! `/admin/api/usage`

use ax_protocol::Usage;
use ax_store::UsageRow;
use axum::{Json, extract::State};
use jiff::{Timestamp, civil::Date, tz::TimeZone};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Api, chat, error::ApiResult, extract::Params};
use crate::auth;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Filter {
    /// The first day, as YYYY-MM-DD in UTC. It is `to` when absent.
    #[schemars(with = "Option<String>")]
    from: Option<Date>,
    /// The last day. It is today when absent.
    #[schemars(with = "Option<String>")]
    to: Option<Date>,
    agent: Option<String>,
    user: Option<String>,
}

pub(super) async fn get(State(api): State<Api>, Params(filter): Params<Filter>) -> ApiResult<Json<Value>> {
    let to = filter.to.unwrap_or_else(|| Timestamp::now().to_zoned(TimeZone::UTC).date());
    let from = filter.from.unwrap_or(to);
    api.pipeline.meter.settle().await?;
    let mut rows = api.store.usage(&from.to_string(), &to.to_string()).await?;
    let fits =
        |wanted: &Option<String>, name: &str| wanted.as_ref().is_none_or(|it| auth::user_id(it).as_str() == name);
    rows.retain(|row| fits(&filter.agent, &row.agent) && fits(&filter.user, &row.user));
    let total = chat::usage(rows.iter().map(|row| row.spent.usage).sum::<Usage>());
    Ok(Json(json!({"from": from, "to": to, "usage": rows.iter().map(describe).collect::<Value>(), "total": total})))
}

fn describe(UsageRow { agent, user, spent }: &UsageRow) -> Value {
    let mut row = chat::usage(spent.usage);
    (row["agent"], row["user"]) = (json!(agent), json!(user));
    (row["model"], row["calls"]) = (json!(spent.model), json!(spent.calls));
    row
}
