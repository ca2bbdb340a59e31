use ax_e2e::{assert_has, client::Client, cluster::Release, eventually, local::agent, model::bash};
use serde_json::{Value, json};

async fn apply(release: &Release, spec: Value) {
    release.apply(agent("main", &["anthropic/scripted"], spec)).await;
}

#[tokio::test]
async fn a_pool_follows_demand_and_its_agent() {
    let release = Release::install(&[]).await;
    apply(&release, json!({"sandbox": {"warm": 2, "maxSessions": 6}})).await;
    release.pods("main", "warm", 2).await;
    let [(_, first), (_, second)] = release.replicas("main").await;

    each_of_a_burst_gets_its_own_pod_and_the_idlest_makes_room(&release, [&first, &second]).await;
    only_a_new_template_replaces_warm_pods(&release, &first).await;
    an_image_that_is_missing_shows_in_the_status(&release).await;
    without_isolation_nothing_is_served(&release, &first).await;

    release.kubectl("delete agent main").await;
    let left = async || {
        release.kubectl("get pods,networkpolicies -l ax.dev/agent -o name").await
            + &release.kubectl("get sessions -o name").await
    };
    eventually("the Agent's objects are gone", async || left().await.is_empty().then_some(())).await;
    assert_eq!(second.history("s0").await["turns"][0]["status"], "completed");
}

async fn each_of_a_burst_gets_its_own_pod_and_the_idlest_makes_room(release: &Release, clients: [&Client; 2]) {
    let pod_of = async |n: usize| clients[n % 2].run(&format!("s{n}"), [bash("printf $HOSTNAME")]).await;
    let oldest = pod_of(0).await;
    let mut pods = futures::future::join_all((1..6).map(pod_of)).await;
    pods.extend([pod_of(6).await]);
    pods.sort();
    assert!(!pods.contains(&oldest));
    assert_eq!(release.pods("main", "bound", 6).await, pods);
}

async fn only_a_new_template_replaces_warm_pods(release: &Release, client: &Client) {
    apply(release, json!({"sandbox": {"warm": 1}})).await;
    let old = release.pods("main", "warm", 1).await;
    apply(release, json!({"sandbox": {"warm": 1}, "instructions": "Be brief."})).await;
    release.kubectl("wait agent/main --for jsonpath={.status.observedGeneration}=3").await;
    assert_eq!(release.pods("main", "warm", 1).await, old);

    let kept = client.run("s6", [bash("printf $HOSTNAME")]).await;
    let resources = json!({"limits": {"cpu": 1, "memory": "200Mi"}, "requests": {"cpu": "1m"}});
    apply(release, json!({"sandbox": {"warm": 1, "resources": resources}})).await;
    release.kubectl("wait agent/main --for jsonpath={.status.observedGeneration}=4").await;
    assert_ne!(client.run("fresh", [bash("printf $HOSTNAME")]).await, old[0]);
    release.kubectl(&format!("wait pod/{} --for delete", old[0])).await;
    assert_eq!(client.run("s6", [bash("printf $HOSTNAME")]).await, kept);
}

async fn an_image_that_is_missing_shows_in_the_status(release: &Release) {
    // The name is not valid, so no registry is asked for it.
    release
        .apply(agent("broken", &["openai/scripted"], json!({"sandbox": {"warm": 1, "image": "Not-An-Image"}})))
        .await;
    release
        .kubectl("wait agent/broken --for jsonpath={.status.conditions[0].reason}=InvalidImageName --timeout 1m")
        .await;
    release.kubectl("delete agent broken").await;
}

async fn without_isolation_nothing_is_served(release: &Release, client: &Client) {
    let spec =
        json!({"podSelector": {"matchLabels": {"ax.dev/agent": "main"}}, "policyTypes": ["Egress"], "egress": [{}]});
    release
        .apply(json!({
            "apiVersion": "networking.k8s.io/v1",
            "kind": "NetworkPolicy",
            "metadata": {"name": "open"},
            "spec": spec,
        }))
        .await;
    release.pods("main", "warm", 1).await;
    release.kubectl("delete pod -l ax.dev/agent=main,ax.dev/state=warm").await;
    release.kubectl("wait agent/main --for condition=NetworkIsolated=False --timeout 2m").await;
    for session in ["new", "s6"] {
        assert_has!(client.send(session, "hi").await.refusal(503, "sandbox_unavailable"), "NetworkPolicy");
    }
}
