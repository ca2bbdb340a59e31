//! Objects for the tests of the pure functions. All were made at `START`, for the Agent `a`.

use ax_crds::{Agent, Session, pods::STATE_LABEL};
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::Pod;
use serde_json::{Value, json};

const START: Timestamp = Timestamp::UNIX_EPOCH;

pub(crate) fn after(secs: i64) -> Timestamp {
    START + SignedDuration::from_secs(secs)
}

pub(crate) fn object<T: serde::de::DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

pub(crate) fn agent(sandbox: Value) -> Agent {
    object(json!({"metadata": {"name": "a"}, "spec": {"models": {"default": ["p/m"]}, "sandbox": sandbox}}))
}

pub(crate) fn pod(name: &str, state: &str, status: Value) -> Pod {
    let metadata = json!({"name": name, "labels": {STATE_LABEL: state}, "creationTimestamp": START});
    object(json!({"metadata": metadata, "status": status}))
}

/// Warm pods of the template `new`.
pub(crate) fn pods(count: usize, status: Value) -> Vec<Pod> {
    let suffix = ax_crds::pods::hash(&status);
    (0..count).map(|n| pod(&format!("a-new-{suffix}{n}"), "warm", status.clone())).collect()
}

pub(crate) fn ready() -> Value {
    json!({"conditions": [{"type": "Ready", "status": "True"}]})
}

pub(crate) fn unschedulable() -> Value {
    let condition = json!({"type": "PodScheduled", "status": "False", "message": "0/1 nodes are available"});
    json!({"conditions": [condition]})
}

/// The status of a pod whose agent container is in `state`, and was in `last_state` before.
pub(crate) fn container(state: Value, last_state: Value) -> Value {
    json!({"containerStatuses": [{"name": "agent", "image": "x:1", "state": state, "lastState": last_state}]})
}

pub(crate) fn exited(code: i32) -> Value {
    container(json!({"running": {}}), json!({"terminated": {"exitCode": code}}))
}

pub(crate) fn claim(mut spec: Value) -> Session {
    spec["agent"] = "a".into();
    let owner = json!({"apiVersion": "ax.dev/v1alpha1", "kind": "Agent", "name": "a", "uid": "1"});
    object(json!({"metadata": {"name": "s", "ownerReferences": [owner]}, "spec": spec}))
}

pub(crate) fn names<'a>(pods: impl IntoIterator<Item = &'a &'a Pod>) -> Vec<&'a str> {
    pods.into_iter().map(|pod| pod.metadata.name.as_deref().unwrap()).collect()
}
