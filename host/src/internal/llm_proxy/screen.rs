//! Refuses whatever would make the provider fetch or run something, which would be a way out of the
//! sandbox.
//!
//! The types here list what is allowed, so a feature that providers add later is refused too. They also
//! refuse a key that is given twice, which the provider might resolve the other way. That makes it safe to
//! pass on the caller's own bytes, and no copy of the body is ever built.

#![expect(dead_code, reason = "most fields are here only to be checked as they are parsed")]

use std::{borrow::Cow, fmt, marker::PhantomData};

use ax_protocol::{Code, Failure};
use bytes::Bytes;
use serde::{
    Deserialize, Deserializer,
    de::{self, IgnoredAny, SeqAccess, Visitor},
};
use serde_json::value::RawValue;

use crate::http;

/// Tools that Anthropic defines and the caller runs. Their types end in a date.
const CALLERS_TOOLS: [&str; 4] = ["bash", "text_editor", "computer", "memory"];

/// A body that is safe to pass on.
pub(super) struct Screened {
    pub(super) model: String,
    pub(super) streamed: bool,
    bytes: Bytes,
    /// Where the model's name is in `bytes`, quotes included.
    model_at: std::ops::Range<usize>,
}

impl Screened {
    pub(super) fn new(bytes: Bytes) -> Result<Self, Failure> {
        let body: Body<'_> = http::parse_json(&bytes).map_err(|failure| {
            let why = "the proxy refuses anything that could make the provider fetch or run something";
            failure.code.because(format!("{:.400} ({why})", failure.message))
        })?;
        let quoted = body.model.get();
        let model =
            serde_json::from_str(quoted).map_err(|_| Code::InvalidRequest.because("model: must be a string"))?;
        let start = quoted.as_ptr().addr() - bytes.as_ptr().addr();
        let (streamed, model_at) = (body.stream.unwrap_or_default(), start..start + quoted.len());
        Ok(Self { model, streamed, bytes, model_at })
    }

    /// The body, addressed to the provider's own name for the model.
    pub(super) fn for_model(self, name: &str) -> Bytes {
        if self.model == name {
            return self.bytes;
        }
        let quoted = serde_json::Value::from(name).to_string();
        [&self.bytes[..self.model_at.start], quoted.as_bytes(), &self.bytes[self.model_at.end..]].concat().into()
    }
}

type Any = Option<IgnoredAny>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Body<'a> {
    #[serde(borrow)]
    model: &'a RawValue,
    messages: Each<Message>,
    system: Option<Each<Block>>,
    tools: Option<Each<Tool>>,
    stream: Option<bool>,
    max_tokens: Any,
    tool_choice: Any,
    thinking: Any,
    temperature: Any,
    top_p: Any,
    top_k: Any,
    stop_sequences: Any,
    metadata: Any,
    cache_control: Any,
    context_management: Any,
    output_config: Any,
    service_tier: Any,
}

#[derive(Deserialize)]
struct Message {
    content: Each<Block>,
}

#[derive(Deserialize)]
struct Block {
    r#type: BlockType,
    content: Option<Each<Block>>,
    source: Option<Source>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum BlockType {
    Text,
    Image,
    Document,
    Thinking,
    RedactedThinking,
    ToolUse,
    ToolResult,
}

#[derive(Deserialize)]
struct Source {
    r#type: SourceType,
    content: Option<Each<Block>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum SourceType {
    Base64,
    Text,
    Content,
}

#[derive(Deserialize)]
struct Tool {
    r#type: Option<ToolType>,
}

struct ToolType;

impl<'de> Deserialize<'de> for ToolType {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let kind = Cow::<str>::deserialize(deserializer)?;
        let dated = kind.rsplit_once('_').filter(|(_, date)| date.parse::<u32>().is_ok());
        if kind == "custom" || dated.is_some_and(|(name, _)| CALLERS_TOOLS.contains(&name)) {
            return Ok(Self);
        }
        Err(de::Error::custom(format_args!("`{kind}` is a server tool")))
    }
}

/// Plain text, or a list whose items have each been checked as a `T`.
struct Each<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Each<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self(PhantomData))
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for Each<T> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string or a list")
    }

    fn visit_str<E>(self, _: &str) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<T>()?.is_some() {}
        Ok(self)
    }
}
