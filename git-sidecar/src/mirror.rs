//! One tree, kept in step with one repository.

use std::{path::PathBuf, time::SystemTime};

use bstr::BString;
use serde::{Deserialize, Serialize};

use crate::{
    Error, Result,
    git::{Message, Oid, Remote, Repo, Target, Writer},
    layout::Snapshot,
    listing::{self, Change, Entry, Listing},
    merge::{self, Conflict, Merged},
    notes::Omission,
    tree::{self, Candidate, Content, Cursor, Folder, Index, Known, Scan, Stamp},
};

/// In a copy, the commit that is about to be pushed.
const DRAFT: &str = "refs/heads/draft";
/// How often a file that shrinks while it is read is read again.
const READS: usize = 3;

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
    /// A commit whose push seemed to fail, but may have arrived.
    in_doubt: Option<Oid>,
}

/// All that a restarted process needs to tell the tree's changes from the repository's.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Bookmark {
    commit: Option<Oid>,
    /// Where the index differs from that commit.
    exceptions: Vec<(BString, Option<Entry>)>,
}

/// How the tree differs from the index.
#[derive(Default)]
pub(crate) struct Found {
    pub(crate) changes: Vec<Change>,
    pub(crate) omitted: Vec<(BString, Omission)>,
    stamps: Vec<(BString, Stamp)>,
}

impl Mirror {
    pub(crate) fn open(origin: &Origin, bookmark: Bookmark) -> Result<Self> {
        let (repo, remote) = match origin {
            Origin::Local(dir) => (Repo::durable(dir.clone()), None),
            Origin::Remote(remote, dir) => (Repo::scratch(dir.clone()), Some(remote.clone())),
        };
        let head = Snapshot::load(&repo, bookmark.commit)?;
        let index = head.listing.iter().map(|(path, &entry)| (path.clone(), Known { entry, stamp: None })).collect();
        let mut mirror = Self { repo, remote, head, index, settled: bookmark.exceptions.is_empty(), in_doubt: None };
        bookmark.exceptions.into_iter().for_each(|(path, entry)| mirror.know(path, entry));
        Ok(mirror)
    }

    pub(crate) fn bookmark(&self) -> Bookmark {
        let mut bookmark = Bookmark { commit: self.head.commit, exceptions: Vec::new() };
        if !self.settled {
            let indexed: Listing = self.index.iter().map(|(path, known)| (path.clone(), known.entry)).collect();
            let changes = listing::changes(&self.head.listing, &indexed);
            bookmark.exceptions = changes.into_iter().map(|change| (change.path, change.after)).collect();
        }
        bookmark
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
    pub(crate) fn forget_tree(&mut self) {
        self.index.clear();
        self.settled = false;
    }

    /// Brings the tree to `head`, or to a later commit.
    pub(crate) fn pull(&mut self, root: &Folder, head: Option<Oid>) -> Result<()> {
        if head != self.head.commit {
            self.catch_up()?;
        }
        if !self.settled {
            self.settled = tree::update(root, &mut self.index, &self.head.listing, &self.repo)?;
        }
        Ok(())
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

    /// Reads what may have changed, into `writer` if there is one. If the files come to more than
    /// `max_bytes`, the largest of the changed ones are left out.
    pub(crate) fn find(&mut self, root: &Folder, max_bytes: u64, mut writer: Option<&mut Writer>) -> Result<Found> {
        let started = SystemTime::now();
        let Scan { mut candidates, changes, omitted, mut bytes } = tree::scan(root, &self.index, &self.head.listing)?;
        let mut found = Found { changes, omitted, stamps: Vec::new() };
        if bytes > max_bytes {
            candidates.sort_unstable_by_key(|candidate| candidate.size);
            while let Some(largest) = candidates.pop_if(|_| bytes > max_bytes) {
                bytes = bytes.saturating_sub(largest.size);
                found.omitted.push((largest.path, Omission::TooLarge(max_bytes)));
            }
        }
        candidates.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        let mut cursor = Cursor::new(root);
        for candidate in candidates {
            let before = self.index.get(&candidate.path).map(|known| known.entry);
            let read = read(&mut cursor, &candidate, before, writer.as_deref_mut())?;
            let path = candidate.path;
            let Some(Known { entry, stamp }) = read else {
                found.omitted.push((path, Omission::Changing));
                continue;
            };
            let stamp = stamp.and_then(|stamp| stamp.trusted(started));
            if before == Some(entry) {
                self.index.insert(path, Known { entry, stamp });
            } else {
                found.stamps.extend(stamp.map(|stamp| (path.clone(), stamp)));
                found.changes.push(Change { path, before, after: Some(entry) });
            }
        }
        Ok(found)
    }

    /// Puts `changes` on top of `main`, wherever that has got to. Returns the commit, unless `main` had them.
    pub(crate) fn publish(
        &mut self,
        mut writer: Writer,
        changes: &[Change],
        message: &Message,
    ) -> Result<(Option<Oid>, Vec<Conflict>)> {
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
                return Ok((self.in_doubt.take(), conflicts));
            }
            let next = self.head.extend(&mut writer, listing, target, message)?;
            let pushed = self.remote.as_ref().zip(next.commit).map(|(remote, commit)| remote.push(&self.repo, commit));
            if let Some(Err(error)) = pushed {
                self.in_doubt = next.commit.filter(|_| !is_rejection(&error));
                match self.catch_up() {
                    Ok(true) => continue,
                    _ => return Err(error),
                }
            }
            self.settled &= conflicts.is_empty();
            (self.head, self.in_doubt) = (next, None);
            return Ok((self.head.commit, conflicts));
        }
    }

    /// Takes what was found as the base of the tree's next changes.
    pub(crate) fn accept(&mut self, found: Found) {
        for Change { path, after, .. } in found.changes {
            self.settled &= self.head.listing.get(&path) == after.as_ref();
            self.know(path, after);
        }
        for (path, stamp) in found.stamps {
            self.index.entry(path).and_modify(|known| known.stamp = Some(stamp));
        }
        self.settled &= self.index.len() == self.head.listing.len();
    }

    fn know(&mut self, path: BString, entry: Option<Entry>) {
        match entry {
            Some(entry) => self.index.insert(path, Known { entry, stamp: None }),
            None => self.index.remove(&path),
        };
    }
}

fn is_rejection(error: &Error) -> bool {
    matches!(error, Error::Git { said, .. } if said.contains("rejected]"))
}

/// `None` if it won't hold still. What is as it was `before` starts no git process.
fn read(
    cursor: &mut Cursor<'_>,
    candidate: &Candidate,
    before: Option<Entry>,
    mut writer: Option<&mut Writer>,
) -> Result<Option<Known>> {
    for _ in 0..READS {
        let Some((folder, name)) = cursor.seek(&candidate.path)? else { continue };
        let Some(mut content) = tree::open(folder, name)? else { continue };
        let stamp = content.stamp();
        // The limit was applied to the size that the scan saw.
        if matches!(content, Content::File { size, .. } if size > candidate.size.saturating_add(1 << 26)) {
            break;
        }
        let hashed = (before.is_some() || writer.is_none()).then(|| content.entry()).transpose()?;
        let entry = match (writer.as_deref_mut().filter(|_| hashed.is_none() || hashed != before), content) {
            (None, _) => hashed,
            (Some(writer), Content::Link { target }) => Some(Entry::Link { oid: writer.blob(&target)? }),
            (Some(writer), Content::File { file, mode, size, .. }) => {
                writer.stream(size, file)?.map(|oid| Entry::File { oid, mode })
            }
        };
        if let Some(entry) = entry {
            return Ok(Some(Known { entry, stamp }));
        }
    }
    Ok(None)
}
