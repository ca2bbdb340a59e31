use ax_e2e::{
    assert_has,
    client::{Client, TOOL_STARTED},
    cluster::Release,
    eventually,
    local::agent,
    model::bash,
};
use serde_json::Value;

#[tokio::test]
async fn a_session_outlives_replicas_nats_its_container_and_its_pod() {
    let release =
        Release::install(&["host.env.GROQ_API_KEY=wrong-key-0123", "host.env.GROQ_BASE_URL=http://model:8000/v1"])
            .await;
    release.apply(agent("main", &["anthropic/scripted"], Value::Null)).await;
    release.apply(agent("locked-out", &["groq/scripted"], Value::Null)).await;
    release.kubectl("wait agent --all --for condition=Ready --timeout 2m").await;
    let [(_, client), _] = release.replicas("locked-out").await;
    assert_has!(client.send("key", "remember me").await.refusal(502, "provider_auth_failed"), "GROQ_API_KEY");
    assert_eq!(client.history("key").await["messages"][0]["content"], "remember me");

    let client = a_killed_replica_leaves_the_session_to_the_other(&release).await;
    a_turn_outlasts_a_restart_of_nats(&release, &client).await;
    a_killed_agent_goes_on_without_running_a_tool_twice(&client).await;
    a_deleted_pod_fails_its_turn_and_is_replaced(&release, &client).await;
}

async fn a_killed_replica_leaves_the_session_to_the_other(release: &Release) -> Client {
    let [(doomed, first), (_, second)] = release.replicas("main").await;
    let _running = first.start("s", [bash("echo saved > note"), bash("sleep 999")], "sleep 999").await;
    release.kubectl(&format!("delete pod {doomed} --grace-period 1")).await;
    assert_eq!(second.run("s", [bash("cat note")]).await, "saved\n");
    assert_eq!(second.history("s").await["turns"][0]["error"]["code"], "turn_interrupted");
    second
}

async fn a_turn_outlasts_a_restart_of_nats(release: &Release, client: &Client) {
    let running = client.start("s", [bash("sleep 3; echo once >> log; cat log")], TOOL_STARTED).await;
    release.kubectl("delete pod -l app.kubernetes.io/component=nats").await;
    assert_eq!(running.finish().await.text(), "once\n");
}

async fn a_killed_agent_goes_on_without_running_a_tool_twice(client: &Client) {
    let answer = client.run("s", [bash("echo twice >> log; kill -9 $PPID; sleep 999"), bash("cat log")]).await;
    assert_has!(answer, "outcome is unknown");
    assert!(answer.ends_with("\nonce\ntwice\n"), "{answer}");
}

async fn a_deleted_pod_fails_its_turn_and_is_replaced(release: &Release, client: &Client) {
    let pod = client.pod_of("s").await;
    let running = client.start("s", [bash("sleep 999")], TOOL_STARTED).await;
    release.kubectl(&format!("delete pod {pod}")).await;
    running.finish().await.failure("sandbox_lost");
    let next = client.pod_of("s").await;
    assert_ne!(next, pod);
    let claimed =
        async || release.kubectl("get sessions -o jsonpath={.items[?(@.spec.agent=='main')].status.pod}").await;
    eventually("only the new pod has a Session", async || (claimed().await == next).then_some(())).await;
}
