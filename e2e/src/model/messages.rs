//! Anthropic's Messages API.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use super::{
    CACHED_TOKENS, OUTPUT_TOKENS, Place, Step,
    script::{Piece, argument_pieces, text_pieces},
    strict::{Conversation, Entry, ensure},
};

fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn blocks(content: &Value) -> Vec<Value> {
    content.as_str().map_or_else(
        || content.as_array().cloned().unwrap_or_default(),
        |text| vec![json!({"type": "text", "text": text})],
    )
}

fn text(content: &Value) -> String {
    blocks(content).iter().filter_map(|block| block["text"].as_str()).collect()
}

/// As with the newest real models, a signature holds only for the same model and system prompt.
fn signature(thinking: &str, conversation: &Conversation) -> String {
    let mut hasher = DefaultHasher::new();
    (thinking, &conversation.model, &conversation.system).hash(&mut hasher);
    format!("{:x}", hasher.finish())
}

pub(super) fn read(body: &Value) -> Result<Conversation, String> {
    ensure(body["max_tokens"].is_u64(), "max_tokens: Field required")?;
    let tools = body["tools"].as_array().into_iter().flatten().map(|tool| string(&tool["name"])).collect();
    let mut conversation =
        Conversation { model: string(&body["model"]), system: text(&body["system"]), tools, ..Conversation::default() };
    let mut marks = 0;
    for message in body["messages"].as_array().ok_or("messages: Field required")? {
        let content = blocks(&message["content"]);
        ensure(!content.is_empty(), "messages: content must not be empty")?;
        let (mut said, mut calls) = (None, Vec::new());
        for block in &content {
            marks += usize::from(block.get("cache_control").is_some());
            match (message["role"].as_str(), block["type"].as_str()) {
                (_, Some("text")) => {
                    ensure(
                        !string(&block["text"]).trim().is_empty(),
                        "text content blocks must contain non-whitespace text",
                    )?;
                    said.get_or_insert(string(&block["text"]));
                }
                (Some("user"), Some("image")) => drop(said.get_or_insert_default()),
                (Some("user"), Some("tool_result")) => {
                    ensure(said.is_none(), "tool_result blocks must come first")?;
                    conversation
                        .entries
                        .push(Entry::Result { id: string(&block["tool_use_id"]), text: text(&block["content"]) });
                }
                (Some("assistant"), Some("tool_use")) => {
                    ensure(block["input"].is_object(), "tool_use.input: Input should be a valid dictionary")?;
                    calls.push((string(&block["id"]), string(&block["name"])));
                }
                (Some("assistant"), Some("thinking")) => {
                    let intact = block["signature"] == signature(&string(&block["thinking"]), &conversation);
                    let binds = conversation.model.contains("binding");
                    let droppable =
                        binds && body["thinking"]["block_binding"]["prefix_mismatch_behavior"] == "drop_block";
                    let remedy = if binds { ". Set `prefix_mismatch_behavior` to \"drop_block\"." } else { "" };
                    ensure(intact || droppable, &format!("Invalid `signature` in `thinking` block{remedy}"))?;
                }
                other => return Err(format!("unexpected block {other:?}")),
            }
        }
        let is_assistant = message["role"] == "assistant";
        conversation.entries.extend(if is_assistant {
            Some(Entry::Assistant { calls })
        } else {
            said.map(Entry::User)
        });
    }
    ensure(marks <= 4, "at most 4 blocks may have cache_control")?;
    Ok(conversation)
}

pub(super) fn event(data: Value) -> String {
    format!("event: {}\ndata: {data}\n\n", string(&data["type"]))
}

fn message(conversation: &Conversation, content: Vec<Value>, stop_reason: Option<&str>, output_tokens: u64) -> Value {
    let usage = json!({
        "input_tokens": conversation.tokens, "cache_read_input_tokens": CACHED_TOKENS, "output_tokens": output_tokens,
    });
    json!({
        "id": "msg_scripted", "type": "message", "role": "assistant", "model": conversation.model,
        "content": content, "stop_reason": stop_reason, "stop_sequence": null, "usage": usage,
    })
}

fn stop_reason(step: &Step) -> &'static str {
    match step {
        Step { out_of_tokens: true, .. } => "max_tokens",
        _ if step.calls.is_empty() => "end_turn",
        _ => "tool_use",
    }
}

fn tool_use(name: &str, input: Value) -> Value {
    json!({"type": "tool_use", "id": format!("toolu_{:016x}", rand::random::<u64>()), "name": name, "input": input})
}

pub(super) fn whole(step: &Step, conversation: &Conversation) -> Value {
    let text = (!step.text.is_empty()).then(|| json!({"type": "text", "text": step.text}));
    let calls = step.calls.iter().map(|(name, arguments)| tool_use(name, serde_json::from_str(arguments).unwrap()));
    message(conversation, text.into_iter().chain(calls).collect(), Some(stop_reason(step)), OUTPUT_TOKENS)
}

pub(super) fn stream(step: &Step, conversation: &Conversation) -> Vec<Piece> {
    let delta = |index: usize, kind: &str, field: &str, text: &str| {
        event(json!({"type": "content_block_delta", "index": index, "delta": {"type": kind, field: text}}))
    };
    let mut blocks: Vec<(Value, Vec<Piece>)> = Vec::new();
    if !step.thinking.is_empty() {
        let signature = signature(&step.thinking, conversation);
        let deltas = [
            delta(0, "thinking_delta", "thinking", &step.thinking),
            delta(0, "signature_delta", "signature", &signature),
        ];
        blocks.push((json!({"type": "thinking", "thinking": ""}), deltas.map(Piece::Event).into()));
    }
    // The real API too sometimes opens a text block and leaves it empty.
    let index = blocks.len();
    blocks.push((
        json!({"type": "text", "text": ""}),
        text_pieces(&step.text, |text| delta(index, "text_delta", "text", text)),
    ));
    for (name, arguments) in &step.calls {
        let index = blocks.len();
        let deltas = argument_pieces(arguments, |json| delta(index, "input_json_delta", "partial_json", json));
        blocks.push((tool_use(name, json!({})), deltas.into()));
    }
    let data = |data: Value| Piece::Event(event(data));
    let start = json!({"type": "message_start", "message": message(conversation, Vec::new(), None, 1)});
    let mut pieces = vec![Piece::Mark(Place::Start), data(start), data(json!({"type": "ping"}))];
    for (index, (block, deltas)) in blocks.into_iter().enumerate() {
        pieces.push(data(json!({"type": "content_block_start", "index": index, "content_block": block})));
        pieces.extend(deltas);
        pieces.push(data(json!({"type": "content_block_stop", "index": index})));
    }
    let ending = json!({
        "type": "message_delta",
        "delta": {"stop_reason": stop_reason(step)},
        "usage": {"output_tokens": OUTPUT_TOKENS},
    });
    pieces.extend([data(ending), data(json!({"type": "message_stop"}))]);
    pieces
}
