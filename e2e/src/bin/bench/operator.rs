//! How fast a pool hands out and replaces pods, and what many Agents cost the operator.

use std::time::{Duration, Instant};

use ax_e2e::{
    client::user,
    cluster::{Release, condition, items, plain_pod},
    local::agent,
};
use serde_json::{Value, json};

use crate::report;

const POOL: usize = 30;
const REST: Duration = Duration::from_secs(30);

fn list(items: impl Iterator<Item = Value>) -> Value {
    json!({"apiVersion": "v1", "kind": "List", "items": items.collect::<Vec<_>>()})
}

/// `client` is a pod that has curl.
pub(crate) async fn claims(release: &Release, client: &str) {
    let started = Instant::now();
    let bare = (0..POOL).map(|n| plain_pod(&format!("many-{n}"), "ax-agent:dev", &["sleep", "infinity"]));
    let bare = list(bare.map(|mut pod| {
        pod["metadata"]["labels"] = json!({"app": "many"});
        pod
    }));
    release.try_with_input("create -f -", &bare.to_string()).await.unwrap();
    let is_ready = |pod: &Value| condition(pod, "Ready")["status"] == "True";
    release.until("pods -l app=many", |pods| items(pods).iter().all(is_ready)).await;
    let bare = POOL as f64 / started.elapsed().as_secs_f64();
    release.kubectl("delete pods -l app=many").await;

    let resources = json!({"requests": {"cpu": "1m"}});
    for (warm, what) in [(POOL, "from a full pool"), (0, "with no warm pod")] {
        release.apply_main(json!({"sandbox": {"warm": warm, "maxSessions": POOL, "resources": resources}})).await;
        release
            .until("pods -l ax.dev/agent", |pods| items(pods).len() == warm && items(pods).iter().all(is_ready))
            .await;
        let request = |n: usize| {
            let body = json!({"model": "main", "session_id": format!("claim-{warm}-{n}"), "messages": [user("hello")]});
            let token = &release.admin_token;
            format!("-fsS -o /dev/null -H 'Authorization: Bearer {token}' -d '{body}' ax-host:8080/v1/chat/completions")
        };
        let requests = (0..POOL).map(request).collect::<Vec<_>>().join(" --next ");
        let curl = format!("curl --no-progress-meter --fail-early --parallel --parallel-immediate {requests}");
        let timed = format!("set -e; start=$(date +%s%N); {curl}; echo $(($(date +%s%N) - start))");
        let took = Duration::from_nanos(release.exec(client, &timed).await.trim().parse().unwrap());
        let what = format!("Cluster, {POOL} claims at once {what}");
        report::rate(&what, POOL as f64 / took.as_secs_f64(), "bare pods ready", bare);
        release.kubectl("delete agent main").await;
        release.gone("pods -l ax.dev/agent").await;
    }
}

pub(crate) async fn many_agents(release: &Release) {
    for count in [20, 200] {
        // A new process, so that it has kept nothing of earlier work.
        release.scale_operator(0).await;
        release.scale_operator(1).await;
        let (before, started) = (release.operator_calls().await, Instant::now());
        let cold = json!({"sandbox": {"warm": 0}});
        let agents = (0..count).map(|n| agent(&format!("agent-{n}"), &["anthropic/scripted"], cold.clone()));
        release.try_with_input("create -f -", &list(agents).to_string()).await.unwrap();
        release.until("agents", |all| items(all).iter().all(|it| condition(it, "Ready")["status"] == "True")).await;
        let took = started.elapsed().as_secs_f64();
        tokio::time::sleep(Duration::from_secs(2)).await;
        let ready = release.operator_calls().await;
        tokio::time::sleep(REST).await;
        let at_rest = release.operator_calls().await - ready;
        let status = release.exec(&release.leader().await, "grep VmRSS /proc/1/status").await;
        let resident = status.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1024.0;
        report::figure(&format!("Operator's memory with {count} Agents"), &format!("{resident:.1} MiB resident"));
        let calls = format!("{} until all are ready, in {took:.1} s; then {at_rest} in {REST:?}", ready - before);
        report::figure(&format!("Operator's API calls for {count} Agents"), &calls);
        release.kubectl("delete agents --all --wait=false").await;
        release.gone("networkpolicies -l ax.dev/agent").await;
    }
}
