//! The audit trail, and the secrets in the database.

use aws_lc_rs::digest;
use ax_e2e::{
    assert_has,
    local::{Host, ax},
    model::{Format, bash, call},
};
use serde_json::{Value, json};

async fn breaks(host: &Host) -> Vec<(i64, String)> {
    let found = host.get("/admin/api/audit/verify").await.ok();
    found["breaks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| (it["seq"].as_i64().unwrap(), it["cause"].as_str().unwrap().into()))
        .collect()
}

#[tokio::test]
async fn a_turn_is_on_record_for_good_and_an_export_can_be_checked_without_ax() {
    let host = Host::start(Format::Anthropic).await;
    let (ada, bob) = (host.as_user("ada").await, host.as_user("bob").await);
    ada.run("s", [bash("echo ünï")]).await;
    let own = bob.run("s", [bash("true"), call("audit_query", json!({"action": "tool_call"}))]).await;
    assert!(own.contains(r#"tool_call allowed {"tool":"bash""#) && !own.contains("echo"), "{own}");
    ada.delete("/v1/chat/sessions/s").await.ok();

    let (mut entries, mut after) = (Vec::new(), String::new());
    loop {
        let page = host.get(&format!("/admin/api/audit?user=ada&session_id=s&limit=3{after}")).await.ok();
        entries.extend(page["entries"].as_array().unwrap().clone());
        let Some(next) = page["next"].as_str() else { break };
        after = format!("&after={next}");
    }
    assert_eq!(
        entries.iter().map(|it| &it["action"]).collect::<Vec<_>>(),
        ["llm_call", "tool_call", "llm_call", "turn"]
    );
    assert_eq!(entries[3]["detail"]["output_tokens"], 14);

    let (export, mut prev) = (host.get("/admin/api/audit/export?user=ada&session_id=s").await.body, json!(""));
    for (line, listed) in export.lines().zip(&entries) {
        let mut entry: serde_json::Map<String, Value> = serde_json::from_str(line).unwrap();
        assert_eq!((&json!(entry), &entry["prev"]), (listed, &prev));
        prev = entry.shift_remove("hash").unwrap();
        let fields: Vec<String> = entry.values().map(|it| it.as_str().map_or(it.to_string(), str::to_owned)).collect();
        assert_eq!(hex::encode(digest::digest(&digest::SHA256, fields.join("\n").as_bytes())), prev);
    }
    assert_eq!(export.lines().count(), 4);
}

#[tokio::test]
async fn a_changed_a_removed_and_a_cut_off_entry_are_each_found() {
    let host = Host::start(Format::Anthropic).await;
    host.run("s", [bash("true"), bash("true"), bash("true")]).await;
    assert_eq!(breaks(&host).await, []);
    host.sql("UPDATE audit SET verdict = 'refused' WHERE seq = 2").await;
    host.sql("DELETE FROM audit WHERE seq IN (4, 8)").await;
    let causes = [
        "the entry has been changed",
        "the one before it is missing or another",
        "the chain does not end where it was left",
    ];
    assert_eq!(breaks(&host).await, [2, 5, 8].into_iter().zip(causes.map(String::from)).collect::<Vec<_>>());
}

#[tokio::test]
async fn the_proxys_key_is_sealed_and_survives_a_change_of_key_but_not_a_wrong_one() {
    let mut host = Host::start(Format::Anthropic).await;
    let authority = async |host: &Host| host.run("s", [bash("cat $SSL_CERT_FILE")]).await;
    let (first, sealed) = (authority(&host).await, host.sql("SELECT sealed FROM secrets").await);
    assert!(first.starts_with("-----BEGIN CERTIFICATE") && sealed.len() == 1 && !sealed[0].contains("BEGIN"));

    let [a, b] = ["a", "b"].map(|digit| digit.repeat(64));
    for (key, previous) in [(&a, ""), (&b, &*a), (&b, "")] {
        host.env.extend([("AX_SECRET_KEY".into(), key.clone()), ("AX_SECRET_KEY_PREVIOUS".into(), previous.into())]);
        host.restart().await;
        assert_eq!(authority(&host).await, first);
    }
    host.kill().await;
    for (key, cause) in
        [(&*a, "put that one in AX_SECRET_KEY_PREVIOUS"), ("hunter2", "AX_SECRET_KEY: must be 64 hex digits")]
    {
        let mut serve = ax();
        serve
            .args(["serve", "--data-dir", "data", "-f", "agents.yaml", "--listen", "127.0.0.1:0"])
            .current_dir(&host.dir);
        let said =
            String::from_utf8(serve.envs(&host.env).env("AX_SECRET_KEY", key).output().await.unwrap().stderr).unwrap();
        assert_has!(said, cause);
        assert!(!said.contains(key));
    }
}
