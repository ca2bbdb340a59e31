//! Keeps the cluster's objects in line with what the host knows.
//!
//! One replica at a time is the steward. Each of its passes starts from the store and from the objects as they
//! are, so it needs no memory of events, and so cleans up after any crash, its own included.

mod agents;
mod claims;
mod credentials;
mod idle;
mod prompts;
pub(crate) mod providers;

use std::{sync::Arc, time::Duration};

use ax_crds::{Session, SkillCredential};
use ax_kubernetes::{Cache, Change, Cluster, PASS_LIMIT};
use ax_protocol::{AgentId, Failure, SandboxId, TurnId};
use ax_store::{Occupied, Store};
use futures::{StreamExt, stream};
use kube::{ResourceExt, runtime::watcher};
use tokio::{
    sync::Notify,
    time::{Instant, sleep, timeout, timeout_at},
};
use tokio_util::sync::CancellationToken;

use self::providers::ProviderSecret;
use crate::{agents::Agents, random, sandboxes::cluster::Pods, turn::Pipeline};

const DUTY: &str = "steward";
const LEASE: Duration = Duration::from_secs(6);
const TICK: Duration = Duration::from_secs(1);
/// Lets the changes of a burst gather, so that one pass deals with many.
const BREATH: Duration = Duration::from_millis(100);
/// Objects that a pass writes at once.
const CONCURRENCY: usize = 8;

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Api(#[from] kube::Error),
    #[error(transparent)]
    Store(#[from] ax_store::Error),
    #[error(transparent)]
    Host(#[from] Failure),
}

pub(crate) struct Steward {
    cluster: Cluster,
    store: Store,
    agents: Agents,
    pods: Arc<Pods>,
    pipeline: Arc<Pipeline>,
    provider_secret: ProviderSecret,
    sessions: Cache<Session>,
    credentials: Cache<SkillCredential>,
    sessions_changed: Arc<Notify>,
}

/// What the store says of sandboxes.
struct Usage {
    /// A turn that got its sandbox as this was read is in both.
    waiting: Vec<(TurnId, AgentId)>,
    occupied: Vec<Occupied>,
}

impl Steward {
    /// Every replica watches, so that any can take over at once.
    pub(crate) async fn new(
        cluster: Cluster,
        agents: Agents,
        pods: Arc<Pods>,
        pipeline: Arc<Pipeline>,
        provider_secret: ProviderSecret,
        credentials: Cache<SkillCredential>,
    ) -> Self {
        let sessions_changed = Arc::new(Notify::new());
        let context = (sessions_changed.clone(), cluster.clone(), pods.clone(), pipeline.clone());
        let changed = move |change: Change<'_, Session>| {
            let (bell, cluster, pods, pipeline) = context.clone();
            bell.notify_one();
            if change.is_deleted {
                let session = change.object.clone();
                tokio::spawn(async move { logged(end(&cluster, &pods, &pipeline, &session).await) });
            }
        };
        let by_agent = |session: &mut Session| session.spec.agent.0.clone();
        let sessions = Cache::watch(&cluster, watcher::Config::default(), by_agent, changed).await;
        let store = pipeline.store.clone();
        Self { cluster, store, agents, pods, pipeline, provider_secret, sessions, credentials, sessions_changed }
    }

    /// Serves as the steward whenever no other replica does, until `closing`.
    pub(crate) async fn run(self, closing: CancellationToken) {
        let name = random::id();
        let serve = async {
            loop {
                if self.store.hold_duty(DUTY, &name, LEASE).await.unwrap_or(false) {
                    tracing::info!("this replica is the steward");
                    tokio::select! {
                        () = self.keep_duty(&name) => {}
                        () = self.tend_sessions() => {}
                        () = self.tend_statuses() => {}
                    }
                }
                sleep(TICK).await;
            }
        };
        closing.run_until_cancelled(serve).await;
        // If this fails, the next steward waits until the lease has run out.
        self.store.give_up_duty(DUTY, &name).await.ok();
    }

    /// Returns once this replica can't be sure that the duty is still its own.
    async fn keep_duty(&self, name: &str) {
        loop {
            let deadline = Instant::now() + LEASE - TICK;
            sleep(LEASE / 3).await;
            if !matches!(timeout_at(deadline, self.store.hold_duty(DUTY, name, LEASE)).await, Ok(Ok(true))) {
                return;
            }
        }
    }

    async fn tend_sessions(&self) {
        let mut queue = prompts::Queue::default();
        loop {
            let pass = async {
                // A Session is made after what it stands for is stored. Read in this order, none looks like an orphan.
                let sessions = self.sessions.all();
                let waiting = self.store.turns_without_sandbox().await?;
                let usage = Usage { waiting, occupied: self.store.occupied_sandboxes().await? };
                let (claims, prompts): (Vec<_>, Vec<_>) = sessions.into_iter().partition(|session| session.is_claim());
                tokio::join!(
                    self.tend_claims(&claims, &usage),
                    self.tend_prompts(prompts, &usage, &mut queue),
                    self.let_idle_sandboxes_go(&usage),
                );
                Ok(())
            };
            timeout(PASS_LIMIT, pass).await.map(logged).ok();
            sleep(BREATH).await;
            timeout(TICK, self.sessions_changed.notified()).await.ok();
        }
    }

    async fn tend_statuses(&self) {
        let (mut changes, mut readings) = (self.agents.changes(), credentials::Readings::default());
        loop {
            let pass = async { tokio::join!(self.tend_agents(), self.tend_credentials(&mut readings)) };
            timeout(PASS_LIMIT, pass).await.ok();
            sleep(BREATH).await;
            timeout(TICK, changes.changed()).await.ok();
        }
    }
}

/// The id of the Agent that an object names, which is always in the object's own namespace.
fn agent_id(cluster: &Cluster, object: &impl ResourceExt, agent: &ax_crds::ObjectName) -> AgentId {
    AgentId::new(cluster.qualify(&object.namespace().unwrap_or_default(), &agent.0))
}

fn sandbox_id(cluster: &Cluster, session: &Session) -> Option<SandboxId> {
    Some(SandboxId::new(cluster.qualify(&session.namespace()?, &session.spec.pod.as_ref()?.0)))
}

/// Deleting a Session ends its pod, or its prompt's turn. Every replica sees to that, so it needs no steward.
async fn end(cluster: &Cluster, pods: &Pods, pipeline: &Pipeline, session: &Session) -> Result<(), Error> {
    match sandbox_id(cluster, session) {
        _ if !session.is_claim() => prompts::cancel(cluster, pipeline, session).await,
        Some(sandbox) => Ok(pods.release_claim(&sandbox, &session.name_any()).await?),
        None => Ok(()),
    }
}

/// One object's failure holds up no other, and the next pass tries it again.
async fn each(chores: Vec<impl Future<Output = Result<(), Error>>>) {
    stream::iter(chores).buffer_unordered(CONCURRENCY).map(logged).count().await;
}

fn logged(outcome: Result<(), Error>) {
    if let Err(error) = outcome {
        tracing::warn!("keeping the cluster's objects up to date: {error}");
    }
}
