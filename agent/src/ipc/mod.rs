//! How the agent calls the host: HTTP from a pod, a Unix socket on a laptop.

mod http;
mod socket;

use ax_protocol::{
    Action, Code, Failure, Token,
    ipc::{Request, SILENCE_LIMIT},
};
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use self::{http::HttpIpc, socket::SocketIpc};

/// Orders that may wait for the agent. The host sends one at a time, so this is ample.
const ORDER_QUEUE: usize = 8;

pub trait Ipc: Sync {
    /// Sends one action and waits for its reply, for as long as heartbeats arrive.
    fn send(&self, token: &Token, action: Action) -> impl Future<Output = Result<Value, Failure>> + Send;

    /// Like [`Ipc::send`], with the reply in the type that the action documents.
    fn call<R: DeserializeOwned>(
        &self,
        token: &Token,
        action: Action,
    ) -> impl Future<Output = Result<R, Failure>> + Send {
        async move { serde_json::from_value(self.send(token, action).await?).map_err(unreadable) }
    }
}

/// Ids are random so that those of a restarted agent can't pass for retries of its predecessor's.
fn envelope(token: Option<&Token>, action: Action) -> Result<(String, Vec<u8>), Failure> {
    let id = format!("{:016x}", rand::random::<u64>());
    let request = Request { id: Some(id.clone()), token: token.cloned(), action };
    Ok((id, serde_json::to_vec(&request).map_err(unreadable)?))
}

fn unreadable(error: serde_json::Error) -> Failure {
    Code::Internal.because(format!("the host and the agent disagree on the protocol: {error}"))
}

fn unreachable_host(cause: impl std::fmt::Display) -> Failure {
    Code::Unavailable.because(format!("the sandbox can't reach the host: {cause}"))
}

fn silent_host() -> Failure {
    unreachable_host(format_args!("no reply or heartbeat for {} s", SILENCE_LIMIT.as_secs()))
}
