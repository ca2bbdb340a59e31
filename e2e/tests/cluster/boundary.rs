use ax_e2e::{
    assert_has,
    client::Client,
    cluster::Release,
    model::bash,
    scenarios::boundary,
    stage::{Stage, resources},
};
use serde_json::{Value, json};

/// `more` adds to the Agent's spec.
pub(crate) async fn staged(more: Value) -> (Release, Stage) {
    let mut release = Release::prepare().await;
    release.kubectl("wait pod/model --for condition=Ready").await;
    for (name, port) in [("intranet", 8001), ("site", 8002)] {
        release.kubectl(&format!("expose pod model --name {name} --port {port}")).await;
    }
    let (model, site) = (release.forward("model", 8000).await, release.forward("model", 8001).await);
    let authority = Client::new(&site, "", "").get("/_/authority").await.body;
    let data = json!({"site.pem": authority});
    release.apply(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "ca"}, "data": data})).await;
    release.start(&[r"egress.routes.*\.test=site:8002", "egress.caConfigMap=ca"]).await;
    for resource in resources(more) {
        release.apply(resource).await;
    }
    release.kubectl("wait agent/main skillcredential/tracker --for condition=Ready --timeout 2m").await;
    let [(_, first), (_, second)] = release.replicas("main").await;
    let stage = Stage::new([&first, &second], &model, &site, "http://intranet:8001".into()).await;
    (release, stage)
}

#[tokio::test]
async fn a_turned_model_is_stopped_whichever_replica_it_reaches() {
    let (release, stage) = staged(Value::Null).await;
    boundary::each_attack_is_stopped_or_held_and_is_on_record(&stage).await;
    // Twelve connections reach both replicas, which must have the same authority and share each approval.
    let install = "set -e
        for host in pypi npm; do seq 12 | xargs -P 12 -I{} curl -fsSo /dev/null https://$host.site.test/{}; done";
    boundary::research_and_code_asks_only_for_each_package_domain(
        &stage,
        install,
        &["pypi.site.test", "npm.site.test"],
    )
    .await;

    release.set_secret("tracker", json!({"ax.dev/credential": "true"}), json!({"token": "rotated-1"})).await;
    stage
        .run(&stage.bob, "research", [bash(r#"curl -s -H "X-Key: $TOKEN" https://api.site.test/; pip -V; npm -v"#)])
        .await;
    assert_eq!(stage.hits().await.pop().unwrap().headers["x-key"], "rotated-1");

    release.apply_main(json!({"egress": {"allowPrivate": ["intranet"]}})).await;
    let inward = async || stage.run(&stage.bob, "research", [bash("curl -s http://intranet:8001/wiki")]).await;
    assert_has!(inward().await, "outside the chart's egress.privateCidrs");

    let prompt = stage.message([bash("curl -s https://new.site.test/")]).await;
    let spec = json!({"agent": "main", "prompt": prompt});
    release
        .apply(json!({"apiVersion": "ax.dev/v1alpha1", "kind": "Session", "metadata": {"name": "job"}, "spec": spec}))
        .await;
    release.kubectl("wait session/job --for condition=Complete --timeout 2m").await;
    assert_has!(release.get("session/job").await["status"]["response"], "nobody attends this turn");
}
