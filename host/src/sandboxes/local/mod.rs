//! Sandboxes on this machine. A session's files are a folder of the data folder, so they outlast both its
//! sandbox and the host.

mod bubblewrap;
mod pool;
mod sandbox;
mod seccomp;

use std::{
    io,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use async_trait::async_trait;
use ax_protocol::{Code, Failure, Order, SessionId, TurnId};
use parking_lot::Mutex;
use tokio::sync::Notify;

pub(crate) use self::bubblewrap::Bubblewrap;
use self::{
    pool::{Pool, Seat},
    sandbox::{Launcher, Sandbox},
};
use super::{Job, Sandboxes, announce_wait, lost, none_free};
use crate::{agents::Agents, internal::Ipc, modes::data_dir::DataDir};

/// The pause after a warm sandbox has failed to start.
const RETRY: Duration = Duration::from_secs(5);

/// The pool is refilled this long after a claim, so that the new sandbox does not compete with the turn's start.
const HEAD_START: Duration = Duration::from_millis(5);

pub(crate) struct LocalSandboxes {
    launcher: Launcher,
    agents: Agents,
    pool: Mutex<Pool>,
    /// A sandbox has been taken, or has become idle.
    changed: Notify,
}

impl LocalSandboxes {
    /// Fails, saying what to do, unless a sandbox really starts.
    pub(crate) async fn start(
        bubblewrap: Bubblewrap,
        dir: Arc<DataDir>,
        ipc: Arc<Ipc>,
        agents: Agents,
    ) -> anyhow::Result<Arc<Self>> {
        let launcher = Launcher { bubblewrap, dir, ipc };
        let first = launcher.launch(None).await.map_err(|error| anyhow::anyhow!(bubblewrap::advice(&error)))?;
        let mut pool = Pool::default();
        if let Some(agent) = agents.all().first() {
            pool.add_warm(agent.id.clone(), first);
        }
        let sandboxes = Arc::new(Self { launcher, agents, pool: pool.into(), changed: Notify::new() });
        tokio::spawn(sandboxes.clone().tend());
        Ok(sandboxes)
    }

    /// Keeps the warm pools full and lets idle sandboxes go. At rest it sleeps until the next one is due.
    async fn tend(self: Arc<Self>) {
        let mut agents = self.agents.changes();
        loop {
            let changed = self.changed.notified();
            let chores = self.pool.lock().tidy(&self.agents.all(), Instant::now());
            if let Some(agent) = chores.refill {
                match self.launcher.launch(None).await {
                    Ok(sandbox) => self.pool.lock().add_warm(agent, sandbox),
                    Err(error) => {
                        tracing::error!("a warm sandbox did not start: {error}");
                        tokio::time::sleep(RETRY).await;
                    }
                }
                continue;
            }
            tokio::select! {
                () = changed => {}
                _ = agents.changed() => {}
                () = tokio::time::sleep(chores.next_expiry.unwrap_or(Duration::MAX)) => {}
            }
        }
    }

    async fn seat(&self, job: &Job<'_>) -> Result<Seat, Failure> {
        let ipc = &self.launcher.ipc;
        let wait = Duration::from_secs(ipc.limits.sandbox_wait_sec);
        let seated = tokio::time::timeout(wait, async {
            let mut told = false;
            loop {
                let changed = self.changed.notified();
                if let Some(seat) = self.pool.lock().seat(&job.turn.session, &job.turn.agent, &job.turn.id) {
                    return seat;
                }
                if !std::mem::replace(&mut told, true) {
                    announce_wait(&ipc.bus, &job.turn.id).await;
                }
                changed.await;
            }
        });
        seated.await.map_err(|_| none_free(wait, "all of the agent's sandboxes are busy (spec.sandbox.maxSessions)"))
    }

    /// A session with no files yet takes a warm sandbox, whose empty folder becomes its own. One that has
    /// files gets a new sandbox on them.
    async fn claim(&self, job: &Job<'_>) -> io::Result<Arc<Sandbox>> {
        let workspace = self.launcher.dir.workspace(&job.turn.session);
        let sandbox = if tokio::fs::try_exists(&workspace).await? {
            self.launcher.launch(Some(workspace)).await?
        } else {
            let warm = self.pool.lock().take_warm(&job.turn.agent.id);
            let sandbox = match warm {
                Some(sandbox) => sandbox,
                None => self.launcher.launch(None).await?,
            };
            sandbox.move_workspace(&workspace).await?;
            sandbox
        };
        let sandbox = Arc::new(sandbox);
        self.pool.lock().bind(&job.turn.session, sandbox.clone());
        Ok(sandbox)
    }
}

/// Marks a session's sandbox idle when its turn is over, however that comes about.
struct Occupied<'a> {
    sandboxes: &'a LocalSandboxes,
    job: &'a Job<'a>,
}

impl Drop for Occupied<'_> {
    fn drop(&mut self) {
        self.sandboxes.pool.lock().vacate(&self.job.turn.session, &self.job.turn.id, Instant::now());
        self.sandboxes.changed.notify_waiters();
    }
}

#[async_trait]
impl Sandboxes for LocalSandboxes {
    async fn run(&self, job: Job<'_>) -> Failure {
        let seat = match self.seat(&job).await {
            Ok(seat) => seat,
            Err(failure) => return failure,
        };
        let _occupied = Occupied { sandboxes: self, job: &job };
        let (sandbox, claimed) = match seat {
            Seat::Bound(sandbox) => (sandbox, false),
            Seat::Empty => match self.claim(&job).await {
                Ok(sandbox) => (sandbox, true),
                Err(error) => return Code::SandboxUnavailable.because(format!("a sandbox did not start: {error}")),
            },
        };
        sandbox.send(Order::Run(self.launcher.ipc.live.work(job.turn, job.token.token())));
        if claimed {
            tokio::time::sleep(HEAD_START).await;
            self.changed.notify_waiters();
        }
        sandbox.gone().await;
        lost()
    }

    async fn stop(&self, session: &SessionId, turn: &TurnId) {
        if let Some(sandbox) = self.pool.lock().sandbox_of(session) {
            sandbox.send(Order::Stop(turn.clone()));
        }
    }

    async fn discard(&self, session: &SessionId) -> Result<(), Failure> {
        let sandbox = self.pool.lock().remove(session);
        self.changed.notify_waiters();
        if let Some(sandbox) = sandbox {
            sandbox.kill();
            sandbox.gone().await;
        }
        let workspace: PathBuf = self.launcher.dir.workspace(session);
        let removed = tokio::task::spawn_blocking(move || crate::modes::data_dir::remove_tree(&workspace)).await;
        removed
            .unwrap_or_else(|panic| Err(panic.into()))
            .map_err(|error| Code::Internal.because(format!("deleting the session's files: {error}")))
    }
}
