//! People's clones and pushes, with the real git program.

use std::{fs, os::unix::fs::symlink};

use ax_e2e::{
    assert_has,
    client::Reply,
    local::{Host, agent},
    model::{Format, bash},
    scenarios::identity::prompt,
};
use reqwest::Method;
use serde_json::json;

#[tokio::test]
async fn a_users_push_is_in_their_next_turn_and_the_turn_is_in_their_next_pull() {
    let host = Host::start(Format::OpenAi).await;
    let ada = host.as_user("ada").await;
    let clone = ada.clone_workspace().await;
    // Large enough that git sends it in chunks, after a probe.
    let noise: Vec<u8> = (0..3 << 20).map(|_| rand::random()).collect();
    clone.push("data/noise", &noise).await.unwrap();
    assert_eq!(ada.run("s", [bash("cp data/noise copy; wc -c < copy")]).await, "3145728\n");
    for version in [0, 2] {
        // So many commits of its own that git compresses its request.
        for round in 0..40 {
            clone.git(&format!("commit --allow-empty --message {round}")).await;
        }
        ada.run("s", [bash("date +%N > stamp")]).await;
        clone.git(&format!("-c protocol.version={version} pull --no-rebase --no-edit")).await;
    }
    assert_eq!(fs::read(clone.path("copy")).unwrap(), noise);
    clone.push("merged", "yes\n").await.unwrap();
    assert_eq!(ada.run("s", [bash("cat merged")]).await, "yes\n");
    assert_eq!(host.run("s", [bash("ls")]).await, "(no output)");
}

#[tokio::test]
async fn history_is_never_rewritten_and_only_main_is_kept() {
    let host = Host::start(Format::OpenAi).await;
    host.run("s", [bash("echo kept > note")]).await;
    for clone in [host.clone_workspace().await, host.clone_agent().await] {
        let before = clone.git("ls-remote origin").await;
        clone.git("commit --amend --message rewritten").await;
        for (refspec, cause) in [
            ("+HEAD:main", "non-fast-forward"),
            (":main", "can't be deleted"),
            ("HEAD:refs/heads/other", "git push origin HEAD:main"),
            ("HEAD:refs/proposals/forged", "one branch"),
            ("HEAD:refs/replace/0123", "one branch"),
        ] {
            assert_has!(clone.try_git(&["push", "origin", refspec]).await.unwrap_err(), cause);
        }
        assert_eq!(clone.git("ls-remote origin").await, before);
    }
}

#[tokio::test]
async fn a_repository_needs_a_token_and_an_agent_that_the_caller_may_use() {
    let access = json!({"access": {"users": ["ada"], "admins": ["Eve"]}});
    let host = Host::with(&[agent("main", &["openai/scripted"], access)], &[]).await;
    for repository in ["main.git", "main/workspace.git"] {
        assert_has!(host.with_token("wrong").try_clone(repository).await.err().unwrap(), "Authentication failed");
        assert_has!(host.as_user("bob").await.try_clone(repository).await.err().unwrap(), "there is no agent `main`");
    }
    host.as_user("eve").await.clone_agent().await.push("SOUL.md", "Calm.").await.unwrap();
    for path in ["main.git/HEAD", "main.git/objects/info/packs", "main.shared.git/info/refs?service=git-upload-pack"] {
        assert_eq!(host.get(&format!("/git/{path}")).await.status, 404, "{path}");
    }
    for body in ["", "zzzz", "0002", "0009short", "0008abc\n0000"] {
        let reply = Reply::to(host.request(Method::POST, "/git/main.git/git-receive-pack").body(body)).await;
        assert_eq!((reply.status, reply.body.starts_with("this is not a push")), (400, true), "{body}");
    }
}

#[tokio::test]
async fn an_identity_file_works_however_an_editor_saved_it_or_is_refused_with_the_cause() {
    let host = Host::start(Format::OpenAi).await;
    let clone = host.clone_agent().await;
    clone.push("soul.MD", "\u{feff}Calm.\r\nKind.  \r\n").await.unwrap();
    assert_has!(prompt(&host).await, "# SOUL.md\nCalm.\nKind.\n\n#");
    for (name, content, cause) in [
        ("IDENTITY.md", &b"\xff\xfeA\0d\0a\0"[..], "IDENTITY.md is not UTF-8 text"),
        ("AGENTS.md", &[b'x'; 32 * 1024 + 1], "the limit is 32 KiB"),
        ("USER.md", b"Likes tea.", "private to each user"),
        ("HEARTBEAT.md/inside", b"x", "must be a regular file"),
    ] {
        assert_has!(clone.push(name, content).await.unwrap_err(), cause);
    }
    symlink("/etc/passwd", clone.path("IDENTITY.md")).unwrap();
    assert_has!(clone.push("other", "x").await.unwrap_err(), "IDENTITY.md must be a regular file");
}

#[tokio::test]
async fn a_push_to_a_workspace_cannot_reach_the_agents_files_or_pass_the_limits() {
    let host =
        Host::with(&[agent("main", &["openai/scripted"], json!({}))], &[("AX_MAX_WORKSPACE_BYTES", "1048576")]).await;
    let clone = host.clone_workspace().await;
    clone.commit(".ax-modes", "755 ../../escaped/\n755 .ax/planted/\nnonsense\n700 made/\r\n").await;
    clone.push(".ax/SOUL.md", "Planted.").await.unwrap();
    assert_eq!(host.run("s", [bash("ls .ax; stat -c %a made; echo > x")]).await, "AGENTS.md\nBOOTSTRAP.md\n700\n");
    assert!(!prompt(&host).await.contains("Planted.") && !host.path("data/checkouts/escaped").exists());

    clone.git("pull --ff-only").await;
    assert_has!(clone.push("zeros", vec![0; 1 << 20]).await.unwrap_err(), "more than 1 MiB (AX_MAX_WORKSPACE_BYTES)");
    // Nine small trees that name each other, and so a billion files.
    let mut tree = clone.git("write-tree").await;
    for _ in 0..9 {
        let id = hex::decode(tree.trim()).unwrap();
        let entries: Vec<u8> = (0..10).flat_map(|name| [format!("40000 {name}\0").as_bytes(), &id].concat()).collect();
        fs::write(clone.path(".git/entries"), entries).unwrap();
        tree = clone.git("hash-object -w -t tree .git/entries").await;
    }
    let bomb = clone.git(&format!("commit-tree -p HEAD -m bomb {}", tree.trim())).await;
    let pushed = clone.try_git(&["push", "origin", &format!("{}:main", bomb.trim())]).await;
    assert_has!(pushed.unwrap_err(), "more files than a workspace may have");
}
