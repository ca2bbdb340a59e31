use ax_e2e::{
    client::Client,
    cluster::{Release, plain_pod},
    local::agent,
    model::{KEY, bash, script},
    scenarios,
};
use serde_json::json;

#[tokio::test]
async fn from_helm_install_to_isolated_turns_on_two_replicas() {
    let release = Release::install(&["host.env.RUST_LOG=trace"]).await;
    release.kubectl("apply -f examples/").await;
    release.kubectl("wait agent --all --for condition=Ready --timeout 2m").await;
    release.kubectl("wait agent --all --for condition=NetworkIsolated").await;
    release.apply(plain_pod("outsider", "ax-agent:dev", &["sleep", "infinity"])).await;
    let [(first_pod, first), (second_pod, second)] = release.replicas("helper").await;

    warm_pods_answer_and_are_replaced(&release, &first, &second).await;
    both_formats_work_and_the_service_answers(&release, &second).await;
    let internal = [release.forward(&first_pod, 8081).await, release.forward(&second_pod, 8081).await];
    a_turns_token_works_at_each_replica_until_it_ends(&first, &second, &internal).await;
    the_shell_is_confined(&release, &first).await;
    scenarios::bad_requests_are_refused_and_lose_nothing(&second).await;

    // Each replica is told once that the example's OpenAI model can't reason with tools.
    let refusals: Vec<String> =
        serde_json::from_str(&release.exec("outsider", "curl -s model:8000/refusals").await).unwrap();
    assert!(refusals.len() <= 2 && refusals.iter().all(|cause| cause.contains("reasoning_effort")), "{refusals:?}");
    no_secret_is_logged_at_any_level(&release).await;
}

async fn no_secret_is_logged_at_any_level(release: &Release) {
    let logs = release.kubectl("logs -l app.kubernetes.io/name=ax --tail -1").await
        + &release.kubectl("logs -l ax.dev/state=bound --all-containers --tail -1").await;
    assert!(logs.contains("chat_complete") && logs.contains(r#""level":"TRACE""#));
    let stored = release.kubectl("get secret ax-secrets -o go-template={{range.data}}{{.|base64decode}},{{end}}").await;
    assert_eq!(stored.split_terminator(',').count(), 5);
    // The last two begin a turn's token and a pod's.
    for secret in stored.split_terminator(',').chain([KEY, "axt_", "eyJhbGci"]) {
        assert_eq!(logs.lines().find(|line| line.contains(secret)), None);
    }
}

async fn warm_pods_answer_and_are_replaced(release: &Release, first: &Client, second: &Client) {
    let warm = release.pods("helper", "warm", 2).await;
    let session = scenarios::openai_client_has_a_file_written_and_run(first).await;
    let pod = first.run(&session, [bash("printf $HOSTNAME")]).await;
    assert!(warm.contains(&pod), "{pod} is not among {warm:?}");
    assert_eq!(second.run(&session, [bash("echo $HOSTNAME; ls")]).await, format!("{pod}\nsum.sh\n"));

    let other = second.run("other", [bash("printf $HOSTNAME; test -e sum.sh")]).await;
    assert!(warm.contains(&other) && other != pod, "{other}");
    assert_eq!(release.pods("helper", "bound", 2).await, warm);
    release.pods("helper", "warm", 2).await;
    let owner = release.get(&format!("pod {pod}")).await["metadata"]["ownerReferences"][0].take();
    release.until(&format!("session {}", owner["name"].as_str().unwrap()), |claim| claim["status"]["pod"] == pod).await;

    let turn = async |client: &Client| {
        client.run("other", [bash("mkdir busy && sleep 0.1 && rmdir busy && echo alone")]).await
    };
    assert_eq!(futures::future::join_all([first, second, first, second].map(turn)).await, ["alone\n"; 4]);
}

async fn both_formats_work_and_the_service_answers(release: &Release, client: &Client) {
    // The official client takes the first agent that is listed.
    release.apply(agent("a-cold-one", &["openai/scripted"], json!({"sandbox": {"warm": 0}}))).await;
    release.kubectl("wait agent/a-cold-one --for condition=Ready").await;
    scenarios::openai_client_has_a_file_written_and_run(client).await;
    release.pods("a-cold-one", "bound", 1).await;

    release.kubectl("wait pod/outsider --for condition=Ready").await;
    let body = json!({
        "model": "helper",
        "session_id": "other",
        "messages": [{"role": "user", "content": script([bash("echo $((6*7))")])}],
    });
    let curl = format!(
        "curl -sS ax-host:8080/v1/chat/completions -H 'Authorization: Bearer {}' -d '{body}'",
        release.admin_token
    );
    assert_eq!(
        release
            .exec("outsider", &format!("for _ in $(seq 10); do {curl}; done"))
            .await
            .matches(r#""content":"42\n""#)
            .count(),
        10
    );
}

async fn a_turns_token_works_at_each_replica_until_it_ends(first: &Client, second: &Client, internal: &[String]) {
    let (running, token) = scenarios::hold_turn(first, "other").await;
    for url in internal {
        scenarios::anthropic_client_is_served(url, &token, "gpt-5.6-sol").await;
    }
    second.cancel(&running.turn).await.ok();
    running.finish().await.failure("turn_cancelled");
    for url in internal {
        scenarios::anthropic_client_is_refused(url, &token, "gpt-5.6-sol").await;
        assert_eq!(Client::new(url, &first.token, "").post("/internal/work", json!({})).await.status, 401);
    }
}

async fn the_shell_is_confined(release: &Release, client: &Client) {
    scenarios::shell_finds_no_secret(client).await;
    assert_eq!(client.run("secrets", [bash("getent hosts model || ls /var/run/secrets")]).await, "ax\n");

    client.delete("/v1/chat/sessions/secrets").await.ok();
    release.pods("helper", "bound", 2).await;
}
