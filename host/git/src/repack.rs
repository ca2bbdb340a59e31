//! Repacks repositories in the background, after they have been written to.

use ax_git_sidecar::git::Repo;
use tokio::sync::mpsc;

/// If more are waiting, one is looked at after its next write instead.
const QUEUE: usize = 1024;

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
                    if let Err(error) = repo.repack() {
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
