//! A model named `window-N` takes N tokens, counts them truly, and writes summaries that can be checked.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{CACHED_TOKENS, INPUT_TOKENS, Step, say, strict::Conversation};

/// Denser than ax assumes.
const BYTES_PER_TOKEN: usize = 3;

/// The input tokens to report, or the refusal.
pub(super) fn count(body: &Value) -> Result<u64, String> {
    let window = body["model"].as_str().and_then(|name| name.strip_prefix("window-")?.parse::<usize>().ok());
    let Some(window) = window else { return Ok(INPUT_TOKENS) };
    match ["system", "tools", "messages"].map(|part| body[part].to_string().len()).iter().sum::<usize>()
        / BYTES_PER_TOKEN
    {
        tokens if tokens > window => Err(format!("prompt is too long: {tokens} tokens > {window} maximum")),
        tokens => Ok((tokens as u64).saturating_sub(CACHED_TOKENS)),
    }
}

/// If a summary is asked for: one that keeps each `fact-WORD` that it is shown.
pub(super) fn summary(conversation: &Conversation, body: &Value) -> Option<Step> {
    conversation.system.starts_with("You keep the summary").then(|| {
        let shown = body["messages"].to_string();
        let words = shown.split("fact-").skip(1).map(|rest| rest.split(|c: char| !c.is_alphanumeric()).next().unwrap());
        let facts: BTreeSet<String> = words.map(|word| format!("fact-{word} ")).collect();
        say(&format!("Summary: {}{}", String::from_iter(facts), "and so on ".repeat(30)))
    })
}
