//! Credentials that people enter, and accounts that they connect.

use ax_e2e::{
    assert_has,
    browser::Browser,
    model::{bash, call},
    scenarios::skills::{self, connect, consent, tracker_skill},
    stage::{LocalStage, call_tool},
};
use serde_json::{Value, json};

async fn with_tracker() -> LocalStage {
    let stage = LocalStage::start(Value::Null, &[]).await;
    stage.push_skill("tracker", tracker_skill()).await;
    stage.approve_skill("tracker", json!({})).await.ok();
    stage
}

async fn signed_in(stage: &LocalStage, token: &str) -> Browser {
    let mut browser = Browser::new(&stage.host.url);
    browser.submit("/auth/login", &[("token", token)]).await;
    browser
}

#[tokio::test]
async fn a_pushed_skill_is_approved_connected_and_called_with_each_users_own_token() {
    let stage = LocalStage::start(Value::Null, &[]).await;
    skills::a_pushed_skill_is_approved_connected_and_called_with_each_users_own_token(&stage).await;
    assert_eq!(stage.tracker_log("initialize").await.len(), 2);
    let stored = stage.host.sql("SELECT sealed FROM secrets UNION ALL SELECT detail FROM audit").await.concat();
    assert!(!["access-", "refresh-"].iter().any(|start| stored.contains(start) || stage.host.log().contains(start)));
}

#[tokio::test]
async fn a_request_outlives_a_restart_and_its_value_is_the_users_own_and_wins_over_the_agents() {
    let mut stage = LocalStage::start(Value::Null, &[]).await;
    let answer = stage.run(&stage.bob, "s", [call("request_credential", json!({"envName": "TOKEN"}))]).await;
    let path = &answer[answer.find("/credentials/").unwrap()..][.."/credentials/".len() + 32];
    stage.restart().await;
    assert_eq!(stage.ada.get("/admin/api/credentials/requests").await.ok()["requests"][0]["user"], "bob");
    assert_eq!(signed_in(&stage, &stage.ada.token).await.open(path).await.status, 404);

    let mut browser = signed_in(&stage, &stage.bob.token).await;
    assert_has!(browser.open(path).await.body, "The only hosts that it may be sent to");
    assert_has!(browser.submit(path, &[("value", "bobs-own-value")]).await.body, "is for no host");
    assert_has!(browser.submit(path, &[("value", "bobs-own-value"), ("domains", "API.site.test")]).await.body, "Saved");
    let sent_by = async |user| {
        let answer = stage.run(user, "s", [bash(r#"curl -s -H "X-Key: $TOKEN" https://api.site.test/"#)]).await;
        assert!(!answer.contains("bobs-own-value"));
        stage.hits().await.pop().unwrap().headers["x-key"].clone()
    };
    assert_eq!([sent_by(&stage.bob).await, sent_by(&stage.ada).await], ["bobs-own-value", ax_e2e::stage::SECRET]);

    let given = stage.bob.get("/v1/credentials").await.ok();
    assert_eq!(
        stage.bob.delete(&format!("/v1/credentials/{}", given["credentials"][0]["id"].as_str().unwrap())).await.status,
        204
    );
    assert_eq!(sent_by(&stage.bob).await, ax_e2e::stage::SECRET);
}

#[tokio::test]
async fn a_state_works_once_for_its_own_provider_and_user_and_a_registered_client_takes_the_skills_place() {
    let stage = with_tracker().await;
    let mut provider = tracker_skill()["credentials"][0]["oauth"].clone();
    provider.as_object_mut().unwrap().remove("scopes");
    (provider["clientId"], provider["clientSecret"]) = (json!("registered"), json!("client-secret"));
    stage.admin.post("/admin/api/oauth/providers", provider).await.ok();
    assert_eq!(stage.admin.get("/admin/api/oauth/providers").await.ok()["providers"][0]["clientSecret"], true);
    let begin = async || {
        let started = stage.ada.post("/admin/api/skills/oauth/start", json!({"envName": "TRACKER"})).await.ok();
        assert_has!(started["url"], "scope=read+write");
        consent(&stage, &started, "adas", 3600).await
    };
    assert_eq!(signed_in(&stage, &stage.bob.token).await.open(&begin().await).await.status, 403);

    let (callback, nobody) = (begin().await, stage.admin.with_token(""));
    for (path, status) in [(callback.replace("/tracker?", "/other?"), 400), (callback.clone(), 200), (callback, 400)] {
        assert_eq!(nobody.get(&path).await.status, status, "{path}");
    }
    let late = begin().await;
    stage.host.sql("UPDATE oauth_flows SET expires_at = expires_at - 900001 RETURNING hash").await;
    assert_has!(nobody.get(&late).await.body, "over 15 minutes old");
    assert_eq!(stage.tracker_log("authorization_code").await, ["authorization_code adas registered:client-secret"]);
}

#[tokio::test]
async fn a_token_that_is_turned_away_is_refreshed_and_a_revoked_grant_is_asked_for_anew() {
    let stage = with_tracker().await;
    let whoami = async || stage.run(&stage.bob, "s", [call_tool("mcp_tracker_whoami", json!({}))]).await;
    whoami().await;
    connect(&stage, &stage.bob, "bobs", 3600).await;
    for _ in 0..2 {
        stage.tracker_forgets("access").await;
        assert_has!(whoami().await, r#""account":"bobs""#);
    }
    stage.tracker_forgets("access").await;
    stage.tracker_forgets("refresh").await;
    assert_has!(whoami().await, "connect an account at");
    assert_eq!(stage.tracker_log("call").await.len(), 2);
}
