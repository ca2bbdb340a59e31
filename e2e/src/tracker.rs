//! A service with an MCP server and an OAuth provider, as a part of the site.
//!
//! The query of `/mcp` says how the server behaves: `auth` needs a token, `tools=N` adds tools, `silent` never answers.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use axum::{
    Json, Router,
    extract::{Query, State},
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Redirect, Response},
    routing::{get, post},
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use parking_lot::Mutex;
use reqwest::Url;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

const PAGE: usize = 100;

type Fields = HashMap<String, String>;
type Shared = Arc<Mutex<Memory>>;

#[derive(Default)]
struct Memory {
    /// The query of the request that each code answered.
    codes: HashMap<String, Fields>,
    /// The account of each token.
    access: Fields,
    refresh: Fields,
    sessions: HashSet<String>,
    /// What has happened: grants, new sessions and calls.
    log: Vec<String>,
}

pub(crate) fn routes() -> Router {
    let forget = async |State(memory): State<Shared>, what: String| match &*what {
        "sessions" => memory.lock().sessions.clear(),
        "access" => memory.lock().access.clear(),
        _ => memory.lock().refresh.clear(),
    };
    Router::new()
        .route("/mcp", post(mcp))
        .route("/oauth/authorize", get(authorize))
        .route("/oauth/token", post(token))
        .route("/_/tracker", get(async |State(memory): State<Shared>| Json(memory.lock().log.clone())).post(forget))
        .with_state(Shared::default())
}

fn secret(kind: &str) -> String {
    format!("{kind}-{:032x}", rand::random::<u128>())
}

/// The query's `account` has signed in and agreed. Its `life` is that of the first access token.
async fn authorize(State(memory): State<Shared>, Query(query): Query<Fields>) -> Redirect {
    assert_eq!((&*query["response_type"], &*query["code_challenge_method"]), ("code", "S256"));
    let code = secret("code");
    let back = Url::parse_with_params(&query["redirect_uri"], [("code", &code), ("state", &query["state"])]).unwrap();
    memory.lock().codes.insert(code, query);
    Redirect::to(back.as_str())
}

/// A code and a refresh token each work once.
async fn token(State(memory): State<Shared>, form: String) -> Response {
    let form: Fields = Url::parse(&format!("x:?{form}")).unwrap().query_pairs().into_owned().collect();
    // Long enough for a second refresh to begin, if one were to.
    tokio::time::sleep(Duration::from_millis(100)).await;
    let mut memory = memory.lock();
    let granted = match &*form["grant_type"] {
        "refresh_token" => memory.refresh.remove(&form["refresh_token"]).map(|account| (account, "3600".into())),
        _ => memory.codes.remove(&form["code"]).and_then(|asked| {
            let is_proven =
                asked["code_challenge"] == BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&form["code_verifier"]));
            let is_same = ["client_id", "redirect_uri"].iter().all(|name| asked[*name] == form[*name]);
            (is_proven && is_same).then(|| (asked["account"].clone(), asked["life"].clone()))
        }),
    };
    let Some((account, life)) = granted else {
        return (StatusCode::BAD_REQUEST, Json(json!({"error": "invalid_grant"}))).into_response();
    };
    let client = [&*form["client_id"], form.get("client_secret").map_or("", String::as_str)].join(":");
    memory.log.push(format!("{} {account} {client}", form["grant_type"]));
    let [access, refresh] = ["access", "refresh"].map(secret);
    memory.access.insert(access.clone(), account.clone());
    memory.refresh.insert(refresh.clone(), account);
    let life: u64 = life.parse().unwrap();
    Json(json!({"access_token": access, "refresh_token": refresh, "token_type": "Bearer", "expires_in": life}))
        .into_response()
}

async fn mcp(
    State(memory): State<Shared>,
    Query(query): Query<Fields>,
    headers: HeaderMap,
    Json(message): Json<Value>,
) -> Response {
    let header = |name: &str| headers.get(name).map_or("", |value| value.to_str().unwrap());
    let token = header("authorization").trim_start_matches("Bearer ");
    let account = memory.lock().access.get(token).cloned();
    let (method, params) = (message["method"].as_str().unwrap_or_default(), &message["params"]);
    let session = if method == "initialize" { secret("session") } else { header("mcp-session-id").to_owned() };
    if query.contains_key("silent") || params["name"] == "hang" {
        memory.lock().log.push("silence".into());
        return std::future::pending().await;
    }
    let result = match method {
        _ if query.contains_key("auth") && account.is_none() => return StatusCode::UNAUTHORIZED.into_response(),
        "initialize" => {
            memory.lock().sessions.insert(session.clone());
            memory.lock().log.push("initialize".into());
            let info = json!({"name": "tracker", "version": "1"});
            json!({"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": info})
        }
        _ if !memory.lock().sessions.contains(&session) => return StatusCode::NOT_FOUND.into_response(),
        _ if message["id"].is_null() => return StatusCode::ACCEPTED.into_response(),
        "tools/list" => list(query.get("tools").map_or(0, |count| count.parse().unwrap()), &params["cursor"]),
        _ => {
            let (name, arguments) = (params["name"].as_str().unwrap(), &params["arguments"]);
            memory.lock().log.push(format!("call {name}"));
            let text = match name {
                "whoami" => json!({"account": account, "token": token}).to_string(),
                "issues" => {
                    json!(Vec::from_iter((0..arguments["count"].as_u64().unwrap()).map(|id| json!({"id": id}))))
                        .to_string()
                }
                _ => format!("ran {name} with {arguments}"),
            };
            json!({"content": [{"type": "text", "text": text}]})
        }
    };
    ([("mcp-session-id", session)], Json(json!({"jsonrpc": "2.0", "id": message["id"], "result": result})))
        .into_response()
}

fn list(extra: usize, cursor: &Value) -> Value {
    let own = ["whoami", "issues", "hang", "files.read", "a.b", "a_b", "create"].map(String::from);
    let (start, all) = (cursor.as_str().map_or(0, |at| at.parse().unwrap()), own.len() + extra);
    let tool = |name: String| {
        let (description, hints) = (format!("Does {name}."), json!({"readOnlyHint": name != "create"}));
        json!({"name": name, "description": description, "inputSchema": {"type": "object"}, "annotations": hints})
    };
    let names = own.into_iter().chain((0..extra).map(|number| format!("extra{number}")));
    let mut page = json!({"tools": names.skip(start).take(PAGE).map(tool).collect::<Value>()});
    if start + PAGE < all {
        page["nextCursor"] = (start + PAGE).to_string().into();
    }
    page
}
