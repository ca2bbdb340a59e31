//! The checks on what goes into a model and what comes out of it, and the sealing of stored secrets.
//!
//! Nothing here does I/O. Each filter gives the same result however its input is cut into pieces.

pub mod external;
mod mask;
mod pictures;
mod reply;
mod rules;
mod scan;
mod shapes;
mod vault;

pub use mask::{Literals, Masker, Style};
pub use reply::ReplyFilter;
pub use scan::{Finding, Kind, Verdict, scan};
pub use vault::{SecretKey, Vault, VaultError};

/// Stands in text for a secret.
pub const REDACTED: &str = "[redacted]";
