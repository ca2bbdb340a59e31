//! Brings one Agent's policy, pods and Sessions in line with it.

use std::{
    collections::HashMap,
    net::IpAddr,
    sync::Arc,
    time::{Duration, Instant},
};

use ax_crds::{
    Agent, Session,
    pods::{AGENT_LABEL, BOUND, STATE_LABEL},
};
use futures::StreamExt;
use jiff::Timestamp;
use k8s_openapi::api::{core::v1::Pod, networking::v1::NetworkPolicy};
use kube::{
    Api, Client, Resource, ResourceExt,
    api::{DeleteParams, ListParams, Patch, PatchParams},
    runtime::{
        controller::{self, Action, Controller},
        reflector::ObjectRef,
        watcher,
    },
};
use parking_lot::Mutex;
use serde_json::json;

use crate::{
    Options,
    plan::{self, Plan},
    pod::Template,
    policy,
    status::{self, Observation},
};

const MANAGER: &str = "ax-operator";
/// Each new pod causes another pass, so a large pool fills in steps.
const CREATES_PER_PASS: usize = 10;
/// How long a warm pod is left once it is unwanted. In that time the hosts learn of a new template, and
/// the Session of a pod that has just been claimed arrives.
const RETIREMENT_NOTICE: Duration = Duration::from_secs(3);
const RETRY: Duration = Duration::from_secs(5);
/// Nothing announces that a claim has become too old, or that the host's Service has a new address.
const RESYNC: Duration = Duration::from_secs(300);

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("{step}: {source}")]
    Api { step: &'static str, source: Box<kube::Error> },
    #[error("resolving the host's Service: {0}")]
    Host(#[from] std::io::Error),
}

fn during(step: &'static str) -> impl FnOnce(kube::Error) -> Error {
    move |source| Error::Api { step, source: source.into() }
}

struct Reconciler {
    options: Options,
    agents: Api<Agent>,
    sessions: Api<Session>,
    pods: Api<Pod>,
    policies: Api<NetworkPolicy>,
    /// For each Agent, its unwanted pods and when they became so.
    unwanted: Mutex<HashMap<String, HashMap<String, Instant>>>,
}

/// Runs until SIGTERM.
pub async fn run(client: Client, options: Options) {
    let reconciler = Arc::new(Reconciler {
        options,
        agents: Api::default_namespaced(client.clone()),
        sessions: Api::default_namespaced(client.clone()),
        pods: Api::default_namespaced(client.clone()),
        policies: Api::default_namespaced(client.clone()),
        unwanted: Mutex::default(),
    });
    let ours = watcher::Config::default().labels(AGENT_LABEL);
    let agent_named = |name: &str, namespace: Option<String>| Some(ObjectRef::new(name).within(&namespace?));
    Controller::new(reconciler.agents.clone(), watcher::Config::default())
        .owns(reconciler.policies.clone(), ours.clone())
        .watches(reconciler.pods.clone(), ours, move |pod| agent_named(pod.labels().get(AGENT_LABEL)?, pod.namespace()))
        .watches(reconciler.sessions.clone(), watcher::Config::default(), move |session| {
            agent_named(&session.spec.agent, session.namespace())
        })
        .with_config(controller::Config::default().concurrency(4))
        .shutdown_on_signal()
        .run(async |agent, reconciler| reconciler.reconcile(&agent).await, |_, _, _| Action::requeue(RETRY), reconciler)
        .for_each(async |outcome| match outcome {
            Ok(_) | Err(controller::Error::ObjectNotFound(_)) => {}
            Err(controller::Error::ReconcilerFailed(error, agent)) => tracing::warn!(agent = agent.name, "{error}"),
            Err(error) => tracing::warn!("{error}"),
        })
        .await;
}

impl Reconciler {
    async fn reconcile(&self, agent: &Agent) -> Result<Action, Error> {
        if agent.metadata.deletion_timestamp.is_some() {
            return Ok(Action::await_change());
        }
        let (name, apply) = (agent.name_any(), PatchParams::apply(MANAGER).force());
        // The policy comes first, so that no pod ever runs without it.
        let policy = Patch::Apply(policy::build(agent));
        self.policies
            .patch(&policy::name(agent), &apply, &policy)
            .await
            .map_err(during("applying the NetworkPolicy"))?;

        // These come from the API server, not a cache, whose lag would have pods made twice.
        let mut sessions = self.sessions.list(&ListParams::default()).await.map_err(during("listing Sessions"))?.items;
        sessions.retain(|session| session.spec.agent == name);
        let selector = ListParams::default().labels(&format!("{AGENT_LABEL}={name}"));
        let pods = self.pods.list(&selector).await.map_err(during("listing pods"))?.items;

        let template = Template::new(agent, &self.options, self.host_address().await?);
        let plan = plan::plan(&agent.spec.sandbox, &template.hash, &sessions, &pods, Timestamp::now());
        self.settle_sessions(&plan).await?;
        let refusal = self.create_pods(agent, &template, plan.create).await.err();
        let is_settled =
            refusal.is_none() && plan.retire.is_empty() && !plan.warm.iter().any(|pod| plan::has_finished(pod));
        let isolation_required = self.options.require_network_isolation;
        let seen = Observation { plan: &plan, template: &template.hash, isolation_required, refusal };
        let status = status::status(agent, &seen, Timestamp::now());
        if agent.status.as_ref() != Some(&status) {
            let patch = Patch::Merge(json!({"status": status}));
            self.agents
                .patch_status(&name, &PatchParams::default(), &patch)
                .await
                .map_err(during("writing the status"))?;
        }
        for pod in self.due(&name, &plan.retire) {
            gone(self.pods.delete(&pod, &DeleteParams::default()).await).map_err(during("retiring a pod"))?;
        }
        Ok(Action::requeue(if is_settled { RESYNC } else { RETIREMENT_NOTICE }))
    }

    async fn host_address(&self) -> std::io::Result<IpAddr> {
        let addresses = tokio::net::lookup_host((self.options.host_service.as_str(), 0)).await?;
        addresses.map(|address| address.ip()).min().ok_or_else(|| std::io::ErrorKind::NotFound.into())
    }

    async fn settle_sessions(&self, plan: &Plan<'_>) -> Result<(), Error> {
        let (patch, delete) = (PatchParams::default(), DeleteParams::default());
        for (pod, session) in &plan.adopt {
            let owner = session.controller_owner_ref(&());
            let owned = json!({"metadata": {"labels": {STATE_LABEL: BOUND}, "ownerReferences": [owner]}});
            gone(self.pods.patch(&pod.name_any(), &patch, &Patch::Merge(owned)).await)
                .map_err(during("adopting a pod"))?;
        }
        for (session, status) in &plan.set_status {
            let status = Patch::Merge(json!({"status": status}));
            gone(self.sessions.patch_status(&session.name_any(), &patch, &status).await)
                .map_err(during("writing a Session's status"))?;
        }
        for pod in &plan.delete_pods {
            gone(self.pods.delete(&pod.name_any(), &delete).await).map_err(during("deleting a pod"))?;
        }
        for session in &plan.delete_sessions {
            gone(self.sessions.delete(&session.name_any(), &delete).await).map_err(during("deleting a Session"))?;
        }
        Ok(())
    }

    /// The error is for the Agent's status. It leaves out the pod's random name, which would change it each time.
    async fn create_pods(&self, agent: &Agent, template: &Template, count: usize) -> Result<(), String> {
        for _ in 0..count.min(CREATES_PER_PASS) {
            // The store remembers every name that was ever bound, so one must not come up twice.
            let suffix = hex::encode(rand::random::<[u8; 6]>());
            let pod: Pod =
                serde_json::from_value(template.warm_pod(agent, &suffix)).map_err(|error| error.to_string())?;
            match self.pods.create(&Default::default(), &pod).await {
                Ok(_) => tracing::info!(pod = pod.name_any(), "created a warm pod"),
                Err(kube::Error::Api(refusal)) => return Err(refusal.message.replace(&suffix, "*")),
                Err(error) => return Err(error.to_string()),
            }
        }
        Ok(())
    }

    /// Those of the Agent's unwanted pods whose notice has run out.
    fn due(&self, agent: &str, unwanted: &[&Pod]) -> Vec<String> {
        let mut all = self.unwanted.lock();
        let before = all.remove(agent).unwrap_or_default();
        let since = |name: String| (name.clone(), before.get(&name).copied().unwrap_or_else(Instant::now));
        let now: HashMap<String, Instant> = unwanted.iter().map(|pod| since(pod.name_any())).collect();
        let due = now
            .iter()
            .filter(|(_, since)| since.elapsed() >= RETIREMENT_NOTICE)
            .map(|(name, _)| name.clone())
            .collect();
        if !now.is_empty() {
            all.insert(agent.to_owned(), now);
        }
        due
    }
}

/// An object that has gone in the meantime needs nothing more.
fn gone<T>(result: kube::Result<T>) -> kube::Result<()> {
    match result {
        Err(kube::Error::Api(status)) if status.code == 404 => Ok(()),
        other => other.map(drop),
    }
}
