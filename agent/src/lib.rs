//! The agent: a loop that asks the host to call the model, and runs the tools that the model asks for.
//!
//! It holds no credential and no history, and speaks to nothing but the host.

mod bridge;
pub mod files;
pub mod ipc;
mod isolation;
mod orders;
mod process;
mod prompt;
pub mod tools;
pub mod turn;

pub use process::main;
