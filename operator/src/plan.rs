//! What to do about an Agent's pods and Sessions, given what there is.

use std::collections::HashMap;

use ax_crds::{
    Sandbox, Session, SessionPhase, SessionStatus,
    pods::{BOUND, PodName, STATE_LABEL},
};
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;

/// A host withdraws its own claim. One that has waited this long was left by a host that died.
const ABANDONED: SignedDuration = SignedDuration::from_mins(15);

/// A warm pod that has failed keeps its place this long. Its successor would most likely fail too.
const HOLD: SignedDuration = SignedDuration::from_secs(30);

#[derive(Debug, Default)]
pub(crate) struct Plan<'a> {
    pub(crate) adopt: Vec<(&'a Pod, &'a Session)>,
    pub(crate) set_status: Vec<(&'a Session, SessionStatus)>,
    pub(crate) delete_sessions: Vec<&'a Session>,
    /// Pods that can never serve again.
    pub(crate) delete_pods: Vec<&'a Pod>,
    /// Warm pods that are surplus, or of an old template.
    pub(crate) retire: Vec<&'a Pod>,
    /// The warm pods that stay.
    pub(crate) warm: Vec<&'a Pod>,
    pub(crate) bound: Vec<&'a Pod>,
    pub(crate) pending: usize,
    pub(crate) create: usize,
}

/// `pods` must have been listed after `sessions`, so that a pod which a Session names and which is not
/// among them is really gone.
pub(crate) fn plan<'a>(
    settings: &Sandbox,
    template: &str,
    sessions: &'a [Session],
    pods: &'a [Pod],
    now: Timestamp,
) -> Plan<'a> {
    let mut plan = Plan::default();
    let present = pods.iter().filter(|pod| pod.metadata.deletion_timestamp.is_none());
    let (finished, usable): (Vec<_>, Vec<_>) =
        present.partition(|pod| has_finished(pod) && (is_bound(pod) || is_older(*pod, HOLD, now)));
    plan.delete_pods = finished;
    let mut unclaimed: HashMap<String, &Pod> = usable.into_iter().map(|pod| (pod.name_any(), pod)).collect();
    for session in sessions.iter().filter(|session| session.metadata.deletion_timestamp.is_none()) {
        let pod = session.spec.pod.as_ref().and_then(|name| unclaimed.remove(name));
        plan.settle(session, pod, now);
    }
    for (name, pod) in unclaimed {
        if is_bound(pod) {
            plan.delete_pods.push(pod);
        } else if PodName::parse(&name).is_some_and(|name| name.template == template) {
            plan.warm.push(pod);
        } else {
            plan.retire.push(pod);
        }
    }
    let room = (settings.max_sessions as usize).saturating_sub(plan.bound.len());
    let wanted = (settings.warm as usize + plan.pending).min(room);
    plan.warm.sort_by_key(|pod| (!is_ready(pod), pod.creation_timestamp(), pod.name_any()));
    plan.create = wanted.saturating_sub(plan.warm.len());
    plan.retire.extend(plan.warm.split_off(wanted.min(plan.warm.len())));
    plan
}

impl<'a> Plan<'a> {
    fn settle(&mut self, session: &'a Session, pod: Option<&'a Pod>, now: Timestamp) {
        let (phase, message) = match pod {
            Some(pod) if !session.spec.released => {
                self.adopt.extend((!is_bound(pod)).then_some((pod, session)));
                self.bound.push(pod);
                (SessionPhase::Running, None)
            }
            None if session.spec.prompt.is_some() => {
                (SessionPhase::Failed, Some("this version of ax does not run spec.prompt".to_owned()))
            }
            None if session.spec.pod.is_none() && !is_older(session, ABANDONED, now) => {
                self.pending += 1;
                (SessionPhase::Pending, None)
            }
            _ => {
                self.delete_pods.extend(pod);
                return self.delete_sessions.push(session);
            }
        };
        let status = SessionStatus { phase, pod: pod.map(ResourceExt::name_any), message };
        if session.status.as_ref() != Some(&status) {
            self.set_status.push((session, status));
        }
    }
}

fn is_bound(pod: &Pod) -> bool {
    pod.labels().get(STATE_LABEL).is_some_and(|state| state == BOUND)
}

fn is_older(object: &impl ResourceExt, age: SignedDuration, now: Timestamp) -> bool {
    object.creation_timestamp().is_some_and(|created| now.duration_since(created.0) > age)
}

pub(crate) fn has_finished(pod: &Pod) -> bool {
    matches!(pod.status.as_ref().and_then(|status| status.phase.as_deref()), Some("Failed" | "Succeeded"))
}

pub(crate) fn is_ready(pod: &Pod) -> bool {
    let mut conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
    conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True")
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn pod(name: &str, state: &str) -> Pod {
        serde_json::from_value(json!({"metadata": {"name": name, "labels": {STATE_LABEL: state}}})).unwrap()
    }

    fn session(mut spec: Value) -> Session {
        spec["agent"] = "a".into();
        serde_json::from_value(
            json!({"metadata": {"name": "s", "creationTimestamp": Timestamp::UNIX_EPOCH}, "spec": spec}),
        )
        .unwrap()
    }

    fn decide<'a>(max_sessions: u32, sessions: &'a [Session], pods: &'a [Pod]) -> Plan<'a> {
        plan(&Sandbox { warm: 2, max_sessions, ..Sandbox::default() }, "new", sessions, pods, Timestamp::UNIX_EPOCH)
    }

    fn names(pods: &[&Pod]) -> Vec<String> {
        pods.iter().map(|pod| pod.name_any()).collect()
    }

    #[test]
    fn a_claimed_pod_is_adopted_and_replaced_even_if_its_template_is_old() {
        let (sessions, pods) = ([session(json!({"pod": "a-old-1"}))], [pod("a-old-1", "warm"), pod("a-old-2", "warm")]);
        let plan = decide(50, &sessions, &pods);
        assert_eq!(plan.adopt[0].0.name_any(), "a-old-1");
        assert_eq!((names(&plan.retire), plan.create), (vec!["a-old-2".into()], 2));
    }

    #[test]
    fn waiting_sessions_add_pods_up_to_the_maximum() {
        let mut sessions = vec![session(json!({})); 5];
        sessions.push(session(json!({"pod": "a-new-1"})));
        let pods = [pod("a-new-1", "bound"), pod("a-new-2", "warm")];
        assert_eq!(decide(50, &sessions, &pods).create, 6);
        assert_eq!(decide(4, &sessions, &pods).create, 2);
    }

    #[test]
    fn a_pod_that_has_served_never_goes_back_to_the_pool() {
        let sessions = [session(json!({"pod": "a-new-1", "released": true})), session(json!({"pod": "a-new-gone"}))];
        let pods = [pod("a-new-1", "warm"), pod("a-new-2", "bound")];
        let plan = decide(50, &sessions, &pods);
        assert_eq!(names(&plan.delete_pods), ["a-new-1", "a-new-2"]);
        assert_eq!((plan.delete_sessions.len(), plan.warm.len(), plan.create), (2, 0, 2));
    }

    #[test]
    fn a_warm_pod_that_fails_is_replaced_only_after_a_while() {
        let metadata = json!({"name": "a-new-1", "creationTimestamp": Timestamp::UNIX_EPOCH});
        let pods = [serde_json::from_value(json!({"metadata": metadata, "status": {"phase": "Failed"}})).unwrap()];
        let at = |age| plan(&Sandbox { warm: 1, ..Sandbox::default() }, "new", &[], &pods, Timestamp::UNIX_EPOCH + age);
        assert_eq!((at(HOLD).create, at(HOLD).delete_pods.len()), (0, 0));
        assert_eq!((at(HOLD * 2).create, at(HOLD * 2).delete_pods.len()), (1, 1));
    }

    #[test]
    fn a_claim_that_a_dead_host_left_is_deleted() {
        let sessions = [session(json!({}))];
        let plan = plan(&Sandbox::default(), "new", &sessions, &[], Timestamp::UNIX_EPOCH + ABANDONED * 2);
        assert_eq!((plan.pending, plan.delete_sessions.len()), (0, 1));
    }
}
