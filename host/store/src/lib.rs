//! Everything that outlives a request, on SQLite or PostgreSQL with one set of queries.
//!
//! A write that has returned is durable. Each method is atomic, so cancelling one at an await leaves
//! all of it or none.

mod connect;
mod duties;
mod identities;
mod journal;
mod keys;
mod matching;
mod occupancy;
mod proposals;
mod purge;
mod sandboxes;
mod saves;
mod sessions;
mod steps;
mod turns;

use ax_protocol::{Code, Failure};
pub use journal::{Journal, Place, Step, Summary};
pub use keys::ApiKey;
pub use matching::{Asked, Match};
pub use occupancy::{Activity, Occupied};
pub use proposals::{Proposal, ProposalFilter, ProposalStatus};
pub use sandboxes::{Binding, Tenancy};
pub use saves::{Commit, Note, Save, THIS_MACHINE};
pub use sessions::{Cursor, Session};
use sqlx::AnyPool;
pub use steps::TurnRecord;
pub use turns::{Begin, Begun, Inherited, NewTurn, RunningTurn, TurnEnd, TurnRequest, TurnStatus};

#[derive(Clone)]
pub struct Store {
    /// SQLite has one writer, so there this pool has one connection and writers queue in the process.
    writer: AnyPool,
    reader: AnyPool,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the database failed: {0}")]
    Database(#[from] sqlx::Error),
    #[error("the database's schema can't be used: {0}")]
    Migration(#[from] sqlx::migrate::MigrateError),
    #[error("a stored record can't be read: {0}")]
    Record(#[from] serde_json::Error),
    #[error("the database URL must begin with postgres:// or postgresql://")]
    Url,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The details stay in the log: a driver's message can quote a row.
impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        tracing::error!("{error}");
        match error {
            Error::Database(_) => {
                Code::Unavailable.because("the database is unavailable; the host's log has the cause")
            }
            _ => Code::Internal.because("stored data can't be read; the host's log has the cause"),
        }
    }
}

impl Store {
    pub async fn ping(&self) -> Result<()> {
        sqlx::query("SELECT 1").execute(&self.reader).await?;
        Ok(())
    }
}

fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

fn deadline(lease: std::time::Duration) -> i64 {
    now().saturating_add(i64::try_from(lease.as_millis()).unwrap_or(i64::MAX))
}
