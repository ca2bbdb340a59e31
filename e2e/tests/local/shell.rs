//! The `bash` tool.

use ax_e2e::{
    assert_has,
    local::{Host, agent},
    model::{Format, bash, call, script},
};
use serde_json::{Value, json};

#[tokio::test]
async fn a_background_process_does_not_hold_the_call_and_lives_on_into_later_turns() {
    let host = Host::start(Format::Anthropic).await;
    let server = "sleep 999 & while :; do echo chatter; echo > beat; sleep 0.01; done & echo started";
    assert_has!(host.run("s", [bash(server)]).await, "started\n");
    let still_beats = "for _ in 1 2 3; do rm -f beat; until [ -e beat ]; do sleep 0.01; done; done; echo alive";
    assert_eq!(host.run("s", [bash(still_beats)]).await, "alive\n");
}

#[tokio::test]
async fn endless_output_ends_the_command_and_the_result_is_bounded() {
    let host = Host::start(Format::Anthropic).await;
    let answer = host.run("s", [bash("yes")]).await;
    assert!(answer.len() <= 20 << 10, "{} bytes", answer.len());
    assert_has!(answer[answer.len() - 200..], "ended after 16 MiB of output");
    assert!(host.run("s", [bash("yes &")]).await.len() <= 20 << 10);
}

#[tokio::test]
async fn a_command_that_reads_standard_input_gets_its_end_at_once() {
    let host = Host::start(Format::Anthropic).await;
    assert_eq!(host.run("s", [bash("cat; read -r line; echo $?")]).await, "1\n");
}

#[tokio::test]
async fn a_time_out_ends_the_whole_tree_but_not_what_earlier_calls_started() {
    let host = Host::start(Format::Anthropic).await;
    let escapes = "echo begun; (setsid env -i sleep 987 &); nohup sleep 987 >/dev/null 2>&1 & trap '' TERM; sleep 987";
    let count = "for n in 'sleep.98[7]' 'sleep.65[4]'; do grep -las $n /proc/*/cmdline | wc -l; done";
    let answer = host
        .run("s", [bash("sleep 654 &"), call("bash", json!({"command": escapes, "timeout_sec": 1})), bash(count)])
        .await;
    assert_has!(answer, "begun\n[timed out after 1 s");
    assert!(answer.ends_with("\n0\n1\n"), "{answer}");
}

#[tokio::test]
async fn errors_bytes_that_are_not_text_and_the_exit_code_all_reach_the_model() {
    let host = Host::start(Format::OpenAi).await;
    let answer = host.run("s", [bash(r"echo out; echo err >&2; printf '\xff\0'; exit 3")]).await;
    assert_eq!(answer, "out\nerr\n\u{fffd}\0\n[exit code 3]");
}

#[tokio::test]
async fn the_middle_of_a_long_result_is_in_a_file_that_the_model_can_read() {
    let host = Host::start(Format::Anthropic).await;
    let answer = host.run("s", [bash("seq 100000")]).await;
    assert!(answer.starts_with("1\n2\n") && answer.ends_with("\n100000\n") && !answer.contains("\n50000\n"));
    let path = answer.split_once("The whole output is in ").unwrap().1.split_once(']').unwrap().0;
    let middle = host.run("s", [call("read_file", json!({"path": path, "offset": 50_000, "limit": 1}))]).await;
    assert_eq!(middle, "50000\n[The file goes on. Read it with offset 50001.]");
}

#[tokio::test]
async fn a_turn_ends_at_its_limits_of_calls_and_of_time() {
    let settings = [("AX_MAX_TOOL_CALLS", "3"), ("AX_TURN_TIMEOUT_SEC", "3")];
    let host = Host::with(&[agent("main", &["openai/scripted"], Value::Null)], &settings).await;
    let endless = script(vec![bash("echo >> calls"); 9]);
    assert_has!(host.send("s", &endless).await.failure("tool_call_limit"), "more than 3 tool calls");
    assert_has!(host.send("s", &script([bash("sleep 999")])).await.failure("turn_timeout"), "3 s");
    assert_eq!(host.run("s", [bash("wc -l < calls")]).await, "3\n");
}
