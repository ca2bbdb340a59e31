//! Assembles a reply from the Messages API's events.

use std::collections::BTreeMap;

use ax_protocol::{Block, Stop, ToolCall, Usage};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    CallError, Event,
    attempt::{Decode, Progress},
    parse_arguments,
};

/// A `usage` object. Each count that is present replaces the one before it.
#[derive(Debug, Default, Deserialize)]
pub struct WireUsage {
    input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    output_tokens: Option<u64>,
}

impl WireUsage {
    pub fn update(&self, usage: &mut Usage) {
        usage.input = self.input_tokens.unwrap_or(usage.input);
        usage.cache_read = self.cache_read_input_tokens.unwrap_or(usage.cache_read);
        usage.cache_write = self.cache_creation_input_tokens.unwrap_or(usage.cache_write);
        usage.output = self.output_tokens.unwrap_or(usage.output);
    }
}

pub fn wire_usage(usage: Usage) -> Value {
    json!({
        "input_tokens": usage.input,
        "cache_read_input_tokens": usage.cache_read,
        "cache_creation_input_tokens": usage.cache_write,
        "output_tokens": usage.output,
    })
}

#[derive(Default)]
pub(crate) struct Decoder {
    blocks: BTreeMap<u64, Partial>,
    stop: Option<Stop>,
    ended: bool,
    usage: Usage,
}

struct Partial {
    block: Value,
    arguments: String,
}

impl Decode for Decoder {
    fn feed(&mut self, data: &str, events: &mut Vec<Event>) -> Result<Progress, CallError> {
        let mut event: Value = crate::attempt::parse_event(data)?;
        let index = event["index"].as_u64().unwrap_or_default();
        match event["type"].as_str().unwrap_or_default() {
            "message_start" => self.count(&event["message"]["usage"]),
            "content_block_start" if event["content_block"].is_object() => {
                let block = event["content_block"].take();
                events.extend(block["text"].as_str().map(|text| Event::Text(text.to_owned())));
                self.blocks.insert(index, Partial { block, arguments: String::new() });
            }
            "content_block_delta" => {
                let partial =
                    self.blocks.get_mut(&index).ok_or_else(|| CallError::broken("it sent a delta for no block"))?;
                events.extend(partial.grow(&event["delta"]));
            }
            "message_delta" => {
                self.count(&event["usage"]);
                self.stop = event["delta"]["stop_reason"].as_str().map(stop).or(self.stop);
            }
            "message_stop" => {
                self.ended = true;
                return Ok(Progress::Ended);
            }
            "error" => return Err(CallError::from_event(&event)),
            // `ping`, and whatever is added later.
            _ => {}
        }
        Ok(Progress::More)
    }

    fn usage(&self) -> Usage {
        self.usage
    }

    fn finish(self: Box<Self>) -> Option<(Vec<Block>, Stop)> {
        let blocks: Vec<Block> = self.blocks.into_values().filter_map(Partial::finish).collect();
        let stop = self.stop.or((self.ended && Block::calls_in(&blocks).next().is_none()).then_some(Stop::Done))?;
        Some((blocks, stop))
    }
}

impl Decoder {
    fn count(&mut self, usage: &Value) {
        WireUsage::deserialize(usage).unwrap_or_default().update(&mut self.usage);
    }
}

impl Partial {
    fn grow(&mut self, delta: &Value) -> Option<Event> {
        let mut append = |field: &str| {
            let piece = delta[field].as_str()?;
            match &mut self.block[field] {
                Value::String(text) => text.push_str(piece),
                other => *other = piece.into(),
            }
            Some(piece.to_owned())
        };
        match delta["type"].as_str()? {
            "text_delta" => return append("text").map(Event::Text),
            "thinking_delta" => return append("thinking").map(Event::Thinking),
            "signature_delta" => drop(append("signature")),
            "input_json_delta" => self.arguments.push_str(delta["partial_json"].as_str()?),
            _ => {}
        }
        None
    }

    fn finish(self) -> Option<Block> {
        let text = |field: &str| self.block[field].as_str().unwrap_or_default().to_owned();
        match self.block["type"].as_str()? {
            "text" => Some(Block::Text(text("text"))),
            "tool_use" => {
                let whole = self.block.get("input").filter(|_| self.arguments.is_empty()).cloned();
                let input = whole.unwrap_or_else(|| parse_arguments(&self.arguments));
                Some(Block::ToolCall(ToolCall { id: text("id"), name: text("name"), input }))
            }
            // Without its signature, thinking can't be sent back.
            "thinking" if text("signature").is_empty() => None,
            "thinking" | "redacted_thinking" => Some(Block::Thinking(self.block)),
            _ => None,
        }
    }
}

fn stop(reason: &str) -> Stop {
    match reason {
        "max_tokens" | "model_context_window_exceeded" => Stop::Length,
        "refusal" => Stop::Refusal,
        _ => Stop::Done,
    }
}
