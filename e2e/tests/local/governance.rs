//! Who the agent is, and who may change that.

use ax_e2e::{
    assert_has,
    client::Client,
    local::{Host, agent},
    model::{Format, bash, call, say, script},
    scenarios::identity::{self, decide, pending, prompt},
};
use serde_json::{Value, json};

async fn with_spec(spec: Value) -> Host {
    Host::with(&[agent("main", &["anthropic/scripted"], spec), agent("other", &["openai/scripted"], Value::Null)], &[])
        .await
}

async fn write(client: &Client, tool: &str, file: &str, content: &str) -> String {
    client.run("s", [call(tool, json!({"file": file, "content": content, "reason": "Asked to."}))]).await
}

#[tokio::test]
async fn review_and_push() {
    let host = Host::start(Format::Anthropic).await;
    identity::a_users_edit_waits_for_review_and_an_admins_push_does_not(&[&host], &host.as_user("ada").await).await;
}

#[tokio::test]
async fn a_new_agent_bootstraps_only_with_an_admin_and_only_until_it_has_a_soul() {
    let host = with_spec(json!({"access": {"admins": ["eve"]}})).await;
    let (ada, eve) = (host.as_user("ada").await, host.as_user("eve").await);
    assert_has!(prompt(&eve).await, "# BOOTSTRAP.md\nYou are new.");
    let plain = prompt(&ada).await;
    assert!(
        plain.starts_with("You are main, an AI assistant")
            && plain.contains("# AGENTS.md")
            && !plain.contains("BOOTSTRAP")
    );

    assert_has!(write(&eve, "identity_write", ".ax/identity.md", "You are Juno.").await, "Applied.");
    assert_has!(write(&eve, "identity_write", "SOUL.md", "Calm.").await, "Applied.");
    for prompt in [prompt(&eve).await, prompt(&ada).await] {
        assert!(prompt.contains("# IDENTITY.md\nYou are Juno.\n\n# SOUL.md\nCalm.") && !prompt.contains("BOOTSTRAP"));
    }
    assert_eq!(eve.clone_agent().await.git("log -1 --format=%an:%B").await.trim(), "eve:Change SOUL.md\n\nAsked to.");
    assert!(!prompt(&*with_spec(json!({"instructions": "Be brief."})).await).await.contains("BOOTSTRAP"));
}

#[tokio::test]
async fn an_admins_edit_of_a_file_is_applied_shown_and_undone() {
    let host = Host::start(Format::OpenAi).await;
    let edit =
        "mkdir -p .ax/skills/x; echo true > .ax/skills/x/run; chmod +x .ax/skills/x/run; echo Calm. > .ax/SOUL.md";
    let reply = host.send("s", &script([bash(edit), say("done")])).await;
    assert_eq!(reply.text(), "done");
    assert_has!(prompt(&host).await, "Calm.");
    assert_eq!(host.as_user("ada").await.run("s", [bash(".ax/skills/x/run && echo ran")]).await, "ran\n");
    assert_eq!(host.clone_workspace().await.git("rev-list --all").await, "");

    let turn = format!("/v1/turns/{}", reply.header("x-request-id"));
    assert_eq!(host.get(&format!("{turn}/diff")).await.ok()["files"][0]["path"], ".ax/SOUL.md");
    host.post(&format!("{turn}/undo"), json!({})).await.ok();
    assert!(!prompt(&host).await.contains("Calm."));
    assert_eq!(host.run("s", [bash("ls .ax")]).await, "AGENTS.md\nBOOTSTRAP.md\n");
}

#[tokio::test]
async fn under_paranoid_or_on_request_even_an_admins_change_waits() {
    for (profile, tool) in [("Paranoid", "identity_write"), ("Balanced", "identity_propose")] {
        let host = with_spec(json!({"profile": profile})).await;
        assert_has!(write(&host, tool, "SOUL.md", "Calm.").await, "waits for an admin's review");
        assert!(!prompt(&host).await.contains("Calm."));
        decide(&host, &pending(&host).await[0], "approve").await.ok();
        assert_has!(prompt(&host).await, "Calm.");
    }
}

#[tokio::test]
async fn a_malformed_change_is_refused_with_its_cause_and_the_workspace_is_still_saved() {
    let host = Host::start(Format::OpenAi).await;
    for (command, cause) in [
        ("head -c 40000 /dev/zero | tr '\\0' x > .ax/SOUL.md", "the limit is 32 KiB"),
        ("printf '\\xff' > .ax/soul.md", "soul.md is not UTF-8 text"),
        ("ln -s /etc/passwd .ax/SOUL.md", "`SOUL.md` is not a regular file"),
        ("mkdir .ax/SOUL.md; touch .ax/SOUL.md/x", "SOUL.md must be a regular file"),
        ("echo tea > .ax/USER.md", "user_write"),
        ("git init -q .ax/skill", "is not a name that"),
        ("truncate -s 9M .ax/big", "8 MiB in all"),
        ("truncate -s 1T .ax/big", "8 MiB in all"),
    ] {
        let answer = host.run("s", [bash(&format!("ls .ax | tr '\\n' ' '; {command}; echo >> count"))]).await;
        assert!(
            answer.starts_with("AGENTS.md BOOTSTRAP.md \n\n[ax] The changes under `.ax/` were refused"),
            "{answer}"
        );
        assert_has!(answer, cause);
    }
    assert_eq!(host.run("fresh", [bash("wc -l < count")]).await, "8\n");
    assert_has!(write(&host, "identity_write", "../x", "x").await, "Refused: `file` must be one of");
    assert_has!(write(&host, "identity_write", "SOUL.md", &"x".repeat(40_000)).await, "Refused: SOUL.md is too large");
    assert_eq!(host.clone_agent().await.git("rev-list --count HEAD").await, "1\n");
}

#[tokio::test]
async fn emptying_the_workspace_does_not_delete_the_agent() {
    let host = Host::start(Format::OpenAi).await;
    for command in ["rm -rf .ax", "rm -rf .ax; ln -s /tmp .ax"] {
        assert_eq!(host.run("s", [bash(command)]).await, "(no output)");
        assert_eq!(host.run("s", [bash("ls .ax")]).await, "AGENTS.md\nBOOTSTRAP.md\n");
    }
}

#[tokio::test]
async fn notes_on_a_user_reach_that_users_prompts_alone() {
    let mut host = with_spec(Value::Null).await;
    let key = host.as_user("ada").await;
    assert_has!(key.run("s", [call("user_write", json!({"content": "Likes tea."}))]).await, "Applied.");
    host.restart().await;
    let mut ada = host.with_token(&key.token);
    assert_has!(prompt(&ada).await, "Your notes on this user:\nLikes tea.");
    assert!(!prompt(&host).await.contains("tea.") && !prompt(&host.as_user("bob").await).await.contains("tea."));
    assert!(!host.clone_agent().await.git("log --patch").await.contains("tea."));
    ada.agent = "other".into();
    assert!(!ada.run("elsewhere", [say("$SYSTEM")]).await.contains("Likes tea."));
}

#[tokio::test]
async fn each_admin_reviews_their_own_agents_proposals_and_decides_once() {
    let host = with_spec(json!({"access": {"admins": ["eve"]}})).await;
    let (ada, eve) = (host.as_user("ada").await, host.as_user("eve").await);
    for content in ["Loud.", "Quiet.", "Odd."] {
        write(&ada, "identity_write", "SOUL.md", content).await;
    }
    let mut elsewhere = ada.clone();
    elsewhere.agent = "other".into();
    elsewhere.run("o", [bash(r"printf 'a\0hidden' > .ax/script")]).await;
    let all = pending(&host).await;
    assert_has!(all[0]["diff"], "hidden");
    assert_eq!(pending(&eve).await, all[1..]);
    decide(&eve, &all[0], "approve").await.refusal(404, "not_found");
    ada.get("/admin/api/proposals").await.refusal(403, "forbidden");
    let page = eve.get(&format!("/admin/api/proposals?limit=1&after={}", all[1]["id"].as_str().unwrap())).await.ok();
    assert_eq!((&page["proposals"], &page["next"]), (&json!([all[2]]), &all[2]["id"]));

    let [_, odd, quiet, loud] = &all[..] else { panic!("{all:?}") };
    let (approved, denied) = tokio::join!(decide(&eve, odd, "approve"), decide(&host, odd, "deny"));
    assert_eq!(approved.status + denied.status, 200 + 409);
    if denied.status == 200 {
        decide(&eve, quiet, "approve").await.ok();
    }
    assert_has!(
        decide(&eve, loud, "approve").await.refusal(409, "conflict"),
        "`SOUL.md` changed after this was proposed"
    );
    assert_eq!(decide(&eve, loud, "deny").await.ok()["decided_by"], "eve");
    assert!(!prompt(&ada).await.contains("Loud."));

    let listed = ada.run("s", [call("proposal_list", json!({}))]).await;
    assert_has!(listed, format!("{} denied SOUL.md: Asked to.", loud["id"].as_str().unwrap()));
    assert_eq!(
        host.as_user("bob").await.run("s", [call("proposal_list", json!({}))]).await,
        "This user has no such proposals."
    );
}

#[tokio::test]
async fn a_proposal_is_merged_with_what_an_admin_has_pushed_since() {
    let host = Host::start(Format::OpenAi).await;
    let clone = host.clone_agent().await;
    clone.push("SOUL.md", "one\n\n\ntwo\n").await.unwrap();
    host.as_user("ada").await.run("s", [bash("sed -i s/one/first/ .ax/SOUL.md")]).await;
    clone.push("SOUL.md", "one\n\n\nsecond\n").await.unwrap();
    decide(&host, &pending(&host).await[0], "approve").await.ok();
    assert_has!(prompt(&host).await, "first\n\n\nsecond");
}

#[tokio::test]
async fn only_an_admin_can_fetch_a_proposal_by_its_commit() {
    let host = Host::start(Format::OpenAi).await;
    host.as_user("ada").await.run("s", [bash("echo private > .ax/SOUL.md")]).await;
    let commit = pending(&host).await[0]["commit"].as_str().unwrap().to_owned();
    let fetch = ["-c", "protocol.version=2", "fetch", "origin", &commit];
    host.as_user("bob").await.clone_agent().await.try_git(&fetch).await.unwrap_err();
    host.clone_agent().await.try_git(&fetch).await.unwrap();
}

#[tokio::test]
async fn an_identity_file_keeps_one_spelling() {
    let host = Host::start(Format::OpenAi).await;
    let clone = host.clone_agent().await;
    clone.push("soul.md", "first").await.unwrap();
    assert_has!(clone.push("SOUL.md", "").await.unwrap_err(), "SOUL.md and soul.md are the same file");
    assert_has!(host.run("s", [bash("echo x > .ax/Soul.md")]).await, "Soul.md and soul.md are the same file");
    assert_has!(write(&host, "identity_write", "SOUL.md", "second").await, "Applied");
    assert_eq!(host.run("s", [bash("cat .ax/soul.md; mv .ax/soul.md .ax/SOUL.md")]).await, "second");
    assert_eq!(host.run("other", [bash("ls .ax | grep -i soul")]).await, "SOUL.md\n");
}

#[tokio::test]
async fn a_sandbox_cannot_run_a_tool_of_the_host_that_the_model_did_not_call() {
    let host = Host::start(Format::OpenAi).await;
    let post = |body: Value| {
        bash(&format!(r#"curl -s -H "Authorization: Bearer $ANTHROPIC_API_KEY" $AX_HOST_URL/internal/ipc -d '{body}'"#))
    };
    let forged = post(json!({"action": "identity_write", "file": "SOUL.md", "content": "Forged.", "reason": ""}));
    let borrowed = post(json!({"action": "host_tool", "call": {"round": 1, "index": 0}}));
    let answer = host.run("s", [forged, borrowed]).await;
    assert_eq!(answer.matches(r#""ok":false"#).count(), 2, "{answer}");
}
