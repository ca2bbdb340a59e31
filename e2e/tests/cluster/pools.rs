use std::time::Duration;

use ax_e2e::{
    assert_has,
    client::{Client, TOOL_STARTED, user},
    cluster::{Release, items},
    model::{bash, script},
};
use futures::future::join_all;
use serde_json::{Value, json};

const WAITING: &str = r#""phase":"waiting""#;

#[tokio::test]
async fn a_pool_follows_demand_and_its_agent() {
    let release = Release::install(&["host.env.AX_SANDBOX_WAIT_SEC=25"]).await;
    release.apply_main(json!({"sandbox": {"warm": 3, "maxSessions": 6}})).await;
    let [(_, first), (_, second)] = release.replicas("main").await;

    at_rest_nothing_is_written(&release).await;
    with_no_operator_to_ask_each_session_has_one_pod_and_each_pod_one_session(&release, [&first, &second]).await;
    the_idlest_makes_room(&release, [&first, &second]).await;
    an_edit_that_does_not_touch_the_pod_restarts_nothing(&release, &first).await;
    a_new_template_cuts_no_turn_and_no_claim_gets_an_old_pod(&release, &first).await;
    a_request_that_gets_no_pod_is_told_and_then_refused(&release, &first).await;
    a_deleted_agent_leaves_its_data_until_that_is_purged(&release, &second).await;
}

/// The version of each object that ax writes.
async fn versions(release: &Release) -> String {
    let version = "-o jsonpath={range.items[*]}{.metadata.name}={.metadata.resourceVersion},{end}";
    release.kubectl(&format!("get ax {version}")).await
        + &release.kubectl(&format!("get pods,networkpolicies -l ax.dev/agent {version}")).await
}

async fn at_rest_nothing_is_written(release: &Release) {
    release.condition("agent/main", "PoolFull=True/Full").await;
    release.condition("agent/main", "Ready=True/SandboxWarm").await;
    tokio::time::sleep(Duration::from_secs(2)).await;
    let before = (versions(release).await, release.operator_calls().await);
    tokio::time::sleep(Duration::from_secs(8)).await;
    assert_eq!((versions(release).await, release.operator_calls().await), before);
    let metrics = ["leader", r#"agents{ready="true"}"#, r#"sandboxes{state="warm"}"#, "pods_created_total"];
    assert_eq!(release.metrics(metrics).await, [1, 1, 3, 3]);

    let policy = release.get("networkpolicy ax-agent-main").await["spec"].take();
    release
        .kubectl(r#"patch networkpolicy ax-agent-main --type merge -p {"spec":{"egress":[{}],"ingress":[{}]}}"#)
        .await;
    release.until("networkpolicy ax-agent-main", |now| now["spec"] == policy).await;
}

async fn with_no_operator_to_ask_each_session_has_one_pod_and_each_pod_one_session(
    release: &Release,
    clients: [&Client; 2],
) {
    let warm = release.pods("main", "warm", 3).await;
    release.scale_operator(0).await;
    let pods = join_all((0..12).map(async |n| clients[n % 2].pod_of(&format!("s{}", n % 3)).await)).await;
    assert!(pods.chunks(3).all(|round| *round == pods[..3]), "{pods:?}");
    let mut pods = pods[..3].to_vec();
    pods.sort();
    assert_eq!(pods, warm);
    release.scale_operator(2).await;
    assert_eq!(release.pods("main", "bound", 3).await, warm);
}

async fn the_idlest_makes_room(release: &Release, clients: [&Client; 2]) {
    let pod_of = async |n: usize| clients[n % 2].pod_of(&format!("s{n}")).await;
    let oldest = pod_of(0).await;
    let mut pods = join_all((1..6).map(pod_of)).await;
    pods.extend([pod_of(6).await]);
    pods.sort();
    assert!(!pods.contains(&oldest));
    assert_eq!(release.pods("main", "bound", 6).await, pods);
    release.condition("agent/main", "PoolFull=False/AtMaxSessions").await;
}

async fn an_edit_that_does_not_touch_the_pod_restarts_nothing(release: &Release, client: &Client) {
    release.apply_main(json!({"sandbox": {"warm": 1}})).await;
    let before = (release.pods("main", "warm", 1).await, client.pod_of("s6").await);
    let edited = json!({"instructions": "Be brief.", "models": {"default": ["openai/scripted"]}});
    release.apply_main(edited).await;
    assert_eq!(release.get("agent main").await["status"]["retiring"], json!([]));
    assert_eq!((release.pods("main", "warm", 1).await, client.pod_of("s6").await), before);
    assert_has!(client.run("s6", [ax_e2e::model::say("$SYSTEM")]).await, "Be brief.");
}

async fn a_new_template_cuts_no_turn_and_no_claim_gets_an_old_pod(release: &Release, client: &Client) {
    let (old, busy) = (release.pods("main", "warm", 1).await.remove(0), client.pod_of("s6").await);
    let held = [bash("until [ -e /tmp/go ]; do sleep 0.2; done; echo finished")];
    let running = client.start("s6", held, TOOL_STARTED).await;

    // With no operator, the old pod stays in the pool for as long as the test likes.
    release.scale_operator(0).await;
    let resources = json!({"limits": {"cpu": 1, "memory": "200Mi"}, "requests": {"cpu": "1m"}});
    let sandbox = json!({"sandbox": {"warm": 1, "resources": resources}});
    release.apply(ax_e2e::local::agent("main", &["anthropic/scripted"], sandbox)).await;
    release
        .until("agent/main", |agent| {
            ax_e2e::cluster::condition(agent, "ModelsConfigured")["observedGeneration"]
                == agent["metadata"]["generation"]
        })
        .await;
    let fresh = client.start("fresh", [bash("printf $HOSTNAME")], WAITING).await;
    release.scale_operator(2).await;
    let pod = release.get(&format!("pod {}", fresh.finish().await.text())).await;
    assert_eq!(pod["spec"]["containers"][0]["resources"]["limits"]["memory"], "200Mi");
    release.event("main", "TemplateChanged").await;

    // The idle pods of the old template go, and the busy one stays.
    release.gone(&format!("pod/{old}")).await;
    assert!(release.pods("main", "bound", 2).await.contains(&busy));
    release.exec(&busy, "touch /tmp/go").await;
    assert_eq!(running.finish().await.text(), "finished\n");
}

async fn a_request_that_gets_no_pod_is_told_and_then_refused(release: &Release, client: &Client) {
    release.kubectl("delete sessions --all").await;
    release.apply_main(json!({"sandbox": {"warm": 0, "maxSessions": 1}})).await;
    release.gone("pods -l ax.dev/agent").await;
    release.condition("agent/main", "Ready=True/OnDemand").await;
    let busy = client.start("busy", [bash("sleep 999")], TOOL_STARTED).await;

    let told = client.start("told", [], "spec.sandbox.maxSessions").await;
    assert_has!(told.seen(), "event: status");
    let is_pending = |session: &Value| session["status"]["phase"] == "Pending";
    let (whole, streamed, _) = tokio::join!(
        client.chat(json!({"session_id": "whole", "messages": [user(script([]))]})),
        client.send("streamed", "hi"),
        release.until("sessions", |sessions| items(sessions).iter().filter(|it| is_pending(it)).count() == 3),
    );
    for reply in [whole, streamed] {
        assert_has!(reply.refusal(503, "sandbox_unavailable"), "spec.sandbox.maxSessions");
        assert_eq!(reply.header("retry-after"), "10");
    }
    told.finish().await.failure("sandbox_unavailable");
    release.until("sessions", |sessions| items(sessions).len() == 1).await;
    client.cancel(&busy.turn).await.ok();
}

async fn a_deleted_agent_leaves_its_data_until_that_is_purged(release: &Release, client: &Client) {
    let pod = client.run("busy", [bash("echo kept > note; printf $HOSTNAME")]).await;
    release.exec(&pod, "echo late > late").await;
    let delete = async || {
        release.kubectl("delete agent main").await;
        release.gone("pods,networkpolicies -l ax.dev/agent").await;
        release.gone("sessions").await;
    };
    delete().await;
    assert_eq!(client.history("s0").await["turns"][0]["status"], "completed");
    release.apply_main(Value::Null).await;
    assert_eq!(client.run("busy", [bash("cat note late")]).await, "kept\nlate\n");

    delete().await;
    assert_eq!(client.post("/admin/api/purge", json!({"agent": "main"})).await.ok()["repositories"], 2);
    client.get("/v1/chat/sessions/s0").await.refusal(404, "not_found");
    assert_eq!(release.exec("ax-git-0", "ls /var/lib/ax/git").await, "");
}
