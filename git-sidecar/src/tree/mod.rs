//! The work tree, which a hostile process may be changing at any moment.
//!
//! Every name is opened relative to its folder's handle, and none is followed if it is a link. Whatever
//! that process does, only things below the root are read or written.

mod folder;
mod read;
mod scan;
mod write;

use std::{
    collections::HashMap,
    io,
    time::{SystemTime, UNIX_EPOCH},
};

use bstr::BString;
use rustix::fs::Stat;

pub(crate) use self::{
    folder::{Access, Cursor, Folder},
    read::{Content, open},
    scan::{Candidate, Scan, scan},
    write::{UNFINISHED, draft_name, update},
};
use crate::listing::Entry;

/// What the tree held at each path when it last agreed with the repository. A change is measured from this.
pub(crate) type Index = HashMap<BString, Known>;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Known {
    pub(crate) entry: Entry,
    /// While the file has this stamp, it need not be read.
    pub(crate) stamp: Option<Stamp>,
}

/// Changes whenever a file's content or mode does. No process can set a change time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Stamp {
    inode: u64,
    size: u64,
    changed_ns: i128,
}

const SECOND_NS: i128 = 1_000_000_000;
/// The kernel's clock for file times moves in steps of up to 10 ms.
const TICK_NS: i128 = 12_000_000;

impl Stamp {
    fn of(stat: &Stat) -> Self {
        let changed_ns = i128::from(stat.st_ctime) * SECOND_NS + i128::from(stat.st_ctime_nsec);
        Self { inode: stat.st_ino, size: stat.st_size.cast_unsigned(), changed_ns }
    }

    /// `None` if a write just after `seen` could have left the stamp as it is.
    pub(crate) fn trusted(self, seen: SystemTime) -> Option<Self> {
        let step = if self.changed_ns % SECOND_NS == 0 { 2 * SECOND_NS } else { TICK_NS };
        let seen = seen.duration_since(UNIX_EPOCH).ok()?.as_nanos().cast_signed();
        (self.changed_ns + step < seen).then_some(self)
    }
}

fn mode_of(stat: &Stat) -> u32 {
    stat.st_mode & 0o777
}

/// `None` if the name is missing, or is not the kind of thing that it was a moment ago.
pub(crate) fn present<T>(result: rustix::io::Result<T>) -> io::Result<Option<T>> {
    use rustix::io::Errno;
    match result {
        Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP | Errno::NXIO | Errno::INVAL) => Ok(None),
        result => Ok(Some(result?)),
    }
}
