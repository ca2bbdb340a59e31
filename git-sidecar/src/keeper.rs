//! Restores and saves one sandbox's files, one job at a time, on the host's terms.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use ax_protocol::{Code, Failure, ipc::Pulled};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tracing::Instrument;

use crate::{
    Result,
    checkout::{Checkout, Places},
    report::{Heads, Report, Terms},
};

/// Jobs that may wait. Anything in a pod can ask for one.
const QUEUE: usize = 8;

/// The host, as one sandbox's keeper sees it.
pub trait Host: Send + Sync + 'static {
    fn heads(&self) -> impl Future<Output = Result<Heads, Failure>> + Send;

    fn terms(&self) -> impl Future<Output = Result<Terms, Failure>> + Send;

    /// Returns once the report is stored. The same one may come twice.
    fn report(&self, report: Report) -> impl Future<Output = Result<(), Failure>> + Send;
}

/// A job goes on to its end even if its caller does not wait for it.
pub struct Keeper<H> {
    host: H,
    places: Places,
    /// Opened by the first job.
    checkout: Mutex<Option<Checkout>>,
    /// Whether the last save has.
    has_failed: AtomicBool,
    queue: Arc<Semaphore>,
    /// One permit, held by the job that is running. Closed when the keeper is.
    running: Semaphore,
}

impl<H: Host> Keeper<H> {
    pub fn new(host: H, places: Places) -> Arc<Self> {
        Arc::new(Self {
            host,
            places,
            checkout: None.into(),
            has_failed: false.into(),
            queue: Semaphore::new(QUEUE).into(),
            running: Semaphore::new(1),
        })
    }

    /// Brings the tree up to date. An `early` pull is one that no tool waits for yet: it is made only if the
    /// workspace has files.
    pub async fn pull(self: &Arc<Self>, early: bool) -> Pulled {
        let pulled = self.job(move |keeper| async move {
            match keeper.host.heads().await? {
                heads if early && heads.workspace.is_none() => Ok(()),
                heads => keeper.blocking(move |checkout| checkout.pull(heads)).await,
            }
        });
        let pulled = pulled.await.inspect_err(|failure| tracing::warn!("restoring the workspace: {failure}"));
        Pulled { current: pulled.is_ok() }
    }

    /// Saves the files of the turns that have ended. If there is none, nothing is committed.
    pub async fn save_due(self: &Arc<Self>) -> Result<(), Failure> {
        self.job(|keeper| async move {
            match keeper.host.terms().await? {
                terms if terms.due => keeper.save(terms).await,
                _ => Err(Code::Conflict.because("no turn is waiting to be saved")),
            }
        })
        .await
    }

    /// Saves whatever has changed, once nothing runs in the sandbox any more. After this has succeeded no job
    /// runs, so the tree can be removed without that being saved.
    pub async fn close(self: &Arc<Self>) -> Result<(), Failure> {
        self.job(|keeper| async move {
            let has_news = keeper.blocking(Checkout::has_news).await?;
            match keeper.host.terms().await {
                Ok(terms) if has_news || terms.due => keeper.save(terms).await?,
                Err(failure) if has_news => return Err(failure),
                // A sandbox with nothing to save can end without a host.
                _ => {}
            }
            keeper.running.close();
            Ok(())
        })
        .await
    }

    async fn save(self: &Arc<Self>, terms: Terms) -> Result<(), Failure> {
        let turn = terms.turn.clone();
        let request_id = turn.as_ref().map(tracing::field::display);
        let saved = async {
            // After a failure, the files are read again only once the git server answers.
            if self.has_failed.load(Ordering::Relaxed) {
                let heads = self.host.heads().await?;
                self.blocking(move |checkout| checkout.resolve_doubt(heads)).await?;
            }
            self.blocking(move |checkout| checkout.save(&terms)).await
        };
        let saved = saved.await;
        self.has_failed.store(saved.is_err(), Ordering::Relaxed);
        match &saved {
            Ok(saved) => saved.commits.iter().for_each(|commit| tracing::info!(request_id, %commit, "workspace_saved")),
            Err(failure) => tracing::warn!(request_id, "saving the workspace: {failure}"),
        }
        let (saved, failure) = saved.map_or_else(|failure| (None, Some(failure)), |saved| (Some(saved), None));
        self.host.report(Report { turn: turn.clone(), saved }).await?;
        match failure {
            Some(failure) => Err(failure),
            None => self.blocking(Checkout::acknowledge).await,
        }
    }

    async fn job<F>(self: &Arc<Self>, work: impl FnOnce(Arc<Self>) -> F + Send + 'static) -> Result<(), Failure>
    where
        F: Future<Output = Result<(), Failure>> + Send,
    {
        let busy = |_| Code::Unavailable.because("too many requests are waiting for this workspace");
        let (keeper, place) = (self.clone(), self.queue.clone().try_acquire_owned().map_err(busy)?);
        let job = async move {
            let running =
                keeper.running.acquire().await.map_err(|_| Code::Conflict.because("the sandbox has ended"))?;
            let outcome = work(keeper.clone()).await;
            drop((running, place));
            outcome
        };
        tokio::spawn(job.in_current_span()).await.map_err(panicked)?
    }

    async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&mut Checkout) -> Result<T> + Send + 'static,
    ) -> Result<T, Failure> {
        let keeper = self.clone();
        let run = move || {
            let mut slot = keeper.checkout.lock();
            let checkout = slot.take().map_or_else(|| Checkout::open(keeper.places.clone()), Ok)?;
            work(slot.insert(checkout))
        };
        let outcome = tokio::task::spawn_blocking(run).await.map_err(panicked)?;
        outcome.map_err(|error| Code::Unavailable.because(error.to_string()))
    }
}

fn panicked(error: tokio::task::JoinError) -> Failure {
    Code::Internal.because(error.to_string())
}
