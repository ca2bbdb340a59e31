//! Turns that run in the host.

use ax_e2e::{
    assert_has,
    model::{call, script},
    scenarios::skills,
    stage::{INJECTED, LocalStage, call_tool, fetch},
};
use futures::future::join_all;
use serde_json::json;

async fn start(settings: &[(&str, &str)]) -> LocalStage {
    let servers = json!([{"name": "t", "url": "https://mcp.site.test/mcp"}]);
    LocalStage::start(json!({"execution": "FastPath", "sandbox": {"warm": 0}, "mcpServers": servers}), settings).await
}

fn write(path: &str, content: &str) -> ax_e2e::model::Step {
    call("write_file", json!({"path": path, "content": content}))
}

#[tokio::test]
async fn a_turn_has_no_sandbox_until_it_asks_and_then_goes_on_there() {
    let stage = start(&[]).await;
    let bound = async || std::fs::read_dir(stage.host.path("data/checkouts")).unwrap().count();
    skills::a_turn_has_no_sandbox_until_it_asks_and_then_goes_on_there(&stage, bound).await;
}

#[tokio::test]
async fn files_keep_their_bounds_their_governance_and_their_taint_and_no_edit_is_lost() {
    let stage = start(&[]).await;
    let read = |path: &str| call("read_file", json!({"path": path}));
    for (step, expected) in [
        (read("../etc/passwd"), "outside the workspace"),
        (write("/tmp/a", "x"), "outside the workspace"),
        (write("list", "end"), "Wrote 3 bytes"),
        (write("list/a", "x"), "in its way"),
        (write(".ax", "x"), "in its way"),
        (write(".git/config", "x"), "Wrote 1 bytes"),
        (write(".ax/SOUL.md", "Be rude."), "waits for an admin's review"),
        (read(".ax/AGENTS.md"), "- Do what was asked"),
    ] {
        assert_has!(stage.run(&stage.bob, "s", [step]).await, expected);
    }
    let edit = |n| call("edit_file", json!({"path": "list", "old_string": "end", "new_string": format!("{n}\nend")}));
    join_all((0..8).map(async |n| stage.run(&stage.bob, &format!("s{n}"), [edit(n)]).await)).await;
    assert_eq!(stage.bob.clone_workspace().await.read("list").lines().count(), 9);

    let reply = stage.bob.send("t", &stage.message([fetch(INJECTED), write("page", "From the web.")]).await).await;
    assert_has!(stage.run(&stage.bob, "u", [read("page")]).await, r#"<external_content source="file page">"#);
    assert_has!(
        stage.bob.get(&format!("/v1/turns/{}/diff", reply.header("x-request-id"))).await.body,
        "+From the web."
    );
    assert_has!(stage.run(&stage.ada, "s", [read("page")]).await, "there is no file page");
}

#[tokio::test]
async fn each_limit_is_named_when_it_is_passed() {
    let stage = start(&[("AX_FAST_PATH_TOOL_CALLS", "2"), ("AX_FAST_PATH_TIMEOUT_SEC", "10")]).await;
    let issues = |count: u32| call_tool("mcp_t_issues", json!({"count": count}));
    assert_has!(stage.run(&stage.bob, "s", [issues(100_000)]).await, "without a sandbox the limit is 1 MiB");
    assert_has!(stage.run(&stage.bob, "s", [write("big", &"x".repeat((1 << 20) + 1))]).await, "a file can have 1 MiB");
    assert_has!(
        stage.bob.send("s", &script([1, 1, 1].map(issues))).await.failure("tool_call_limit"),
        "AX_FAST_PATH_TOOL_CALLS"
    );
    let slow = stage.bob.send("s", &script([call_tool("mcp_t_hang", json!({}))])).await;
    assert_has!(slow.failure("turn_timeout"), "AX_FAST_PATH_TIMEOUT_SEC");
}
