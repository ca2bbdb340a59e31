//! Assembles a reply from Chat Completions chunks.

use ax_protocol::{Block, Stop, Usage};
use serde_json::{Map, Value};

use super::calls::Calls;
use crate::{
    CallError, Event,
    attempt::{Decode, Progress, parse_event},
};

/// In a thinking block: each tool call's `extra_content`, in the calls' order. The block's other fields
/// belong to the assistant message itself.
pub(super) const CALL_EXTRAS: &str = "tool_calls.extra_content";

#[derive(Default)]
pub(crate) struct Decoder {
    text: String,
    calls: Calls,
    /// DeepSeek and others want this back with the tool calls that it led to.
    reasoning_content: String,
    /// OpenRouter's form of signed thinking.
    reasoning_details: Vec<Value>,
    stop: Option<Stop>,
    ended: bool,
    usage: Usage,
}

impl Decode for Decoder {
    fn feed(&mut self, data: &str, events: &mut Vec<Event>) -> Result<Progress, CallError> {
        if data.trim() == "[DONE]" {
            self.ended = true;
            return Ok(Progress::Ended);
        }
        let chunk = parse_event(data)?;
        if !chunk["error"].is_null() {
            return Err(CallError::from_event(&chunk));
        }
        if chunk["usage"].is_object() {
            self.usage = usage(&chunk["usage"]);
        }
        let choice = &chunk["choices"][0];
        self.grow(&choice["delta"], events);
        self.stop = match choice["finish_reason"].as_str().unwrap_or_default() {
            "" => self.stop,
            "error" | "insufficient_system_resource" => {
                return Err(CallError::broken("it ended its stream with an error"));
            }
            "length" => Some(Stop::Length),
            "content_filter" => Some(Stop::Refusal),
            _ => Some(Stop::Done),
        };
        Ok(Progress::More)
    }

    fn usage(&self) -> Usage {
        self.usage
    }

    fn finish(self: Box<Self>) -> Option<(Vec<Block>, Stop)> {
        // Some servers give no finish reason. Their `[DONE]` is believed unless it interrupts a call.
        let stop = self.stop.or((self.ended && self.calls.are_whole()).then_some(Stop::Done))?;
        let (calls, extras) = self.calls.finish();
        let mut thinking = Map::new();
        if !self.reasoning_content.is_empty() && !calls.is_empty() {
            thinking.insert("reasoning_content".into(), self.reasoning_content.into());
        }
        if !self.reasoning_details.is_empty() {
            thinking.insert("reasoning_details".into(), self.reasoning_details.into());
        }
        if extras.iter().any(|extra| !extra.is_null()) {
            thinking.insert(CALL_EXTRAS.into(), extras.into());
        }
        let thinking = (!thinking.is_empty()).then(|| Block::Thinking(thinking.into()));
        let text = (!self.text.is_empty()).then_some(Block::Text(self.text));
        Some((thinking.into_iter().chain(text).chain(calls.into_iter().map(Block::ToolCall)).collect(), stop))
    }
}

impl Decoder {
    fn grow(&mut self, delta: &Value, events: &mut Vec<Event>) {
        let text = |field: &str| delta[field].as_str().filter(|text| !text.is_empty());
        self.reasoning_content.push_str(text("reasoning_content").unwrap_or_default());
        events.extend(text("reasoning_content").or(text("reasoning")).map(|piece| Event::Thinking(piece.to_owned())));
        if let Some(piece) = text("content").or(text("refusal")) {
            self.text.push_str(piece);
            events.push(Event::Text(piece.to_owned()));
        }
        for detail in delta["reasoning_details"].as_array().into_iter().flatten() {
            self.add_detail(detail);
        }
        for fragment in delta["tool_calls"].as_array().into_iter().flatten() {
            self.calls.add(fragment);
        }
    }

    /// Readable details arrive in pieces under one index; encrypted ones arrive whole.
    fn add_detail(&mut self, detail: &Value) {
        let continues = |last: &&mut Value| {
            last["type"] == detail["type"]
                && last["index"] == detail["index"]
                && detail["type"] != "reasoning.encrypted"
        };
        let (Some(Value::Object(last)), Value::Object(fields)) =
            (self.reasoning_details.last_mut().filter(continues), detail)
        else {
            return self.reasoning_details.push(detail.clone());
        };
        for (name, value) in fields {
            match (last.get_mut(name), value) {
                (Some(Value::String(text)), Value::String(piece)) if name == "text" || name == "summary" => {
                    text.push_str(piece)
                }
                _ if value.is_null() || value == "" => {}
                _ => drop(last.insert(name.clone(), value.clone())),
            }
        }
    }
}

fn usage(usage: &Value) -> Usage {
    let count = |value: &Value| value.as_u64().unwrap_or_default();
    let details = &usage["prompt_tokens_details"];
    let (cache_read, cache_write) = (count(&details["cached_tokens"]), count(&details["cache_write_tokens"]));
    let input = count(&usage["prompt_tokens"]).saturating_sub(cache_read).saturating_sub(cache_write);
    Usage { input, cache_read, cache_write, output: count(&usage["completion_tokens"]) }
}
