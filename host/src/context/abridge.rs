//! A round that is too long to be shown. Were it left out, the request would be the last thing that the model
//! reads, and the model would make the same calls again.

use ax_protocol::{Block, Message, ToolCall};
use serde_json::Value;

const MAX_CALLS: usize = 3;
/// Shared among the calls, for each argument and for the result.
const BYTES: usize = 150;

/// `messages` are a reply and the results of its calls. The summary has what this leaves out.
pub(super) fn round<'a>(mut messages: impl Iterator<Item = &'a Message>) -> Vec<Message> {
    let Some(Message::Assistant { blocks, .. }) = messages.next() else { return Vec::new() };
    let mut calls: Vec<ToolCall> = Block::calls_in(blocks).cloned().collect();
    calls.drain(..calls.len().saturating_sub(MAX_CALLS));
    let share = BYTES / calls.len().max(1);
    let results = messages.filter_map(|message| match message {
        Message::Tool(result) if calls.iter().any(|call| call.id == result.call_id) => {
            let mut result = result.clone();
            result.output.text = shortened(&result.output.text, share).unwrap_or(result.output.text);
            Some(Message::Tool(result))
        }
        _ => None,
    });
    let results: Vec<Message> = results.collect();
    for call in &mut calls {
        match &mut call.input {
            Value::Object(arguments) => arguments.values_mut().for_each(|value| shorten(value, share)),
            unusable => shorten(unusable, share),
        }
    }
    let reply = Message::Assistant { model: None, blocks: calls.into_iter().map(Block::ToolCall).collect() };
    [reply].into_iter().chain(results).collect()
}

fn shorten(value: &mut Value, bytes: usize) {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    if let Some(short) = shortened(&text, bytes) {
        *value = short.into();
    }
}

fn shortened(text: &str, bytes: usize) -> Option<String> {
    (text.len() > bytes).then(|| format!("{}[… see the summary]", &text[..text.floor_char_boundary(bytes)]))
}
