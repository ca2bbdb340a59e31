//! A bare repository, worked on with the git program. Every call here blocks.

mod blobs;
mod crowded;
mod oid;
mod process;
mod remote;
mod upkeep;
mod writer;

use std::{
    ffi::OsStr,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    process::Command,
};

pub(crate) use self::oid::BlobHasher;
pub use self::{
    blobs::{Blob, Blobs},
    oid::Oid,
    process::Process,
    remote::Remote,
    writer::{Commit, Message, Target, Writer},
};
use crate::Result;

pub const MAIN: &str = "refs/heads/main";

const SETTINGS: [&str; 12] = [
    "core.hooksPath=/dev/null",
    // The empty tree. Some versions would read attributes from the latest commit.
    "attr.tree=4b825dc642cb6eb9a060e54bf8d69288fbee4904",
    // Larger files are streamed, so that none has to fit in memory.
    "core.bigFileThreshold=16m",
    "core.compression=1",
    // Each write is one pack, synced once, and needs no second process to take it apart.
    "fastimport.unpackLimit=0",
    "transfer.unpackLimit=1",
    "pack.writeReverseIndex=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "receive.autoGC=false",
    // These guard work trees, and would refuse names that are fine on Linux.
    "core.protectNTFS=false",
    "core.protectHFS=false",
];

#[derive(Clone, Debug)]
pub struct Repo {
    dir: PathBuf,
    /// What git must have on disk before it reports success.
    fsync: &'static str,
}

impl Repo {
    /// A repository of record.
    pub fn durable(dir: PathBuf) -> Self {
        Self { dir, fsync: "core.fsync=committed,reference" }
    }

    /// A copy that is of no use after a power cut.
    pub(crate) fn scratch(dir: PathBuf) -> Self {
        Self { dir, fsync: "core.fsync=none" }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Makes the repository if it is missing, but not the folder that it is in.
    pub fn create(&self) -> Result<()> {
        if self.dir.try_exists()? {
            return Ok(());
        }
        let draft = tempfile::tempdir_in(self.parent())?;
        let new = Self { dir: draft.path().to_owned(), ..*self };
        new.start("init", &["--bare", "--template=", "--initial-branch=main", "--object-format=sha1"])?.finish()?;
        for part in ["HEAD", "config", "."] {
            new.sync(part)?;
        }
        match fs::rename(draft.path(), &self.dir) {
            Err(error) if error.kind() == io::ErrorKind::DirectoryNotEmpty => Ok(()),
            renamed => Ok(renamed?),
        }
    }

    /// The tip of `main`. This starts no process, so every turn can afford to ask.
    pub fn head(&self) -> Result<Option<Oid>> {
        if let Some(loose) = self.read(MAIN)? {
            return Ok(Some(loose.trim().parse()?));
        }
        let packed = self.read("packed-refs")?.unwrap_or_default();
        // A volume that is not mounted must not pass for an empty repository.
        self.parent().read_dir()?;
        Ok(packed.lines().find_map(|line| line.strip_suffix(MAIN)).map(|oid| oid.trim().parse()).transpose()?)
    }

    /// Makes writers that merge wait for each other, so that they need not retry. Held until it is dropped.
    pub fn lock(&self) -> Result<File> {
        self.prepare_to_write()?;
        let lock = File::open(&self.dir)?;
        lock.lock()?;
        Ok(lock)
    }

    pub fn prepare_to_write(&self) -> Result<()> {
        self.create()?;
        self.remove_stale_locks();
        Ok(())
    }

    /// Git syncs a ref's new content, but not the rename that puts it in place.
    pub fn sync_main(&self) -> Result<()> {
        self.sync("refs/heads")
    }

    /// `git`, with nothing of this process's environment but `PATH`, and none of the machine's settings.
    pub fn command(&self, settings: &[&str]) -> Command {
        let mut git = Command::new("git");
        git.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path))).current_dir("/");
        git.env("GIT_DIR", &self.dir)
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_NO_REPLACE_OBJECTS", "1")
            .env("GIT_LITERAL_PATHSPECS", "1");
        git.args(SETTINGS.iter().chain([&self.fsync]).chain(settings).flat_map(|setting| ["-c", setting]));
        git
    }

    pub fn start(&self, command: &'static str, arguments: &[impl AsRef<OsStr>]) -> Result<Process> {
        Process::start(self.command(&[]), command, arguments)
    }

    fn read(&self, name: &str) -> io::Result<Option<String>> {
        match fs::read_to_string(self.dir.join(name)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            read => read.map(Some),
        }
    }

    fn sync(&self, name: &str) -> Result<()> {
        Ok(File::open(self.dir.join(name))?.sync_all()?)
    }

    fn parent(&self) -> &Path {
        self.dir.parent().unwrap_or(&self.dir)
    }
}
