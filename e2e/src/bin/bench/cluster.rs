//! A new session on a warm pool, beside the start of a bare pod of the same image.
//!
//! Requests are timed by curl in a pod, through the Service, up to the response's first byte. The host
//! sends that once the model has accepted the call, so it is a little later than the call itself.

use std::time::Duration;

use ax_e2e::{
    client::user,
    cluster::{Release, plain_pod},
    local::agent,
};
use serde_json::json;

use crate::report::{self, Samples};

const SESSIONS: usize = 20;

pub(crate) async fn run() {
    let release = Release::install(&[]).await;
    let mut bare = Samples::default();
    for name in (0..5).map(|n| format!("bare-{n}")) {
        bare.time(async {
            release.apply(plain_pod(&name, "ax-agent:dev", &["sleep", "infinity"])).await;
            release.kubectl(&format!("wait pod/{name} --for condition=Ready")).await
        })
        .await;
    }
    release.apply(agent("main", &["anthropic/scripted"], json!({"sandbox": {"warm": 2}}))).await;
    let first_byte = async |session: usize| {
        let body =
            json!({"model": "main", "session_id": session.to_string(), "stream": true, "messages": [user("hello")]});
        let curl = format!("curl -fsS -o /dev/null -w '%{{time_pretransfer}} %{{time_starttransfer}}' -d '{body}'");
        let times = release
            .exec(
                "bare-0",
                &format!("{curl} -H 'Authorization: Bearer {}' ax-host:8080/v1/chat/completions", release.admin_token),
            )
            .await;
        let (sent, answered) = times.split_once(' ').unwrap();
        Duration::from_secs_f64(answered.parse::<f64>().unwrap() - sent.parse::<f64>().unwrap())
    };
    let (mut new, mut running) = (Samples::default(), Samples::default());
    for session in 0..SESSIONS {
        release.pods("main", "bound", session).await;
        release.pods("main", "warm", 2).await;
        if let Some(previous) = session.checked_sub(1) {
            running.push(first_byte(previous).await);
        }
        new.push(first_byte(session).await);
    }
    let pod = release.pods("main", "bound", SESSIONS).await.remove(0);
    let resident: f64 = release.exec(&pod, "ps -C ax-agent -o rss=").await.trim().parse().unwrap();
    report::heading();
    report::time("Cluster, new session: request to first byte", &new, "bare pod ready", bare.median());
    report::figure("Cluster, running session: request to first byte", &format!("{:.2} ms", running.median()));
    report::figure("Cluster, agent's memory after a turn", &format!("{:.1} MiB resident", resident / 1024.0));
}
