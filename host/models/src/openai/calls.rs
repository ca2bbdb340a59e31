//! Joins the fragments of streamed tool calls. Servers leave out the index or the id, or repeat either.

use ax_protocol::ToolCall;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::parse_arguments;

#[derive(Default)]
pub(super) struct Calls(Vec<Partial>);

#[derive(Default)]
struct Partial {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
    /// Where Gemini puts the signature of the thinking that led to the call.
    extra: Value,
}

impl Partial {
    fn is_whole(&self) -> bool {
        serde_json::from_str::<IgnoredAny>(&self.arguments).is_ok()
    }

    /// Whether `next`, which seems to go on from this call, really starts another.
    fn is_followed_by(&self, next: &Self) -> bool {
        if next.name.is_empty() || self.name.is_empty() {
            return false;
        }
        let other_id = !next.id.is_empty() && !self.id.is_empty() && next.id != self.id;
        let other_name = next.index.is_none() && next.name != self.name;
        let may_start = (next.index.is_none() && next.id.is_empty()) || next.arguments.trim_start().starts_with('{');
        other_id || other_name || (may_start && self.is_whole())
    }

    fn extend(&mut self, next: Self) {
        if self.id.is_empty() {
            self.id = next.id;
        }
        if self.name != next.name {
            self.name.push_str(&next.name);
        }
        if self.extra.is_null() {
            self.extra = next.extra;
        }
        self.arguments.push_str(&next.arguments);
    }
}

impl Calls {
    pub(super) fn add(&mut self, fragment: &Value) {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let next = Partial {
            index: fragment["index"].as_u64(),
            id: text(&fragment["id"]),
            name: text(&fragment["function"]["name"]),
            arguments: match &fragment["function"]["arguments"] {
                object @ Value::Object(_) => object.to_string(),
                other => text(other),
            },
            extra: fragment["extra_content"].clone(),
        };
        let place = match next.index {
            Some(_) => self.0.iter().rposition(|call| call.index == next.index),
            None => self
                .0
                .iter()
                .rposition(|call| !next.id.is_empty() && call.id == next.id)
                .or(self.0.len().checked_sub(1)),
        };
        match place.map(|place| &mut self.0[place]) {
            Some(call) if !call.is_followed_by(&next) => call.extend(next),
            _ => self.0.push(next),
        }
    }

    pub(super) fn are_whole(&self) -> bool {
        self.0.iter().all(Partial::is_whole)
    }

    /// Each call with its `extra_content`. Ids are made unique within the reply.
    pub(super) fn finish(self) -> (Vec<ToolCall>, Vec<Value>) {
        let mut ids = std::collections::HashSet::new();
        let finish = |(number, call): (usize, Partial)| {
            let id =
                if !call.id.is_empty() && ids.insert(call.id.clone()) { call.id } else { format!("call_ax{number}") };
            (ToolCall { id, name: call.name, input: parse_arguments(&call.arguments) }, call.extra)
        };
        self.0.into_iter().enumerate().map(finish).unzip()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Each fragment is index, id, name and arguments.
    fn join(fragments: Value) -> Value {
        let mut calls = Calls::default();
        for f in fragments.as_array().unwrap() {
            calls.add(&json!({"index": f[0], "id": f[1], "function": {"name": f[2], "arguments": f[3]}}));
        }
        calls.finish().0.into_iter().map(|call| json!([call.name, call.input])).collect()
    }

    #[test]
    fn two_calls_are_told_apart_however_the_server_labels_their_fragments() {
        let (a, b) = (r#"{"n":1}"#, r#"{"n":2}"#);
        for fragments in [
            json!([[0, "x", "f", ""], [1, "y", "f", r#"{"n""#], [0, null, null, a], [1, null, null, ":2}"]]),
            json!([[null, "x", "f", r#"{"n""#], [null, null, null, ":1}"], [null, "y", "f", ""], [null, "y", null, b]]),
            json!([[0, null, "f", a], [1, null, "f", b]]),
            json!([[0, "x", "f", a], [0, "y", "f", b]]),
            json!([[0, "", "f", a], [0, "", "f", b]]),
            json!([[null, null, "f", a], [null, null, "f", ""], [null, null, null, b]]),
            json!([[0, "x", "f", r#"{"n":"#], [0, "x", "f", "1}"], [0, "x", "f", ""], [1, "x", "f", {"n": 2}]]),
        ] {
            assert_eq!(join(fragments.clone()), json!([["f", {"n": 1}], ["f", {"n": 2}]]), "{fragments}");
        }
    }

    #[test]
    fn empty_arguments_are_an_empty_object() {
        assert_eq!(join(json!([[0, "x", "f", ""]])), json!([["f", {}]]));
    }
}
