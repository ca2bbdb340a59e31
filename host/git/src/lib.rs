//! The repositories of record. [`Server`] keeps them in a folder, and the host reaches it through [`Git`]:
//! in its own process on a laptop, and over HTTP in a cluster.
//!
//! The server does as it is told. Who may read or write what is the host's business.

mod client;
mod exchange;
pub mod http;
pub mod ops;
mod repack;
mod repo_id;
mod server;

pub use client::Git;
pub use exchange::{ByteStream, Exchange, Service};
pub use repo_id::RepoId;
pub use server::Server;

/// Holds the commits that wait for a review or a check. No client is shown the refs in it.
pub const HIDDEN_REFS: &str = "refs/proposals";
