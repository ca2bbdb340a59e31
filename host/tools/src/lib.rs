//! The tools of other systems. This crate speaks their protocols; who may call what is decided by the host.

mod breaker;
pub mod mcp;
pub mod names;
pub mod openapi;
pub mod select;

use ax_egress::body;
pub use breaker::Breaker;
use http::{Response, StatusCode};
use hyper::body::Incoming;

/// The most that one result may have.
pub const MAX_RESULT_BYTES: usize = 8 << 20;
const USER_AGENT: &str = concat!("ax/", env!("CARGO_PKG_VERSION"));

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The call itself is wrong. The server is not at fault.
    #[error("{0}")]
    Invalid(String),
    /// A rule forbids it, and nothing was sent.
    #[error("{0}")]
    Refused(String),
    #[error("the server answered {}", StatusCode::UNAUTHORIZED)]
    Unauthorised,
    #[error("the result is larger than {} MiB, or has too many values; ask for less", MAX_RESULT_BYTES >> 20)]
    TooLarge,
    /// The server is away or broken. It may have acted.
    #[error("{0}")]
    Failed(String),
}

impl From<ax_egress::Error> for Error {
    fn from(error: ax_egress::Error) -> Self {
        match error {
            ax_egress::Error::Refused(cause) => Self::Refused(cause),
            ax_egress::Error::Failed(cause) => Self::Failed(cause),
        }
    }
}

fn failed(cause: impl ToString) -> Error {
    Error::Failed(cause.to_string())
}

/// A response's whole body, unpacked.
pub async fn read_body(response: Response<Incoming>, max_bytes: usize) -> Result<Vec<u8>, Error> {
    let (mut head, incoming) = response.into_parts();
    body::collected(body::decoded(&mut head.headers, body::pieces(incoming))?, max_bytes).await?.ok_or(Error::TooLarge)
}
