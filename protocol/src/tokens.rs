//! Sizes in tokens, estimated from sizes in bytes. English prose has about four bytes to a token, and code
//! and most other languages about three, so this takes three and a half.

use crate::{Block, Message, Part, tools::ToolName};

/// What providers add around each message and each call.
const FRAME: usize = 12;
/// Providers scale an image down to about this.
pub const IMAGE: usize = 1600;

pub fn in_text(text: &str) -> usize {
    in_bytes(text.len())
}

pub fn in_bytes(bytes: usize) -> usize {
    bytes.saturating_mul(2).div_ceil(7)
}

/// How many bytes of text make `tokens`.
pub fn as_bytes(tokens: usize) -> usize {
    tokens.saturating_mul(7) / 2
}

pub fn in_tools(tools: &[ToolName]) -> usize {
    static SIZES: std::sync::LazyLock<Vec<usize>> = std::sync::LazyLock::new(|| {
        ToolName::ALL.iter().map(|tool| in_text(&serde_json::json!(tool.definition()).to_string())).collect()
    });
    tools.iter().map(|&tool| FRAME + SIZES[tool as usize]).sum()
}

pub fn in_message(message: &Message) -> usize {
    let part = |part: &Part| match part {
        Part::Text(text) => in_text(text),
        Part::Image(_) => IMAGE,
    };
    let block = |block: &Block| match block {
        Block::Text(text) => in_text(text),
        Block::Thinking(verbatim) => in_text(&verbatim.to_string()),
        Block::ToolCall(call) => 2 * FRAME + in_text(&call.input.to_string()),
    };
    FRAME
        + match message {
            Message::User(parts) => parts.iter().map(part).sum(),
            Message::Assistant { blocks, .. } => blocks.iter().map(block).sum(),
            Message::Tool(result) => FRAME + in_text(&result.output.text),
        }
}
