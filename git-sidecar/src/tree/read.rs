//! Opening one thing in the tree to read it.

use std::{
    fs::File,
    io::{self, Read, Seek},
    os::fd::AsFd,
};

use rustix::{
    fs::{self, FileType, Mode, OFlags},
    io::Errno,
};

use super::{Folder, Stamp, folder::Handle, mode_of, present};
use crate::{
    git::{BlobHasher, Oid},
    listing::Entry,
};

pub(crate) enum Content {
    File { file: File, mode: u32, size: u64, stamp: Stamp },
    Link { target: Vec<u8> },
}

/// `None` unless it is a file or a link.
pub(crate) fn open(folder: &Folder, name: &[u8]) -> io::Result<Option<Content>> {
    // Without NONBLOCK, opening a pipe would wait for its other end.
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let file = match fs::openat(folder, name, flags, Mode::empty()) {
        Err(Errno::LOOP) => {
            let target = present(fs::readlinkat(folder, name, Vec::new()))?;
            return Ok(target.map(|target| Content::Link { target: target.into_bytes() }));
        }
        Err(Errno::ACCESS) => {
            let handle = Handle::open(folder.as_fd(), name, FileType::RegularFile, 0o400)?;
            handle.map(|handle| File::open(handle.path())).transpose()?
        }
        opened => present(opened)?.map(File::from),
    };
    let Some(file) = file else { return Ok(None) };
    let stat = fs::fstat(&file)?;
    let (mode, stamp) = (mode_of(&stat), Stamp::of(&stat));
    Ok(FileType::from_raw_mode(stat.st_mode).is_file().then_some(Content::File { file, mode, size: stamp.size, stamp }))
}

impl Content {
    /// Reads it through, and leaves it ready to be read again.
    pub(crate) fn entry(&mut self) -> io::Result<Entry> {
        Ok(match self {
            Self::Link { target } => Entry::Link { oid: Oid::of_blob(target) },
            Self::File { file, mode, size, .. } => {
                let mut hasher = BlobHasher::new(*size);
                io::copy(&mut file.take(*size), &mut hasher)?;
                file.rewind()?;
                Entry::File { oid: hasher.finish(), mode: *mode }
            }
        })
    }

    pub(crate) fn stamp(&self) -> Option<Stamp> {
        match self {
            Self::File { stamp, .. } => Some(*stamp),
            Self::Link { .. } => None,
        }
    }
}
