//! One tree, kept in step with one repository.

mod bookmark;
mod find;

use std::path::PathBuf;

use bstr::BString;

use self::bookmark::Bookmark;
pub(crate) use self::find::{Found, MOST_HASHED};
use crate::{
    Error, Result,
    git::{Message, Oid, Remote, Repo, Target, Writer},
    layout::Snapshot,
    listing::{Change, Entry},
    merge::{self, Conflict, Merged},
    tree::{self, Folder, Index, Known},
};

/// In a copy, the commit that is about to be pushed.
const DRAFT: &str = "refs/heads/draft";

/// Where a repository of record is.
#[derive(Clone, Debug)]
pub enum Origin {
    /// On this machine. It is used as it is, with no copy.
    Local(PathBuf),
    /// Behind the host, with a copy in this folder.
    Remote(Remote, PathBuf),
}

pub(crate) struct Mirror {
    repo: Repo,
    remote: Option<Remote>,
    /// The latest commit that is known here.
    head: Snapshot,
    index: Index,
    /// Whether the index equals the head's listing.
    settled: bool,
    /// A push that seemed to fail, but may have arrived.
    in_doubt: Option<(Published, Vec<Change>)>,
    bookmark: Bookmark,
    bookmark_file: PathBuf,
}

#[derive(Default)]
pub(crate) struct Published {
    /// `None` if `main` had the changes already.
    pub(crate) commit: Option<Oid>,
    pub(crate) conflicts: Vec<Conflict>,
}

impl Mirror {
    pub(crate) fn open(origin: &Origin, bookmark_file: PathBuf) -> Result<Self> {
        let (repo, remote) = match origin {
            Origin::Local(dir) => (Repo::durable(dir.clone()), None),
            Origin::Remote(remote, dir) => (Repo::scratch(dir.clone()), Some(remote.clone())),
        };
        let bookmark = Bookmark::read(&bookmark_file)?;
        let (head, exceptions) = (Snapshot::load(&repo, bookmark.commit)?, bookmark.exceptions.clone());
        let index = head.listing.iter().map(|(path, &entry)| (path.clone(), Known { entry, stamp: None })).collect();
        let settled = exceptions.is_empty();
        let mut mirror = Self { repo, remote, head, index, settled, in_doubt: None, bookmark, bookmark_file };
        exceptions.into_iter().for_each(|(path, entry)| mirror.know(path, entry));
        Ok(mirror)
    }

    pub(crate) fn commit(&self) -> Option<Oid> {
        self.head.commit
    }

    pub(crate) fn is_at(&self, head: Option<Oid>) -> bool {
        self.settled && self.head.commit == head
    }

    pub(crate) fn writer(&self) -> Writer {
        Writer::new(&self.repo)
    }

    /// For a tree that has been removed as a whole.
    pub(crate) fn forget_tree(&mut self) -> Result<()> {
        self.settled &= self.head.listing.is_empty();
        if self.index.is_empty() {
            return Ok(());
        }
        self.index.clear();
        self.remember()
    }

    /// Brings the tree to `head`, or to a later commit.
    pub(crate) fn pull(&mut self, root: &Folder, head: Option<Oid>) -> Result<()> {
        if head != self.head.commit {
            self.catch_up()?;
        }
        let Some(commit) = self.head.commit.filter(|_| !self.settled) else { return Ok(()) };
        self.remember_moving()?;
        let updated = tree::update(root, &mut self.index, &self.head.listing, &self.repo, &tree::draft_name(commit));
        self.settled = matches!(updated, Ok(true));
        self.remember().and(updated.map(drop))
    }

    /// Returns whether `main` had moved.
    fn catch_up(&mut self) -> Result<bool> {
        if let Some(remote) = &self.remote {
            remote.fetch(&self.repo)?;
        }
        match self.repo.head()? {
            head if head == self.head.commit => return Ok(false),
            // To follow it would delete the only copy of the files.
            None => return Err(Error::BranchGone),
            head => (self.head, self.settled) = (Snapshot::load(&self.repo, head)?, false),
        }
        Ok(true)
    }

    /// Finds out whether a push that seemed to fail has arrived, given that the server's `main` is at `head`.
    pub(crate) fn resolve_doubt(&mut self, head: Option<Oid>) -> Result<Published> {
        if self.in_doubt.is_some() && head != self.head.commit {
            self.catch_up()?;
        }
        match self.in_doubt.take() {
            Some((published, changes)) if self.has_all(&changes) => {
                self.accept(Found { changes, ..Found::default() }).map(|()| published)
            }
            _ => Ok(Published::default()),
        }
    }

    /// Puts `changes` on top of `main`, wherever that has got to.
    pub(crate) fn publish(&mut self, mut writer: Writer, changes: &[Change], message: &Message) -> Result<Published> {
        let _lock = self.repo.lock()?;
        if self.remote.is_none() {
            self.catch_up()?;
        }
        let target = if self.remote.is_some() { Target::Aside(DRAFT) } else { Target::Main };
        loop {
            let Merged { listing, conflicts } = merge::merge(&mut writer, &self.head.listing, changes)?;
            if listing == self.head.listing {
                // The index is about to name these blobs, and a later merge may need them.
                writer.flush()?;
                return Ok(self.in_doubt.take().map_or(Published { commit: None, conflicts }, |(arrived, _)| arrived));
            }
            let next = self.head.extend(&mut writer, listing, target, message)?;
            let published = Published { commit: next.commit, conflicts };
            let pushed = self.remote.as_ref().zip(next.commit).map(|(remote, commit)| remote.push(&self.repo, commit));
            let Some(Err(error)) = pushed else {
                self.settled &= published.conflicts.is_empty();
                (self.head, self.in_doubt) = (next, None);
                return Ok(published);
            };
            let is_rejection = matches!(&error, Error::Git { said, .. } if said.contains("rejected]"));
            let arrived = |change: &&Change| next.listing.get(&change.path) == change.after.as_ref();
            self.in_doubt = (!is_rejection).then(|| (published, changes.iter().filter(arrived).cloned().collect()));
            if !matches!(self.catch_up(), Ok(true)) {
                return Err(error);
            }
        }
    }

    /// Takes what was found as the base of the tree's next changes.
    pub(crate) fn accept(&mut self, found: Found) -> Result<()> {
        self.settled &= self.has_all(&found.changes);
        for Change { path, after, .. } in found.changes {
            self.know(path, after);
        }
        for (path, stamp) in found.stamps {
            self.index.entry(path).and_modify(|known| known.stamp = Some(stamp));
        }
        self.settled &= self.index.len() == self.head.listing.len();
        self.remember()
    }

    /// A repository of record is repacked by its server.
    pub(crate) fn repack_copy(&self) -> Result<()> {
        if self.remote.is_some() { self.repo.repack() } else { Ok(()) }
    }

    fn has_all(&self, changes: &[Change]) -> bool {
        !changes.is_empty() && changes.iter().all(|change| self.head.listing.get(&change.path) == change.after.as_ref())
    }

    fn know(&mut self, path: BString, entry: Option<Entry>) {
        match entry {
            Some(entry) => self.index.insert(path, Known { entry, stamp: None }),
            None => self.index.remove(&path),
        };
    }
}
