//! What a workspace holds, by path. Paths are bytes, relative to its root, with `/` between their names.

use std::collections::BTreeMap;

use bstr::{BStr, BString, ByteSlice};
use serde::{Deserialize, Serialize};

use crate::git::Oid;

/// The most files and folders in a workspace, by their [`weight`].
pub const MAX_ENTRIES: usize = 200_000;
/// The most folders above a file. Each holds a file descriptor while it is read.
pub(crate) const MAX_DEPTH: usize = 100;
pub(crate) const MAX_NAME_BYTES: usize = 255;

pub const PLAIN: u32 = 0o644;
pub const EXECUTABLE: u32 = 0o755;

/// A mode is the nine permission bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Entry {
    File { oid: Oid, mode: u32 },
    Link { oid: Oid },
    Folder { mode: u32 },
}

impl Entry {
    pub(crate) const FOLDER: Self = Self::Folder { mode: EXECUTABLE };

    /// The blob with a file's content or a link's target.
    pub fn oid(self) -> Option<Oid> {
        match self {
            Self::File { oid, .. } | Self::Link { oid } => Some(oid),
            Self::Folder { .. } => None,
        }
    }

    pub(crate) fn is_folder(self) -> bool {
        matches!(self, Self::Folder { .. })
    }
}

/// Every folder that leads to an entry is an entry too, and sorts before it.
pub type Listing = BTreeMap<BString, Entry>;

/// `None` stands for nothing at that path.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub path: BString,
    pub before: Option<Entry>,
    pub after: Option<Entry>,
}

pub fn changes(before: &Listing, after: &Listing) -> Vec<Change> {
    let (mut olds, mut news) = (before.iter().peekable(), after.iter().peekable());
    let mut changes = Vec::new();
    while let Some(path) = [olds.peek(), news.peek()].into_iter().flatten().map(|&(path, _)| path).min() {
        let before = olds.next_if(|&(old, _)| old == path).map(|(_, &entry)| entry);
        let after = news.next_if(|&(new, _)| new == path).map(|(_, &entry)| entry);
        if before != after {
            changes.push(Change { path: path.clone(), before, after });
        }
    }
    changes
}

pub fn has_children(listing: &Listing, folder: &[u8]) -> bool {
    let prefix = BString::from([folder, b"/"].concat());
    listing.range::<BString, _>(&prefix..).next().is_some_and(|(path, _)| path.starts_with(&prefix))
}

/// The folders that lead to `path`, the nearest first.
pub(crate) fn ancestors(path: &[u8]) -> impl Iterator<Item = &BStr> {
    path.rfind_iter("/").map(|slash| path[..slash].as_bstr())
}

/// The folder, which is empty at the root, and the name.
pub(crate) fn split(path: &[u8]) -> (&[u8], &[u8]) {
    path.rsplit_once_str("/").unwrap_or((b"", path))
}

/// Whether `path` stays below the root, and can be written there.
pub fn is_plain(path: &[u8]) -> bool {
    let fits = |name: &[u8]| !matches!(name, b"" | b"." | b"..") && name.len() <= MAX_NAME_BYTES;
    path.split_str("/").all(fits) && ancestors(path).count() <= MAX_DEPTH && !path.contains(&0)
}

/// A long path counts as several, so that the limit on entries also bounds a listing's memory.
pub(crate) fn weight(path: &[u8]) -> usize {
    1 + path.len() / 128
}
