//! Restores a sandbox's files from git, and saves them there.
//!
//! Git never sees the work tree. `tree` reads and writes it through directory handles that follow no link,
//! and git gets only a stream of names and bytes. So nothing in the tree has any meaning to git: not hooks,
//! attributes, ignore rules or nested repositories, and not a link that is swapped in at the right moment.
//!
//! A [`Keeper`] does this for one sandbox. In a pod, [`server`] puts it on a loopback port; on a laptop the
//! host calls it. The git server builds on [`git`], [`layout`] and [`merge`].

mod checkout;
mod edits;
pub mod git;
mod keeper;
pub mod layout;
pub mod listing;
pub mod merge;
mod mirror;
mod notes;
pub mod report;
pub mod server;
mod tree;

pub use checkout::Places;
pub use keeper::{Host, Keeper};
pub use mirror::Origin;
pub use notes::{listed, quoted};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("git can't be started: {0}")]
    NoGit(std::io::Error),
    #[error("git {command} failed: {said}")]
    Git { command: &'static str, said: String },
    #[error("the commit has more files than a workspace may have")]
    TooManyFiles,
    #[error("the repository has lost its main branch")]
    BranchGone,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;
