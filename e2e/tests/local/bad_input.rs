//! Requests that are wrong, and requests that are only unusual.

use ax_e2e::{
    assert_has,
    client::{Reply, assistant, user},
    local::{Host, agent},
    model::Format,
    scenarios,
};
use reqwest::Method;
use serde_json::{Value, json};

#[tokio::test]
async fn bad_requests_are_refused_and_lose_nothing() {
    scenarios::bad_requests_are_refused_and_lose_nothing(&*Host::start(Format::OpenAi).await).await;
}

#[tokio::test]
async fn a_malformed_request_names_the_field_and_stores_nothing() {
    let host = Host::start(Format::OpenAi).await;
    let image = |url: &str| json!([user(json!([{"type": "image_url", "image_url": {"url": url}}]))]);
    for (body, cause) in [
        (json!({}), "missing field `messages`"),
        (json!({"messages": "hi"}), "messages: invalid type"),
        (json!({"messages": []}), "messages: the last message must have the role `user`"),
        (json!({"messages": [user("hi"), assistant("hello")]}), "the last message must have the role `user`"),
        (json!({"messages": [{"role": "usr", "content": "hi"}]}), "messages[0].role: unknown variant `usr`"),
        (json!({"messages": [user(" ")]}), "messages[0].content: is empty"),
        (json!({"messages": [user(7)]}), "messages[0].content: must be a string or a list"),
        (json!({"messages": [user(json!([{"type": "input_audio"}]))]}), "content[0]: a part's type must be"),
        (json!({"messages": image(&host.model.url)}), "send the image itself"),
        (json!({"messages": image("data:image/png;base64,!")}), "not valid base64"),
        (json!({"messages": image("data:image/svg+xml;base64,PHN2Zy8+")}), "PNG, JPEG, GIF or WebP"),
        (json!({"messages": [user("hi")], "stream": "yes"}), "stream: invalid type"),
        (json!({"messages": [user("hi")], "session_id": "../x"}), "session_id: must be"),
        (json!({"messages": [user("hi")], "tool_choice": "required"}), "tool_choice"),
        (json!({"messages": [user("hi")], "n": 2}), "n: "),
    ] {
        assert_has!(host.chat(body).await.refusal(400, "invalid_request"), cause);
    }
    assert_has!(
        host.chat(json!({"messages": [user(vec![0; 1_000_001])]})).await.refusal(413, "request_too_large"),
        "JSON values"
    );
    host.get("/v1/chat/completions").await.refusal(405, "method_not_allowed");
    host.get("/v1/chat/sessions/%00").await.refusal(404, "not_found");
    assert_has!(host.get("/v1/chat/sessions?limit=many").await.refusal(400, "invalid_request"), "limit");
    assert_eq!(host.get("/v1/chat/sessions").await.ok()["sessions"], json!([]));
}

#[tokio::test]
async fn unknown_fields_client_tools_a_bom_and_odd_characters_are_accepted() {
    let host = Host::start(Format::OpenAi).await;
    let text = "'); DROP TABLE turns; -- \0 $1 \u{202e}";
    let tools = json!([{"type": "function", "function": {"name": "theirs"}}]);
    let body = json!({
        "model": "Main",
        "session_id": "s",
        "messages": [user(text)],
        "tools": tools,
        "stream": null,
        "novel": 1,
    });
    assert_eq!(
        Reply::to(host.request(Method::POST, "/v1/chat/completions").body(format!("\u{feff}{body}\r\n"))).await.text(),
        "ok"
    );
    assert!(!host.model.last_body().to_string().contains("theirs"));
    assert_eq!(host.history("s").await["messages"][0]["content"], text);
}

#[tokio::test]
async fn a_body_of_unknown_length_is_refused_at_the_limit() {
    let host =
        Host::with(&[agent("main", &["openai/scripted"], Value::Null)], &[("AX_MAX_BODY_BYTES", "100000")]).await;
    let chunks = futures::stream::iter((0..200).map(|_| Ok::<_, std::io::Error>(vec![b' '; 1000])));
    let reply =
        Reply::to(host.request(Method::POST, "/v1/chat/completions").body(reqwest::Body::wrap_stream(chunks))).await;
    assert_has!(reply.refusal(413, "request_too_large"), "100000 bytes");
}
