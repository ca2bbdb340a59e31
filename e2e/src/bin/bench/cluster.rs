//! A new session on a warm pool, beside the start of a bare pod of the same image.
//!
//! Requests are timed by curl in a pod, through the Service, up to the response's first byte. The host
//! sends that once the model has accepted the call, so it is a little later than the call itself.

use std::time::Duration;

use ax_e2e::{
    client::user,
    cluster::{Release, plain_pod},
    local::agent,
    model::{bash, script},
};
use serde_json::json;

use crate::{
    operator,
    report::{self, Samples},
    workspace::make_files,
};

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
    release.kubectl("delete sessions --all").await;
    for files in [100, 10_000] {
        workspace(&release, files).await;
    }
    release.kubectl("delete agent main").await;
    release.gone("pods -l ax.dev/agent").await;
    operator::claims(&release, "bare-0").await;
    operator::many_agents(&release).await;
}

/// Whole turns, beside plain git in a pod, against the same server.
async fn workspace(release: &Release, files: usize) {
    let [(_, admin), _] = release.replicas("main").await;
    let client = admin.as_user(&format!("owner-of-{files}")).await;
    client.run("make", [bash(&make_files(files))]).await;
    let timed = async |command: &str| {
        let script = format!("set -e; sync; cd /tmp; start=$(date +%s%N); {command}; echo $(($(date +%s%N) - start))");
        Duration::from_nanos(release.exec("bare-0", &script).await.trim().parse().unwrap())
    };
    let turn = async |session: &str, command: &str| {
        let body = json!({"model": "main", "session_id": session, "messages": [user(script([bash(command)]))]});
        let url = "ax-host:8080/v1/chat/completions";
        let curl = format!("curl -fsS -o /dev/null -w '%{{time_total}}' -H 'Authorization: Bearer {}'", client.token);
        Duration::from_secs_f64(
            release.exec("bare-0", &format!("sync; {curl} -d '{body}' {url}")).await.parse().unwrap(),
        )
    };
    let clone = format!("git clone -q --depth 1 http://x:{}@ax-host:8080/git/main", client.token);
    let edit = "for f in d0/f0 d0/f1 d0/f2; do echo $RANDOM >> $f; done";
    let commit = "git add --all; git -c user.name=a -c user.email=a@b commit -qm save; git push -q";
    let [mut restore, mut cloned, mut save, mut pushed] = [(); 4].map(|()| Samples::default());
    for session in (0..7).map(|round| format!("s{files}-{round}")) {
        release.pods("main", "warm", 2).await;
        restore.push(turn(&session, "true").await);
        release.pods("main", "warm", 2).await;
        save.push(turn(&session, edit).await);
        cloned.push(timed(&format!("{clone}/workspace.git {session}; {clone}.git {session}-agent")).await);
        // Past the second in which git distrusts its index.
        timed(&format!("cd {session}; sleep 1; git status >/dev/null")).await;
        pushed.push(timed(&format!("cd {session}; {edit}; {commit}")).await);
    }
    report::time(
        &format!("Cluster, first turn on {files} files"),
        &restore,
        "shallow clone of both repositories",
        cloned.median(),
    );
    report::time(
        &format!("Cluster, turn that changes 3 of {files} files"),
        &save,
        "git add, commit, push",
        pushed.median(),
    );
}
