//! A chat completion request, and what it means to a turn. Fields that are not named here are ignored.

use ax_protocol::{Block, Code, Effort, Failure, Image, Message, Part};
use ax_store::TurnRequest;
use axum::http::HeaderMap;
use base64::{Engine, prelude::BASE64_STANDARD};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::asides;
use crate::turn::SessionName;

/// The formats that both kinds of provider read, by their first bytes. Clients often mislabel them.
const IMAGE_TYPES: [(&[u8], &str); 4] =
    [(b"\x89PNG", "image/png"), (b"\xff\xd8\xff", "image/jpeg"), (b"GIF8", "image/gif"), (b"RIFF", "image/webp")];

#[derive(Deserialize, JsonSchema)]
#[serde(expecting = "a JSON object with `model` and `messages`")]
pub(in crate::api) struct ChatRequest {
    pub(super) model: String,
    messages: Vec<ChatMessage>,
    stream: Option<bool>,
    stream_options: Option<StreamOptions>,
    session_id: Option<String>,
    reasoning_effort: Option<ReasoningEffort>,
    n: Option<u32>,
    #[serde(default)]
    tool_choice: Value,
}

#[derive(Deserialize, JsonSchema)]
struct StreamOptions {
    include_usage: Option<bool>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum ReasoningEffort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

#[derive(Deserialize, JsonSchema)]
#[serde(expecting = "an object with `role` and `content`")]
struct ChatMessage {
    role: Role,
    #[serde(default)]
    content: Value,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Role {
    #[serde(alias = "developer")]
    System,
    User,
    Assistant,
    #[serde(alias = "function")]
    Tool,
}

fn invalid(field: &str, cause: impl std::fmt::Display) -> Failure {
    Code::InvalidRequest.because(format!("{field}: {cause}"))
}

impl ChatRequest {
    pub(super) fn wants_usage(&self) -> bool {
        self.stream_options.as_ref().and_then(|options| options.include_usage).unwrap_or_default()
    }

    pub(super) fn session(&self, headers: &HeaderMap) -> Result<Option<SessionName>, Failure> {
        let header = ["x-session-id", "x-openwebui-chat-id"]
            .iter()
            .filter_map(|name| headers.get(*name))
            .find(|value| !value.is_empty());
        let header = header.map(|value| String::from_utf8_lossy(value.as_bytes()));
        self.session_id.as_deref().or(header.as_deref()).map(SessionName::parse).transpose()
    }

    /// In a `named` session the stored history counts, so only the last message is read.
    pub(super) fn turn_request(&self, named: bool) -> Result<TurnRequest, Failure> {
        if self.n.is_some_and(|n| n != 1) {
            return Err(invalid("n", "an agent gives one answer"));
        }
        if self.tool_choice == "required"
            || (self.tool_choice.is_object() && self.tool_choice["allowed_tools"]["mode"] != "auto")
        {
            return Err(invalid("tool_choice", "an agent runs its own tools and can't be made to call the client's"));
        }
        let last = self.messages.iter().rposition(|message| message.role != Role::System);
        let last = last.filter(|&last| self.messages[last].role == Role::User);
        let last = last.ok_or_else(|| invalid("messages", "the last message must have the role `user`"))?;
        let (mut instructions, mut messages) = (Vec::new(), Vec::new());
        for (index, ChatMessage { role, content }) in self.messages.iter().enumerate() {
            if named && index != last && *role != Role::System {
                continue;
            }
            let field = format!("messages[{index}].content");
            let parts = parts(content, &field)?;
            match role {
                Role::User if index == last && parts.is_empty() => return Err(invalid(&field, "is empty")),
                Role::User => messages.push(Message::User(parts)),
                Role::System => instructions.push(text(parts)),
                Role::Assistant => messages
                    .push(Message::Assistant { model: None, blocks: vec![Block::Text(asides::removed(text(parts)))] }),
                Role::Tool => {
                    messages.push(Message::User(vec![Part::Text(format!("[A tool's result]\n{}", text(parts)))]))
                }
            }
        }
        let effort = self.reasoning_effort.and_then(|effort| match effort {
            ReasoningEffort::None => None,
            ReasoningEffort::Minimal | ReasoningEffort::Low => Some(Effort::Low),
            ReasoningEffort::Medium => Some(Effort::Medium),
            ReasoningEffort::High | ReasoningEffort::Xhigh | ReasoningEffort::Max => Some(Effort::High),
        });
        Ok(TurnRequest {
            messages,
            instructions: instructions.join("\n\n"),
            effort,
            streamed: self.stream.unwrap_or_default(),
            ..TurnRequest::default()
        })
    }
}

fn text(parts: Vec<Part>) -> String {
    parts
        .into_iter()
        .filter_map(|part| if let Part::Text(text) = part { Some(text) } else { None })
        .collect::<Vec<_>>()
        .join("\n")
}

/// Blank text is left out.
fn parts(content: &Value, field: &str) -> Result<Vec<Part>, Failure> {
    let mut parts = match content {
        Value::Null => Vec::new(),
        Value::String(text) => vec![Part::Text(text.clone())],
        Value::Array(items) => {
            let located = |(index, item): (usize, &Value)| {
                part(item).map_err(|cause| invalid(&format!("{field}[{index}]"), cause))
            };
            items.iter().enumerate().map(located).collect::<Result<_, _>>()?
        }
        _ => return Err(invalid(field, "must be a string or a list of parts")),
    };
    parts.retain(|part| !matches!(part, Part::Text(text) if text.trim().is_empty()));
    Ok(parts)
}

fn part(part: &Value) -> Result<Part, String> {
    match part["type"].as_str() {
        Some(kind @ ("text" | "refusal")) => {
            Ok(Part::Text(part[kind].as_str().ok_or(format!("`{kind}` must be a string"))?.to_owned()))
        }
        Some("image_url") => {
            let url = part["image_url"].as_str().or(part["image_url"]["url"].as_str());
            Ok(Part::Image(image(url.ok_or("`image_url.url` must be a string")?)?))
        }
        _ => Err(format!("a part's type must be \"text\" or \"image_url\", not {:.40}", part["type"].to_string())),
    }
}

fn image(url: &str) -> Result<Image, &'static str> {
    let (label, data) = url
        .strip_prefix("data:")
        .and_then(|rest| rest.split_once(";base64,"))
        .ok_or("send the image itself, as data:image/png;base64,...; neither ax nor the provider fetches URLs")?;
    let base64: String = data.split_ascii_whitespace().collect();
    let bytes = BASE64_STANDARD.decode(&base64).map_err(|_| "the image is not valid base64")?;
    let by_content = IMAGE_TYPES.iter().find(|(magic, _)| bytes.starts_with(magic));
    let by_label = IMAGE_TYPES.iter().find(|(_, name)| label.eq_ignore_ascii_case(name));
    let (_, media_type) = by_content.or(by_label).ok_or("the image must be PNG, JPEG, GIF or WebP")?;
    Ok(Image { media_type: (*media_type).to_owned(), base64 })
}
