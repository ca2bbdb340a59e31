//! The official reference server, and the official conformance suite.

use std::{process::Stdio, time::Duration};

use ax_e2e::{
    assert_has, built, eventually,
    model::call,
    stage::{LocalStage, call_tool},
};
use serde_json::json;
use tokio::{
    net::TcpStream,
    process::{Child, Command},
};

fn node() -> Command {
    let mut node = Command::new("node");
    node.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).stdin(Stdio::null()).kill_on_drop(true);
    node
}

async fn everything(transport: &str, port: u16) -> Child {
    let mut server = node();
    server.arg(built("../mcp/node_modules/.bin/mcp-server-everything")).arg(transport).env("PORT", port.to_string());
    let server = server.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    eventually("the server listens", async || TcpStream::connect(("127.0.0.1", port)).await.ok()).await;
    server
}

async fn stage_for(url: &str) -> LocalStage {
    let host = url.split('/').nth(2).unwrap();
    LocalStage::start(
        json!({"profile": "Yolo", "egress": {"allowPrivate": [host]}, "mcpServers": [{"name": "x", "url": url}]}),
        &[],
    )
    .await
}

#[tokio::test]
async fn the_reference_server_works_over_both_transports_and_after_its_restart() {
    for (transport, path) in [("streamableHttp", "mcp"), ("sse", "sse")] {
        let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut server = everything(transport, port).await;
        let stage = stage_for(&format!("http://127.0.0.1:{port}/{path}")).await;
        let run = async |step| stage.run_deciding(&stage.bob, "s", [step], "approve").await.0;
        assert_has!(run(call("describe_tools", json!({}))).await, "mcp_x_get_sum: ");
        for (tool, args, expected) in [
            ("echo", json!({"message": "grüß"}), "Echo: grüß"),
            ("get_sum", json!({"a": 2, "b": 40}), "42"),
            ("get_sum", json!({"a": "two"}), "Invalid"),
            ("get_tiny_image", json!({}), "[image image/png]"),
            ("get_structured_content", json!({"location": "Chicago", "_select": "keys"}), r#""temperature"]"#),
            ("trigger_long_running_operation", json!({"duration": 0.2, "steps": 2}), "completed"),
        ] {
            assert_has!(run(call_tool(&format!("mcp_x_{tool}"), args)).await, expected);
        }
        server.kill().await.unwrap();
        let _server = everything(transport, port).await;
        assert_has!(run(call_tool("mcp_x_echo", json!({"message": "again"}))).await, "Echo: again");
    }
}

#[tokio::test]
async fn the_conformance_suite_passes_for_what_ax_supports() {
    for (scenario, step) in [
        ("initialize", call("describe_tools", json!({}))),
        ("tools_call", call_tool("mcp_x_add_numbers", json!({"a": 2, "b": 3}))),
        ("sse-retry", call_tool("mcp_x_test_reconnection", json!({}))),
    ] {
        // The suite starts its server, and then a client. That one only names the server, and waits for ax.
        let dir = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| std::fs::write(dir.path().join(name), text).unwrap();
        write("client.sh", r#"echo "$1" > new && mv new url; until [ -e done ] || [ ! -e url ]; do sleep 0.05; done"#);
        // For another of its commands it imports `globSync`, which Node 20 lacks.
        write("fs.mjs", "export * from 'node:fs'; export { default } from 'node:fs'; export const globSync = null;");
        write(
            "hook.mjs",
            "export const resolve = (name, from, next) =>
            next(name == 'fs' ? new URL('fs.mjs', import.meta.url).href : name, from);",
        );
        let mut suite = node();
        suite.current_dir(&dir).args(["--loader", "./hook.mjs"]).arg(built("../mcp/node_modules/.bin/conformance"));
        suite.args(["client", "--command", "sh client.sh", "--scenario", scenario, "--timeout", "120000"]);
        let suite = suite.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let url =
            eventually("the suite has a server", async || std::fs::read_to_string(dir.path().join("url")).ok()).await;
        let mut stage = stage_for(url.trim()).await;
        let answer = stage.run(&stage.bob, "s", [step]).await;
        // The suite's server ends only when ax's stream of events has.
        stage.host.kill().await;
        write("done", "");
        let output = tokio::time::timeout(Duration::from_secs(60), suite.wait_with_output()).await.unwrap().unwrap();
        let report = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(report.contains(", 0 failed") && !report.contains("Passed: 0/"), "{scenario}: {answer}\n{report}");
    }
}
