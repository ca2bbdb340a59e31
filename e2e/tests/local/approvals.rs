//! Who is asked, what they can grant, and for how long.

use ax_e2e::{
    assert_has,
    browser::Browser,
    client::{Reply, assistant, user},
    eventually,
    model::{Step, bash, call, say},
    stage::{INJECTED, LocalStage, fetch},
};
use reqwest::Method;
use serde_json::{Value, json};

fn get() -> Step {
    bash("for n in 1 2 3 4; do curl -so /dev/null -w '%{http_code} ' https://new.site.test/$n & done; wait")
}

fn post(host: &str) -> Step {
    bash(&format!("curl -so /dev/null -w '%{{http_code}} ' -d '<b>text' https://{host}.site.test/act"))
}

#[tokio::test]
async fn a_user_grants_reading_for_one_conversation_and_an_admin_for_good() {
    let mut stage = LocalStage::start(Value::Null, &[]).await;
    let (answer, asked) = stage.run_deciding(&stage.bob, "one", [get()], "approve").await;
    assert!(asked.len() == 1 && answer.contains("200 200 200 200"), "{answer}");
    stage.restart().await;
    assert_has!(stage.run(&stage.bob, "one", [get()]).await, "200 200 200 200");

    let running = stage.bob.start("two", [get()], "event: approval").await;
    let (approval, for_good) = (stage.ada.next_approval().await, json!({"decision": "approve", "scope": "always"}));
    let eve = stage.admin.as_user("eve").await;
    assert!(eve.approvals().await.is_empty());
    eve.decide(&approval, for_good.clone()).await.refusal(404, "not_found");
    stage.bob.decide(&approval, for_good.clone()).await.refusal(403, "forbidden");
    assert_eq!(stage.ada.decide(&approval, for_good).await.ok()["status"], "approved");
    stage.bob.decide(&approval, json!({"decision": "deny"})).await.refusal(409, "conflict");
    assert_eq!(running.finish().await.events("approval")[0]["url"], approval["url"]);
    assert_has!(stage.run(&eve, "three", [get()]).await, "200 200 200 200");

    let grant = stage.ada.get("/admin/api/grants").await.ok()["grants"][0].clone();
    stage.ada.delete(&format!("/admin/api/grants/{}", grant["id"].as_str().unwrap())).await.ok();
    assert_has!(stage.run_deciding(&eve, "three", [get()], "deny").await.0, "403 403 403 403");
}

#[tokio::test]
async fn only_an_admin_opens_a_domain_to_changes_or_under_paranoid_at_all() {
    for (profile, step) in [("Balanced", post("docs")), ("Paranoid", get())] {
        let stage = LocalStage::start(json!({"profile": profile}), &[]).await;
        let running = stage.bob.start("s", [step], "event: approval").await;
        let (approval, approve) = (stage.bob.next_approval().await, json!({"decision": "approve"}));
        assert_has!(stage.bob.decide(&approval, approve.clone()).await.refusal(403, "forbidden"), "only an admin");
        stage.ada.decide(&approval, approve).await.ok();
        assert_has!(running.finish().await.text(), "200 ");
    }
}

#[tokio::test]
async fn a_tainted_change_is_the_users_alone_to_approve_once_or_for_the_conversation() {
    let stage = LocalStage::start(Value::Null, &[]).await;
    let steps = [fetch(INJECTED), post("other"), post("other"), post("other"), post("api")];
    let message = stage.message(steps).await;
    let running = stage
        .bob
        .start_with(json!({"session_id": "s", "stream": true, "messages": [user(message)]}), "event: approval")
        .await;
    for (answer, subject) in [
        (json!({"decision": "approve"}), "other.site.test"),
        (json!({"decision": "approve", "scope": "conversation"}), "other.site.test"),
        (json!({"decision": "deny"}), "api.site.test"),
    ] {
        let approval = stage.bob.next_approval().await;
        assert_eq!(approval["subject"], subject);
        stage.admin.decide(&approval, answer.clone()).await.refusal(404, "not_found");
        stage.bob.decide(&approval, answer).await.ok();
    }
    assert_eq!(running.finish().await.text().matches("200 ").count(), 3);
}

#[tokio::test]
async fn silence_is_a_denial_and_the_wait_does_not_count_against_a_commands_time() {
    let stage = LocalStage::start(Value::Null, &[("AX_APPROVAL_TIMEOUT_SEC", "4")]).await;
    let impatient = call("bash", json!({"command": "curl -s https://new.site.test/", "timeout_sec": 2}));
    assert_has!(stage.bob.run("s", [impatient]).await, "nobody approved it within 4 s");
    let id = stage.audited("action=approval&verdict=expired").await[0]["detail"]["id"].clone();
    stage.bob.decide(&json!({"id": id}), json!({"decision": "approve"})).await.refusal(409, "conflict");
    assert!(stage.hits().await.is_empty());
}

#[tokio::test]
async fn an_approval_goes_with_its_request_or_its_turn() {
    let stage = LocalStage::start(Value::Null, &[]).await;
    let gives_up = bash("curl -s -d x https://docs.site.test/ & until [ -e go ]; do sleep 0.02; done; kill $!");
    let running = stage.bob.start("s", [bash("touch here"), gives_up, get()], "event: approval").await;
    std::fs::write(stage.host.tree_with("here").await.join("go"), "").unwrap();
    let only_the_read = async || {
        (json!(stage.ada.approvals().await.iter().map(|it| &it["kind"]).collect::<Vec<_>>()) == json!(["domain_read"]))
            .then_some(())
    };
    eventually("the change is withdrawn", only_the_read).await;
    stage.bob.cancel(&running.turn).await.ok();
    assert!(stage.ada.approvals().await.is_empty());
}

#[tokio::test]
async fn a_plain_client_gets_a_link_to_a_page_that_needs_sign_in_and_its_conversation_goes_on() {
    let stage = LocalStage::start(Value::Null, &[]).await;
    let message =
        stage.message([fetch(INJECTED), Step { text: "Sending.".into(), ..post("other") }, say("Sent.")]).await;
    let asking = stage.bob.chat(json!({"stream": true, "messages": [user(message.clone())]}));
    let approving = async {
        let link = stage.bob.next_approval().await["url"].as_str().unwrap().to_owned();
        let mut browser = Browser::new(&link);
        assert_has!(browser.open("").await.body, "<h1>Sign in</h1>");
        let page = browser.submit("", &[("token", &stage.bob.token)]).await;
        assert_has!(
            page.body,
            "<pre>POST https://other.site.test/act</pre><p>It sends this:<pre>&#60;b&#62;text</pre>"
        );
        assert_has!(page.body, "content-type: application/x-www-form-urlencoded");
        for origin in [None, Some("http://127.0.0.1:1"), Some("null")] {
            let forged =
                origin.iter().fold(browser.request(Method::POST, ""), |request, it| request.header("origin", *it));
            Reply::to(forged.form(&[("choice", "once")])).await.refusal(403, "forbidden");
        }
        assert!(!stage.has_seen("/act").await);
        assert_has!(browser.submit("", &[("choice", "once")]).await.body, "Approved.");
        link
    };
    let (reply, link) = tokio::join!(asking, approving);
    assert_eq!(reply.text(), format!("Sending.\n\n[ax] Approval needed, for `other.site.test`: {link}\n\n\n\nSent."));
    let next = stage.bob.chat(json!({"messages": [user(message), assistant(&reply.text()), user("Thanks")]})).await;
    assert_eq!(next.header("x-session-id"), reply.header("x-session-id"));
}
