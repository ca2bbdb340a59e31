//! What the host and the operator share of their use of the Kubernetes API: the namespaces that a release
//! serves, copies of the objects in them, and the writing of statuses and Events.

mod cache;

use std::{fmt::Debug, sync::Arc, time::Duration};

use ax_crds::Verdict;
pub use cache::{Cache, Change, Group};
use k8s_openapi::NamespaceResourceScope;
use kube::{
    Api, Client, Resource, ResourceExt,
    api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions},
    runtime::events::{Event, EventType, Recorder},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

/// The longest that a pass over some objects may take. The client has no limit of its own, since watches need none.
pub const PASS_LIMIT: Duration = Duration::from_secs(60);

/// A kind of object that lives in a namespace.
pub trait Object: Resource<DynamicType = (), Scope = NamespaceResourceScope> + Data {}
impl<K: Resource<DynamicType = (), Scope = NamespaceResourceScope> + Data> Object for K {}

pub trait Data: Clone + Debug + DeserializeOwned + Send + Sync + 'static {}
impl<K: Clone + Debug + DeserializeOwned + Send + Sync + 'static> Data for K {}

#[derive(Clone, Debug, clap::Args)]
pub struct Scope {
    /// The namespaces whose Agents are served, besides the release's own
    #[arg(long, env = "AX_WATCH_NAMESPACES", value_delimiter = ',', value_name = "NAMES")]
    watch_namespaces: Vec<String>,
}

/// The cluster, as one component of one release may use it.
#[derive(Clone)]
pub struct Cluster {
    pub client: Client,
    /// The release's own among them.
    pub namespaces: Arc<[String]>,
    /// The name under which this component applies objects and reports Events.
    manager: &'static str,
    recorder: Recorder,
}

impl Cluster {
    pub fn new(client: Client, scope: Scope, manager: &'static str) -> Self {
        let mut namespaces = scope.watch_namespaces;
        namespaces.push(client.default_namespace().to_owned());
        namespaces.retain(|namespace| !namespace.is_empty());
        namespaces.sort();
        namespaces.dedup();
        Self { recorder: Recorder::new(client.clone(), manager.into()), client, namespaces: namespaces.into(), manager }
    }

    /// The release's own namespace.
    pub fn home(&self) -> &str {
        self.client.default_namespace()
    }

    /// A name that is unique in the release: `namespace/name`, or in its own namespace the name alone.
    pub fn qualify(&self, namespace: &str, name: &str) -> String {
        if namespace == self.home() { name.to_owned() } else { format!("{namespace}/{name}") }
    }

    /// The namespace and the name of what [`Cluster::qualify`] has named.
    pub fn locate<'a>(&'a self, qualified: &'a str) -> (&'a str, &'a str) {
        qualified.split_once('/').unwrap_or((self.home(), qualified))
    }

    pub fn api<K: Object>(&self, namespace: &str) -> Api<K> {
        Api::namespaced(self.client.clone(), namespace)
    }

    pub fn api_of<K: Object>(&self, object: &K) -> Api<K> {
        self.api(&object.namespace().unwrap_or_default())
    }

    /// For server-side apply, which leaves alone the defaults and whatever else other writers own.
    pub fn applying(&self) -> PatchParams {
        PatchParams::apply(self.manager).force()
    }

    /// For a status that has one writer. Returns false, and changes nothing, if the object has changed or gone.
    pub async fn set_status<K: Object>(&self, object: &K, status: impl Serialize) -> kube::Result<bool> {
        let name = object.name_any();
        let whole = with_status::<K>(json!({"name": name, "resourceVersion": object.resource_version()}), status);
        took(self.api_of(object).replace_subresource("status", &name, &PostParams::default(), &whole).await)
    }

    /// For one's own part of a status. The API server reads it as YAML, so it must have no control characters.
    pub async fn apply_status<K: Object>(&self, object: &K, status: impl Serialize) -> kube::Result<bool> {
        let part = Patch::Apply(with_status::<K>(json!({"uid": object.uid()}), status));
        took(self.api_of(object).patch_status(&object.name_any(), &self.applying(), &part).await)
    }

    /// Returns false, and changes nothing, if the object has changed or gone since it was read.
    pub async fn delete<K: Object>(&self, object: &K) -> kube::Result<bool> {
        let unchanged = Preconditions { resource_version: object.resource_version(), uid: object.uid() };
        took(self.api_of(object).delete(&object.name_any(), &DeleteParams::default().preconditions(unchanged)).await)
    }

    /// Reports a condition's new state as an Event.
    pub async fn announce<K: Object>(&self, object: &K, verdict: &Verdict) {
        let kind = if verdict.reason.is_warning() { EventType::Warning } else { EventType::Normal };
        self.event(object, kind, &verdict.reason.to_string(), &verdict.message).await;
    }

    /// Events only explain what a status already says, so one that is lost is merely logged.
    pub async fn event<K: Object>(&self, object: &K, kind: EventType, reason: &str, note: &str) {
        // The recorder counts Events of one reason and action as repeats of the first, whatever their notes.
        let action = format!("Reconcile-{}", ax_crds::pods::hash(&note.into()));
        let event = Event { type_: kind, reason: reason.into(), note: Some(note.into()), action, secondary: None };
        let regarding =
            k8s_openapi::api::core::v1::ObjectReference { resource_version: None, ..object.object_ref(&()) };
        if let Err(error) = self.recorder.publish(&event, &regarding).await {
            tracing::warn!(reason, "reporting an Event: {error}");
        }
    }
}

fn with_status<K: Object>(metadata: Value, status: impl Serialize) -> Value {
    json!({"apiVersion": K::api_version(&()), "kind": K::kind(&()), "metadata": metadata, "status": status})
}

/// Whether a write took effect. One that found its object gone, changed or already there needs no more.
pub fn took<T>(result: kube::Result<T>) -> kube::Result<bool> {
    match result {
        Err(kube::Error::Api(status)) if matches!(status.code, 404 | 409) => Ok(false),
        other => other.map(|_| true),
    }
}
