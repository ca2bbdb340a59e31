//! Token budgets, and usage.

use ax_e2e::{
    assert_has,
    client::user,
    local::{Host, agent},
    model::{CACHED_TOKENS, INPUT_TOKENS, OUTPUT_TOKENS, bash, script},
};
use serde_json::{Value, json};

const CALL: u64 = INPUT_TOKENS + CACHED_TOKENS + OUTPUT_TOKENS;

async fn with_budget(budget: Value) -> Host {
    Host::with(&[agent("main", &["anthropic/scripted"], json!({"budget": budget}))], &[]).await
}

#[tokio::test]
async fn a_budget_stops_a_turn_between_calls_and_nothing_resets_it() {
    let mut host = with_budget(json!({"tokensPerDay": 3 * CALL, "tokensPerUserPerDay": 2 * CALL})).await;
    let (ada, bob) = (host.as_user("ada").await, host.as_user("bob").await);
    let stopped = ada.send("s", &script([bash("true"), bash("true"), bash("true")])).await;
    assert_has!(stopped.failure("budget_exceeded"), "spec.budget.tokensPerUserPerDay");
    ada.delete("/v1/chat/sessions/s").await.ok();
    let plain = json!({"model": "main:plain", "messages": [user("hi")]});
    ada.chat(plain.clone()).await.refusal(429, "budget_exceeded");
    assert_eq!(bob.chat(plain).await.text(), "ok");

    let usage = host.get("/admin/api/usage").await.ok();
    let rows = usage["usage"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["agent"], it["user"], it["model"], it["total_tokens"]]));
    let expected =
        json!([["main", "ada", "anthropic/scripted", 2 * CALL], ["main", "bob", "anthropic/scripted", CALL]]);
    assert_eq!(rows.collect::<Value>(), expected);
    assert_eq!(host.get("/admin/api/usage?to=2020-01-01").await.ok()["usage"], json!([]));

    host.restart().await;
    let refused = host.send("new", "hi").await;
    assert_has!(refused.refusal(429, "budget_exceeded"), "spec.budget.tokensPerDay");
    assert!(refused.header("retry-after").parse::<u32>().unwrap() <= 86_400);
    assert_eq!(host.model.received().len(), 3);
}

#[tokio::test]
async fn many_proxied_calls_at_once_overshoot_no_more_than_one() {
    let host = with_budget(json!({"tokensPerDay": 4 * CALL - 1})).await;
    let body = json!({"model": "scripted", "max_tokens": 9, "messages": [user("hi")]});
    let flood = format!(
        r#"for n in $(seq 20); do curl -so /dev/null -w '%{{http_code}}\n' -H "x-api-key: $ANTHROPIC_API_KEY" \
            -d '{body}' $ANTHROPIC_BASE_URL/v1/messages & done | sort | uniq -c > codes"#
    );
    host.send("s", &script([bash(&flood)])).await.failure("budget_exceeded");
    assert_eq!(host.workspace_file("codes").await.split_whitespace().collect::<Vec<_>>(), ["3", "200", "17", "429"]);
    assert_eq!(host.get("/admin/api/usage").await.ok()["total"]["total_tokens"], 4 * CALL);
}
