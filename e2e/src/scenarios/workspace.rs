//! What must hold of workspaces in both modes.

use std::collections::BTreeSet;

use futures::future::join_all;
use serde_json::json;

use crate::{
    assert_has,
    client::Client,
    model::{bash, call, say, script},
};

/// Everything that has cost some system a file. `$N` tells one round's from another's.
const AWKWARD_FILES: &str = r#"set -e; mkdir round$N; cd round$N
    head -c 300000 /dev/urandom > binary; printf '\xef\xbb\xbfone\r\ntwo\n$Id$' > mixed.txt; : > empty
    echo '* text eol=crlf ident filter=x export-ignore' > .gitattributes; echo '*' > .gitignore
    echo secret > private; chmod 600 private; echo none > shut; chmod 000 shut; echo true > run; chmod 751 run
    mkdir -p hollow/inner locked; echo in > locked/file; chmod 500 locked; mkdir sealed; echo in > sealed/file
    for name in $'new\nline' $'\xff\xfe' 'quote"back\slash' ' space ' -dash café '%.git' GIT~1 '.git.' '*'; do
        echo "$name" > "./$name"
    done
    ln -s /etc/passwd outside; ln -s nowhere dangling; ln -s locked inside
    git init -q nested; (cd nested; echo code > main.c; git add .; git commit -qm first; echo dirty > new.c)
    git clone -q nested cloned; echo own > ../.ax-modes; echo $N >> ../log"#;

/// Every name, kind, mode, link target and content below /workspace. The walk needs `sealed` open.
const FINGERPRINT: &str = r#"stat -c %a round*/sealed round*/shut; chmod 700 round*/sealed round*/shut
    find . -mindepth 1 -path ./.ax -prune -o -printf '%p %y %m %l\0' -type f -exec sha256sum -z {} \; |
        sed -z 's/ d 2\([0-7]\{3\}\) $/ d \1 /' | sort -z | sha256sum
    chmod 000 round*/sealed round*/shut; find . -name '*.conflict-*' 2>/dev/null; cat log"#;

/// `destroy` kills the session's sandbox and the host, and returns a client of the next host.
pub async fn files_survive_three_destructions(mut client: Client, mut destroy: impl AsyncFnMut() -> Client) {
    let fingerprint = format!("find . -type d -perm /2000 -exec chmod g-s {{}} + 2>/dev/null; {FINGERPRINT}");
    for round in 1..=3 {
        let write = format!("N={round}; {AWKWARD_FILES}; chmod 000 sealed; chmod g-s sealed; touch /tmp/mark");
        let made = client.run("cycle", [bash(&write), bash(&fingerprint)]).await;
        let made = made.strip_prefix("(no output)\n").unwrap_or_else(|| panic!("{made}"));
        assert!(!made.contains("[ax]") && made.ends_with(&format!("{round}\n")), "{made}");
        client = destroy().await;
        assert_eq!(client.run("cycle", [bash(&format!("ls /tmp/mark 2>/dev/null; {fingerprint}"))]).await, made);
    }
    let history =
        client.run("cycle", [bash("cd round1/cloned; git log --format=%s; cd ../nested; git fsck; cat new.c")]);
    assert_eq!(history.await, "first\ndirty\n");
    let clone = client.clone_workspace().await;
    assert_eq!(clone.read("round3/nested/main.c").trim(), "code");
    clone.git("fsck --strict").await;
}

/// `clients` are one user's, and `other` is another's.
pub async fn ten_sessions_write_at_once_and_lose_nothing(clients: &[&Client], other: &Client) {
    let client = |n: usize| clients[n % clients.len()];
    client(0).run("start", [bash("seq 100 > lines")]).await;
    let first = client(0).clone_workspace().await;
    // Each starts from the same commit, and saves only once all have written.
    let edit =
        |n: usize| format!("echo {n} > own{n}; echo version{n} > same; sed -i {}cedit{n} lines; sleep 3", 10 * n + 5);
    join_all((0..10).map(async |n| client(n).run(&format!("s{n}"), [bash("true")]).await)).await;
    let answers =
        join_all((0..10).map(async |n| client(n).run(&format!("s{n}"), [bash(&edit(n)), say("done")]).await)).await;
    assert_eq!(answers.iter().filter(|answer| *answer == "done").count(), 1, "{answers:#?}");
    for answer in answers.iter().filter(|answer| *answer != "done") {
        assert_has!(answer, "done\n\n[ax] A conflict with changes made elsewhere at the same time: `same` (the other");
    }
    for session in ["s0", "s9", "fresh"] {
        let seen = client(1).run(session, [bash("cat own* | tr -d '\\n'; echo; grep -c edit lines; cat same*")]).await;
        let (start, versions) = seen.split_at(seen.find("version").unwrap());
        assert_eq!(start, "0123456789\n10\n");
        assert_eq!(versions.lines().collect::<BTreeSet<_>>().len(), 10, "{versions}");
    }
    first.git("pull --ff-only").await;
    assert_eq!(first.git("rev-list --count HEAD").await, "11\n");

    assert_eq!(other.run("s0", [bash("ls")]).await, "(no output)");
    assert_eq!(other.clone_workspace().await.git("rev-list --all --objects").await, "");
}

/// Whatever ran the planted commands would write `trace`, which the caller looks for where git runs.
pub async fn the_shell_has_no_hold_on_git(client: &Client, trace: &str) {
    client.run("hostile", [bash("echo first > story")]).await;
    let before = client.clone_workspace().await;
    let look = r"git log 2>&1 | head -1; env | grep -ci -e repo -e git-token
        find / \( -path /proc -o -path /sys -o -path /usr \) -prune \
            -o \( -name '*.pack' -o -name HEAD \) -print 2>/dev/null";
    let seen = client.run("hostile", [bash(&format!("{look}; true"))]).await;
    assert!(seen.starts_with("fatal: not a git repository") && seen.ends_with("\n0\n"), "{seen}");

    let plant = format!(
        r#"for root in . sub .ax; do mkdir -p $root; git init -q $root; cd $root
            for hook in pre-commit post-commit pre-push post-checkout post-merge reference-transaction; do
                printf '#!/bin/sh\ntouch {trace}\n' > .git/hooks/$hook; chmod +x .git/hooks/$hook
            done
            for key in core.fsmonitor core.sshCommand filter.x.clean filter.x.smudge diff.x.textconv merge.x.driver; do
                git config $key 'touch {trace}'
            done
            echo '* filter=x diff=x merge=x' > .gitattributes; cp .git/config .gitconfig; cd /workspace
        done 2>&1; rm -r .ax/.git*; echo second > story
        for route in info/refs?service=git-upload-pack info/refs?service=git-receive-pack; do
            curl -so /dev/null -w '%{{http_code}}\n' -H "Authorization: Bearer $ANTHROPIC_API_KEY" \
                "$AX_HOST_URL/internal/git/workspace.git/$route"
        done"#
    );
    let reply = client.send("hostile", &script([bash(&plant)])).await;
    assert!(["401\n401\n", "404\n404\n"].contains(&&*reply.text()), "{}", reply.text());
    let turn = reply.header("x-request-id");
    assert_has!(client.get(&format!("/v1/turns/{turn}/diff")).await.ok()["diff"], r"-first\n+second");
    assert_eq!(client.run("witness", [bash("cat story; echo third >> story")]).await, "second\n");
    before.git("pull --ff-only").await;
    assert_eq!(before.git("show HEAD~2:story HEAD~:story").await, "first\nsecond\n");
}

pub async fn a_turn_is_inspected_undone_and_forked(client: &Client, other: &Client) {
    let turn = async |command: &str| {
        let reply = client.send("edits", &script([bash(command), say("done")])).await;
        assert_eq!(reply.text(), "done");
        format!("/v1/turns/{}", reply.header("x-request-id"))
    };
    let first = turn("mkdir doc; seq 20 > doc/a; echo gone > doc/b").await;
    let second = turn("sed -i s/^2$/two/ doc/a; rm doc/b; echo new > doc/c").await;
    let third = turn("sed -i s/^19$/nineteen/ doc/a").await;

    let diff = client.get(&format!("{second}/diff")).await.ok();
    let files = [("a", "modified"), ("b", "deleted"), ("c", "added")];
    assert_eq!(
        diff["files"],
        json!(files.map(|(name, status)| json!({"path": format!("doc/{name}"), "status": status})))
    );
    assert_has!(diff["diff"].as_str().unwrap(), "--- a/doc/a\n+++ b/doc/a\n@@ -1,5 +1,5 @@\n 1\n-2\n+two\n");
    other.get(&format!("{second}/diff")).await.refusal(404, "not_found");
    for verb in ["undo", "fork"] {
        other.post(&format!("{second}/{verb}"), json!({})).await.refusal(404, "not_found");
    }

    let undo = async |turn: &str| client.post(&format!("{turn}/undo"), json!({})).await;
    assert_has!(undo(&first).await.refusal(409, "conflict"), "`doc/a`");
    assert_eq!([&undo(&second).await.ok()["undone"], &undo(&second).await.ok()["undone"]], [true, false]);
    let look = call("bash", json!({"command": "ls doc; sed -n '2p;19p' doc/a"}));
    assert_eq!(client.run("edits", [look]).await, "a\nb\n2\nnineteen\n");
    assert_has!(client.get(&format!("{third}/diff")).await.ok()["diff"], "+nineteen");

    let fork = client.post(&format!("{second}/fork"), json!({})).await.ok();
    let fork = fork["id"].as_str().unwrap();
    assert_eq!(client.run(fork, [bash("cat doc/b")]).await, "gone\n");
    let turns = client.history(fork).await["turns"].take();
    assert_eq!(turns.as_array().unwrap().len(), 3);
    let copied = client.get(&format!("/v1/turns/{}/diff", turns[1]["id"].as_str().unwrap())).await.ok();
    assert_eq!(copied["diff"], diff["diff"]);
}
