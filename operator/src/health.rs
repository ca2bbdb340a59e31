//! How a warm pod is doing. A bound one is never asked: it runs whatever a model wrote.

use ax_crds::{Reason, Verdict};
use ax_protocol::sandbox::EXIT_NOT_ISOLATED;
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::{ContainerStatus, Pod, PodCondition};
use kube::ResourceExt;

/// A pod that shows no error counts as failing once it has taken this long.
const SLOW: SignedDuration = SignedDuration::from_mins(3);
/// How long a failed pod keeps its place. Its successor would most likely fail too.
const HOLD: SignedDuration = SignedDuration::from_secs(30);
/// The same for one that Kubernetes is still trying to start.
const LONG_HOLD: SignedDuration = SignedDuration::from_mins(10);

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Health {
    Starting,
    Ready,
    /// It has reached the probe port.
    Exposed,
    Troubled(Verdict),
}

impl Health {
    pub(crate) fn of(pod: &Pod, now: Timestamp) -> Self {
        if is_ready(pod) {
            Self::Ready
        } else if containers(pod).any(|container| last_exit(container) == Some(EXIT_NOT_ISOLATED.into())) {
            Self::Exposed
        } else {
            trouble(pod, now).map_or(Self::Starting, Self::Troubled)
        }
    }

    /// Whether the pod has had its chance, and should make way for another.
    pub(crate) fn is_spent(&self, pod: &Pod, now: Timestamp) -> bool {
        match self {
            Self::Starting | Self::Ready => false,
            Self::Troubled(_) if !has_finished(pod) => is_older(pod, LONG_HOLD, now),
            Self::Troubled(_) | Self::Exposed => is_older(pod, HOLD, now),
        }
    }
}

pub(crate) fn is_ready(pod: &Pod) -> bool {
    condition(pod, "Ready").is_some_and(|ready| ready.status == "True")
}

pub(crate) fn has_finished(pod: &Pod) -> bool {
    matches!(pod.status.as_ref().and_then(|status| status.phase.as_deref()), Some("Failed" | "Succeeded"))
}

fn is_older(pod: &Pod, age: SignedDuration, now: Timestamp) -> bool {
    pod.creation_timestamp().is_some_and(|created| now.duration_since(created.0) > age)
}

fn condition<'a>(pod: &'a Pod, kind: &str) -> Option<&'a PodCondition> {
    pod.status.as_ref()?.conditions.as_ref()?.iter().find(|condition| condition.type_ == kind)
}

fn containers(pod: &Pod) -> impl Iterator<Item = &ContainerStatus> {
    pod.status
        .iter()
        .flat_map(|status| status.init_container_statuses.iter().chain(&status.container_statuses).flatten())
}

fn last_exit(container: &ContainerStatus) -> Option<i32> {
    let states = [&container.state, &container.last_state];
    states.into_iter().find_map(|state| Some(state.as_ref()?.terminated.as_ref()?.exit_code))
}

/// Why a pod is not starting, in the words of the scheduler or the kubelet.
fn trouble(pod: &Pod, now: Timestamp) -> Option<Verdict> {
    let look = format!("see `kubectl describe pod {}`", pod.name_any());
    if let Some(scheduled) = condition(pod, "PodScheduled").filter(|scheduled| scheduled.status == "False") {
        let cause = scheduled.message.as_deref().unwrap_or(&look);
        return Some(Reason::Unschedulable.fails(format!("a sandbox can't be scheduled: {cause}")));
    }
    if has_finished(pod) {
        let cause = pod.status.as_ref().and_then(|status| status.message.as_deref()).unwrap_or(&look);
        return Some(Reason::PodFailing.fails(format!("a sandbox has ended: {cause}")));
    }
    let slow = || Reason::PodFailing.fails(format!("a sandbox has not reached the host in {SLOW:#}; {look}"));
    containers(pod).find_map(|container| trouble_in(pod, container)).or_else(|| is_older(pod, SLOW, now).then(slow))
}

fn trouble_in(pod: &Pod, container: &ContainerStatus) -> Option<Verdict> {
    let ContainerStatus { name, image, .. } = container;
    if let Some(code) = last_exit(container).filter(|_| !container.ready) {
        let look = format!("see `kubectl logs {} -c {name}` and `kubectl describe pod`", pod.name_any());
        return Some(Reason::PodFailing.fails(format!("the container {name} has crashed with status {code}; {look}")));
    }
    let waiting = container.state.as_ref()?.waiting.as_ref()?;
    let (reason, cause) = (waiting.reason.as_deref()?, waiting.message.as_deref().unwrap_or_default());
    match reason {
        "ContainerCreating" | "PodInitializing" => None,
        _ if reason.contains("Image") => {
            Some(Reason::ImagePullFailed.fails(format!("the image {image} can't be pulled ({reason}): {cause}")))
        }
        _ => Some(Reason::PodFailing.fails(format!("the container {name} can't start ({reason}): {cause}"))),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::fixtures::{after, container, exited, pod, unschedulable};

    fn reason(status: Value, age: i64) -> Option<Reason> {
        match Health::of(&pod("p", "warm", status), after(age)) {
            Health::Troubled(verdict) => Some(verdict.reason),
            _ => None,
        }
    }

    #[test]
    fn the_states_that_the_kubelet_alternates_between_have_one_reason() {
        let waiting = |reason: &str| container(json!({"waiting": {"reason": reason}}), Value::Null);
        for state in ["ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"] {
            assert_eq!(reason(waiting(state), 0), Some(Reason::ImagePullFailed));
        }
        for status in [waiting("CrashLoopBackOff"), exited(1), json!({"phase": "Failed"})] {
            assert_eq!(reason(status, 0), Some(Reason::PodFailing));
        }
        assert_eq!(reason(unschedulable(), 0), Some(Reason::Unschedulable));
        assert_eq!(reason(waiting("ContainerCreating"), 60), None);
        assert_eq!(reason(waiting("ContainerCreating"), 200), Some(Reason::PodFailing));
    }
}
