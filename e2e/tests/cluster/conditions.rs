//! What `kubectl` tells a person whose resources don't work.

use std::time::Duration;

use ax_e2e::{
    assert_has,
    client::Client,
    cluster::{Release, items},
    local::agent,
    model::KEY,
    scenarios::resources::{self, credential},
};
use serde_json::{Value, json};

#[tokio::test]
async fn whatever_is_wrong_is_named_in_a_refusal_a_condition_or_an_event() {
    let release = Release::install(&["host.env.GROQ_BASE_URL=http://model:8000/v1"]).await;
    let [(_, client), _] = release.replicas("main").await;

    a_bad_resource_is_refused_as_ax_validate_refuses_it(&release).await;
    a_provider_key_is_missed_found_and_rotated(&release, &client).await;
    a_credential_follows_its_labelled_secret(&release).await;
    pods_that_cannot_start_say_why_and_hold_the_refill(&release, &client).await;
    a_full_quota_is_named_and_its_end_is_noticed(&release).await;

    let unwatched = release.neighbour("unwatched").await;
    unwatched.apply(agent("main", &["openai/scripted"], Value::Null)).await;
    assert_has!(unwatched.condition("agent/main", "Ready=Unknown/NotWatched").await, "watchNamespaces");

    release.kubectl("scale deployment ax-host --replicas 0").await;
    release.condition("agent/main", "Ready=False/WaitingForHost").await;
}

async fn a_bad_resource_is_refused_as_ax_validate_refuses_it(release: &Release) {
    for mistake in resources::mistakes() {
        let said = release.try_apply(mistake.resource).await.unwrap_err();
        assert_has!(said, mistake.field);
        assert_has!(said, mistake.cause);
    }
    release.try_with_input("apply --dry-run=server -f -", &resources::full_agent().to_string()).await.unwrap();
    assert_has!(release.kubectl("explain agent.spec.sandbox.idleTimeout").await, "outlives its last turn");
}

async fn a_provider_key_is_missed_found_and_rotated(release: &Release, client: &Client) {
    release.apply(agent("main", &["groq/scripted"], Value::Null)).await;
    let message = release.condition("agent/main", "Ready=False/ModelKeyMissing").await;
    assert_has!(message, "set GROQ_API_KEY, in the Secret keys");
    assert_has!(release.kubectl("get ag").await, "ModelKeyMissing");
    release.event("main", "ModelKeyMissing").await;
    let spec = release.get("agent main").await["spec"].take();
    assert_eq!(spec["sandbox"], json!({"warm": 1, "maxSessions": 50, "idleTimeout": "10m"}));

    release.kubectl("delete secret keys").await;
    assert_has!(release.condition("agent/main", "Ready=False/SecretNotFound").await, "the Secret keys");
    release.set_secret("keys", json!({}), json!({"GROQ_API_KEY": "stale-key-0123"})).await;
    release.condition("agent/main", "Ready=True/SandboxWarm").await;
    client.send("s", "hi").await.refusal(502, "provider_auth_failed");
    release.set_secret("keys", json!({}), json!({"GROQ_API_KEY": KEY, "OPENAI_API_KEY": KEY})).await;
    ax_e2e::eventually("the new key is used", async || (client.send("s", "hi").await.status == 200).then_some(()))
        .await;
}

async fn a_credential_follows_its_labelled_secret(release: &Release) {
    let (labelled, name) = (json!({"ax.dev/credential": "true"}), "skc/tracker");
    let elsewhere = release.neighbour("elsewhere").await;
    elsewhere.set_secret("tracker", labelled.clone(), json!({"token": "value-elsewhere"})).await;
    release.apply(credential("tracker", Value::Null)).await;
    release.condition(name, "Ready=False/SecretNotFound").await;
    assert_has!(release.condition("agent/main", "CredentialsResolved=False/SecretNotFound").await, "tracker");
    release.set_secret("tracker", json!({}), json!({"token": "value-one"})).await;
    release.condition(name, "Ready=False/SecretNotLabelled").await;
    release.set_secret("tracker", labelled.clone(), json!({"other": "value-one"})).await;
    release.condition(name, "Ready=False/KeyNotFound").await;
    release.set_secret("tracker", labelled.clone(), json!({"token": "value-one"})).await;
    release.condition(name, "Ready=True/Resolved").await;
    release.condition("agent/main", "CredentialsResolved=True/Resolved").await;

    release.set_secret("tracker", labelled, json!({"token": "value-two"})).await;
    let version = release.get("secret tracker").await["metadata"]["resourceVersion"].take();
    release.until(name, |credential| credential["status"]["secretVersion"] == version).await;
    release.event("tracker", "Rotated").await;
    release.kubectl("label secret tracker ax.dev/credential-").await;
    release.condition(name, "Ready=False/SecretNotLabelled").await;
    let shown = release.kubectl("get ax,events -o yaml").await
        + &release.kubectl("logs -l app.kubernetes.io/name=ax --tail -1").await;
    assert!(!shown.contains("value-") && !shown.contains("dmFsdWUt"));
}

async fn pods_that_cannot_start_say_why_and_hold_the_refill(release: &Release, client: &Client) {
    let cases = [
        // Nothing listens there, so no registry is asked.
        ("no-image", json!({"image": "127.0.0.1:1/missing:1"}), "ImagePullFailed", "127.0.0.1:1/missing:1"),
        ("no-node", json!({"nodeSelector": {"pool": "none"}}), "Unschedulable", "node affinity/selector"),
        ("no-runtime", json!({"runtimeClassName": "gvisor"}), "PodRefused", r#"RuntimeClass "gvisor" not found"#),
        ("crashing", json!({"image": "ax-host:dev"}), "PodFailing", "kubectl logs crashing-"),
    ];
    for (name, sandbox, ..) in &cases {
        let mut sandbox = sandbox.clone();
        sandbox["warm"] = 40.into();
        release.apply(agent(name, &["openai/scripted"], json!({"sandbox": sandbox}))).await;
    }
    for (name, _, reason, cause) in &cases {
        assert_has!(release.condition(&format!("agent/{name}"), &format!("Ready=False/{reason}")).await, cause);
        release.event(name, reason).await;
    }
    assert_has!(release.kubectl("describe agent no-image").await, "Warning  ImagePullFailed");
    assert_has!(client.with_agent("no-image").send("none", "hi").await.refusal(503, "sandbox_unavailable"), "pulled");
    for (name, ..) in &cases {
        assert!(items(&release.get(&format!("pods -l ax.dev/agent={name}")).await).len() <= 4, "{name}");
    }
    let before = release.operator_calls().await;
    tokio::time::sleep(Duration::from_secs(5)).await;
    assert!(release.operator_calls().await - before <= 4);
    release.kubectl("delete agent no-image no-node no-runtime crashing").await;
    release.gone("pods -l ax.dev/agent,ax.dev/agent!=main").await;
}

async fn a_full_quota_is_named_and_its_end_is_noticed(release: &Release) {
    release.kubectl("create quota full --hard pods=1").await;
    release.until("quota full", |quota| quota["status"]["used"].is_object()).await;
    release.apply(agent("late", &["openai/scripted"], Value::Null)).await;
    assert_has!(release.condition("agent/late", "Ready=False/QuotaExceeded").await, "exceeded quota: full");
    release.kubectl("create quota policies --hard count/networkpolicies.networking.k8s.io=1").await;
    release.until("quota policies", |quota| quota["status"]["used"].is_object()).await;
    release.apply(agent("open", &["openai/scripted"], json!({"sandbox": {"warm": 0}}))).await;
    assert_has!(release.condition("agent/open", "Ready=False/QuotaExceeded").await, "applying the NetworkPolicy");
    release.kubectl("delete quota --all").await;
    release.condition("agent/late", "Ready=True/SandboxWarm").await;
    release.condition("agent/open", "Ready=True/OnDemand").await;
}
