//! Serves a Messages API call with a model that speaks Chat Completions, by way of the neutral types.

use ax_models::{Event, Request, ToolChoice, Tuning, anthropic};
use ax_protocol::{
    Block, Code, Failure, Image, Message, Part, Reply, Stop, ToolCall, ToolOutput, ToolResult, Usage, tools::Definition,
};
use axum::{
    Json,
    response::{IntoResponse, Response},
};
use futures::{StreamExt, stream};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Call, LlmProxy, error_body, event, event_stream};
use crate::{http, random};

#[derive(Deserialize)]
struct Body {
    #[serde(default)]
    system: Value,
    messages: Vec<WireMessage>,
    tools: Option<Vec<Definition>>,
    #[serde(default)]
    tool_choice: Value,
    max_tokens: Option<u32>,
    temperature: Option<f64>,
    top_p: Option<f64>,
    stop_sequences: Option<Vec<String>>,
    stream: Option<bool>,
}

#[derive(Deserialize)]
struct WireMessage {
    role: String,
    content: Value,
}

impl LlmProxy {
    pub(super) async fn translate(&self, call: Call<'_>) -> Result<Response, Failure> {
        let mut tab = call.tab;
        let request = http::parse_json(&call.body.for_model(&call.model.name)).and_then(request);
        let request = request.inspect_err(|_| tab.usage = Usage::default())?;
        let (models, chain, turn, streamed) = (self.models.clone(), [call.model.clone()], call.turn, request.streamed);
        let mut events = Box::pin(async_stream::stream! {
            let mut events = std::pin::pin!(models.stream(&chain, &request));
            let cut = |ended: Failure| Some(Event::Done(Err(ended)));
            while let Some(event) = turn.while_running(events.next()).await.unwrap_or_else(cut) {
                tab.follow(&event);
                let is_last = matches!(event, Event::Done(_));
                if is_last || matches!(event, Event::Text(_)) {
                    yield event;
                }
                if is_last {
                    break;
                }
            }
        });
        let empty =
            Reply { model: call.model.name.clone(), blocks: Vec::new(), stop: Stop::Done, usage: Usage::default() };
        match events.next().await {
            Some(Event::Done(Err(failure))) => Err(failure),
            Some(Event::Done(Ok(reply))) if !streamed => {
                Ok(Json(message(Reply { model: empty.model, ..reply })).into_response())
            }
            first => {
                let mut opening = message(empty);
                opening["stop_reason"] = Value::Null;
                let mut writer = EventWriter::default();
                let rest = stream::iter(first).chain(events).flat_map(move |next| stream::iter(writer.write(next)));
                let all = stream::iter([json!({"type": "message_start", "message": opening})]).chain(rest);
                Ok(event_stream(all.map(|data| event(&data))))
            }
        }
    }
}

fn request(body: Body) -> Result<Request, Failure> {
    let mut messages = Vec::new();
    for WireMessage { role, content } in &body.messages {
        match role.as_str() {
            "assistant" => messages.push(Message::Assistant { model: None, blocks: assistant_blocks(content) }),
            _ => messages.extend(user_messages(content)?),
        }
    }
    let tool_choice = match (body.tool_choice["type"].as_str(), body.tool_choice["name"].as_str()) {
        (Some("none"), _) => Some(ToolChoice::None),
        (Some("any"), _) => Some(ToolChoice::Any),
        (Some("tool"), Some(name)) => Some(ToolChoice::Named(name.to_owned())),
        _ => None,
    };
    let Body { max_tokens, temperature, top_p, .. } = body;
    Ok(Request {
        system: text(&body.system),
        postscript: String::new(),
        messages,
        tools: body.tools.unwrap_or_default(),
        effort: None,
        tuning: Tuning { max_tokens, temperature, top_p, stop: body.stop_sequences.unwrap_or_default(), tool_choice },
        streamed: body.stream.unwrap_or_default(),
    })
}

fn blocks(content: &Value) -> impl Iterator<Item = &Value> {
    content.as_array().into_iter().flatten()
}

fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn text(content: &Value) -> String {
    content
        .as_str()
        .into_iter()
        .chain(blocks(content).filter_map(|block| block["text"].as_str()))
        .collect::<Vec<_>>()
        .join("\n")
}

fn assistant_blocks(content: &Value) -> Vec<Block> {
    let calls = blocks(content).filter(|block| block["type"] == "tool_use");
    let calls = calls.map(|call| ToolCall {
        id: string(&call["id"]),
        name: string(&call["name"]),
        input: call["input"].clone(),
    });
    [Block::Text(text(content))].into_iter().chain(calls.map(Block::ToolCall)).collect()
}

/// Tool results come first. They can't hold images in the other format, so those follow as the user's.
fn user_messages(content: &Value) -> Result<Vec<Message>, Failure> {
    let (mut messages, mut parts) = (Vec::new(), Vec::from_iter(content.as_str().map(|text| Part::Text(text.into()))));
    for block in blocks(content) {
        if block["type"] != "tool_result" {
            parts.push(part(block)?);
            continue;
        }
        let output = ToolOutput { text: text(&block["content"]), is_error: block["is_error"] == true };
        messages.push(Message::Tool(ToolResult { call_id: string(&block["tool_use_id"]), output }));
        for inner in blocks(&block["content"]).filter(|inner| inner["type"] != "text") {
            parts.push(part(inner)?);
        }
    }
    messages.push(Message::User(parts));
    Ok(messages)
}

fn part(block: &Value) -> Result<Part, Failure> {
    let source = &block["source"];
    match block["type"].as_str().unwrap_or_default() {
        "text" => Ok(Part::Text(string(&block["text"]))),
        "image" => {
            Ok(Part::Image(Image { media_type: string(&source["media_type"]), base64: string(&source["data"]) }))
        }
        other => Err(Code::InvalidRequest.because(format!("a {other} block can be sent only to an Anthropic model"))),
    }
}

fn message(reply: Reply) -> Value {
    let stop_reason = stop_reason(&reply);
    let content: Vec<Value> =
        reply.blocks.into_iter().filter(|block| !matches!(block, Block::Thinking(_))).map(anthropic::block).collect();
    json!({
        "id": format!("msg_{}", random::id()),
        "type": "message",
        "role": "assistant",
        "model": reply.model,
        "content": content,
        "stop_reason": stop_reason,
        "stop_sequence": null,
        "usage": anthropic::wire_usage(reply.usage),
    })
}

fn stop_reason(reply: &Reply) -> &'static str {
    match reply.stop {
        Stop::Length => "max_tokens",
        Stop::Refusal => "refusal",
        Stop::Done if reply.calls().next().is_some() => "tool_use",
        Stop::Done => "end_turn",
    }
}

/// Text streams as it arrives. Tool calls follow whole, once the reply is known to be complete.
#[derive(Default)]
struct EventWriter {
    text_open: bool,
}

impl EventWriter {
    fn write(&mut self, event: Event) -> Vec<Value> {
        let start =
            |index: usize, block: Value| json!({"type": "content_block_start", "index": index, "content_block": block});
        let delta = |index: usize, delta: Value| json!({"type": "content_block_delta", "index": index, "delta": delta});
        let stop = |index: usize| json!({"type": "content_block_stop", "index": index});
        let mut events = Vec::new();
        match event {
            Event::Text(text) => {
                if !std::mem::replace(&mut self.text_open, true) {
                    events.push(start(0, json!({"type": "text", "text": ""})));
                }
                events.push(delta(0, json!({"type": "text_delta", "text": text})));
            }
            Event::Done(Ok(reply)) => {
                events.extend(self.text_open.then(|| stop(0)));
                for (index, call) in (usize::from(self.text_open)..).zip(reply.calls()) {
                    events
                        .push(start(index, json!({"type": "tool_use", "id": call.id, "name": call.name, "input": {}})));
                    events.push(delta(
                        index,
                        json!({"type": "input_json_delta", "partial_json": call.input.to_string()}),
                    ));
                    events.push(stop(index));
                }
                let ending = json!({"stop_reason": stop_reason(&reply), "stop_sequence": null});
                events.push(
                    json!({"type": "message_delta", "delta": ending, "usage": anthropic::wire_usage(reply.usage)}),
                );
                events.push(json!({"type": "message_stop"}));
            }
            Event::Done(Err(failure)) => events.push(error_body(&failure)),
            _ => {}
        }
        events
    }
}
