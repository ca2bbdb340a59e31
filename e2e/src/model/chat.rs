//! OpenAI's Chat Completions API, streamed.

use serde_json::{Value, json};

use super::{
    CACHED_TOKENS, OUTPUT_TOKENS, Place, Step,
    script::{Piece, argument_pieces, text_pieces},
    strict::{Conversation, Entry, ensure},
};

pub(super) const DONE: &str = "data: [DONE]\n\n";
const MESSAGE_FIELDS: [&str; 5] = ["role", "content", "tool_calls", "tool_call_id", "reasoning_content"];

pub(super) fn read(body: &Value) -> Result<Conversation, String> {
    let string = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    ensure(body["stream"] == true, "this server only streams")?;
    ensure(body["tools"] != json!([]), "tools: [] is too short")?;
    let reasons_with_tools = body["tools"].is_array() && body["reasoning_effort"] != "none";
    let refusal = "Function tools with reasoning_effort are not supported in /v1/chat/completions";
    ensure(!(reasons_with_tools && string(&body["model"]).starts_with("gpt-5.6")), refusal)?;
    let tools = list(&body["tools"]).iter().map(|tool| string(&tool["function"]["name"])).collect();
    let mut conversation = Conversation { model: string(&body["model"]), tools, ..Conversation::default() };
    for message in body["messages"].as_array().ok_or("messages: is required")? {
        let known =
            message.as_object().is_some_and(|fields| fields.keys().all(|field| MESSAGE_FIELDS.contains(&&**field)));
        ensure(known, "messages: a property is unsupported")?;
        let content = &message["content"];
        let text = string(if content.is_array() { &content[0]["text"] } else { content });
        let calls = list(&message["tool_calls"]);
        ensure(
            !text.trim().is_empty() || content.is_array() || !calls.is_empty(),
            "messages: content must not be empty",
        )?;
        for call in &calls {
            let arguments = serde_json::from_str::<Value>(&string(&call["function"]["arguments"]));
            ensure(
                arguments.is_ok_and(|arguments| arguments.is_object()),
                "tool_calls: arguments must be a JSON object",
            )?;
        }
        match message["role"].as_str() {
            Some("system") => conversation.system = text,
            Some("user") => conversation.entries.push(Entry::User(text)),
            Some("tool") => conversation.entries.push(Entry::Result { id: string(&message["tool_call_id"]), text }),
            Some("assistant") => {
                let calls = calls.iter().map(|call| (string(&call["id"]), string(&call["function"]["name"])));
                conversation.entries.push(Entry::Assistant { calls: calls.collect() });
            }
            other => return Err(format!("unexpected role {other:?}")),
        }
    }
    Ok(conversation)
}

pub(super) fn stream(step: &Step, body: &Value, tokens: u64) -> Vec<Piece> {
    let chunk = |choices: Value, usage: Value| {
        let chunk = json!({
            "id": "chatcmpl-scripted",
            "object": "chat.completion.chunk",
            "model": body["model"],
            "choices": choices,
            "usage": usage,
        });
        format!("data: {chunk}\n\n")
    };
    let delta = |delta: Value| chunk(json!([{"index": 0, "delta": delta, "finish_reason": null}]), Value::Null);
    let mut pieces = vec![Piece::Mark(Place::Start), Piece::Event(": processing\n\n".into())];
    pieces.push(Piece::Event(delta(json!({"role": "assistant", "content": "", "reasoning_content": step.thinking}))));
    pieces.extend(text_pieces(&step.text, |text| delta(json!({"content": text}))));
    for (index, (name, arguments)) in step.calls.iter().enumerate() {
        let fragment = |mut fragment: Value| {
            if !step.unlabelled {
                fragment["index"] = index.into();
            }
            delta(json!({"tool_calls": [fragment]}))
        };
        let mut first = json!({"type": "function", "function": {"name": name, "arguments": ""}});
        if !step.unlabelled {
            // Some servers number their calls afresh in each reply.
            first["id"] = format!("call_{index}").into();
        }
        pieces.push(Piece::Event(fragment(first)));
        pieces.extend(argument_pieces(arguments, |json| fragment(json!({"function": {"arguments": json}}))));
    }
    let reason = match step {
        Step { out_of_tokens: true, .. } => "length",
        _ if step.calls.is_empty() => "stop",
        _ => "tool_calls",
    };
    pieces.push(Piece::Event(chunk(json!([{"index": 0, "delta": {}, "finish_reason": reason}]), Value::Null)));
    if body["stream_options"]["include_usage"] == true {
        let details = json!({"cached_tokens": CACHED_TOKENS});
        let usage = json!({
            "prompt_tokens": tokens + CACHED_TOKENS,
            "completion_tokens": OUTPUT_TOKENS,
            "prompt_tokens_details": details,
        });
        pieces.push(Piece::Event(chunk(json!([]), usage)));
    }
    pieces.push(Piece::Event(DONE.into()));
    pieces
}
