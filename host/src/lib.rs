//! The trusted host. It knows who is asking, keeps the conversations and the provider keys, and stands
//! between each sandbox and everything else.
//!
//! A request enters through `api`, becomes a turn in `turn`, and is handed to a sandbox by `sandboxes`.
//! The sandbox calls back through `internal`, and its files go to git through `workspaces`.
//! [`modes`] puts these together for a laptop or a cluster, where the `steward` keeps Kubernetes informed.

mod agents;
mod api;
mod auth;
mod bus;
mod context;
mod http;
mod identity;
mod internal;
mod limits;
pub mod logging;
pub mod modes;
mod random;
mod sandboxes;
mod smart_http;
mod steward;
mod turn;
mod workspaces;

pub use limits::Limits;
