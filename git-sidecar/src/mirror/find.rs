//! How the tree differs from the index.

use std::time::SystemTime;

use bstr::BString;

use super::Mirror;
use crate::{
    Result,
    git::Writer,
    listing::{Change, Entry},
    notes::Omission,
    tree::{self, Candidate, Content, Cursor, Folder, Known, Scan, Stamp},
};

/// For looks at the tree that store nothing. It bounds the time that a huge sparse file can take.
pub(crate) const MOST_HASHED: u64 = 4 << 30;
/// How much all files together may grow between the scan, to which the limit is applied, and their reading.
const GROWTH_BYTES: u64 = 64 << 20;
/// How often a file that shrinks while it is read is read again.
const READS: usize = 3;

#[derive(Default)]
pub(crate) struct Found {
    pub(crate) changes: Vec<Change>,
    pub(crate) omitted: Vec<(BString, Omission)>,
    pub(super) stamps: Vec<(BString, Stamp)>,
}

impl Mirror {
    /// Reads what may have changed, into `writer` if there is one. If the files come to more than
    /// `max_bytes`, the largest of the changed ones are left out.
    pub(crate) fn find(&mut self, root: &Folder, max_bytes: u64, writer: Option<&mut Writer>) -> Result<Found> {
        let started = SystemTime::now();
        let Scan { mut candidates, changes, omitted, mut bytes } = tree::scan(root, &self.index, &self.head.listing)?;
        let mut found = Found { changes, omitted, stamps: Vec::new() };
        if bytes > max_bytes.into() {
            candidates.sort_unstable_by_key(|candidate| candidate.size);
            while let Some(largest) = candidates.pop_if(|_| bytes > max_bytes.into()) {
                bytes -= u128::from(largest.size);
                found.omitted.push((largest.path, Omission::TooLarge(max_bytes)));
            }
        }
        candidates.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        let mut reader = Reader { cursor: Cursor::new(root), writer, growth: GROWTH_BYTES };
        for candidate in candidates {
            let before = self.index.get(&candidate.path).map(|known| known.entry);
            let (read, path) = (reader.read(&candidate, before)?, candidate.path);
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
}

struct Reader<'a> {
    cursor: Cursor<'a>,
    writer: Option<&'a mut Writer>,
    /// What is left of [`GROWTH_BYTES`].
    growth: u64,
}

impl Reader<'_> {
    /// `None` if it won't hold still. What is as it was `before` starts no git process.
    fn read(&mut self, candidate: &Candidate, before: Option<Entry>) -> Result<Option<Known>> {
        for _ in 0..READS {
            let Some((folder, name)) = self.cursor.seek(&candidate.path)? else { continue };
            let Some(mut content) = tree::open(folder, name)? else { continue };
            if let Content::File { size, .. } = content {
                let Some(left) = self.growth.checked_sub(size.saturating_sub(candidate.size)) else { break };
                self.growth = left;
            }
            let stamp = content.stamp();
            let hashed = (before.is_some() || self.writer.is_none()).then(|| content.entry()).transpose()?;
            let entry = match (self.writer.as_deref_mut().filter(|_| hashed.is_none() || hashed != before), content) {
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
}
