//! Makes any stored conversation one that providers accept, whatever cut it short.
//!
//! The repair of a message depends only on the messages before it, so a growing conversation keeps the
//! same prefix, and the provider's cache stays valid.

use std::collections::HashSet;

use ax_protocol::{Block, Message, Part, ToolCall, ToolOutput, ToolResult};
use serde_json::{Map, Value};

/// The strictest limits among providers.
const MAX_ID_BYTES: usize = 40;
const MAX_NAME_BYTES: usize = 64;

/// Afterwards the conversation starts with the user, no role speaks twice in a row, no block is empty,
/// each tool call has a unique id and its result next, and only `thinker`'s own thinking is left.
pub(crate) fn repair(messages: &[Message], thinker: Option<&str>) -> Vec<Message> {
    let mut repaired = Vec::with_capacity(messages.len());
    let mut ids = HashSet::new();
    for (position, message) in messages.iter().enumerate() {
        match message {
            Message::User(parts) => {
                let parts = parts.iter().filter(|part| !matches!(part, Part::Text(text) if is_blank(text)));
                push_user(&mut repaired, parts.cloned().collect());
            }
            Message::Assistant { model, blocks } => {
                let own = thinker.is_some() && model.as_deref() == thinker;
                let (blocks, results) = pair(blocks, own, &messages[position + 1..], &mut ids);
                push_assistant(&mut repaired, model, blocks);
                repaired.extend(results.into_iter().map(Message::Tool));
            }
            // Taken along with its call, if it has one.
            Message::Tool(_) => {}
        }
    }
    repaired
}

fn push_user(repaired: &mut Vec<Message>, parts: Vec<Part>) {
    match repaired.last_mut() {
        _ if parts.is_empty() => {}
        Some(Message::User(earlier)) => earlier.extend(parts),
        _ => repaired.push(Message::User(parts)),
    }
}

fn push_assistant(repaired: &mut Vec<Message>, model: &Option<String>, blocks: Vec<Block>) {
    let not_thinking = |block: &Block| !matches!(block, Block::Thinking(_));
    if !blocks.iter().any(not_thinking) {
        return;
    }
    if repaired.is_empty() {
        repaired.push(Message::User(vec![Part::Text("(The conversation begins.)".into())]));
    }
    match repaired.last_mut() {
        Some(Message::Assistant { blocks: earlier, .. }) => earlier.extend(blocks.into_iter().filter(not_thinking)),
        _ => repaired.push(Message::Assistant { model: model.clone(), blocks }),
    }
}

fn pair(blocks: &[Block], own: bool, later: &[Message], ids: &mut HashSet<String>) -> (Vec<Block>, Vec<ToolResult>) {
    let mut given: Vec<&ToolResult> = later
        .iter()
        .map_while(|message| if let Message::Tool(result) = message { Some(result) } else { None })
        .collect();
    let (mut kept, mut results) = (Vec::new(), Vec::new());
    for block in blocks {
        match block {
            Block::Text(text) if is_blank(text) => {}
            Block::Thinking(_) if !own => {}
            Block::Text(_) | Block::Thinking(_) => kept.push(block.clone()),
            Block::ToolCall(call) => {
                let found = given.iter().position(|result| result.call_id == call.id).map(|at| given.remove(at));
                let output = match found.map(|result| &result.output) {
                    None => ToolOutput::error("The call was not run, because the turn ended first."),
                    Some(output) if is_blank(&output.text) => ToolOutput { text: "(no output)".into(), ..*output },
                    Some(output) => output.clone(),
                };
                let call = well_formed(call, ids);
                results.push(ToolResult { call_id: call.id.clone(), output });
                kept.push(Block::ToolCall(call));
            }
        }
    }
    (kept, results)
}

fn well_formed(call: &ToolCall, ids: &mut HashSet<String>) -> ToolCall {
    let mut id = identifier(&call.id, MAX_ID_BYTES);
    let mut serial = ids.len();
    while !ids.insert(id.clone()) {
        id = format!("call_{serial}");
        serial += 1;
    }
    let input = if call.input.is_object() { call.input.clone() } else { Value::Object(Map::new()) };
    ToolCall { id, name: identifier(&call.name, MAX_NAME_BYTES), input }
}

fn identifier(text: &str, max: usize) -> String {
    let text = if text.is_empty() { "unnamed" } else { text };
    text.chars().take(max).map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect()
}

fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
    use serde_json::json;

    use super::*;

    fn random_message(rng: &mut StdRng) -> Message {
        let text = |rng: &mut StdRng| ["", " \n", "words"].choose(rng).unwrap().to_string();
        let id = |rng: &mut StdRng| ["", "a", "call_1", "call_2", "functions.bash:0"].choose(rng).unwrap().to_string();
        match rng.random_range(0..3) {
            0 => Message::User(vec![Part::Text(text(rng))]),
            1 => Message::Tool(ToolResult { call_id: id(rng), output: ToolOutput::ok(text(rng)) }),
            _ => {
                let model = *["a/x", "b/y"].choose(rng).unwrap();
                let blocks = (0..rng.random_range(0..4)).map(|_| match rng.random_range(0..3) {
                    0 => Block::Text(text(rng)),
                    1 => Block::Thinking(json!({"by": model})),
                    _ => Block::ToolCall(ToolCall { id: id(rng), name: id(rng), input: json!("{\"cut") }),
                });
                Message::Assistant { model: Some(model.into()), blocks: blocks.collect() }
            }
        }
    }

    #[test]
    fn any_history_is_repaired_into_one_that_providers_accept() {
        let valid =
            |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        for seed in 0..2000 {
            let rng = &mut StdRng::seed_from_u64(seed);
            let history: Vec<_> = (0..rng.random_range(0..12)).map(|_| random_message(rng)).collect();
            let repaired = repair(&history, Some("a/x"));
            assert!(matches!(repaired.first(), None | Some(Message::User(_))), "seed {seed}");
            let (mut owed, mut seen) = (Vec::new(), HashSet::new());
            for message in &repaired {
                if let Message::Tool(result) = message {
                    assert_eq!(result.call_id, owed.remove(0), "seed {seed}");
                    assert!(!is_blank(&result.output.text), "seed {seed}");
                    continue;
                }
                assert!(owed.is_empty(), "seed {seed}");
                let Message::Assistant { blocks, .. } = message else { continue };
                for block in blocks {
                    match block {
                        Block::Text(text) => assert!(!is_blank(text), "seed {seed}"),
                        Block::Thinking(thinking) => assert_eq!(thinking["by"], "a/x", "seed {seed}"),
                        Block::ToolCall(call) => {
                            assert!(valid(&call.id) && valid(&call.name) && call.input.is_object(), "seed {seed}");
                            assert!(seen.insert(&call.id), "seed {seed}");
                            owed.push(call.id.clone());
                        }
                    }
                }
            }
            assert!(owed.is_empty(), "seed {seed}");
        }
    }
}
