//! Refuses whatever would make the provider fetch or run something, which would be a way out of the
//! sandbox. Each check lists what is allowed, so a feature that providers add later is refused too.

use ax_protocol::{Code, Failure};
use serde_json::{Map, Value};

const FIELDS: [&str; 17] = [
    "model",
    "messages",
    "max_tokens",
    "stream",
    "system",
    "tools",
    "tool_choice",
    "thinking",
    "temperature",
    "top_p",
    "top_k",
    "stop_sequences",
    "metadata",
    "cache_control",
    "context_management",
    "output_config",
    "service_tier",
];
/// Tools that Anthropic defines and the caller runs. Their types end in a date.
const CALLERS_TOOLS: [&str; 4] = ["bash", "text_editor", "computer", "memory"];

pub(super) fn check(body: &Map<String, Value>) -> Result<(), Failure> {
    if let Some((field, _)) = body.iter().find(|(field, value)| !value.is_null() && !FIELDS.contains(&field.as_str())) {
        return Err(refuse("the field", &Value::from(field.as_str())));
    }
    list(body.get("tools"), "tools")?.iter().try_for_each(tool)?;
    body.get("system").map_or(Ok(()), content)?;
    list(body.get("messages"), "messages")?.iter().try_for_each(|message| content(&message["content"]))
}

fn list<'a>(value: Option<&'a Value>, name: &str) -> Result<&'a [Value], Failure> {
    match value {
        None | Some(Value::Null) => Ok(&[]),
        Some(Value::Array(items)) => Ok(items),
        Some(_) => Err(Code::InvalidRequest.because(format!("{name}: must be a list"))),
    }
}

fn tool(tool: &Value) -> Result<(), Failure> {
    let kind = &tool["type"];
    let dated = kind.as_str().and_then(|kind| kind.rsplit_once('_')).filter(|(_, date)| date.parse::<u32>().is_ok());
    let callers = kind.is_null() || kind == "custom" || dated.is_some_and(|(name, _)| CALLERS_TOOLS.contains(&name));
    if callers { Ok(()) } else { Err(refuse("the server tool", kind)) }
}

fn content(content: &Value) -> Result<(), Failure> {
    if content.is_string() { Ok(()) } else { list(Some(content), "content")?.iter().try_for_each(block) }
}

fn block(block: &Value) -> Result<(), Failure> {
    match block["type"].as_str() {
        Some("text" | "thinking" | "redacted_thinking" | "tool_use") => Ok(()),
        Some("tool_result" | "search_result") => content(&block["content"]),
        Some("image" | "document") => match block["source"]["type"].as_str() {
            Some("base64" | "text") => Ok(()),
            Some("content") => content(&block["source"]["content"]),
            _ => Err(refuse("a source of type", &block["source"]["type"])),
        },
        _ => Err(refuse("a block of type", &block["type"])),
    }
}

fn refuse(what: &str, name: &Value) -> Failure {
    let name: String = name.to_string().chars().take(100).collect();
    Code::InvalidRequest.because(format!("{what} {name} is refused: it could make the provider fetch or run something"))
}
