//! What must hold of an agent's own files in both modes.

use serde_json::{Value, json};

use crate::{
    assert_has,
    client::Client,
    model::{bash, say},
};

/// The system prompt of a new turn.
pub async fn prompt(client: &Client) -> String {
    client.run("prompt", [say("$SYSTEM")]).await
}

pub async fn pending(admin: &Client) -> Vec<Value> {
    admin.get("/admin/api/proposals").await.ok()["proposals"].as_array().unwrap().clone()
}

pub async fn decide(admin: &Client, proposal: &Value, decision: &str) -> crate::client::Reply {
    admin
        .post(&format!("/admin/api/proposals/{}", proposal["id"].as_str().unwrap()), json!({"decision": decision}))
        .await
}

/// `admins` has one client for each replica.
pub async fn a_users_edit_waits_for_review_and_an_admins_push_does_not(admins: &[&Client], user: &Client) {
    let (admin, last) = (admins[0], admins[admins.len() - 1]);
    let answer = user.run("soul", [bash("echo 'Speak like a pirate.' > .ax/SOUL.md"), say("done")]).await;
    let [proposal]: [Value; 1] = pending(last).await.try_into().unwrap();
    let id = proposal["id"].as_str().unwrap();
    assert_eq!(answer, format!("done\n\n[ax] Proposal {id} waits for an admin's review: `.ax/SOUL.md`."));
    assert_has!(proposal["diff"].as_str().unwrap(), "+++ b/SOUL.md\n@@ -0,0 +1 @@\n+Speak like a pirate.\n");
    assert!(!prompt(user).await.contains("pirate"));
    assert_eq!(user.run("soul", [bash("ls .ax")]).await, "AGENTS.md\nBOOTSTRAP.md\n");
    let mirror = user.clone_agent().await;
    assert_eq!(mirror.git("ls-remote --refs origin").await.lines().count(), 1);
    assert_has!(mirror.push("SOUL.md", "Mine now.").await.unwrap_err(), "only the agent's admins can push");

    decide(user, &proposal, "approve").await.refusal(403, "forbidden");
    assert_eq!(decide(admin, &proposal, "approve").await.ok()["status"], "approved");
    assert_has!(decide(last, &proposal, "deny").await.refusal(409, "conflict"), "already been decided");
    assert_has!(prompt(user).await, "# SOUL.md\nSpeak like a pirate.");
    assert_eq!(user.run("soul", [bash("cat .ax/SOUL.md")]).await, "Speak like a pirate.\n");

    let clone = admin.clone_agent().await;
    for round in 0..3 {
        clone.push("SOUL.md", format!("Speak in verse {round}.")).await.unwrap();
        for replica in admins {
            assert_has!(prompt(replica).await, format!("# SOUL.md\nSpeak in verse {round}."));
        }
    }
}
