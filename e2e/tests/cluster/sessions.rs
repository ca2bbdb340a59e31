use std::time::Duration;

use ax_e2e::{
    assert_has,
    client::{Client, TOOL_STARTED},
    cluster::{HOSTS, Release, condition, items},
    eventually,
    model::{INPUT_TOKENS, OUTPUT_TOKENS, Step, bash, say, script},
    scenarios::resources::resource,
};
use serde_json::{Value, json};

const IDLE_SECS: u64 = 6;

#[tokio::test]
async fn sessions_sleep_wake_run_prompts_and_leave_no_orphan() {
    let release = Release::install(&[]).await;
    release.apply(prompt("lost", json!({"agent": "nobody"}), [])).await;
    release.apply_main(json!({"sandbox": {"warm": 1, "maxSessions": 3, "idleTimeout": format!("{IDLE_SECS}s")}})).await;
    let [(_, client), _] = release.replicas("main").await;

    three_cycles_of_sleep_and_waking_lose_nothing(&release, &client).await;
    a_pod_stays_through_a_long_turn_and_until_its_files_are_pushed(&release, &client).await;
    a_prompt_runs_once_and_is_collected(&release, &client).await;
    prompts_queue_fail_and_stop_like_jobs(&release, &client).await;
    what_a_crash_leaves_is_cleaned_up(&release).await;
}

fn prompt(name: &str, mut spec: Value, steps: impl IntoIterator<Item = Step>) -> Value {
    spec.as_object_mut().unwrap().entry("agent").or_insert("main".into());
    spec["prompt"] = script(steps).into();
    resource("Session", name, spec)
}

/// The Session that has the pod, once it is in this phase.
async fn claim_on(release: &Release, pod: &str, phase: &str) -> Value {
    let find = |list: &Value| {
        items(list).iter().find(|it| it["spec"]["pod"] == pod && it["status"]["phase"] == phase).cloned()
    };
    find(&release.until("sessions", |list| find(list).is_some()).await).unwrap()
}

async fn three_cycles_of_sleep_and_waking_lose_nothing(release: &Release, client: &Client) {
    let (mut pods, mut log) = (Vec::new(), String::new());
    for cycle in 0..3 {
        let work = format!("touch log; cat log; echo turn{cycle} >> log; (sleep 1; echo late{cycle} >> log) &");
        assert_eq!(client.run("s", [bash(&format!("echo log:; {work}"))]).await, format!("log:\n{log}"));
        log += &format!("turn{cycle}\nlate{cycle}\n");
        let pod = client.pod_of("s").await;
        assert!(!pods.contains(&pod));
        claim_on(release, &pod, "Running").await;
        assert!(claim_on(release, &pod, "Idle").await["status"]["idleSince"].is_string());
        release.gone(&format!("pod/{pod}")).await;
        pods.push(pod);
    }
    assert_eq!(client.clone_workspace().await.read("log"), log);
    assert_eq!(client.history("s").await["turns"].as_array().unwrap().len(), 6);
}

async fn a_pod_stays_through_a_long_turn_and_until_its_files_are_pushed(release: &Release, client: &Client) {
    let long = bash(&format!("sleep {}; printf $HOSTNAME", IDLE_SECS + 3));
    let pod = client.run("s", [long]).await;
    let running =
        client.start("s", [bash("until [ -e /tmp/go ]; do sleep 0.1; done; echo held > held")], TOOL_STARTED).await;
    release.kubectl("scale statefulset ax-git --replicas 0").await;
    release.gone("pod/ax-git-0").await;
    release.exec(&pod, "touch /tmp/go").await;
    assert_has!(running.finish().await.text(), "unsaved");
    tokio::time::sleep(Duration::from_secs(IDLE_SECS + 4)).await;
    assert_eq!(release.pods("main", "bound", 1).await, [&*pod]);

    release.kubectl("scale statefulset ax-git --replicas 1").await;
    release.gone(&format!("pod/{pod}")).await;
    assert_eq!(client.clone_workspace().await.read("held"), "held\n");
}

async fn a_prompt_runs_once_and_is_collected(release: &Release, admin: &Client) {
    let steps = [bash("echo ran >> runs; until [ -e /tmp/go ]; do sleep 0.1; done; cat runs")];
    let report = prompt("report", json!({}), steps);
    release.apply(report.clone()).await;
    let running = release.until("session/report", |session| session["status"]["phase"] == "Running").await;
    let pod = running["status"]["pod"].as_str().unwrap();
    // Another replica becomes the steward while this one drains.
    release.kubectl("rollout restart deployment ax-host").await;
    release.kubectl("rollout status deployment ax-host").await;
    release.exec(pod, "touch /tmp/go").await;
    release.kubectl("wait session/report --for condition=Complete --timeout 1m").await;
    release.apply(report).await;
    release.gone(&format!("pod/{pod}")).await;
    let status = release.get("session report").await["status"].take();
    assert_eq!([&status["phase"], &status["response"], &status["pod"]], ["Succeeded", "ran\n", pod]);
    assert_eq!(status["usage"]["outputTokens"], 2 * OUTPUT_TOKENS);
    assert!(status["usage"]["inputTokens"].as_u64() >= Some(2 * INPUT_TOKENS));
    release.event("report", "Answered").await;

    let [(_, replica), _] = release.replicas(&admin.agent).await;
    let service = replica.as_user("ax:service:main").await;
    assert_eq!(service.history(status["conversation"].as_str().unwrap()).await["turns"].as_array().unwrap().len(), 1);
    assert_eq!(service.clone_workspace().await.read("runs"), "ran\n");
    assert_has!(release.try_apply(prompt("report", json!({}), [])).await.unwrap_err(), "can't be changed");
    release.kubectl(r#"patch session report --type merge -p {"spec":{"ttlSecondsAfterFinished":1}}"#).await;
    release.gone("session/report").await;
}

async fn prompts_queue_fail_and_stop_like_jobs(release: &Release, admin: &Client) {
    assert_has!(release.condition("session/lost", "Failed=True/AgentNotFound").await, "no Agent nobody");
    release.apply(resource("Session", "blank", json!({"agent": "main"}))).await;
    release.condition("session/blank", "Failed=True/NoPrompt").await;
    release.apply(prompt("refused", json!({}), [say("").failing([ax_e2e::model::Fault::status(400, "No.")])])).await;
    assert_has!(release.condition("session/refused", "Failed=True/TurnFailed").await, "provider_rejected");

    for name in ["a", "b", "c"] {
        release.apply(prompt(name, json!({}), [bash("sleep 999")])).await;
        release.condition(&format!("session/{name}"), "Ready=True/SandboxBound").await;
    }
    release.apply(prompt("queued", json!({}), [say("at last\u{7f}\u{80}\0")])).await;
    release.condition("session/queued", "Ready=False/AtMaxSessions").await;
    let conversation = release.get("session a").await["status"]["conversation"].as_str().unwrap().to_owned();
    release.kubectl("delete session a b c").await;
    let done = release.until("session/queued", |session| condition(session, "Complete")["status"] == "True").await;
    assert_eq!(done["status"]["response"], "at last\u{7f}\u{80}\0");
    let [(_, replica), _] = release.replicas(&admin.agent).await;
    let history = replica.as_user("ax:service:main").await.history(&conversation).await;
    assert_eq!(history["turns"][0]["error"]["code"], "turn_cancelled");
    release.kubectl("delete session lost blank refused queued").await;
    release.gone("sessions").await;
}

async fn what_a_crash_leaves_is_cleaned_up(release: &Release) {
    release.apply_main(json!({"sandbox": {"warm": 1, "maxSessions": 1}})).await;
    let [(_, client), _] = release.replicas("main").await;
    let _running = client.start("crash", [bash("sleep 999")], TOOL_STARTED).await;
    let _waiting = client.start("waiting", [], r#""phase":"waiting""#).await;
    release.until("sessions", |sessions| items(sessions).len() == 2).await;
    release.kubectl(&format!("delete pod -l {HOSTS} --grace-period 1")).await;
    // The waiting turn has died with its host, and so its Session goes.
    let left = release.until("sessions", |sessions| items(sessions).len() == 1).await;
    let pod = items(&left)[0]["spec"]["pod"].as_str().unwrap();
    claim_on(release, pod, "Idle").await;

    // With the operator away, a bound pod loses its Session, and a warm one its Agent.
    release.apply_main(json!({"sandbox": {"warm": 1}})).await;
    let warm = release.pods("main", "warm", 1).await.remove(0);
    release.scale_operator(0).await;
    release.kubectl("delete sessions --all --cascade=orphan").await;
    release.kubectl(&format!("label pod {warm} --overwrite ax.dev/agent=deleted")).await;
    release.scale_operator(1).await;
    release.gone(&format!("pod/{pod} pod/{warm}")).await;
    let [(_, client), _] = release.replicas("main").await;
    let next = client.pod_of("crash").await;
    let claimed = async || release.kubectl("get sessions -o jsonpath={.items[*].spec.pod}").await;
    eventually("only the new pod has a Session", async || (claimed().await == next).then_some(())).await;
}
