//! Handles on folders. The agent owns its files, and so do we, so no mode can keep us out.

use std::{
    io,
    os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd},
    path::Path,
};

use bstr::ByteSlice;
use rustix::fs::{self, CWD, Dir, Mode, OFlags, Uid};

use super::present;
use crate::listing;

/// The owner's permission bits that a job needs on a folder.
#[derive(Clone, Copy)]
pub(crate) enum Access {
    Read = 0o500,
    Write = 0o700,
}

/// A handle that grants nothing by itself, and so can be had on anything.
pub(super) struct Handle {
    fd: OwnedFd,
    /// The mode to put back, if it had to be widened.
    narrow: Option<Mode>,
}

impl Handle {
    /// `None` unless `name` is of the kind `wanted`. Its owner has the bits `needed` until this is dropped.
    pub(super) fn open(
        at: BorrowedFd<'_>,
        name: impl rustix::path::Arg,
        wanted: fs::FileType,
        needed: u32,
    ) -> io::Result<Option<Self>> {
        let opened = fs::openat(at, name, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty());
        let Some(fd) = present(opened)? else { return Ok(None) };
        let (mode, mut handle) = (fs::fstat(&fd)?.st_mode, Self { fd, narrow: None });
        if fs::FileType::from_raw_mode(mode) != wanted {
            return Ok(None);
        }
        if mode & needed != needed {
            handle.set_mode(mode | needed)?;
            handle.narrow = Some(Mode::from_raw_mode(mode));
        }
        Ok(Some(handle))
    }

    /// Leads to the very thing that the handle is on, whatever has become of its name.
    pub(super) fn path(&self) -> String {
        format!("/proc/self/fd/{}", self.fd.as_raw_fd())
    }

    pub(super) fn set_mode(&self, mode: u32) -> io::Result<()> {
        Ok(fs::chmod(self.path(), Mode::from_raw_mode(mode))?)
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // If this fails, the wider mode is saved as a change.
        self.narrow.map(|mode| fs::chmod(self.path(), mode));
    }
}

pub(crate) struct Folder {
    handle: Handle,
    access: Access,
    /// Who is to own what is made here, if not this process's user.
    pub(super) owner: Option<u32>,
}

impl AsFd for Folder {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.handle.fd.as_fd()
    }
}

impl Folder {
    /// The agent can change what is in `path`, but must not be able to replace it.
    pub(crate) fn root(path: &Path, access: Access, owner: Option<u32>) -> io::Result<Self> {
        let handle = Handle::open(CWD, path, fs::FileType::Directory, access as u32)?;
        Ok(Self { handle: handle.ok_or_else(|| io::Error::other("the workspace's folder is missing"))?, access, owner })
    }

    pub(crate) fn child(&self, name: &[u8]) -> io::Result<Option<Self>> {
        let handle = Handle::open(self.as_fd(), name, fs::FileType::Directory, self.access as u32)?;
        Ok(handle.map(|handle| Self { handle, ..*self }))
    }

    /// Makes a folder, or gives the one that is there this mode. Returns false if something else is there.
    pub(crate) fn make(&self, name: &[u8], mode: u32) -> io::Result<bool> {
        match fs::mkdirat(self, name, Mode::RWXU) {
            Err(rustix::io::Errno::EXIST) => {}
            made => drop(present(made)?),
        }
        let Some(handle) = Handle::open(self.as_fd(), name, fs::FileType::Directory, 0)? else { return Ok(false) };
        self.give(&handle.fd, b"")?;
        handle.set_mode(mode)?;
        Ok(true)
    }

    pub(crate) fn remove_file(&self, name: &[u8]) -> io::Result<()> {
        present(fs::unlinkat(self, name, fs::AtFlags::empty())).map(drop)
    }

    /// Hands `name` in `at`, or with no name `at` itself, to the owner.
    pub(super) fn give(&self, at: impl AsFd, name: &[u8]) -> io::Result<()> {
        let Some(id) = self.owner else { return Ok(()) };
        let flags = fs::AtFlags::EMPTY_PATH | fs::AtFlags::SYMLINK_NOFOLLOW;
        Ok(fs::chownat(at, name, Some(Uid::from_raw(id)), Some(fs::Gid::from_raw(id)), flags)?)
    }

    pub(super) fn entries(&self) -> io::Result<Option<Dir>> {
        let fd = present(fs::openat(self, c".", OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty()))?;
        Ok(fd.map(Dir::new).transpose()?)
    }
}

/// Walks to paths, keeping open the folders that one has in common with the last.
pub(crate) struct Cursor<'a> {
    root: &'a Folder,
    open: Vec<(Vec<u8>, Folder)>,
}

impl<'a> Cursor<'a> {
    pub(crate) fn new(root: &'a Folder) -> Self {
        Self { root, open: Vec::new() }
    }

    /// The folder that `path` is in, and its name there. `None` if something on the way is not a folder.
    pub(crate) fn seek<'p>(&mut self, path: &'p [u8]) -> io::Result<Option<(&Folder, &'p [u8])>> {
        let (folder, name) = listing::split(path);
        let steps = folder.split_str("/").filter(|step| !step.is_empty());
        let shared = steps.clone().zip(&self.open).take_while(|(step, (open, _))| step == open).count();
        self.open.truncate(shared);
        for step in steps.skip(shared) {
            let Some(next) = self.here().child(step)? else { return Ok(None) };
            self.open.push((step.to_vec(), next));
        }
        Ok(Some((self.here(), name)))
    }

    fn here(&self) -> &Folder {
        self.open.last().map_or(self.root, |(_, folder)| folder)
    }
}
