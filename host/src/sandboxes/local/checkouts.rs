//! Each session's files while it has a sandbox: a folder that is restored from git and saved there.
//!
//! A folder is removed only once its sandbox has ended and all that is in it is saved. So those that a
//! killed host leaves are still there for the next one to save.

use std::{
    collections::HashMap,
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use ax_git::{RepoId, Server};
use ax_git_sidecar::{Keeper, Origin, Places};
use ax_protocol::{Failure, SandboxId, SessionId, ipc::Pulled};
use ax_store::{THIS_MACHINE, Tenancy};
use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

use crate::{
    internal::LiveTurn,
    modes::data_dir::{self, DataDir},
    random,
    workspaces::{Tenant, Workspaces},
};

const TREE: &str = "tree";
const TENANCY: &str = "tenancy.json";

const RETRY: Duration = Duration::from_secs(3);

pub(crate) struct Checkouts {
    dir: Arc<DataDir>,
    server: Arc<Server>,
    workspaces: Arc<Workspaces>,
    /// The sandboxes' user, if that is not the host's.
    owner: Option<u32>,
    open: Mutex<HashMap<SessionId, Arc<Checkout>>>,
}

struct Checkout {
    tenancy: Tenancy,
    repo: RepoId,
    keeper: Arc<Keeper<Tenant>>,
    /// Held while a sandbox has the folder, and while it is being closed. True once it has been.
    is_closed: Arc<tokio::sync::Mutex<bool>>,
}

/// The right to run a sandbox on a session's folder. Drop it once that sandbox has ended.
pub(super) struct Lease {
    checkouts: Arc<Checkouts>,
    checkout: Arc<Checkout>,
    held: Option<OwnedMutexGuard<bool>>,
    /// Where the files are, or are to be.
    pub(super) tree: PathBuf,
}

impl Checkouts {
    /// Returns once it has tried to save what the last host left.
    pub(crate) async fn start(
        dir: Arc<DataDir>,
        server: Arc<Server>,
        workspaces: Arc<Workspaces>,
        owner: Option<u32>,
    ) -> io::Result<Arc<Self>> {
        let checkouts = Arc::new(Self { dir, server, workspaces, owner, open: Mutex::default() });
        for folder in fs::read_dir(checkouts.dir.checkouts())? {
            let folder = folder?.path();
            match fs::read(folder.join(TENANCY)).and_then(|bytes| Ok(serde_json::from_slice::<Tenancy>(&bytes)?)) {
                Ok(tenancy) => {
                    drop(checkouts.lease(tenancy.clone()).await.map_err(io::Error::other)?);
                    checkouts.settle(&tenancy.session).await;
                }
                Err(error) => {
                    tracing::warn!("{} is left as it is, since its owner is unknown: {error}", folder.display())
                }
            }
        }

        Ok(checkouts)
    }

    /// Waits until the session's last sandbox has ended and its files have been saved, or have failed to be.
    pub(super) async fn claim(self: &Arc<Self>, turn: &LiveTurn) -> Result<Lease, Failure> {
        self.lease(turn.tenancy(SandboxId::new(THIS_MACHINE))).await
    }

    pub(crate) async fn pull(&self, session: &SessionId, early: bool) -> Pulled {
        match self.get(session) {
            Some(checkout) => checkout.keeper.pull(early).await,
            None => Pulled { current: false },
        }
    }

    /// The outcome is reported on the bus.
    pub(super) fn start_saving(self: &Arc<Self>, session: &SessionId) {
        let (checkouts, session) = (self.clone(), session.clone());
        tokio::spawn(async move {
            match checkouts.get(&session) {
                Some(checkout) => checkout.keeper.save_due().await.map(|()| checkouts.server.written(&checkout.repo)),
                None => checkouts.report_closed(&session).await,
            }
        });
    }

    /// Returns once the session's sandbox has ended, and one attempt has been made to save what it held.
    pub(super) async fn settle(&self, session: &SessionId) {
        if let Some(checkout) = self.get(session) {
            drop(checkout.is_closed.lock().await);
        }
    }

    fn get(&self, session: &SessionId) -> Option<Arc<Checkout>> {
        self.open.lock().get(session).cloned()
    }

    async fn lease(self: &Arc<Self>, tenancy: Tenancy) -> Result<Lease, Failure> {
        let tree = self.folder(&tenancy.session).join(TREE);
        loop {
            let fresh = self.checkout(tenancy.clone(), &tree)?;
            let checkout = self.open.lock().entry(tenancy.session.clone()).or_insert(fresh).clone();
            let held = checkout.is_closed.clone().lock_owned().await;
            if !*held {
                return Ok(Lease { checkouts: self.clone(), checkout, held: Some(held), tree });
            }
        }
    }

    fn checkout(&self, tenancy: Tenancy, tree: &Path) -> Result<Arc<Checkout>, Failure> {
        let tenant = Tenant { workspaces: self.workspaces.clone(), tenancy: tenancy.clone() };
        let (repo, origin) = (tenant.workspace()?, |id: &RepoId| Origin::Local(self.server.repo(id).dir().to_owned()));
        let places = Places {
            tree: tree.to_owned(),
            owner: self.owner,
            state: self.folder(&tenancy.session),
            workspace: origin(&repo),
            agent: origin(&RepoId::of_agent(&tenancy.agent)),
        };
        Ok(Arc::new(Checkout { tenancy, repo, keeper: Keeper::new(tenant, places), is_closed: Arc::default() }))
    }

    /// Returns whether it is closed.
    async fn close(&self, checkout: &Checkout, mut is_closed: OwnedMutexGuard<bool>) -> bool {
        let (folder, trash) = (self.folder(&checkout.tenancy.session), self.dir.runtime(&random::id()));
        if !*is_closed {
            let is_unused = tokio::fs::try_exists(folder.join(TREE)).await.is_ok_and(|exists| !exists);
            if !is_unused && checkout.keeper.close().await.is_err() {
                return false;
            }
            // In one step, so that a crash can't leave half a tree to be saved as deletions.
            // If it fails, the next lease or the next host finds the folder as it is.
            tokio::fs::rename(folder, &trash).await.ok();
            self.open.lock().remove(&checkout.tenancy.session);
            *is_closed = true;
            // What is left of it goes at the next start.
            std::thread::spawn(move || data_dir::remove_tree(&trash));
        }
        true
    }

    /// A checkout that has been closed has saved all that it had.
    async fn report_closed(&self, session: &SessionId) -> Result<(), Failure> {
        let sandbox = SandboxId::new(THIS_MACHINE);
        let Some((turn, true)) = self.workspaces.store.turn_to_save(&sandbox, session).await? else { return Ok(()) };
        self.workspaces.report_nothing(&sandbox, session, turn).await
    }

    fn folder(&self, session: &SessionId) -> PathBuf {
        self.dir.checkouts().join(session.as_str())
    }
}

impl Lease {
    /// Makes the folder that the tree goes in. Returns whether the tree is there already, with unsaved work.
    pub(super) async fn prepare(&self) -> io::Result<bool> {
        let (tree, tenancy) = (self.tree.clone(), serde_json::to_vec(&self.checkout.tenancy)?);
        let prepare = move || {
            if tree.try_exists()? {
                return Ok(true);
            }
            fs::create_dir_all(tree.with_file_name(""))?;
            fs::write(tree.with_file_name(TENANCY), tenancy).map(|()| false)
        };
        tokio::task::spawn_blocking(prepare).await?
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let (checkouts, checkout) = (self.checkouts.clone(), self.checkout.clone());
        let Some(mut held) = self.held.take() else { return };

        tokio::spawn(async move {
            while !checkouts.close(&checkout, held).await {
                tokio::time::sleep(RETRY).await;
                // A new sandbox has the folder, and closes it in its turn.
                let Ok(free) = checkout.is_closed.clone().try_lock_owned() else { return };
                held = free;
            }
        });
    }
}
