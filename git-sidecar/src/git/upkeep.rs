//! Keeps a repository quick, and clear of what killed processes leave.

use std::{
    fs::{self, DirEntry},
    time::{Duration, SystemTime},
};

use super::{MAIN, Repo};
use crate::Result;

/// Each write adds a pack, and each pack slows every read a little. This many are joined.
const PACKS: usize = 24;
/// Git holds a lock for milliseconds.
const STALE_LOCK: Duration = Duration::from_secs(10);
const STALE_PACK: Duration = Duration::from_hours(1);

impl Repo {
    /// Joins only the small packs, so the cost follows what was added. No object is dropped, so writers need
    /// not wait. Starts no process if there are few.
    pub fn repack(&self) -> Result<()> {
        if self
            .files_in("objects/pack", "pack-")
            .filter(|file| file.path().extension() == Some("pack".as_ref()))
            .count()
            < PACKS
        {
            return Ok(());
        }
        self.start("repack", &["-d", "-n", "--quiet", "--geometric=2", "--threads=1", "--window-memory=64m"])?
            .finish()?;
        self.remove_unfinished(|written| written.elapsed().is_ok_and(|age| age > STALE_PACK));
        Ok(())
    }

    pub(super) fn remove_stale_locks(&self) {
        for lock in [MAIN, "HEAD", "packed-refs"].map(|name| self.dir.join(format!("{name}.lock"))) {
            if lock
                .metadata()
                .and_then(|lock| lock.modified())
                .is_ok_and(|at| at.elapsed().is_ok_and(|age| age > STALE_LOCK))
            {
                // If this fails, so does the write, and git says why.
                fs::remove_file(lock).ok();
            }
        }
    }

    /// Removes half-written packs, by when they were last written to. A process that was still writing one fails.
    pub(super) fn remove_unfinished(&self, is_due: impl Fn(SystemTime) -> bool) {
        for file in self.files_in("objects/pack", "tmp_").chain(self.files_in("", "fast_import_crash_")) {
            if file.metadata().and_then(|file| file.modified()).is_ok_and(&is_due) {
                fs::remove_file(file.path()).ok();
            }
        }
    }

    fn files_in(&self, folder: &str, prefix: &'static str) -> impl Iterator<Item = DirEntry> + use<> {
        let files = fs::read_dir(self.dir.join(folder)).into_iter().flatten().flatten();
        files.filter(move |file| file.file_name().as_encoded_bytes().starts_with(prefix.as_bytes()))
    }
}
