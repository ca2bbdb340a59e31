//! Work that is not in git yet: written late, cut short, or held while the repositories are away.

use std::fs;

use ax_e2e::{
    assert_has, eventually,
    local::{Host, agent},
    model::{Format, bash, say, script},
};
use serde_json::json;

const LATE_WRITER: &str = "(until [ -e go ]; do sleep 0.01; done; rm go; echo late > late) & touch ready";

async fn write_after_the_turn(host: &Host) {
    host.run("s", [bash(LATE_WRITER)]).await;
    fs::write(host.tree_with("ready").await.join("go"), "").unwrap();
    host.workspace_file("late").await;
}

async fn is_in_git(host: &Host, name: &str) {
    eventually(&format!("{name} is in git"), async || host.clone_workspace().await.path(name).exists().then_some(()))
        .await;
}

#[tokio::test]
async fn what_a_server_writes_after_the_turn_is_saved_before_its_sandbox_is_released() {
    let host = Host::with(&[agent("main", &["openai/scripted"], json!({"sandbox": {"maxSessions": 1}}))], &[]).await;
    write_after_the_turn(&host).await;
    host.send("other", "This takes its place.").await.text();
    is_in_git(&host, "late").await;
    let turn = host.history("s").await["turns"][0]["id"].take();
    assert_has!(host.get(&format!("/v1/turns/{}/diff", turn.as_str().unwrap())).await.ok()["diff"], "+late");
}

#[tokio::test]
async fn it_is_also_saved_when_the_session_is_deleted_or_the_host_stops_or_is_killed() {
    for ending in ["delete", "stop", "kill"] {
        let mut host = Host::start(Format::OpenAi).await;
        write_after_the_turn(&host).await;
        match ending {
            "delete" => drop(host.delete("/v1/chat/sessions/s").await.ok()),
            "stop" => assert!(host.terminate().await.success()),
            _ => host.restart().await,
        }
        assert_eq!(fs::read_dir(host.path("data/checkouts")).unwrap().count(), 0, "{ending}");
        host.restart().await;
        assert_eq!(host.run("fresh", [bash("cat late")]).await, "late\n", "{ending}");
    }
}

#[tokio::test]
async fn a_cancelled_turns_files_are_saved_and_can_be_undone() {
    let host = Host::start(Format::OpenAi).await;
    let running = host.start("s", [bash("echo half > work"), bash("sleep 999")], "sleep 999").await;
    let undo = async || host.post(&format!("/v1/turns/{}/undo", running.turn), json!({})).await;
    assert_has!(undo().await.refusal(409, "conflict"), "has not ended");
    host.cancel(&running.turn).await.ok();
    assert_eq!(undo().await.ok()["undone"], true);
    assert_eq!(host.run("s", [bash("ls; echo half > work")]).await, "(no output)");
    assert_eq!(undo().await.ok()["undone"], false);
    assert_eq!(host.run("s", [bash("cat work")]).await, "half\n");
}

#[tokio::test]
async fn while_git_is_away_a_turn_ends_unsaved_and_its_work_is_held_through_a_restart() {
    let mut host = Host::start(Format::Anthropic).await;
    host.clone_agent().await.push("SOUL.md", "Dry wit.").await.unwrap();
    host.run("old", [bash("echo 1 | tee kept dropped")]).await;
    // A file in the folder's place, since the host would make a folder that is missing.
    fs::rename(host.path("data/git"), host.path("away")).unwrap();
    fs::write(host.path("data/git"), "").unwrap();

    assert_has!(host.run("old", [say("$SYSTEM")]).await, "Dry wit.");
    let answer = host.run("old", [bash("echo 2 >> kept; rm dropped")]).await;
    assert!(answer.starts_with("[The git server is away") && answer.contains("[ax] This turn is unsaved"), "{answer}");
    let running = host.start("new", [bash("echo 3 > added")], "unsaved").await;
    let turn = running.turn.clone();
    assert_eq!(running.finish().await.events("status").pop().unwrap()["phase"], "unsaved");
    assert_eq!(host.history("new").await["turns"][0]["status"], "unsaved");
    host.post(&format!("/v1/turns/{turn}/undo"), json!({})).await.refusal(409, "conflict");
    assert_has!(host.send("old", &script([bash("kill -9 $PPID")])).await.failure("sandbox_lost"), "sandbox");
    assert_has!(host.run("old", [bash("cat kept")]).await, "1\n2\n");

    for restart in [false, true] {
        if restart {
            fs::rename(host.path("data/git"), host.path("away")).unwrap();
            assert_has!(host.run("new", [bash("echo 4 >> added")]).await, "unsaved");
            host.kill().await;
        } else {
            fs::remove_file(host.path("data/git")).unwrap();
        }
        fs::rename(host.path("away"), host.path("data/git")).unwrap();
        if restart {
            host.restart().await;
        }
        for session in ["old", "new"] {
            let statuses = async || host.history(session).await["turns"].to_string();
            eventually("all is saved", async || (!statuses().await.contains(r#""status":"unsaved""#)).then_some(()))
                .await;
        }
    }
    assert_eq!(host.run("fresh", [bash("ls; cat kept added")]).await, "added\nkept\n1\n2\n3\n4\n");
}

#[tokio::test]
async fn a_conflict_in_a_late_save_is_told_with_the_next_answer() {
    let mut host = Host::start(Format::OpenAi).await;
    write_after_the_turn(&host).await;
    host.run("other", [bash("echo early > late")]).await;
    host.restart().await;
    assert_has!(host.send("s", "hello").await.text(), "ok\n\n[ax] A conflict with changes made elsewhere");
    assert_eq!(host.send("s", "hello").await.text(), "ok");
}

#[tokio::test]
async fn files_that_a_power_cut_emptied_or_lost_are_not_saved_that_way() {
    let mut host = Host::start(Format::OpenAi).await;
    host.run("s", [bash("echo whole | tee emptied lost edited")]).await;
    let tree = host.tree_with("lost").await;
    host.kill().await;
    fs::write(tree.join("emptied"), "").unwrap();
    fs::write(tree.join("edited"), "newer\n").unwrap();
    fs::remove_file(tree.join("lost")).unwrap();
    let state = tree.with_file_name("workspace.json");
    fs::write(&state, fs::read_to_string(&state).unwrap().replace(r#""boot":""#, r#""boot":"earlier"#)).unwrap();
    host.restart().await;
    assert_eq!(host.run("s", [bash("cat emptied lost edited")]).await, "whole\nwhole\nnewer\n");
}

#[tokio::test]
async fn a_repository_is_repacked_as_it_grows_and_keeps_all_its_history() {
    let host = Host::start(Format::OpenAi).await;
    for round in 0..60 {
        host.run("s", [bash(&format!("echo {round} >> log"))]).await;
    }
    let packs = host.workspace_repository().join("objects/pack");
    eventually("the packs are joined", async || (fs::read_dir(&packs).unwrap().count() < 2 * 24).then_some(())).await;
    assert_eq!(host.clone_workspace().await.git("rev-list --count HEAD").await, "60\n");
}

#[tokio::test]
async fn a_restore_that_the_hosts_death_cut_short_brings_back_no_old_file() {
    let mut host = Host::start(Format::OpenAi).await;
    host.run("s", [bash("mkdir a z; echo old | tee a/edited a/dropped; cd z; seq 8000 | xargs touch")]).await;
    host.delete("/v1/chat/sessions/s").await.ok();
    let clone = host.clone_workspace().await;
    let client = host.clone();
    let cut_short = tokio::spawn(async move { client.run("t", [bash("true")]).await });
    let tree = host.tree_with("z").await;
    host.kill().await;
    cut_short.abort();

    // Someone else's push, which no host has seen.
    fs::rename(host.path("data/checkouts"), host.path("aside")).unwrap();
    host.restart().await;
    clone.git("rm a/dropped").await;
    clone.git(&format!("remote set-url origin {}", host.git_url("main/workspace.git"))).await;
    clone.push("a/edited", "new\n").await.unwrap();
    host.kill().await;
    fs::rename(host.path("aside"), host.path("data/checkouts")).unwrap();
    assert!(tree.join("a/dropped").exists());
    host.restart().await;
    assert_eq!(host.run("t", [bash("grep -r . a; ls -A z | wc -l")]).await, "a/edited:new\n8000\n");
    assert_eq!(host.clone_workspace().await.git("rev-list --count HEAD").await, "2\n");
}

#[tokio::test]
async fn locks_that_a_killed_git_left_do_not_block_a_repository_and_failed_saves_leave_no_litter() {
    let host = Host::start(Format::OpenAi).await;
    host.run("s", [bash("echo 1 > note")]).await;
    let repository = host.workspace_repository();
    let main = fs::read(repository.join("refs/heads/main")).unwrap();
    fs::remove_file(repository.join("refs/heads/main")).unwrap();
    assert_has!(host.run("s", [bash("head -c 1M /dev/urandom > noise")]).await, "unsaved");
    fs::write(repository.join("refs/heads/main"), main).unwrap();
    for lock in ["HEAD.lock", "refs/heads/main.lock"] {
        fs::File::create(repository.join(lock)).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    is_in_git(&host, "noise").await;
    assert_eq!(fs::read_dir(repository.join("objects/pack")).unwrap().count(), 4);
}
