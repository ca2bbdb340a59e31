use ax_e2e::{
    assert_has,
    client::{TOOL_STARTED, user},
    cluster::{HOSTS, Release, items, plain_pod},
    model::{Step, bash, say, script},
};
use serde_json::json;

#[tokio::test]
async fn an_upgrade_drops_no_turn_and_a_new_installation_finds_everything() {
    let mut release = Release::install(&[]).await;
    release.apply(plain_pod("outsider", "ax-agent:dev", &["sleep", "infinity"])).await;
    release.apply_main(json!({"sandbox": {"warm": 2}})).await;
    release.condition("agent/main", "Ready=True/SandboxWarm").await;
    let tested = release.helm("test ax --logs", &[]).await;
    assert_has!(tested, r#"agents: ["main"]"#);
    assert_has!(tested, "ax-postgresql:5432: closed");

    an_upgrade_of_every_component_and_the_crds_drops_no_turn(&release).await;
    after_an_uninstall_all_is_still_there(&mut release).await;
    the_bundled_servers_want_a_password_and_can_be_replaced(&release).await;
}

async fn an_upgrade_of_every_component_and_the_crds_drops_no_turn(release: &Release) {
    let [(old, first), (_, second)] = release.replicas("main").await;
    let field = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/description";
    release.kubectl(&format!(r#"patch crd agents.ax.dev --type json -p [{{"op":"remove","path":"{field}"}}]"#)).await;

    let words: String = (0..1000).map(|n| format!("word{n} ")).collect();
    let talking = first.start("talking", [Step { dribble: true, ..say(&words) }], "word0").await;
    let held = [bash("until [ -e /tmp/go ]; do sleep 0.2; done; echo kept > note"), say("finished")];
    let pod = second.pod_of("working").await;
    let working = second.start("working", held, TOOL_STARTED).await;
    // One short turn after another, through the Service, each of which has a file saved.
    let messages = [user(script([bash("echo x >> count")]))];
    let body = json!({"model": "main", "session_id": "steady", "stream": true, "messages": messages});
    let curl = format!("curl -sSN -H 'Authorization: Bearer {}' -d '{body}'", release.admin_token);
    let steady =
        format!("until [ -e /tmp/stop ]; do echo sent; {curl} ax-host:8080/v1/chat/completions 2>&1; sleep 0.2; done");

    let upgrade = async {
        release.upgrade(&["host.image.pullPolicy=Never", "agent.image.pullPolicy=Never"]).await;
        // Longer than Kubernetes gives a pod by default.
        tokio::time::sleep(std::time::Duration::from_secs(35)).await;
        release.exec(&pod, "touch /tmp/go").await;
        release.gone(&format!("pod/{old}")).await;
        release.exec("outsider", "touch /tmp/stop").await;
    };
    let (said, (), talked, worked) =
        tokio::join!(release.exec("outsider", &steady), upgrade, talking.finish(), working.finish());
    assert_eq!((talked.text(), &*worked.text()), (words, "finished"));
    let turns = said.matches("sent\n").count();
    let trouble = said.lines().find(|line| ["error", "curl:", "unsaved"].iter().any(|word| line.contains(word)));
    assert_eq!((trouble, said.matches("data: [DONE]").count()), (None, turns));

    release.until(&format!("pods -l {HOSTS}"), |pods| items(pods).len() == 2).await;
    let [(_, upgraded), _] = release.replicas("main").await;
    assert_eq!(upgraded.run("after", [bash("cat note; wc -l < count")]).await, format!("kept\n{turns}\n"));
    assert!(release.get("crd agents.ax.dev").await.pointer(field).is_some());
}

async fn after_an_uninstall_all_is_still_there(release: &mut Release) {
    let [(_, admin), _] = release.replicas("main").await;
    let ada = admin.as_user("ada").await;
    let pod = ada.run("before", [bash("echo first > note; printf $HOSTNAME")]).await;
    release.exec(&pod, "echo late > late").await;
    let secrets = release.get("secret ax-secrets").await["data"].take();
    assert_eq!(release.secret("secret-key").await.len(), 64);

    release.helm("uninstall ax --wait", &[]).await;
    // Helm leaves the finished pod of `helm test`.
    release.gone("pods -l app.kubernetes.io/name=ax,app.kubernetes.io/component!=test").await;
    release.start(&[]).await;
    assert_eq!(release.get("secret ax-secrets").await["data"], secrets);
    let [(_, admin), _] = release.replicas("main").await;
    let ada = admin.with_token(&ada.token);
    assert_eq!(ada.history("before").await["messages"][1]["content"], pod);
    assert_eq!(ada.clone_workspace().await.read("note"), "first\n");
    assert_eq!(ada.run("before", [bash("cat note late")]).await, "first\nlate\n");
    assert_eq!(admin.run("working", [bash("cat note")]).await, "kept\n");
}

async fn the_bundled_servers_want_a_password_and_can_be_replaced(release: &Release) {
    let host = release.ready_pods(HOSTS).await.remove(0);
    let greet_nats = r"exec 3<>/dev/tcp/ax-nats/4222; printf 'CONNECT {}\r\nPING\r\n' >&3; head -2 <&3";
    assert_has!(release.exec(&host, greet_nats).await, "Authorization Violation");
    let ask_postgresql = "psql --no-password --host $(hostname -i) --username ax 2>&1; true";
    assert_has!(release.exec("ax-postgresql-0", ask_postgresql).await, "password");

    // The same servers, but no longer the chart's.
    let kept = "statefulset/ax-postgresql service/ax-postgresql deployment/ax-nats service/ax-nats configmap/ax-nats";
    release.kubectl(&format!("annotate {kept} helm.sh/resource-policy=keep")).await;
    let database = format!("postgres://ax:{}@ax-postgresql/ax", release.secret("postgres-password").await);
    release.set_secret("database", json!({}), json!({"url": database})).await;
    let bus = format!("nats://ax:{}@ax-nats", release.secret("nats-password").await);
    release.set_secret("bus", json!({}), json!({"url": bus})).await;
    release.upgrade(&["postgresql.existingSecret=database", "nats.existingSecret=bus"]).await;
    let manifest = release.helm("get manifest ax", &[]).await;
    assert!(!manifest.contains("ax-postgresql") && !manifest.contains("ax-nats"));
    let [(_, admin), _] = release.replicas("main").await;
    assert_eq!(admin.run("working", [bash("cat note")]).await, "kept\n");
}
