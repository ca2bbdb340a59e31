use ax_e2e::{
    assert_has,
    client::Client,
    cluster::{HOSTS, Release},
    eventually,
    local::agent,
    model::{bash, say},
    scenarios::{identity, workspace},
};
use serde_json::json;

#[tokio::test]
async fn files_and_identity_live_in_git_whatever_becomes_of_pods() {
    let release = Release::install(&[]).await;
    release.apply(agent("main", &["anthropic/scripted"], json!({"sandbox": {"warm": 2}}))).await;
    release.kubectl("wait agent --all --for condition=Ready --timeout 2m").await;
    let [(_, admin), _] = release.replicas("main").await;

    workspace::files_survive_three_destructions(admin, async || {
        // With no time to save anything as they end.
        release.kubectl("delete pod --grace-period 0 --force -l ax.dev/state=bound").await;
        release.kubectl(&format!("delete pod --grace-period 0 --force -l {HOSTS}")).await;
        let [(_, next), _] = release.replicas("main").await;
        next
    })
    .await;

    let [(_, first), (_, second)] = release.replicas("main").await;
    let (ada, bob) = (first.as_user("ada").await, second.as_user("bob").await);
    workspace::ten_sessions_write_at_once_and_lose_nothing(&[&ada, &second.with_token(&ada.token)], &bob).await;
    release.kubectl("delete sessions --all").await;
    workspace::a_turn_is_inspected_undone_and_forked(&bob, &ada).await;
    identity::a_users_edit_waits_for_review_and_an_admins_push_does_not(&[&first, &second], &bob).await;
    the_sidecar_takes_no_orders_from_the_shell(&release, &first.as_user("eve").await).await;
    a_pod_saves_late_writes_as_it_ends(&release, &ada).await;
    while_the_git_server_is_down_work_is_held(&release, &first, &second).await;
}

async fn the_sidecar_takes_no_orders_from_the_shell(release: &Release, client: &Client) {
    let trace = "/var/lib/ax-git/trace";
    workspace::the_shell_has_no_hold_on_git(client, trace).await;
    for session in ["hostile", "witness"] {
        let look = format!("exec {} -c git-sidecar -- ls /var/lib/ax-git", client.pod_of(session).await);
        assert_eq!(release.kubectl(&look).await, "agent.git\nagent.json\nworkspace.git\nworkspace.json\n");
    }
    let before = client.clone_workspace().await.git("rev-parse HEAD").await;
    let ask = r#"echo early > draft; curl -s localhost:9099/health; curl -s -XPOST localhost:9099/pull
        curl -so /dev/null -w '%{http_code}' -XPOST localhost:9099/turn-complete; rm draft
        curl -so /dev/null -w ' %{http_code}' -H "Authorization: Bearer $(cat /var/run/secrets/ax/token)" \
            $AX_HOST_URL/internal/git/heads
        pgrep -c -f '[a]x-git-sidecar' | tr 0 '!'"#;
    assert_eq!(client.run("hostile", [bash(ask)]).await, "{\"ok\":true}{\"current\":true}409 401!\n");
    assert_eq!(client.clone_workspace().await.git("rev-parse HEAD").await, before);

    // Even the sidecar's own token can't move history backwards, or write to the agent's repository.
    let push = r#"cd /var/lib/ax-git; auth="http.extraHeader=Authorization: Bearer $(cat /var/run/secrets/ax/token)"
        for name in workspace agent; do
            root=$(EMAIL=a@b git -C $name.git -c user.name=a commit-tree -m x main^{tree})
            git -C $name.git -c "$auth" push -q $AX_HOST_URL/internal/git/$name.git +$root:refs/heads/main 2>&1
        done; true"#;
    let said = release.exec_in(&client.pod_of("hostile").await, "git-sidecar", push).await;
    assert!(said.contains("non-fast-forward") && said.contains("403"), "{said}");
}

async fn a_pod_saves_late_writes_as_it_ends(release: &Release, client: &Client) {
    let pod = client
        .run("late", [bash("(until [ -e /tmp/go ]; do sleep 0.05; done; echo late > late) & printf $HOSTNAME")])
        .await;
    release.exec(&pod, "touch /tmp/go; until [ -s late ]; do sleep 0.05; done").await;
    release.kubectl(&format!("delete pod {pod} --timeout 1m")).await;
    assert_eq!(client.run("late", [bash("cat late")]).await, "late\n");
}

async fn while_the_git_server_is_down_work_is_held(release: &Release, first: &Client, second: &Client) {
    release.kubectl("delete sessions --all").await;
    release.apply(agent("main", &["anthropic/scripted"], json!({"sandbox": {"warm": 1, "maxSessions": 2}}))).await;
    let pod = first.pod_of("old").await;
    release.kubectl("scale statefulset ax-git --replicas 0").await;
    release.kubectl("wait pod/ax-git-0 --for delete").await;
    for (client, session) in [(first, "old"), (second, "new")] {
        let answer = client.run(session, [bash(&format!("echo held > {session}")), say("$SYSTEM")]).await;
        assert!(answer.contains("Speak in verse 2.") && answer.contains("[ax] This turn is unsaved"), "{answer}");
        assert_eq!(client.history(session).await["turns"].as_array().unwrap().last().unwrap()["status"], "unsaved");
    }
    assert_has!(first.delete("/v1/chat/sessions/new").await.refusal(503, "unavailable"), "not in git yet");
    let waiting = second.start("third", [bash("cat old new")], r#""phase":"waiting""#).await;
    assert_has!(first.pod_of("old").await, pod);

    release.kubectl("scale statefulset ax-git --replicas 1").await;
    for session in ["old", "new"] {
        let is_saved = async || !first.history(session).await.to_string().contains(r#""status":"unsaved""#);
        eventually("the turn is saved", async || is_saved().await.then_some(())).await;
    }
    waiting.finish().await.text();
    assert_eq!(second.run("third", [bash("cat old new")]).await, "held\nheld\n");
}
