//! A skill from its push to its use, and a turn with no sandbox.

use std::time::Duration;

use reqwest::Url;
use serde_json::{Value, json};

use crate::{
    assert_has,
    browser::Browser,
    client::{Client, Reply},
    model::{bash, call},
    stage::{Stage, call_tool},
};

pub fn tracker_skill() -> Value {
    let oauth = json!({
        "provider": "tracker",
        "clientId": "from-skill",
        "authorizationUrl": "https://id.site.test/oauth/authorize",
        "tokenUrl": "https://id.site.test/oauth/token",
        "scopes": ["read", "write"],
    });
    json!({
        "credentials": [{"envName": "TRACKER", "authType": "oauth", "oauth": oauth}],
        "mcpServers": [{"name": "main", "url": "https://mcp.site.test/mcp?auth", "credential": "TRACKER"}],
    })
}

/// Agrees at the provider as `account`, and gives the path that the browser is sent back to.
pub async fn consent(stage: &Stage, started: &Value, account: &str, life_secs: u32) -> String {
    let query = Url::parse(started["url"].as_str().unwrap()).unwrap().query().unwrap().to_owned();
    let path = format!("/oauth/authorize?{query}&account={account}&life={life_secs}");
    let agreed = Reply::to(Browser::new(&stage.site.url).request(reqwest::Method::GET, &path)).await;
    let back = Url::parse(agreed.header("location")).unwrap();
    format!("{}?{}", back.path(), back.query().unwrap())
}

/// Answers the one request that waits for this user.
pub async fn connect(stage: &Stage, user: &Client, account: &str, life_secs: u32) {
    let waiting = user.get("/v1/credentials/requests").await.ok();
    let path = format!("/v1/credentials/requests/{}", waiting["requests"][0]["id"].as_str().unwrap());
    let callback = consent(stage, &user.post(&path, json!({})).await.ok(), account, life_secs).await;
    assert_has!(stage.admin.with_token("").get(&callback).await.body, "Connected");
}

pub async fn a_pushed_skill_is_approved_connected_and_called_with_each_users_own_token(stage: &Stage) {
    let whoami = || call_tool("mcp_tracker_whoami", json!({}));
    stage.push_skill("tracker", tracker_skill()).await;
    let cards = stage.admin.get("/admin/api/skills/setup").await.ok();
    assert_eq!(cards["cards"][0]["hosts"], json!(["id.site.test", "mcp.site.test"]));
    assert_has!(stage.run(&stage.bob, "pending", [whoami()]).await, "There is no tool");

    assert_eq!(stage.approve_skill("tracker", json!({})).await.ok()["state"], "enabled");
    assert_has!(
        stage.run(&stage.bob, "asked", [whoami()]).await,
        format!("connect an account at {}/credentials/", stage.bob.url)
    );
    connect(stage, &stage.bob, "bobs", 1).await;
    assert_eq!(stage.bob.get("/v1/credentials/requests").await.ok()["requests"], json!([]));

    // The token expires, and turns at both replicas want a new one at once.
    tokio::time::sleep(Duration::from_secs(1)).await;
    let there = stage.admin.with_token(&stage.bob.token);
    let answers = tokio::join!(stage.run(&stage.bob, "a", [whoami()]), stage.run(&there, "b", [whoami()]));
    for answer in <[String; 2]>::from(answers) {
        assert_has!(answer, r#"{"account":"bobs","token":"[redacted]"}"#);
    }
    assert_eq!(stage.tracker_log("refresh_token").await, ["refresh_token bobs from-skill:"]);

    assert_has!(stage.run(&stage.ada, "a", [whoami()]).await, "The credential TRACKER is needed");
    connect(stage, &stage.ada, "adas", 3600).await;
    assert_has!(stage.run(&stage.ada, "a", [whoami()]).await, r#""account":"adas""#);
    assert_has!(stage.run(&stage.bob, "a", [whoami()]).await, r#""account":"bobs""#);
    assert_eq!(stage.audited("action=call_tool&verdict=allowed&user=ada").await.len(), 1);
}

/// The Agent has `execution: FastPath`. `bound` counts the sandboxes that sessions have.
pub async fn a_turn_has_no_sandbox_until_it_asks_and_then_goes_on_there(stage: &Stage, bound: impl AsyncFn() -> usize) {
    let write = call("write_file", json!({"path": "notes/a.txt", "content": "one\n"}));
    let edit = call("edit_file", json!({"path": "/workspace/notes/a.txt", "old_string": "one", "new_string": "two"}));
    let look = call("read_file", json!({"path": "notes/a.txt"})).and("glob", json!({"pattern": "**/a.*"}));
    let answer = stage.run(&stage.bob, "fast", [write, edit, look, bash("true")]).await;
    assert_has!(answer, "Edited /workspace/notes/a.txt\ntwo\n\nnotes/a.txt\n\nThere is no tool `bash`");
    assert_eq!(stage.bob.clone_workspace().await.read("notes/a.txt"), "two\n");
    assert_eq!(bound().await, 0);

    let write = call("write_file", json!({"path": "b.txt", "content": "before "}));
    let moving =
        call("request_sandbox", json!({})).and("bash", json!({"command": "cat b.txt notes/a.txt | tee c.txt"}));
    let answer = stage.run(&stage.bob, "fast", [write, moving]).await;
    assert_has!(answer, "Wrote 7 bytes to b.txt\nYou are now in a sandbox");
    assert!(answer.ends_with("before two\n"), "{answer}");
    assert_eq!(stage.run(&stage.bob, "fast", [bash("cat c.txt")]).await, "before two\n");
    assert_eq!(stage.run(&stage.bob, "other", [call("read_file", json!({"path": "c.txt"}))]).await, "before two\n");
    assert_eq!(bound().await, 1);
}
