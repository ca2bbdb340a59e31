//! `/internal/*`, as a program with a turn's token uses it.

use ax_e2e::{
    assert_has,
    client::{Client, Reply, user},
    eventually,
    local::{ADMIN_TOKEN, Host},
    model::{CACHED_TOKENS, FORMATS, Fault, Format, INPUT_TOKENS, KEY, OUTPUT_TOKENS, Place, bash, say, script},
    scenarios::{anthropic_client_is_refused, anthropic_client_is_served, hold_turn},
};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::net::{TcpListener, UnixStream};

const MESSAGES: &str = "/internal/llm-proxy/v1/messages";

/// Puts the internal socket on a port, as the agent does inside a sandbox.
async fn internal(host: &Host, token: &str) -> Client {
    let (listener, socket) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), host.socket("internal.sock"));
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        let (path, _handle) = socket;
        while let Ok((mut client, _)) = listener.accept().await {
            let mut server = UnixStream::connect(&path).await.unwrap();
            tokio::spawn(async move { tokio::io::copy_bidirectional(&mut client, &mut server).await });
        }
    });
    Client::new(&url, token, "")
}

fn request(more: Value) -> Value {
    let mut body = json!({"model": "scripted", "max_tokens": 10, "messages": [user("hi")]});
    body.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    body
}

#[tokio::test]
async fn the_anthropic_client_works_during_the_turn_is_counted_in_it_and_gets_401_after() {
    for format in FORMATS {
        let host = Host::start(format).await;
        let (running, token) = hold_turn(&host, "s").await;
        let url = internal(&host, &token).await.url;
        anthropic_client_is_served(&url, &token, "scripted").await;
        std::fs::write(host.tree_with(".ax").await.join("done"), "").unwrap();
        assert_has!(running.finish().await.text(), "finished");
        anthropic_client_is_refused(&url, &token, "scripted").await;
        let used = &host.history("s").await["turns"][0]["usage"]["total_tokens"];
        assert_eq!(used, 5 * (INPUT_TOKENS + CACHED_TOKENS + OUTPUT_TOKENS));
    }
}

#[tokio::test]
async fn the_shells_variables_are_all_that_a_client_needs() {
    let host = Host::start(Format::Anthropic).await;
    let post = r#"body='{"model":"'$ANTHROPIC_MODEL'","max_tokens":9,"messages":[{"role":"user","content":"hi"}]}'
        rest=${ANTHROPIC_BASE_URL#http://}; address=${rest%%/*}; exec 3<>/dev/tcp/${address/:/\/}
        printf 'POST /%s/v1/messages HTTP/1.0\r\nx-api-key: %s\r\ncontent-length: %s\r\n\r\n%s' \
            ${rest#*/} $ANTHROPIC_API_KEY ${#body} $body >&3
        cat <&3"#;
    assert_has!(host.run("s", [bash(post)]).await, r#""content":[{"type":"text","text":"ok"}]"#);
}

#[tokio::test]
async fn whatever_would_make_the_provider_fetch_or_run_something_is_refused() {
    let host = Host::start(Format::Anthropic).await;
    let (_running, token) = hold_turn(&host, "s").await;
    let proxy = internal(&host, &token).await;
    host.model.take_received();
    let image = json!({"type": "image", "source": {"type": "url", "url": host.model.url}});
    let with_block = |block: Value| json!({"messages": [user(json!([block]))]});
    for (more, named) in [
        (json!({"tools": [{"type": "web_search_20250305", "name": "web_search"}]}), "web_search_20250305"),
        (json!({"tools": [{"type": "bash_code_execution_20990101", "name": "bash"}]}), "bash_code_execution"),
        (json!({"mcp_servers": [{"type": "url", "url": host.model.url}]}), "mcp_servers"),
        (json!({"container": "container_1"}), "container"),
        (json!({"system": [image]}), "url"),
        (with_block(image.clone()), "url"),
        (with_block(json!({"type": "document", "source": {"type": "file", "file_id": "file_1"}})), "file"),
        (
            with_block(json!({
                "type": "tool_result",
                "content": [{"type": "document", "source": {"type": "content", "content": [image]}}],
            })),
            "url",
        ),
        (with_block(json!({"type": "container_upload", "file_id": "file_1"})), "container_upload"),
    ] {
        assert_has!(proxy.post(MESSAGES, request(more)).await.refusal(400, "invalid_request"), named);
    }
    assert_has!(
        proxy.post(MESSAGES, request(json!({"model": "costly"}))).await.refusal(403, "forbidden"),
        "anthropic/scripted"
    );
    let twice = request(json!({"tools": []})).to_string().replacen('{', r#"{"to\u006fls":[],"#, 1);
    let twice = Reply::to(proxy.request(Method::POST, MESSAGES).body(twice)).await;
    assert_has!(twice.refusal(400, "invalid_request"), "duplicate field `tools`");
    assert!(host.model.received().is_empty());

    let allowed = json!({"model": "anthropic/scripted", "tools": [{"type": "bash_20250124", "name": "bash"}]});
    proxy.post(MESSAGES, request(allowed.clone())).await.ok();
    assert_eq!(*host.model.last_body(), request(json!({"tools": allowed["tools"]})));
}

#[tokio::test]
async fn a_providers_error_keeps_its_status_and_loses_the_key() {
    let host = Host::start(Format::Anthropic).await;
    let (_running, token) = hold_turn(&host, "s").await;
    let message = user(script([say("").failing([Fault::status(529, &format!("{KEY} is busy"))])]));
    let reply = internal(&host, &token).await.post(MESSAGES, request(json!({"messages": [message]}))).await;
    assert_has!(reply.refusal(529, "provider_unavailable"), "[redacted] is busy");
}

#[tokio::test]
async fn a_stream_that_is_open_when_the_turn_ends_is_cut() {
    for format in FORMATS {
        let host = Host::start(format).await;
        let (running, token) = hold_turn(&host, "s").await;
        let body = request(
            json!({"stream": true, "messages": [user(script([say("a b").failing([Fault::Stall(Place::MidText)])]))]}),
        );
        let open = internal(&host, &token).await.request(Method::POST, MESSAGES).json(&body).send().await.unwrap();
        host.cancel(&running.turn).await.ok();
        assert_has!(open.text().await.unwrap(), "authentication_error");
    }
}

#[tokio::test]
async fn each_kind_of_token_works_only_on_its_own_side() {
    let host = Host::start(Format::Anthropic).await;
    let (_running, token) = hold_turn(&host, "s").await;
    host.with_token(&token).get("/v1/models").await.refusal(401, "invalid_api_key");
    host.post(MESSAGES, request(json!({}))).await.refusal(404, "not_found");
    for wrong in [ADMIN_TOKEN, "", &format!("{token}0")] {
        let inside = internal(&host, wrong).await;
        inside.post(MESSAGES, request(json!({}))).await.refusal(401, "invalid_api_key");
        assert_eq!(inside.post("/internal/ipc", json!({"action": "turn_end"})).await.status, 401);
    }
}

#[tokio::test]
async fn ipc_is_strict_and_repeating_a_call_acts_once() {
    let host = Host::start(Format::Anthropic).await;
    let (running, token) = hold_turn(&host, "s").await;
    let inside = internal(&host, &token).await;
    let ipc = async |request: Value| {
        serde_json::from_str::<Value>(&inside.post("/internal/ipc", request).await.body).unwrap()
    };
    let llm_call = |round: u32| json!({"action": "llm_call", "round": round, "system": "", "tools": []});
    let approve =
        |round: u32| json!({"_msgId": "mine", "action": "sandbox_approve", "call": {"round": round, "index": 0}});
    host.model.take_received();

    assert_eq!(ipc(llm_call(0)).await["calls"][0]["name"], "bash");
    assert_eq!(ipc(approve(1)).await, json!({"approved": false, "ok": true, "_msgId": "mine"}));
    assert_has!(ipc(approve(7)).await["error"], "no such tool call");
    assert_has!(ipc(llm_call(7)).await["error"], "does not come next");
    assert_has!(ipc(json!({"action": "turn_end", "userId": "ada"})).await["error"], "unknown field `userId`");
    assert!(host.model.received().is_empty());

    assert_eq!(ipc(json!({"action": "turn_end"})).await["ok"], true);
    assert_has!(running.finish().await.failure("sandbox_lost"), "before the model had answered");
}

#[tokio::test]
async fn while_a_model_is_silent_the_client_gets_comments_and_an_ipc_caller_heartbeats() {
    let host = Host::start(Format::OpenAi).await;
    let silent = say("never said").failing([Fault::Stall(Place::Start)]);
    let mut running = host.start("s", [bash("echo $ANTHROPIC_API_KEY > token"), silent], r#""phase":"end""#).await;
    let inside = internal(&host, host.workspace_file("token").await.trim()).await;
    eventually("the model is called", async || (host.model.received().len() == 2).then_some(())).await;
    let again = json!({"_msgId": "7", "action": "llm_call", "round": 1, "system": "", "tools": []});
    let call = inside.request(Method::POST, "/internal/ipc").json(&again).send().await.unwrap();
    running.until(": keep-alive\n\n").await;
    host.cancel(&running.turn).await.ok();

    let lines: Vec<Value> =
        call.text().await.unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        (&lines[0]["_heartbeat"], &lines[0]["_msgId"], &lines[1]["ok"]),
        (&json!(true), &json!("7"), &json!(false))
    );
    assert_eq!(host.model.received().len(), 2);
}
