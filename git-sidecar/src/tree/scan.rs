//! Finds what may have changed in the tree, without opening a file.

use std::{collections::HashSet, io};

use ax_protocol::sandbox::{AGENT_FOLDER, REBUILDABLE_FOLDERS, REBUILDABLE_MARKERS};
use bstr::{BStr, BString, ByteSlice, ByteVec};
use rustix::fs::{self, AtFlags, FileType, Stat};

use super::{Folder, Index, Stamp, mode_of, present};
use crate::{
    listing::{self, Change, Entry, Listing, MAX_DEPTH, MAX_ENTRIES},
    notes::Omission,
};

/// A file or link that is new, or whose stamp is.
pub(crate) struct Candidate {
    pub(crate) path: BString,
    pub(crate) size: u64,
}

#[derive(Default)]
pub(crate) struct Scan {
    pub(crate) candidates: Vec<Candidate>,
    /// Those that need no reading: to folders, and deletions.
    pub(crate) changes: Vec<Change>,
    pub(crate) omitted: Vec<(BString, Omission)>,
    /// The size of all the files, changed or not.
    pub(crate) bytes: u128,
}

/// An error is never taken for a deletion: it fails the scan.
pub(crate) fn scan(root: &Folder, index: &Index, committed: &Listing) -> io::Result<Scan> {
    let room = MAX_ENTRIES.saturating_sub(index.keys().map(|path| listing::weight(path)).sum());
    let seen = Vec::with_capacity(index.len());
    let mut scanner = Scanner { index, committed, seen, room: Some(room), scan: Scan::default() };
    scanner.folder(root, &mut BString::default(), 0)?;
    let Scanner { seen, mut scan, .. } = scanner;
    if seen.len() != index.len() {
        let seen: HashSet<&BString> = seen.into_iter().collect();
        let gone = index.iter().filter(|(path, _)| !seen.contains(path));
        scan.changes.extend(gone.map(|(path, known)| Change {
            path: path.clone(),
            before: Some(known.entry),
            after: None,
        }));
    }
    Ok(scan)
}

struct Scanner<'a> {
    index: &'a Index,
    committed: &'a Listing,
    /// The keys of the index that are still there.
    seen: Vec<&'a BString>,
    /// For new entries. `None` once one has not fitted.
    room: Option<usize>,
    scan: Scan,
}

impl Scanner<'_> {
    fn folder(&mut self, folder: &Folder, path: &mut BString, depth: usize) -> io::Result<()> {
        let length = path.len();
        let mut folders = Vec::new();
        for entry in folder.entries()?.into_iter().flatten() {
            let Some(entry) = present(entry)? else { break };
            let name = entry.file_name().to_bytes();
            if matches!(name, b"." | b"..") {
                continue;
            }
            let Some(stat) = present(fs::statat(folder, entry.file_name(), AtFlags::SYMLINK_NOFOLLOW))? else {
                continue;
            };
            path.push_str(name);
            let is_agents = depth == 0 && name == AGENT_FOLDER.as_bytes();
            match FileType::from_raw_mode(stat.st_mode) {
                FileType::RegularFile if is_agents => self.omit(path, Omission::Reserved),
                _ if is_agents => {}
                FileType::Symlink if path.split_str("/").any(|name| name.eq_ignore_ascii_case(b".gitmodules")) => {
                    self.omit(path, Omission::LinkName)
                }
                FileType::RegularFile | FileType::Symlink => self.file(path, &stat),
                FileType::Directory if depth == MAX_DEPTH => self.omit(path, Omission::TooDeep),
                FileType::Directory if self.admits(path) => folders.push((name.to_vec(), mode_of(&stat))),
                FileType::Directory => {}
                _ => self.omit(path, Omission::Special),
            }
            path.truncate(length);
        }
        for (name, mode) in folders {
            path.push_str(&name);
            if let Some(child) = folder.child(&name)?
                && !self.is_rebuildable(&child, path.as_bstr())
            {
                self.note_folder(path, mode);
                path.push(b'/');
                self.folder(&child, path, depth + 1)?;
            }
            path.truncate(length);
        }
        Ok(())
    }

    fn file(&mut self, path: &BString, stat: &Stat) {
        let stamp = Stamp::of(stat);
        let known = self.index.get_key_value(path);
        if known.is_none() && !self.admits(path) {
            return;
        }
        self.seen.extend(known.map(|(path, _)| path));
        self.scan.bytes += u128::from(stamp.size);
        if known.is_none_or(|(_, known)| known.stamp != Some(stamp)) {
            self.scan.candidates.push(Candidate { path: path.clone(), size: stamp.size });
        }
    }

    fn note_folder(&mut self, path: &BString, mode: u32) {
        let known = self.index.get_key_value(path);
        self.seen.extend(known.map(|(path, _)| path));
        let (before, after) = (known.map(|(_, known)| known.entry), Some(Entry::Folder { mode }));
        if before != after {
            self.scan.changes.push(Change { path: path.clone(), before, after });
        }
    }

    /// What is known always has room.
    fn admits(&mut self, path: &BString) -> bool {
        if self.index.contains_key(path) {
            return true;
        }
        let Some(room) = self.room else { return false };
        self.room = room.checked_sub(listing::weight(path));
        if self.room.is_none() {
            self.omit(path, Omission::TooMany);
        }
        self.room.is_some()
    }

    /// A folder that has saved files is never passed over. The user knows the names from the manual, but
    /// must be told of a folder that a marker in it has taken out.
    fn is_rebuildable(&mut self, folder: &Folder, path: &BStr) -> bool {
        if listing::has_children(self.committed, path) {
            return false;
        }
        if REBUILDABLE_FOLDERS.iter().any(|name| name.as_bytes() == listing::split(path).1) {
            return true;
        }
        let marked =
            REBUILDABLE_MARKERS.iter().any(|name| fs::statat(folder, *name, AtFlags::SYMLINK_NOFOLLOW).is_ok());
        if marked {
            self.omit(path, Omission::Rebuildable);
        }
        marked
    }

    fn omit(&mut self, path: &[u8], omission: Omission) {
        if self.scan.omitted.len() < MAX_ENTRIES / 10 {
            self.scan.omitted.push((path.into(), omission));
        }
    }
}
