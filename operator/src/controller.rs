//! Watches the cluster, and runs one task for each Agent. A task has its pool's memory to itself, and is woken
//! only by changes that concern it. At rest nothing is asked of the API server but the watches.

use std::{
    collections::{HashMap, HashSet},
    net::IpAddr,
    sync::Arc,
    time::Duration,
};

use ax_crds::{
    Agent, Session,
    pods::{AGENT_LABEL, STATE_LABEL},
};
use ax_kubernetes::{Cache, Change, Cluster, Group, Object};
use futures::FutureExt;
use k8s_openapi::api::{core::v1::Pod, networking::v1::NetworkPolicy};
use kube::{ResourceExt, runtime::watcher};
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, Semaphore},
    task::JoinSet,
    time::sleep,
};

use crate::{Options, health, metrics::Metrics, pod::Defaults, policy, pool::Pool};

/// Pools that may be calling the API server at once.
const CONCURRENCY: usize = 8;
const LOOKUP_PAUSE: Duration = Duration::from_secs(30);
const LOOKUP_RETRY: Duration = Duration::from_secs(1);

/// No Agent can have this name.
const HOSTS: &str = "/hosts";

/// What every pool works with.
pub(crate) struct World {
    pub(crate) cluster: Cluster,
    pub(crate) defaults: Defaults,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) agents: Cache<Agent>,
    pub(crate) sessions: Cache<Session>,
    pub(crate) pods: Cache<Pod>,
    /// Those that may select any Agent's pods are in their namespace's group [`policy::SHARED`].
    pub(crate) policies: Cache<NetworkPolicy>,
    /// In the group [`HOSTS`].
    hosts: Cache<Pod>,
    pub(crate) host: Mutex<IpAddr>,
    pub(crate) turns: Semaphore,
}

impl World {
    /// One that is draining takes no new conversation.
    pub(crate) fn has_host(&self) -> bool {
        let hosts = self.hosts.of(&Group { namespace: self.cluster.home().to_owned(), name: HOSTS.to_owned() });
        hosts.iter().any(|pod| pod.metadata.deletion_timestamp.is_none() && health::is_ready(pod))
    }

    pub(crate) fn covers(&self, namespace: &str) -> bool {
        let Self { agents, sessions, pods, policies, .. } = self;
        agents.covers(namespace) && sessions.covers(namespace) && pods.covers(namespace) && policies.covers(namespace)
    }
}

/// The groups that have changed and have not been looked at.
#[derive(Default)]
struct Inbox {
    groups: Mutex<HashSet<Group>>,
    news: Notify,
}

impl Inbox {
    async fn watch<K: Object>(
        self: &Arc<Self>,
        cluster: &Cluster,
        labels: &str,
        file: fn(&mut K) -> String,
    ) -> Cache<K> {
        let inbox = self.clone();
        let changed = move |change: Change<'_, K>| {
            inbox.groups.lock().insert(change.group.clone());
            inbox.news.notify_one();
        };
        Cache::watch(cluster, watcher::Config::default().labels(labels), file, changed).await
    }
}

/// Never returns. Dropping it stops every pool.
pub(crate) async fn run(cluster: Cluster, options: Options, metrics: Arc<Metrics>) {
    let (inbox, sandboxes) = (Arc::new(Inbox::default()), format!("{AGENT_LABEL},{STATE_LABEL}"));
    let hosts = policy::HOST_LABELS.map(|(name, value)| format!("{name}={value}")).join(",");
    let (agents, sessions, pods, policies, hosts, host) = tokio::join!(
        inbox.watch(&cluster, "", |agent: &mut Agent| agent.name_any()),
        inbox.watch(&cluster, "", |session: &mut Session| session.spec.agent.0.clone()),
        inbox.watch(&cluster, &sandboxes, agent_of_pod),
        inbox.watch(&cluster, "", |policy: &mut NetworkPolicy| policy::agent_of(policy).to_owned()),
        inbox.watch(&cluster, &hosts, |_: &mut Pod| HOSTS.to_owned()),
        address_of(&options.host_service),
    );
    let (defaults, host, turns) = (options.defaults, host.into(), Semaphore::new(CONCURRENCY));
    let world = Arc::new(World { cluster, defaults, metrics, agents, sessions, pods, policies, hosts, host, turns });
    let (mut bells, mut pools) = (HashMap::<Group, Arc<Notify>>::new(), JoinSet::<Group>::new());
    let mut moved = Box::pin(moved(&options.host_service, &world));
    loop {
        let due: Vec<Group> = tokio::select! {
            () = inbox.news.notified() => {
                let changed = std::mem::take(&mut *inbox.groups.lock());
                let concerned = |group: Group| match group.name.as_str() {
                    HOSTS => bells.keys().cloned().collect(),
                    policy::SHARED => bells.keys().filter(|pool| pool.namespace == group.namespace).cloned().collect(),
                    _ => vec![group],
                };
                changed.into_iter().flat_map(concerned).collect()
            }
            () = &mut moved => {
                moved.set(self::moved(&options.host_service, &world));
                bells.keys().cloned().collect()
            }
            Some(ended) = pools.join_next() => {
                let group = ended.unwrap_or_else(|failure| std::panic::resume_unwind(failure.into_panic()));
                // Its bell may have rung as it ended.
                let was_rung = bells.remove(&group).and_then(|bell| bell.notified().now_or_never());
                was_rung.map(|()| group).into_iter().collect()
            }
        };
        for group in due {
            match bells.get(&group) {
                Some(bell) => bell.notify_one(),
                None => {
                    let bell = bells.entry(group.clone()).or_default().clone();
                    pools.spawn(Pool::new(world.clone(), group).run(bell));
                }
            }
        }
    }
}

/// A pod's spec is most of its size, and its name says all that is needed of that.
fn agent_of_pod(pod: &mut Pod) -> String {
    pod.spec = None;
    pod.labels().get(AGENT_LABEL).cloned().unwrap_or_default()
}

/// Sandboxes are given an address, not a name, since they can resolve none.
async fn address_of(service: &str) -> IpAddr {
    loop {
        match tokio::net::lookup_host((service, 0)).await.map(|found| found.map(|address| address.ip()).min()) {
            Ok(Some(address)) => return address,
            Ok(None) => tracing::warn!(service, "the Service has no address"),
            Err(error) => tracing::warn!(service, "resolving the Service: {error}"),
        }
        sleep(LOOKUP_RETRY).await;
    }
}

/// Returns once the Service has been made anew, and the world has its address.
async fn moved(service: &str, world: &World) {
    loop {
        sleep(LOOKUP_PAUSE).await;
        let address = address_of(service).await;
        if std::mem::replace(&mut *world.host.lock(), address) != address {
            return;
        }
    }
}
