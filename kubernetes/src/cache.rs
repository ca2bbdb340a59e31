//! A copy of the objects of one kind in every served namespace, by the Agent that they belong to.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use futures::{StreamExt, future::join_all};
use kube::{
    ResourceExt,
    core::DeserializeGuard,
    runtime::{WatchStreamExt, watcher},
};
use parking_lot::RwLock;
use tokio::sync::oneshot;

use crate::{Cluster, Object};

/// Objects that are read together: those of one Agent.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Group {
    pub namespace: String,
    pub name: String,
}

/// An object that the cache has just taken in, or has just dropped.
pub struct Change<'a, K> {
    pub group: &'a Group,
    pub object: &'a K,
    pub is_deleted: bool,
}

/// By name.
type Members<K> = BTreeMap<String, Arc<K>>;

/// It lags behind the API server, and behind the caches of other kinds.
pub struct Cache<K>(Arc<RwLock<Contents<K>>>);

struct Contents<K> {
    groups: BTreeMap<Group, Members<K>>,
    /// The namespaces that have been listed.
    listed: HashSet<String>,
}

impl<K> Clone for Cache<K> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<K: Object> Cache<K> {
    /// Returns once every namespace has been listed or has refused that, as one does that has been deleted. It goes
    /// on following them for the life of the process.
    /// `file` names an object's group, and may drop the parts of it that nobody reads.
    pub async fn watch(
        cluster: &Cluster,
        config: watcher::Config,
        file: fn(&mut K) -> String,
        changed: impl Fn(Change<'_, K>) + Clone + Send + 'static,
    ) -> Self {
        let cache = Self(Arc::new(RwLock::new(Contents { groups: BTreeMap::new(), listed: HashSet::new() })));
        let listings = cluster.namespaces.iter().map(|namespace| {
            // The guard keeps one unreadable object from failing the list of all.
            let events = watcher(cluster.api::<DeserializeGuard<K>>(namespace), config.clone()).default_backoff();
            let (cache, namespace, changed) = (cache.clone(), namespace.clone(), changed.clone());
            let (listed, listing) = oneshot::channel();
            tokio::spawn(Follower { cache, namespace, file, changed, groups: HashMap::new() }.run(events, listed));
            listing
        });
        join_all(listings).await;
        cache
    }

    /// Whether an object that is missing here was really missing from the namespace.
    pub fn covers(&self, namespace: &str) -> bool {
        self.0.read().listed.contains(namespace)
    }

    /// In the order of their names.
    pub fn of(&self, group: &Group) -> Vec<Arc<K>> {
        self.0.read().groups.get(group).into_iter().flat_map(BTreeMap::values).cloned().collect()
    }

    pub fn all(&self) -> Vec<Arc<K>> {
        self.0.read().groups.values().flat_map(BTreeMap::values).cloned().collect()
    }
}

/// Keeps one namespace's part of a cache.
struct Follower<K, F> {
    cache: Cache<K>,
    namespace: String,
    file: fn(&mut K) -> String,
    changed: F,
    /// By the object's name.
    groups: HashMap<String, Group>,
}

impl<K: Object, F: Fn(Change<'_, K>)> Follower<K, F> {
    async fn run(
        mut self,
        events: impl futures::Stream<Item = watcher::Result<watcher::Event<DeserializeGuard<K>>>>,
        listed: oneshot::Sender<()>,
    ) {
        let (mut events, mut listed, mut unlisted) = (std::pin::pin!(events), Some(listed), HashMap::new());
        while let Some(event) = events.next().await {
            match event {
                Ok(watcher::Event::Init) => unlisted = self.groups.clone(),
                Ok(watcher::Event::InitApply(object) | watcher::Event::Apply(object)) => {
                    unlisted.remove(&object.name_any());
                    self.put(object);
                }
                // What a new list lacks was deleted while the watch was broken.
                Ok(watcher::Event::InitDone) => {
                    std::mem::take(&mut unlisted).keys().for_each(|name| self.remove(name));
                    self.cache.0.write().listed.insert(self.namespace.clone());
                    drop(listed.take());
                }
                Ok(watcher::Event::Delete(object)) => self.remove(&object.name_any()),
                Err(error) => {
                    tracing::warn!(namespace = self.namespace, "watching {}: {error}", K::plural(&()));
                    if matches!(error, watcher::Error::InitialListFailed(kube::Error::Api(status)) if status.code == 403)
                    {
                        drop(listed.take());
                    }
                }
            }
        }
    }

    fn put(&mut self, object: DeserializeGuard<K>) {
        let name = object.name_any();
        let mut object = match object.0 {
            Ok(object) => object,
            // The last good copy stays, since to drop it would be taken for a deletion.
            Err(invalid) => return tracing::error!(self.namespace, name, "unreadable {}: {invalid}", K::kind(&())),
        };
        object.meta_mut().managed_fields = None;
        let group = Group { namespace: self.namespace.clone(), name: (self.file)(&mut object) };
        let is_another = |old: &Group| *old != group || self.cache.0.read().groups[old][&name].uid() != object.uid();
        if self.groups.get(&name).is_some_and(is_another) {
            self.remove(&name);
        }
        let object = Arc::new(object);
        self.cache.0.write().groups.entry(group.clone()).or_default().insert(name.clone(), object.clone());
        (self.changed)(Change { group: &group, object: &object, is_deleted: false });
        self.groups.insert(name, group);
    }

    fn remove(&mut self, name: &str) {
        let Some(group) = self.groups.remove(name) else { return };
        let mut all = self.cache.0.write();
        let object = all.groups.get_mut(&group).and_then(|members| members.remove(name));
        if all.groups.get(&group).is_some_and(BTreeMap::is_empty) {
            all.groups.remove(&group);
        }
        drop(all);
        if let Some(object) = object {
            (self.changed)(Change { group: &group, object: &object, is_deleted: true });
        }
    }
}
