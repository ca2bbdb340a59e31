//! What reaches a provider, and how its odd but valid streams are read.

use ax_e2e::{
    assert_has,
    client::user,
    local::{Host, agent},
    model::{CACHED_TOKENS, FORMATS, Format, INPUT_TOKENS, KEY, OUTPUT_TOKENS, Step, bash, call, say, script},
};
use serde_json::{Value, json};

const PIXEL: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

#[tokio::test]
async fn characters_and_json_split_across_chunks_are_put_together() {
    for format in FORMATS {
        let host = Host::start(format).await;
        let dribbled = |step| Step { dribble: true, ..step };
        let answer =
            host.run("s", [dribbled(bash("printf %s 'é😀\"日本語'")), dribbled(say("🦀🦀🦀🦀 $RESULTS"))]).await;
        assert_eq!(answer, "🦀🦀🦀🦀 é😀\"日本語");
    }
}

#[tokio::test]
async fn tool_calls_without_index_or_id_are_told_apart() {
    let host = Host::start(Format::OpenAi).await;
    let both = || Step { unlabelled: true, ..bash("printf a").and("bash", json!({"command": "printf b"})) };
    assert_eq!(host.run("s", [both(), both()]).await, "a\nb\na\nb");
}

#[tokio::test]
async fn calls_that_cannot_run_go_back_to_the_model_and_the_conversation_stays_valid() {
    for format in FORMATS {
        let host = Host::start(format).await;
        let calls =
            [("glob", ""), ("files.read", "{}"), ("bash", r#"{"command": "touch ran"#), ("bash", r#"{"cmd": "ls"}"#)];
        let step =
            Step { calls: calls.map(|(name, arguments)| (name.into(), arguments.into())).into(), ..Step::default() };
        let answer = host.run("s", [step, bash("ls")]).await;
        let results: Vec<&str> = answer.lines().collect();
        assert_has!(results[0], "missing field `pattern`");
        assert_has!(results[1], "There is no tool `files.read`");
        assert_has!(results[2], "not a complete JSON object");
        assert_has!(results[3], "unknown field `cmd`");
        assert_eq!(results[4], "(no output)");
    }
}

#[tokio::test]
async fn usage_is_the_whole_turns_and_comes_last_only_when_asked_for() {
    for format in FORMATS {
        let host = Host::start(format).await;
        let body = |options: Value| {
            json!({
                "stream": true,
                "stream_options": options,
                "messages": [user(script([bash("true")]))],
            })
        };
        let last = host.chat(body(json!({"include_usage": true}))).await.events("").pop().unwrap();
        assert_eq!(last["choices"], json!([]));
        assert_eq!(last["usage"]["prompt_tokens"], 2 * (INPUT_TOKENS + CACHED_TOKENS));
        assert_eq!(last["usage"]["prompt_tokens_details"]["cached_tokens"], 2 * CACHED_TOKENS);
        assert_eq!(last["usage"]["completion_tokens"], 2 * OUTPUT_TOKENS);
        assert!(!host.chat(body(Value::Null)).await.body.contains("usage"));
    }
}

#[tokio::test]
async fn an_image_reaches_the_model_under_its_true_type_and_stays_in_the_history() {
    let url = format!("data:image/png;base64,{PIXEL}");
    for (format, expected) in
        [(Format::Anthropic, format!(r#""media_type":"image/png","data":"{PIXEL}""#)), (Format::OpenAi, url.clone())]
    {
        let host = Host::start(format).await;
        let parts = json!([
            {"type": "text", "text": "What is this?"},
            {"type": "image_url", "image_url": {"url": url.replace("png", "jpg")}},
        ]);
        host.chat(json!({"session_id": "s", "messages": [user(parts)]})).await.text();
        host.send("s", "Look again").await.text();
        assert_has!(host.model.last_body(), expected);
    }
}

#[tokio::test]
async fn signed_thinking_returns_verbatim_to_its_own_model_and_to_no_other() {
    let mut host = Host::start(Format::Anthropic).await;
    host.run("s", [Step { thinking: " Let me\tthink… \n".into(), ..bash("true") }]).await;
    assert_eq!(host.model.last_body()["messages"][1]["content"][0]["thinking"], " Let me\tthink… \n");
    for model in ["anthropic/another", "openai/scripted"] {
        host.write_agents(&[agent("main", &[model], Value::Null)]);
        host.restart().await;
        assert_eq!(host.send("s", "next").await.text(), "ok");
        assert!(!host.model.last_body().to_string().contains(r#""thinking""#));
    }
    assert_eq!(host.model.refusals(), [""; 0]);
}

#[tokio::test]
async fn thinking_that_a_new_system_prompt_has_made_stale_is_dropped() {
    // A model that can drop it itself is asked to from then on.
    for (model, refusals) in [("anthropic/scripted", 2), ("anthropic/binding", 1)] {
        let host = Host::with(&[agent("main", &[model], Value::Null)], &[]).await;
        host.run("s", [Step { thinking: "hmm".into(), ..say("hello") }]).await;
        let messages = json!([{"role": "system", "content": "It is now Tuesday."}, user(script([bash("printf hi")]))]);
        assert_eq!(host.chat(json!({"session_id": "s", "messages": messages})).await.text(), "hi");
        assert_eq!(host.model.refusals().len(), refusals);
    }
}

#[tokio::test]
async fn a_model_that_takes_tools_only_without_reasoning_has_to_say_so_once() {
    let host = Host::with(&[agent("main", &["openai/gpt-5.6-sol"], Value::Null)], &[]).await;
    assert_eq!(host.run("s", [bash("printf hi")]).await, "hi");
    assert_eq!(host.model.refusals().len(), 1);
}

#[tokio::test]
async fn arguments_nested_too_deeply_to_store_are_refused_and_spoil_nothing() {
    let host = Host::start(Format::OpenAi).await;
    let deep = format!(r#"{{"command":{}{}}}"#, "[".repeat(124), "]".repeat(124));
    assert_has!(
        host.run("s", [Step { calls: vec![("bash".into(), deep)], ..Step::default() }]).await,
        "Invalid arguments"
    );
    assert_eq!(host.send("s", "next").await.text(), "ok");
}

#[tokio::test]
async fn reasoning_effort_picks_the_thinking_chain_and_each_models_own_setting() {
    for (model, field, expected) in [
        ("anthropic/claude-haiku-4-5", "thinking", json!({"type": "enabled", "budget_tokens": 16_000})),
        ("anthropic/claude-opus-5", "output_config", json!({"effort": "high"})),
        ("openai/gpt-5", "reasoning_effort", json!("high")),
    ] {
        let host = Host::with(
            &[agent("main", &[], json!({"models": {"default": ["openai/plain"], "thinking": [model]}}))],
            &[],
        )
        .await;
        host.chat(json!({"reasoning_effort": "high", "messages": [user("hi")]})).await.text();
        assert_eq!(host.model.last_body()[field], expected);
    }
}

#[tokio::test]
async fn each_request_begins_with_the_one_before_and_marks_it_for_caching() {
    let host = Host::start(Format::Anthropic).await;
    host.run("s", [call("glob", json!({"pattern": "*"}))]).await;
    host.send("s", "next").await.text();
    let mark = r#","cache_control":{"type":"ephemeral"}"#;
    let bodies: Vec<String> = host.model.received().iter().map(|received| received.body.to_string()).collect();
    assert!(bodies.iter().all(|body| body.matches(mark).count() == 2));
    for pair in bodies.windows(2) {
        assert!(pair[1].replace(mark, "").starts_with(pair[0].replace(mark, "").trim_end_matches([']', '}'])));
    }
}

#[tokio::test]
async fn a_reply_that_runs_out_of_tokens_says_so() {
    for format in FORMATS {
        let host = Host::start(format).await;
        let reply =
            host.chat(json!({"messages": [user(script([Step { out_of_tokens: true, ..say("and th") }]))]})).await;
        assert_eq!(reply.ok()["choices"][0]["finish_reason"], "length");
    }
}

#[tokio::test]
async fn the_scripted_model_refuses_what_real_providers_refuse() {
    let host = Host::start(Format::Anthropic).await;
    let said = |block: Value| json!([user("hi"), {"role": "assistant", "content": [block]}, user("go on")]);
    for (messages, cause) in [
        (said(json!({"type": "tool_use", "id": "a", "name": "bash", "input": {}})), "no result immediately after"),
        (said(json!({"type": "tool_use", "id": "a", "name": "files.read", "input": {}})), "does not match"),
        (said(json!({"type": "text", "text": " "})), "non-whitespace"),
        (said(json!({"type": "thinking", "thinking": "altered", "signature": "00"})), "Invalid `signature`"),
    ] {
        let request =
            reqwest::Client::builder().no_proxy().build().unwrap().post(format!("{}/v1/messages", host.model.url));
        let request = request.header("x-api-key", KEY).header("anthropic-version", "2023-06-01");
        let response =
            request.json(&json!({"model": "m", "max_tokens": 1, "messages": messages})).send().await.unwrap();
        assert_eq!(response.status(), 400);
        assert_has!(response.text().await.unwrap(), cause);
    }
}
