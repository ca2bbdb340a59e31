//! What the host and a sandbox say to each other, and the tools that a model can call.
//!
//! The host sends [`Order`]s. While it runs a turn, the agent answers with [`Action`]s. Everything
//! that comes from a sandbox is parsed strictly, because the whole sandbox is assumed to be hostile.

mod brief;
mod content;
mod failure;
mod ids;
pub mod ipc;
pub mod json;
pub mod sandbox;
pub mod tokens;
pub mod tools;
mod work;

pub use brief::{Brief, Identity, IdentityFile, Offering};
pub use content::{Block, Effort, Image, Message, Part, Reply, Stop, ToolCall, ToolOutput, ToolResult, Usage};
pub use failure::{Code, Failure};
pub use ids::{AgentId, SandboxId, SessionId, Token, TurnId, UserId};
pub use ipc::Action;
pub use work::{Order, ToolLimits, WebAccess, Work};
