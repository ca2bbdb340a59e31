//! Hosts, sandboxes and clients that come and go.

use ax_e2e::{
    assert_has,
    client::TOOL_STARTED,
    eventually,
    local::{Host, agent, status_field},
    model::{Format, bash, say, script},
};
use serde_json::{Value, json};

async fn with_sandbox(sandbox: Value, settings: &[(&str, &str)]) -> Host {
    Host::with(&[agent("main", &["anthropic/scripted"], json!({"sandbox": sandbox}))], settings).await
}

async fn sandboxes(host: &Host, count: usize) -> Vec<u32> {
    eventually(&format!("{count} sandboxes run"), async || Some(host.sandboxes()).filter(|all| all.len() == count))
        .await
}

#[tokio::test]
async fn a_session_takes_a_warm_sandbox_and_the_pool_refills() {
    let host = with_sandbox(json!({"warm": 2}), &[]).await;
    let warm = sandboxes(&host, 2).await;
    host.run("s", [bash("true")]).await;
    let now = sandboxes(&host, 3).await;
    assert!(warm.iter().all(|pid| now.contains(pid)));
    host.delete("/v1/chat/sessions/s").await.ok();
    assert_eq!(sandboxes(&host, 2).await.iter().filter(|pid| warm.contains(pid)).count(), 1);
}

#[tokio::test]
async fn a_killed_host_keeps_the_steps_so_far_and_the_files_and_leaves_no_sandbox() {
    let mut host = Host::start(Format::Anthropic).await;
    let _running = host.start("s", [bash("echo saved | tee note"), bash("sleep 999")], "sleep 999").await;
    let old = host.sandboxes();
    host.restart().await;
    assert_eq!(host.run("s", [bash("cat note")]).await, "saved\n");
    let turn = &host.history("s").await["turns"][0];
    assert_eq!((&turn["error"]["code"], &turn["tools"][0]["output"]), (&json!("turn_interrupted"), &json!("saved\n")));
    assert_has!(host.model.last_body(), "outcome is unknown");
    // A process that nobody has collected yet has no memory.
    eventually("the old sandboxes end", async || {
        old.iter().all(|&pid| status_field(pid, "VmRSS").is_none()).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_turn_goes_on_when_its_client_leaves() {
    let host = Host::start(Format::OpenAi).await;
    drop(host.start("s", [bash("sleep 0.2"), say("finished alone")], TOOL_STARTED).await);
    host.send("s", "back again").await.text();
    assert_eq!(host.history("s").await["messages"][1]["content"], "finished alone");
}

#[tokio::test]
async fn sigterm_lets_a_running_turn_finish_but_not_for_ever() {
    let mut host = with_sandbox(json!({}), &[("AX_DRAIN_SEC", "3")]).await;
    let short = host.start("short", [bash("sleep 0.5"), say("finished")], TOOL_STARTED).await;
    let long = host.start("long", [bash("sleep 999")], TOOL_STARTED).await;
    assert!(host.terminate().await.success());
    assert_eq!(short.finish().await.text(), "finished");
    assert_has!(long.finish().await.failure("turn_interrupted"), "shutting down");
}

#[tokio::test]
async fn a_sandbox_that_dies_fails_its_turn_and_the_next_one_has_the_files() {
    let host = Host::start(Format::OpenAi).await;
    host.send("s", &script([bash("echo saved > note; kill -9 $PPID; sleep 999")])).await.failure("sandbox_lost");
    assert_eq!(host.run("s", [bash("cat note")]).await, "saved\n");
}

#[tokio::test]
async fn an_idle_sandbox_ends_and_its_files_stay() {
    let host = with_sandbox(json!({"warm": 0, "idleTimeout": "1s"}), &[]).await;
    assert_eq!(
        host.run("s", [bash("echo saved > note; touch /tmp/gone; sleep 1.5; echo outlasted")]).await,
        "outlasted\n"
    );
    sandboxes(&host, 0).await;
    assert_eq!(host.run("s", [bash("cat note; ls /tmp/gone 2>/dev/null; true")]).await, "saved\n");
}

#[tokio::test]
async fn at_max_sessions_an_idle_sandbox_makes_room_and_a_busy_one_does_not() {
    let host = with_sandbox(json!({"maxSessions": 1}), &[("AX_SANDBOX_WAIT_SEC", "2")]).await;
    host.run("idle", [bash("echo saved > note")]).await;
    let busy = host.start("busy", [bash("sleep 999")], TOOL_STARTED).await;
    let refused = host.send("third", "hi").await;
    assert_has!(refused.refusal(503, "sandbox_unavailable"), "maxSessions");
    assert_eq!(refused.header("retry-after"), "10");

    let waiting = host.start("idle", [bash("cat note")], r#""phase":"waiting""#).await;
    host.cancel(&busy.turn).await.ok();
    assert_eq!(waiting.finish().await.text(), "saved\n");
}

#[tokio::test]
async fn many_sessions_at_once_each_get_their_own_answer() {
    let host = with_sandbox(json!({"warm": 2, "maxSessions": 8}), &[]).await;
    let turn = async |n: u32| {
        assert_eq!(
            host.run(&format!("s{n}"), [bash(&format!("echo {n} | tee -a /tmp/mine >> mine{n}; cat /tmp/mine"))]).await,
            format!("{n}\n")
        )
    };
    futures::future::join_all((0..40).map(turn)).await;
}

#[tokio::test]
async fn an_edit_to_the_file_takes_effect_and_a_broken_one_does_not() {
    let host = Host::start(Format::OpenAi).await;
    host.write_agents(&[agent("main", &["openai/scripted"], json!({"instructons": "Be brief."}))]);
    eventually("the mistake is logged", async || host.log().contains("did you mean `instructions`?").then_some(()))
        .await;
    assert_eq!(host.send("s", "hi").await.text(), "ok");

    host.write_agents(&[agent("main", &["openai/scripted"], json!({"instructions": "Speak in rhyme."}))]);
    eventually("the prompt has changed", async || {
        host.send("s", "hi").await.text();
        host.model.last_body().to_string().contains("Speak in rhyme.").then_some(())
    })
    .await;
}

#[tokio::test]
async fn the_log_is_json_and_each_turn_ends_with_one_line_that_holds_no_prompt() {
    let host = Host::start(Format::OpenAi).await;
    let reply = host.send("s", &script([bash("echo confidential")])).await;
    let lines: Vec<Value> = host.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let ours = lines.iter().filter(|line| line["span"]["request_id"] == reply.header("x-request-id"));
    assert_eq!(ours.map(|line| &line["message"]).collect::<Vec<_>>(), ["tool_call", "chat_complete"]);
    assert!(!host.log().contains("confidential"));
}

#[tokio::test]
async fn a_removed_agents_data_stays_until_it_is_purged() {
    let agents = ["main", "main-2"].map(|name| agent(name, &["anthropic/scripted"], Value::Null));
    let mut host = Host::with(&agents, &[]).await;
    let write = async |model: &str| {
        let messages = [ax_e2e::client::user(script([bash("cat note; echo kept > note")]))];
        host.chat(json!({"model": model, "session_id": model, "messages": messages})).await.text()
    };
    tokio::join!(write("main"), write("main-2"));
    let purge = async |host: &Host, agent: &str| host.post("/admin/api/purge", json!({"agent": agent})).await;
    assert_has!(purge(&host, "main").await.refusal(409, "conflict"), "delete it first");
    purge(&host, "../main").await.refusal(400, "invalid_request");
    host.as_user("ada").await.post("/admin/api/purge", json!({"agent": "gone"})).await.refusal(403, "forbidden");

    host.write_agents(&agents[1..]);
    host.restart().await;
    assert_eq!(host.history("main").await["turns"][0]["status"], "completed");
    assert_eq!(purge(&host, "main").await.ok(), json!({"agent": "main", "conversations": 1, "repositories": 2}));
    host.write_agents(&agents);
    host.restart().await;
    host.get("/v1/chat/sessions/main").await.refusal(404, "not_found");
    assert_eq!(host.run("main", [bash("ls")]).await, "(no output)");
    assert_eq!(host.with_agent("main-2").clone_workspace().await.read("note"), "kept\n");
}
