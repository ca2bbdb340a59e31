//! Brings one Agent's policy, pods and status in line with it.

mod claims;
mod creates;
mod retirement;

use std::{sync::Arc, time::Duration};

use ax_crds::{Agent, AgentStatus};
use ax_kubernetes::{Group, PASS_LIMIT, took};
use jiff::Timestamp;
use k8s_openapi::api::{core::v1::Pod, networking::v1::NetworkPolicy};
use kube::{
    ResourceExt,
    api::{DeleteParams, Patch},
    runtime::events::EventType,
};
use tokio::{
    sync::Notify,
    time::{Instant, sleep, timeout},
};
use tracing::Instrument;

use self::{claims::Settled, creates::Creates, retirement::Retirement};
use crate::{
    census::{Census, is_ending},
    controller::World,
    health::Health,
    isolation,
    metrics::Share,
    plan::Plan,
    pod::Template,
    policy,
    status::{self, Observation},
};

/// How often a pool that is not at rest is looked at, since nothing announces that time has passed.
const TICK: Duration = Duration::from_millis(500);
/// Lets the changes of a burst gather, so that one pass deals with many.
const BREATH: Duration = Duration::from_millis(20);
const FIRST_RETRY: Duration = Duration::from_millis(500);
const LONGEST_RETRY: Duration = Duration::from_secs(30);

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("{step}: {source}")]
    Api { step: &'static str, source: Box<kube::Error> },
    #[error("{step}: {cause}")]
    Refused { step: &'static str, cause: String },
    #[error("the API server did not answer")]
    Late(#[from] tokio::time::error::Elapsed),
}

fn during(step: &'static str) -> impl FnOnce(kube::Error) -> Error {
    move |source| match source {
        kube::Error::Api(status) => Error::Refused { step, cause: status.message },
        source => Error::Api { step, source: source.into() },
    }
}

enum State {
    AtRest,
    Busy,
    /// Neither the Agent nor any pod of it is left.
    Gone,
}

pub(crate) struct Pool {
    world: Arc<World>,
    group: Group,
    creates: Creates,
    retirement: Retirement,
    settled: Settled,
    /// The cache may not have it yet.
    written: Option<Written>,
    share: Option<Share>,
}

struct Written {
    uid: Option<String>,
    status: AgentStatus,
    at: Instant,
}

impl Pool {
    pub(crate) fn new(world: Arc<World>, group: Group) -> Self {
        let (creates, retirement, settled) = Default::default();
        Self { world, group, creates, retirement, settled, written: None, share: None }
    }

    /// Returns once there is nothing left to look after.
    pub(crate) async fn run(mut self, bell: Arc<Notify>) -> Group {
        let span = tracing::info_span!("pool", namespace = self.group.namespace, agent = self.group.name);
        let mut retry = FIRST_RETRY;
        loop {
            match self.timed_pass().instrument(span.clone()).await {
                Ok(State::Gone) => return self.group,
                Ok(State::AtRest) => bell.notified().await,
                Ok(State::Busy) => drop(timeout(TICK, bell.notified()).await),
                Err(error) => {
                    span.in_scope(|| tracing::warn!("{error}"));
                    self.world.metrics.failed_passes.inc();
                    sleep(retry).await;
                    retry = LONGEST_RETRY.min(retry * 2);
                    continue;
                }
            }
            retry = FIRST_RETRY;
        }
    }

    async fn timed_pass(&mut self) -> Result<State, Error> {
        let world = self.world.clone();
        let (turn, started) = (world.turns.acquire().await, Instant::now());
        let outcome = timeout(PASS_LIMIT, self.pass()).await;
        world.metrics.pass_seconds.observe(started.elapsed().as_secs_f64());
        drop(turn);
        sleep(BREATH).await;
        outcome?
    }

    async fn pass(&mut self) -> Result<State, Error> {
        let (world, now) = (self.world.clone(), Timestamp::now());
        if !world.covers(&self.group.namespace) {
            return Ok(State::Busy);
        }
        let (sessions, pods) = (world.sessions.of(&self.group), world.pods.of(&self.group));
        let (sessions, pods) = (borrowed(&sessions), borrowed(&pods));
        let Some(agent) = world.agents.of(&self.group).pop().filter(|agent| !is_ending(&**agent)) else {
            return self.remove_orphans(&pods).await;
        };
        // The policy comes first, so that no pod ever runs without it.
        let confined = self.confine(&agent).await;
        let openers = self.openers(&agent, &pods, confined.is_ok());

        let before = self.status_of(&agent);
        let template = Template::new(&agent, &world.defaults, *world.host.lock());
        let mut census = Census::take(&sessions, &pods, &template.hash, &before.retiring, now);
        let is_required = world.defaults.require_network_isolation;
        let isolation = isolation::judge(&mut census, is_required, &openers, &before.conditions);
        let unseen = self.creates.unseen(&world, &self.group, &pods).await?;
        let plan = Plan::new(&agent.spec.sandbox, &census, unseen, &isolation);
        let retiring = self.retirement.choose(&mut census, plan.surplus);

        // A step that fails holds up neither the others nor the status, which may be all that tells of it.
        let count = if confined.is_ok() { plan.create } else { 0 };
        let created = self.creates.create(&world, &agent, &template, count).await;
        let settled = self.settle_claims(&census).await;
        let no_policy = confined.as_ref().err().map(|error| creates::refused(&error.to_string()));
        let (refusal, template) = (self.creates.refusal(), &template.hash);
        let (census, plan, has_host) = (&census, &plan, world.has_host());
        let seen =
            Observation { agent: &agent, census, plan, template, retiring, isolation, has_host, no_policy, refusal };
        let status = seen.status(&before, now);
        let is_published = self.publish(&agent, &before, status).await?;
        for pod in self.retirement.due(census) {
            self.delete_pod(pod).await?;
        }

        let is_doubtful = confined.and(created).and(settled)?;
        let is_full = census.count(&Health::Ready) == plan.wanted && census.warm.len() + unseen == plan.wanted;
        let is_at_rest = is_full && is_published && !is_doubtful && census.unwanted.is_empty();
        Ok(if is_at_rest { State::AtRest } else { State::Busy })
    }

    /// Applies the Agent's policy if it is missing or has been changed.
    async fn confine(&self, agent: &Agent) -> Result<(), Error> {
        let World { cluster, policies, .. } = &*self.world;
        let ours = policy::build(agent, cluster.home());
        if !policies.of(&self.group).iter().any(|found| policy::is_same(found, &ours)) {
            let api = cluster.api::<NetworkPolicy>(&self.group.namespace);
            let applied = api.patch(&ours.name_any(), &cluster.applying(), &Patch::Apply(&ours)).await;
            applied.map_err(during("applying the NetworkPolicy"))?;
        }
        Ok(())
    }

    /// The policies that open the Agent's pods. Its own can only if that could not be put right.
    fn openers(&self, agent: &Agent, pods: &[&Pod], is_confined: bool) -> Vec<String> {
        let World { cluster, policies, .. } = &*self.world;
        let shared = Group { name: policy::SHARED.into(), ..self.group.clone() };
        let all = [policies.of(&self.group), policies.of(&shared)].concat();
        let openers = all.iter().filter(|other| policy::opens_egress(other, &self.group.name, pods, cluster.home()));
        openers.map(|opener| opener.name_any()).filter(|name| !is_confined || *name != policy::name(agent)).collect()
    }

    fn status_of(&self, agent: &Agent) -> AgentStatus {
        let written = self.written.as_ref().filter(|written| written.uid == agent.uid());
        written.map(|written| &written.status).or(agent.status.as_ref()).cloned().unwrap_or_default()
    }

    /// Writes the status if it has changed, at most once a tick. Returns whether the cluster has it.
    async fn publish(&mut self, agent: &Agent, before: &AgentStatus, status: AgentStatus) -> Result<bool, Error> {
        let World { cluster, metrics, .. } = &*self.world;
        self.share = Some(Share::new(metrics, &status));
        let says_it = |other: &AgentStatus| {
            other.conditions.include(&status.conditions)
                && AgentStatus { conditions: status.conditions.clone(), ..other.clone() } == status
        };
        if !says_it(before) || !agent.status.as_ref().is_some_and(says_it) {
            if self.written.as_ref().is_some_and(|written| written.at.elapsed() < TICK) {
                return Ok(false);
            }
            cluster.apply_status(agent, &status).await.map_err(during("writing the status"))?;
            self.written = Some(Written { uid: agent.uid(), status: status.clone(), at: Instant::now() });
            if !before.template_hash.is_empty() && before.template_hash != status.template_hash {
                let note =
                    "the pod template has changed; warm pods are replaced now, and bound ones once they are idle";
                cluster.event(agent, EventType::Normal, "TemplateChanged", note).await;
            }
            for verdict in status::news(&before.conditions, &status.conditions) {
                cluster.announce(agent, &verdict).await;
            }
        }
        self.retirement.announced(&status.retiring);
        Ok(true)
    }

    /// Kubernetes collects a deleted Agent's objects. This is for pods that have lost their owner.
    async fn remove_orphans(&mut self, pods: &[&Pod]) -> Result<State, Error> {
        self.share = None;
        let orphans: Vec<&Pod> = pods.iter().copied().filter(|pod| !is_ending(*pod)).collect();
        if orphans.is_empty() {
            return Ok(State::Gone);
        }
        let agents = self.world.cluster.api::<Agent>(&self.group.namespace);
        if agents.get_metadata_opt(&self.group.name).await.map_err(during("reading the Agent"))?.is_none() {
            for pod in orphans {
                self.delete_pod(pod).await?;
            }
        }
        Ok(State::AtRest)
    }

    async fn delete_pod(&mut self, pod: &Pod) -> Result<(), Error> {
        let (World { cluster, metrics, .. }, name) = (&*self.world, pod.name_any());
        if self.settled.is_new("delete", &name) {
            let deleted = cluster.api_of(pod).delete(&name, &DeleteParams::default()).await;
            metrics.pods_deleted.inc_by(took(deleted).map_err(during("deleting a pod"))?.into());
            tracing::info!(pod = name, "deleted a pod");
        }
        Ok(())
    }
}

fn borrowed<K>(objects: &[Arc<K>]) -> Vec<&K> {
    objects.iter().map(Arc::as_ref).collect()
}
