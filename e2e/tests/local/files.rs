//! The file and search tools.

use ax_e2e::{
    assert_has,
    local::Host,
    model::{Format, bash, call},
};
use serde_json::{Value, json};

async fn host_with(setup: &str) -> Host {
    let host = Host::start(Format::Anthropic).await;
    assert_eq!(host.run("s", [bash(&format!("set -e; {setup}"))]).await, "(no output)");
    host
}

async fn tool(host: &Host, name: &str, arguments: Value) -> String {
    host.run("s", [call(name, arguments)]).await
}

#[tokio::test]
async fn a_path_or_a_link_that_leads_out_of_the_workspace_is_refused() {
    let links = "ln -s /tmp/out/secret file; ln -s ../tmp/out dir; ln -s /tmp/out/new dangling";
    let host = host_with(&format!("mkdir /tmp/out; echo hidden > /tmp/out/secret; {links}")).await;
    for path in ["file", "dir/secret", "../tmp/out/secret", "/tmp/out/secret"] {
        for (name, arguments) in [
            ("read_file", json!({"path": path})),
            ("write_file", json!({"path": path, "content": "x"})),
            ("edit_file", json!({"path": path, "old_string": "hidden", "new_string": "x"})),
            ("grep", json!({"pattern": "hidden", "path": path})),
        ] {
            assert_has!(tool(&host, name, arguments).await, "outside the workspace");
        }
    }
    for path in ["dangling", "dir/new/file", "missing/../../tmp/out/new", "/tmp/ax-output/new"] {
        assert_has!(tool(&host, "write_file", json!({"path": path, "content": "x"})).await, "outside the workspace");
    }
    assert_has!(tool(&host, "glob", json!({"pattern": "../tmp/**"})).await, "outside the workspace");
    assert_eq!(tool(&host, "glob", json!({"pattern": "**/secret"})).await, "No files match.");
    assert_eq!(tool(&host, "grep", json!({"pattern": "hidden"})).await, "No matches.");
    assert_eq!(host.run("s", [bash("ls /tmp/out; cat /tmp/out/secret")]).await, "secret\nhidden\n");
}

#[tokio::test]
async fn links_within_the_workspace_work() {
    let host = host_with("mkdir real; echo hi > real/a; ln -s real/a relative; ln -s /workspace/real absolute").await;
    for path in ["relative", "absolute/a", "/workspace/real/../real/a"] {
        assert_eq!(tool(&host, "read_file", json!({"path": path})).await, "hi\n");
    }
    assert_has!(tool(&host, "write_file", json!({"path": "absolute/deep/b", "content": "x"})).await, "Wrote 1 bytes");
}

#[tokio::test]
async fn what_cannot_be_read_as_text_is_refused_with_its_cause() {
    let host = host_with(r"mkdir folder; printf 'a\0b' > binary").await;
    host.run("s", [bash("mkfifo pipe")]).await;
    for (path, cause) in
        [("pipe", "not a regular file"), ("folder", "a folder"), ("binary", "binary"), ("absent", "No such file")]
    {
        assert_has!(tool(&host, "read_file", json!({"path": path})).await, cause);
    }
}

#[tokio::test]
async fn an_edit_needs_exactly_one_match_and_keeps_the_rest_of_the_file() {
    let host = host_with(r"printf '\xef\xbb\xbfaaa\r\none\r\ntwo\r\n' > f; chmod 755 f").await;
    let edit =
        async |old: &str| tool(&host, "edit_file", json!({"path": "f", "old_string": old, "new_string": "1\n2"})).await;
    assert_has!(edit("aa").await, "more than once");
    assert_has!(edit("three").await, "not found");
    assert_has!(edit("").await, "empty");
    assert_eq!(edit("one\ntwo").await, "Edited f");
    assert_eq!(host.run("s", [bash("cat f; stat -c %a f")]).await, "\u{feff}aaa\r\n1\r\n2\r\n755\n");
}

#[tokio::test]
async fn searches_skip_what_is_ignored_and_results_keep_the_order_of_the_calls() {
    let files =
        r"mkdir -p src/deep build; printf 'x\r\nneedle\r\n' | tee src/a.rs src/deep/b.rs build/c.rs .env >/dev/null";
    let host = host_with(&format!("{files}; echo build > .gitignore")).await;
    let step = call("grep", json!({"pattern": "^ne+dle$"}))
        .and("glob", json!({"pattern": "./src/*.rs"}))
        .and("glob", json!({"pattern": "/workspace/**/b.{rs,py}"}))
        .and("write_file", json!({"path": "new", "content": "fresh"}))
        .and("read_file", json!({"path": "new"}));
    let matches = ".env:2:needle\nsrc/a.rs:2:needle\nsrc/deep/b.rs:2:needle\n";
    assert_eq!(
        host.run("s", [step]).await,
        format!("{matches}\nsrc/a.rs\n\nsrc/deep/b.rs\n\nWrote 5 bytes to new\nfresh")
    );
    assert_has!(tool(&host, "grep", json!({"pattern": "("})).await, "Invalid pattern");
}

#[tokio::test]
async fn a_chmod_of_the_workspace_does_not_lock_the_agent_out() {
    let host = host_with("echo hi > a; chmod 644 .").await;
    assert_eq!(host.run("s", [bash("cat a")]).await, "hi\n");
}
