//! Each write adds a pack, and each pack slows every read a little. This joins them in the background.

use std::{fs, time::Duration};

use ax_git_sidecar::{Result, git::Repo};
use tokio::sync::mpsc;

/// A repository with this many packs is repacked.
const PACKS: usize = 24;
/// If more are waiting, one is looked at after its next write instead.
const QUEUE: usize = 1024;
/// What a killed git left half written is removed at this age.
const LITTER_AGE: Duration = Duration::from_hours(24);
const GENTLY: [&str; 2] = ["--threads=1", "--window-memory=64m"];

pub(crate) struct Repacker(mpsc::Sender<Repo>);

impl Repacker {
    /// Works on one repository at a time.
    pub(crate) fn start() -> Self {
        let (sender, mut queue) = mpsc::channel::<Repo>(QUEUE);
        tokio::spawn(async move {
            while let Some(repo) = queue.recv().await {
                // Not one of the runtime's threads, for which the process would wait as it ends.
                let (done, finished) = tokio::sync::oneshot::channel::<()>();
                std::thread::spawn(move || {
                    if let Err(error) = repack(&repo) {
                        tracing::warn!(repository = %repo.dir().display(), "repacking: {error}");
                    }
                    drop(done);
                });
                finished.await.ok();
            }
        });
        Self(sender)
    }

    pub(crate) fn consider(&self, repo: Repo) {
        self.0.try_send(repo).ok();
    }
}

/// Joins only the small packs, so the cost follows what was added. No object is dropped, so writers need not wait.
fn repack(repo: &Repo) -> Result<()> {
    let Ok(folder) = fs::read_dir(repo.dir().join("objects/pack")) else { return Ok(()) };
    let files: Vec<fs::DirEntry> = folder.flatten().collect();
    if files.iter().filter(|file| file.path().extension().is_some_and(|kind| kind == "pack")).count() < PACKS {
        return Ok(());
    }
    repo.start("repack", &[&["-d", "-n", "--quiet", "--geometric=2"], &GENTLY[..]].concat())?.finish()?;
    for file in files.iter().filter(|file| file.file_name().as_encoded_bytes().starts_with(b"tmp_")) {
        if file.metadata()?.modified()?.elapsed().is_ok_and(|age| age > LITTER_AGE) {
            fs::remove_file(file.path())?;
        }
    }
    Ok(())
}
