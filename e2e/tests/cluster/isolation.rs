use ax_e2e::{
    assert_has,
    client::{Client, TOOL_STARTED},
    cluster::{HOSTS, OPERATORS, Release, items, plain_pod},
    local::agent,
    model::{bash, say},
    scenarios::connection_probe,
};
use serde_json::{Value, json};

#[tokio::test]
async fn sandboxes_in_several_namespaces_reach_only_the_host_or_serve_nothing() {
    let mut release = Release::prepare().await;
    let team = release.neighbour("team").await;
    release.start(&[&format!("watchNamespaces={{{}}}", team.namespace)]).await;
    release.apply(plain_pod("outsider", "ax-agent:dev", &["sleep", "infinity"])).await;
    release.apply_main(json!({"instructions": "At home."})).await;
    team.apply_main(json!({"instructions": "In the team."})).await;
    let [(_, home), _] = release.replicas("main").await;
    let theirs = home.with_agent(&format!("{}/main", team.namespace));

    agents_of_one_name_in_two_namespaces_share_nothing(&team, &home, &theirs).await;
    a_bound_pod_reaches_nothing_but_the_internal_port(&release, &team, [&home, &theirs]).await;
    a_bound_pod_cannot_take_a_second_offer(&release, &home).await;
    each_component_has_only_its_rights(&release, &team).await;
    another_policy_that_opens_egress_closes_the_agent(&team, &home, &theirs).await;
    a_failed_probe_closes_the_agent_until_one_passes(&release, &home).await;
    a_runtime_class_reaches_the_pod(&release, &home).await;
    a_namespace_that_is_gone_holds_up_no_other(&release, &team).await;
}

async fn agents_of_one_name_in_two_namespaces_share_nothing(team: &Release, home: &Client, theirs: &Client) {
    let listed = home.get("/v1/models").await.body;
    assert!(listed.contains(r#""id":"main""#) && listed.contains(&format!(r#""id":"{}""#, theirs.agent)), "{listed}");
    home.get(&format!("/v1/models/{}", theirs.agent)).await.ok();
    assert_has!(theirs.run("theirs", [bash("echo ours > note"), say("$SYSTEM")]).await, "In the team.");
    assert_eq!(home.run("home", [bash("ls")]).await, "(no output)");
    assert_eq!(theirs.clone_workspace().await.read("note"), "ours\n");
    theirs.clone_agent().await.push("SOUL.md", "Speak in verse.").await.unwrap();
    assert!(!home.run("home", [say("$SYSTEM")]).await.contains("verse"));
    let pod = theirs.pod_of("theirs").await;
    team.until("sessions", |sessions| items(sessions).iter().any(|it| it["status"]["pod"] == pod)).await;
}

async fn a_bound_pod_reaches_nothing_but_the_internal_port(release: &Release, team: &Release, clients: [&Client; 2]) {
    let address = async |what: &str, path: &str, port: u16| {
        format!("{}:{port}", release.kubectl(&format!("get {what} -o jsonpath={{{path}}}")).await)
    };
    let service = async |name: &str, port: u16| address(&format!("service {name}"), ".spec.clusterIP", port).await;
    let pod =
        async |labels: &str, port: u16| address(&format!("pods -l {labels}"), ".items[0].status.podIP", port).await;
    let open_to_others = [
        service("kubernetes --namespace default", 443).await,
        service("kube-dns --namespace kube-system", 53).await,
        service("model", 8000).await,
        service("ax-host", 8080).await,
        pod(HOSTS, 8080).await,
        pod(OPERATORS, 9090).await,
    ];
    let open_to_the_host =
        [service("ax-nats", 4222).await, service("ax-postgresql", 5432).await, service("ax-git", 8083).await];
    let listen =
        "python3 -m http.server 8000 >/dev/null 2>&1 & until curl -so /dev/null localhost:8000; do sleep 0.1; done";
    let neighbour = clients[0].run("neighbour", [bash(&format!("{listen}; printf $HOSTNAME"))]).await;
    let sandbox = [address(&format!("pod {neighbour}"), ".status.podIP", 8000).await];
    let internal = [service("ax-internal", 8081).await];

    let probes = |addresses: &[String]| {
        addresses.iter().map(|address| format!("({}) & ", connection_probe(address))).collect::<String>() + "wait"
    };
    let all = |outcome: &str, addresses: &[String]| format!("{outcome}\n").repeat(addresses.len());
    release.kubectl("wait pod/outsider --for condition=Ready").await;
    assert_eq!(release.exec("outsider", &probes(&open_to_others)).await, all("reached", &open_to_others));
    let private = [&open_to_the_host[..], &sandbox, &internal].concat();
    assert_eq!(release.exec("outsider", &probes(&private)).await, all("blocked", &private));
    let host = release.ready_pods(HOSTS).await.remove(0);
    assert_eq!(release.exec(&host, &probes(&open_to_the_host)).await, all("reached", &open_to_the_host));

    let closed = [&open_to_others[..], &open_to_the_host, &sandbox].concat();
    // A query for `model`, whose id, and so the start of its answer, is `ax`.
    let ask_dns = r"printf 'ax\1\0\0\1\0\0\0\0\0\0\5model\0\0\1\0\1' >&3; timeout 2 head -c 2 <&3; echo .";
    let ask_dns = format!("exec 3<>/dev/udp/{}; {ask_dns}", open_to_others[1].replace(':', "/"));
    assert_eq!(release.exec("outsider", &ask_dns).await, "ax.\n");
    for (client, session) in clients.into_iter().zip(["home", "theirs"]) {
        assert_eq!(client.run(session, [bash(&probes(&closed))]).await, all("blocked", &closed));
        assert_eq!(client.run(session, [bash(&probes(&internal))]).await, "reached\n");
        assert_eq!(client.run(session, [bash(&ask_dns)]).await, ".\n");
    }
    team.condition("agent/main", "NetworkIsolated=True/ProbeBlocked").await;
}

async fn a_bound_pod_cannot_take_a_second_offer(release: &Release, client: &Client) {
    let ask = r#"for n in $(seq 8); do
            curl -sN -XPOST -H "Authorization: Bearer $(cat /var/run/secrets/ax/token)" $AX_HOST_URL/internal/work \
                > /tmp/orders-$n &
        done; until [ $(cat /tmp/orders-* 2>/dev/null | wc -l) -ge 8 ]; do sleep 0.1; done; printf $HOSTNAME"#;
    let greedy = client.run("neighbour", [bash(ask)]).await;
    for session in ["one", "two", "three"] {
        let reply = client.send(session, &ax_e2e::model::script([bash("printf $HOSTNAME")])).await;
        assert_ne!(reply.text(), greedy);
        let orders = release.exec(&greedy, "cat /tmp/orders-*").await;
        assert!(orders.contains("_heartbeat") && !orders.contains(reply.header("x-request-id")), "{orders}");
    }
    release.kubectl("delete sessions --all").await;
}

async fn each_component_has_only_its_rights(release: &Release, team: &Release) {
    let may = async |place: &Release, account: &str, action: &str| {
        let user = format!("system:serviceaccount:{}:ax-{account}", release.namespace);
        place.try_kubectl(&format!("auth can-i {action} --as {user}")).await.is_ok()
    };
    assert!(may(team, "operator", "create pods").await && may(team, "host", "get secrets").await);
    for (account, action) in [
        ("host", "get pods"),
        ("host", "create pods"),
        ("host", "list secrets"),
        ("host", "patch agents"),
        ("host", "patch networkpolicies"),
        ("host", "get secrets --namespace default"),
        ("operator", "get secrets"),
        ("operator", "create pods --subresource exec"),
        ("operator", "list pods --namespace default"),
        ("operator", "patch customresourcedefinitions/agents.ax.dev"),
        ("prepare", "get secrets/ax-secrets"),
        ("sandbox", "list sessions"),
    ] {
        assert!(!may(release, account, action).await, "{account} may {action}");
    }
}

async fn another_policy_that_opens_egress_closes_the_agent(team: &Release, home: &Client, theirs: &Client) {
    let policy = |name: &str, spec: Value| {
        let metadata = json!({"name": name});
        json!({"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": metadata, "spec": spec})
    };
    team.apply(policy("deny", json!({"podSelector": {}, "policyTypes": ["Egress"]}))).await;
    let running = theirs.start("theirs", [bash("sleep 999")], TOOL_STARTED).await;
    team.apply(policy("allow-all", json!({"podSelector": {}, "policyTypes": ["Egress"], "egress": [{}]}))).await;
    assert_has!(
        team.condition("agent/main", "NetworkIsolated=False/EgressOpened").await,
        "NetworkPolicy allow-all opens"
    );
    team.condition("agent/main", "Ready=False/EgressOpened").await;
    assert_has!(running.finish().await.failure("sandbox_unavailable"), "allow-all");
    for session in ["theirs", "new"] {
        assert_has!(theirs.send(session, "hi").await.refusal(503, "sandbox_unavailable"), "allow-all");
    }
    assert_eq!(home.send("home", "hi").await.text(), "ok");

    team.kubectl("delete networkpolicy allow-all").await;
    team.condition("agent/main", "Ready=True/SandboxWarm").await;
    assert_eq!(theirs.run("theirs", [bash("cat note")]).await, "ours\n");
}

async fn a_failed_probe_closes_the_agent_until_one_passes(release: &Release, client: &Client) {
    // The probe then gets through, as it does where no policy is enforced.
    let lead_probe_to = async |port: &str| {
        let patch = json!({"spec": {"ports": [{"port": 8082, "targetPort": port}]}});
        release.kubectl(&format!("patch service ax-internal -p {patch}")).await;
    };
    lead_probe_to("internal").await;
    release.apply_main(json!({"sandbox": {"warm": 3}})).await;
    release.condition("agent/main", "NetworkIsolated=False/PolicyNotEnforced").await;
    for session in ["home", "new-at-home"] {
        assert_has!(client.send(session, "hi").await.refusal(503, "sandbox_unavailable"), "does not enforce");
    }
    release.apply_main(json!({"sandbox": {"warm": 0}})).await;
    lead_probe_to("probe").await;
    release.condition("agent/main", "Ready=True/OnDemand").await;
    assert_eq!(client.send("home", "hi").await.text(), "ok");
}

async fn a_runtime_class_reaches_the_pod(release: &Release, client: &Client) {
    let name = &release.namespace;
    let class =
        json!({"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": name}, "handler": "runc"});
    release.apply(class).await;
    release.apply(agent("boxed", &["openai/scripted"], json!({"sandbox": {"runtimeClassName": name}}))).await;
    release.condition("agent/boxed", "Ready=True/SandboxWarm").await;
    let pod = client.with_agent("boxed").pod_of("boxed").await;
    release.kubectl(&format!("delete runtimeclass {name}")).await;
    assert_eq!(release.get(&format!("pod {pod}")).await["spec"]["runtimeClassName"], **name);
}

async fn a_namespace_that_is_gone_holds_up_no_other(release: &Release, team: &Release) {
    team.kubectl("delete rolebindings --all").await;
    release.kubectl("rollout restart deployment ax-host ax-operator").await;
    for name in ["ax-host", "ax-operator"] {
        release.kubectl(&format!("rollout status deployment {name} --timeout 2m")).await;
    }
    release.apply_main(json!({"sandbox": {"warm": 0, "maxSessions": 9}})).await;
    let [(_, client), _] = release.replicas("main").await;
    assert_eq!(client.send("last", "hi").await.text(), "ok");
}
