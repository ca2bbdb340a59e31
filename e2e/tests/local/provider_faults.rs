//! Providers that fail: before, during and at the end of their streams.

use ax_e2e::{
    assert_has,
    client::{TOOL_STARTED, user},
    eventually,
    local::{Host, agent},
    model::{FORMATS, Fault, Format, KEY, Place, bash, say, script},
};
use serde_json::{Value, json};

const BREAKS: [fn(Place) -> Fault; 4] = [Fault::Cut, Fault::End, Fault::FalseEnd, Fault::Overload];

async fn with_fallback(settings: &[(&str, &str)]) -> Host {
    Host::with(&[agent("main", &["groq/no-key", "anthropic/first", "openai/second"], Value::Null)], settings).await
}

fn models_called(host: &Host) -> Vec<String> {
    host.model.take_received().iter().map(|received| received.body["model"].as_str().unwrap().to_owned()).collect()
}

#[tokio::test]
async fn a_stream_that_ends_within_a_tools_arguments_runs_nothing_and_is_retried() {
    for format in FORMATS {
        let host = Host::start(format).await;
        for (session, fault) in BREAKS.iter().enumerate() {
            let append = bash("echo once >> /tmp/log").failing([fault(Place::MidArguments)]);
            assert_eq!(host.run(&session.to_string(), [append, bash("cat /tmp/log")]).await, "(no output)\nonce\n");
        }
    }
}

#[tokio::test]
async fn a_stream_that_always_breaks_is_an_error_and_the_next_turn_works() {
    for format in FORMATS {
        let host = Host::start(format).await;
        let broken = script([bash("touch ran").failing(vec![Fault::End(Place::MidArguments); 9])]);
        assert_has!(host.send("s", &broken).await.failure("provider_unavailable"), "before the reply was complete");
        assert_eq!(host.run("s", [bash("ls")]).await, "(no output)");
    }
}

#[tokio::test]
async fn each_word_arrives_once_when_a_fallback_starts_over() {
    let words = "one two three four five six seven eight";
    for fault in [Fault::Cut, Fault::End, Fault::Overload] {
        for stream in [true, false] {
            let host = with_fallback(&[]).await;
            let message = user(script([say(words).failing([fault(Place::MidText)])]));
            assert_eq!(
                host.chat(json!({"session_id": "s", "stream": stream, "messages": [message]})).await.text(),
                words
            );
            assert_eq!(
                host.model.last_body().to_string().contains("<already_sent>one two three four </already_sent>"),
                stream
            );
            assert_eq!(models_called(&host), ["first", "second"]);
            assert_eq!(host.history("s").await["messages"][1]["content"], words);
        }
    }
}

#[tokio::test]
async fn a_model_that_failed_is_passed_over_while_it_rests() {
    for status in [429, 500, 529] {
        let host = with_fallback(&[]).await;
        assert_eq!(host.run("s", [bash("printf hi").failing([Fault::status(status, "busy")])]).await, "hi");
        assert_eq!(models_called(&host), ["first", "second", "second"]);
    }
}

#[tokio::test]
async fn the_last_model_is_retried_after_the_wait_that_it_asks_for() {
    let host = Host::start(Format::Anthropic).await;
    let limited = |secs| Fault::Status { status: 429, retry_after: Some(secs), message: "slow down".into() };
    assert_eq!(host.run("s", [say("at last").failing([limited(1)])]).await, "at last");
    let calls = host.model.take_received();
    assert!((calls[1].at - calls[0].at).as_secs() >= 1);

    let reply = host.send("s", &script([say("").failing([limited(600)])])).await;
    assert_has!(reply.refusal(429, "provider_rate_limited"), "slow down");
    assert_eq!(reply.header("retry-after"), "600");
}

#[tokio::test]
async fn a_stalled_model_gives_way_to_the_next_and_the_last_one_times_out() {
    let host = with_fallback(&[("AX_LLM_TIMEOUT_MS", "1500")]).await;
    assert_eq!(host.run("s", [say("a b c d").failing([Fault::Stall(Place::MidText)])]).await, "a b c d");
    let stalled = host.send("s", &script([say("").failing([Fault::Stall(Place::Start)])])).await;
    assert_has!(stalled.failure("provider_timeout"), "AX_LLM_TIMEOUT_MS");
}

#[tokio::test]
async fn after_a_cancel_with_calls_outstanding_the_next_turn_works() {
    for format in FORMATS {
        let host = Host::start(format).await;
        let step = bash("setsid sleep 987 & echo > started; wait").and("bash", json!({"command": "touch never"}));
        let running = host.start("s", [step], TOOL_STARTED).await;
        host.workspace_file("started").await;
        assert_eq!(host.cancel(&running.turn).await.ok()["cancelled"], true);
        running.finish().await.failure("turn_cancelled");
        assert_eq!(host.run("s", [bash("ls; ! grep -las sleep.98[7] /proc/*/cmdline")]).await, "started\n");
        assert_has!(host.model.last_body(), "outcome is unknown");
        assert_has!(host.model.last_body(), "was not run");
    }
}

#[tokio::test]
async fn a_cancel_closes_the_providers_stream() {
    let host = Host::start(Format::Anthropic).await;
    let running = host.start("s", [say("first second").failing([Fault::Stall(Place::MidText)])], "first").await;
    assert_eq!(host.model.open_streams(), 1);
    host.cancel(&running.turn).await.ok();
    eventually("the stream is closed", async || (host.model.open_streams() == 0).then_some(())).await;
}

#[tokio::test]
async fn a_message_that_the_provider_refuses_does_not_spoil_the_session() {
    let host = Host::start(Format::Anthropic).await;
    for (cause, status, code) in
        [("Could not process image", 502, "provider_rejected"), ("prompt is too long", 400, "context_length_exceeded")]
    {
        host.send("s", &script([say("poison").failing(vec![Fault::status(500, "down"); 4])]))
            .await
            .failure("provider_unavailable");
        let refused = host.send("s", &script([say("poison").failing(vec![Fault::status(400, cause); 2])])).await;
        assert_has!(refused.refusal(status, code), cause);
        assert_eq!(host.send("s", "hello").await.text(), "ok");
        assert!(!host.model.last_body().to_string().contains("poison"));
    }
}

#[tokio::test]
async fn a_wrong_key_is_named_at_once_but_never_shown_and_nothing_is_lost() {
    for (format, variable) in FORMATS.into_iter().zip(["ANTHROPIC_API_KEY", "OPENAI_API_KEY"]) {
        let mut host =
            Host::with(&[agent("main", &[format.model()], Value::Null)], &[(variable, "sk-wrong-0123456789")]).await;
        let reply = host.send("s", "remember me").await;
        assert_has!(reply.refusal(502, "provider_auth_failed"), variable);
        assert_eq!((reply.header("x-should-retry"), host.model.received().len()), ("false", 1));
        assert!(!(reply.body + &host.log()).contains("sk-wrong"));

        host.env.insert(variable.into(), KEY.into());
        host.restart().await;
        assert_eq!(host.history("s").await["turns"][0]["error"]["code"], "provider_auth_failed");
        assert_eq!(host.send("s", "and now?").await.text(), "ok");
        assert_has!(host.model.last_body(), "remember me");
    }
}

#[tokio::test]
async fn a_key_that_a_provider_quotes_is_redacted() {
    let host = Host::start(Format::OpenAi).await;
    let reply = host
        .send("s", &script([say("").failing([Fault::status(403, &format!("{KEY} may not use this model"))])]))
        .await;
    assert_has!(reply.failure("provider_rejected"), "[redacted] may not use");
    assert!(!host.log().contains(KEY));
}
