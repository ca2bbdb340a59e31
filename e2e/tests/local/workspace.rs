//! Files in git: what is kept, for whom, and what the user is told.

use std::{fs, os::unix::fs::PermissionsExt};

use ax_e2e::{
    assert_has,
    local::{Host, agent},
    model::{Format, bash, call, say},
    scenarios::workspace,
};
use futures::future::join;
use serde_json::{Value, json};

async fn with_spec(spec: Value, settings: &[(&str, &str)]) -> Host {
    Host::with(&[agent("main", &["anthropic/scripted"], spec)], settings).await
}

/// Runs two commands in two sessions that start from the same commit. The second saves last; this is its answer.
async fn race(host: &Host, first: &str, second: &str) -> String {
    let slow = format!("{second}; touch /workspace/ready; until [ -e go ]; do sleep 0.01; done; rm ready go");
    let slow = host.run("second", [bash(&slow), say("done")]);
    let quick = async {
        let tree = host.tree_with("ready").await;
        assert_eq!(host.run("first", [bash(first), say("done")]).await, "done");
        fs::write(tree.join("go"), "").unwrap();
    };
    join(slow, quick).await.0
}

#[tokio::test]
async fn files_survive_their_sandbox_and_the_host() {
    let mut host = Host::start(Format::Anthropic).await;
    workspace::files_survive_three_destructions(host.clone(), async || {
        // Only git is left to restore them from.
        host.kill().await;
        host.remove("data/checkouts");
        host.restart().await;
        host.clone()
    })
    .await;
}

#[tokio::test]
async fn ten_sessions_at_once() {
    let host = Host::start(Format::Anthropic).await;
    workspace::ten_sessions_write_at_once_and_lose_nothing(&[&host.as_user("ada").await], &host.as_user("bob").await)
        .await;
}

#[tokio::test]
async fn nothing_in_the_tree_is_run_by_the_host() {
    let host = Host::start(Format::Anthropic).await;
    workspace::the_shell_has_no_hold_on_git(&host, host.path("trace").to_str().unwrap()).await;
    assert!(!host.path("trace").exists());
}

#[tokio::test]
async fn diff_undo_and_fork() {
    let host = Host::start(Format::OpenAi).await;
    workspace::a_turn_is_inspected_undone_and_forked(&host.as_user("ada").await, &host).await;
}

#[tokio::test]
async fn a_folder_that_keeps_turning_into_a_link_leads_the_host_nowhere() {
    let host = Host::start(Format::Anthropic).await;
    let outside = host.path("outside");
    fs::create_dir(&outside).unwrap();
    fs::write(outside.join("file"), "the host's own").unwrap();
    let flip = format!("while :; do mv d d.real; ln -s {} d; rm d; mv d.real d; done &>/dev/null &", outside.display());
    host.run("flipper", [bash(&format!("mkdir d; echo inside > d/file; {flip}"))]).await;
    for round in 0..15 {
        host.run("writer", [bash(&format!("[ -L d ] && rm d; mkdir -p d; echo {round} | tee d/file d/new{round}"))])
            .await;
        host.run("flipper", [bash("true")]).await;
    }
    assert_eq!(fs::read_dir(&outside).unwrap().count(), 1);
    assert_eq!(fs::read_to_string(outside.join("file")).unwrap(), "the host's own");
    assert!(!host.clone_workspace().await.git("log --patch").await.contains("the host's own"));
}

#[tokio::test]
async fn each_kind_of_clash_keeps_both_sides() {
    let host = Host::start(Format::Anthropic).await;
    host.run("first", [bash(r"mkdir dir; echo 0 | tee edited dropped script dir/old; printf '\0a' > binary")]).await;
    let first = r"rm -r edited dir; echo 1 | tee dropped script kind; printf '\0b' > binary";
    let second = r"rm dropped; echo 2 | tee edited dir/new; chmod +x script
        mkdir kind; echo 2 > kind/in; printf '\0c' > binary";
    let answer = race(&host, first, second).await;
    for told in ["`binary` (the other", "`dropped` (deleted on one", "`edited` (deleted on one", "`kind` (the other"] {
        assert_has!(answer, told);
    }
    for session in ["first", "second", "fresh"] {
        let look = r"grep -ra . * | tr -d '\0' | sed 's/conflict-[0-9a-f]*/conflict/' | sort; stat -c %a script";
        let expected =
            "binary.conflict:b binary:c dir/new:2 dropped:1 edited:2 kind.conflict:1 kind/in:2 script:1 755 ";
        assert_eq!(host.run(session, [bash(look)]).await.replace('\n', " "), expected);
    }
}

#[tokio::test]
async fn rebuildable_folders_are_skipped_and_the_prompt_and_the_user_know() {
    let host = Host::start(Format::Anthropic).await;
    let make = "mkdir -p app/{node_modules,.venv,env,src}
        touch app/{node_modules,.venv,src}/file app/env/pyvenv.cfg; mkfifo pipe";
    let answer = host.run("s", [bash(make), say("$SYSTEM")]).await;
    assert_has!(answer, "are not saved: node_modules, .venv");
    let told = "[ax] Not saved (a virtual environment or a cache, which can be rebuilt): `app/env`.\n\n\
                [ax] Not saved (a pipe, socket or device): `pipe`.";
    assert!(answer.ends_with(told), "{answer}");
    // A marker can't take out what has been saved, and nothing is told twice.
    assert_eq!(host.run("s", [bash("touch app/src/CACHEDIR.TAG")]).await, "(no output)");
    assert_eq!(
        host.run("fresh", [bash("find app | sort")]).await,
        "app\napp/src\napp/src/CACHEDIR.TAG\napp/src/file\n"
    );
}

#[tokio::test]
async fn past_a_limit_the_rest_is_saved_and_the_user_is_told() {
    let host = with_spec(Value::Null, &[("AX_MAX_WORKSPACE_BYTES", "100000")]).await;
    let make = "truncate -s 1T huge; echo kept > small; ln -s small .gitmodules; mkdir -p $(printf 'd/%.0s' {1..300})";
    let answer = host.run("s", [bash(make)]).await;
    for told in
        ["AX_MAX_WORKSPACE_BYTES): `huge`", "more than 100 folders deep", "no link at this path): `.gitmodules`"]
    {
        assert_has!(answer, told);
    }
    assert_eq!(host.run("fresh", [bash("ls -A; find d | wc -l")]).await, ".ax\nd\nsmall\n100\n");
}

#[tokio::test]
async fn a_shared_workspace_is_everyones_but_takes_nothing_from_the_private_ones() {
    let host = with_spec(Value::Null, &[]).await;
    let (ada, bob) = (host.as_user("ada").await, host.as_user("bob").await);
    ada.run("before", [bash("echo mine > private")]).await;
    host.write_agents(&[agent("main", &["anthropic/scripted"], json!({"workspace": {"scope": "Agent"}}))]);
    ax_e2e::eventually("the scope has changed", async || {
        bob.run("probe", [say("$SYSTEM")]).await.contains("shared by all your users").then_some(())
    })
    .await;
    ada.run("before", [bash("echo more >> private")]).await;
    ada.run("after", [bash("echo ours > shared")]).await;
    assert_eq!(bob.run("s", [bash("ls")]).await, "shared\n");
    assert_eq!(bob.clone_workspace().await.git("log --format=%an").await, "ada\n");
}

#[tokio::test]
async fn a_turn_that_touches_no_file_starts_no_git_process() {
    let mut host = Host::start(Format::Anthropic).await;
    let (shim, calls, path) = (host.path("git"), host.path("calls"), std::env::var("PATH").unwrap());
    fs::write(&shim, format!("#!/bin/sh\necho \"$*\" >> {}\nPATH='{path}' exec git \"$@\"\n", calls.display()))
        .unwrap();
    fs::set_permissions(&shim, fs::Permissions::from_mode(0o755)).unwrap();
    host.env.insert("PATH".into(), format!("{}:{path}", host.dir.path().display()));
    host.restart().await;
    fs::write(&calls, "").unwrap();
    host.send("s", "hello").await.text();
    assert_eq!(fs::read_to_string(&calls).unwrap(), "");

    host.run("s", [bash("echo hi > note")]).await;
    assert_has!(fs::read_to_string(&calls).unwrap(), "fast-import");
    fs::write(&calls, "").unwrap();
    host.send("s", "hello").await.text();
    host.run("s", [call("read_file", json!({"path": "note"})), bash("cat note; echo hi > note; touch /tmp/x")]).await;
    assert_eq!(fs::read_to_string(&calls).unwrap(), "");
}

#[tokio::test]
async fn an_edit_that_keeps_the_size_and_the_time_is_still_saved() {
    let host = Host::start(Format::Anthropic).await;
    for round in 0..10 {
        host.run("s", [bash(&format!("echo {round} > note; touch -d 2001-01-01 note"))]).await;
        assert_eq!(host.run("reader", [bash("cat note")]).await, format!("{round}\n"));
    }
}

#[tokio::test]
async fn thousands_of_changes_in_one_folder_leave_the_rest_of_it_as_it_was() {
    let host = Host::start(Format::Anthropic).await;
    let look = "find . -path ./.ax -prune -o -printf '%p %y %m\\n' -type f -printf '%s\\n' | sort | sha256sum";
    for change in [
        "mkdir -p 'a*/sub' ab; echo kept | tee 'a*/sub/kept' ab/kept top; seq 2100 | xargs touch",
        "(cd 'a*'; seq 2100 | xargs touch; cd sub; seq 2100 | xargs touch)",
        "seq 2100 | xargs rm; (cd 'a*'; seq 2 2100 | xargs truncate -s 1; rm 1; mkdir 1; touch 1/in)",
        "rm -r 'a*'; echo file > 'a*'",
    ] {
        let made = host.run("s", [bash(&format!("{change} >/dev/null; {look}"))]).await;
        let made = made.lines().last().unwrap();
        assert_eq!(host.run(made.split(' ').next().unwrap(), [bash(look)]).await.trim(), made, "{change}");
    }
    host.clone_workspace().await.git("fsck --strict").await;
}
