//! Sorts an Agent's pods and Sessions by what is to become of them.

use std::collections::BTreeMap;

use ax_crds::{
    Session,
    pods::{BOUND, PodName, STATE_LABEL},
};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;

use crate::health::{Health, has_finished};

#[derive(Debug, Default)]
pub(crate) struct Census<'a> {
    /// Unclaimed pods of the current template: the ready ones first, and then by age.
    pub(crate) warm: Vec<(&'a Pod, Health)>,
    /// Unclaimed pods that will not be claimed. A claim may still be on its way, so they get notice.
    pub(crate) unwanted: Vec<&'a Pod>,
    pub(crate) bound: Vec<&'a Pod>,
    /// How many of those are of the current template.
    pub(crate) bound_current: usize,
    pub(crate) pending: usize,
    pub(crate) adopt: Vec<(&'a Pod, &'a Session)>,
    pub(crate) delete_pods: Vec<&'a Pod>,
    pub(crate) delete_sessions: Vec<&'a Session>,
    /// One cache may be behind the other, so these go only if the API server confirms that the other half has.
    pub(crate) pods_without_session: Vec<&'a Pod>,
    pub(crate) sessions_without_pod: Vec<&'a Session>,
}

impl<'a> Census<'a> {
    /// The pods in `retiring` have left the pool for good.
    pub(crate) fn take(
        sessions: &[&'a Session],
        pods: &[&'a Pod],
        template: &str,
        retiring: &[String],
        now: Timestamp,
    ) -> Self {
        let mut census = Self::default();
        let is_current = |pod: &Pod| PodName::parse(&pod.name_any()).is_some_and(|name| name.template == template);
        let mut unclaimed: BTreeMap<String, &Pod> = pods.iter().map(|&pod| (pod.name_any(), pod)).collect();
        for &session in sessions.iter().filter(|session| session.is_claim() && !is_ending(**session)) {
            let Some(name) = &session.spec.pod else {
                census.pending += 1;
                continue;
            };
            // A second Session can't take a pod from its owner.
            let is_ours = |pod: &&Pod| owner_of(pod).is_none_or(|owner| owner == session.name_any());
            match unclaimed.get(&name.0).copied().filter(is_ours).and_then(|_| unclaimed.remove(&name.0)) {
                Some(pod) => census.settle(session, pod),
                None => census.sessions_without_pod.push(session),
            }
        }
        for (name, pod) in unclaimed.into_iter().filter(|(_, pod)| !is_ending(*pod)) {
            let health = Health::of(pod, now);
            if is_bound(pod) {
                census.pods_without_session.push(pod);
            } else if is_current(pod) && !retiring.contains(&name) && !health.is_spent(pod, now) {
                census.warm.push((pod, health));
            } else {
                census.unwanted.push(pod);
            }
        }
        census.warm.sort_by_key(|(pod, health)| (*health != Health::Ready, pod.creation_timestamp()));
        let bound_current: Vec<&Pod> = census.bound.iter().copied().filter(|pod| is_current(pod)).collect();
        census.bound_current = bound_current.len();
        // If a later pod has come up, the trouble is this one's own, and must not hold up the pool.
        let ready = census.warm.iter().filter(|(_, health)| *health == Health::Ready).map(|&(pod, _)| pod);
        let latest_up = ready.chain(bound_current).filter_map(ResourceExt::creation_timestamp).max();
        census.give_up(|pod, health| matches!(health, Health::Troubled(_)) && pod.creation_timestamp() < latest_up);
        census
    }

    fn settle(&mut self, session: &'a Session, pod: &'a Pod) {
        if session.spec.released || has_finished(pod) || is_ending(pod) {
            self.delete_pods.extend((!is_ending(pod)).then_some(pod));
            self.delete_sessions.push(session);
        } else {
            self.adopt.extend((!is_bound(pod) || owner_of(pod).is_none()).then_some((pod, session)));
            self.bound.push(pod);
        }
    }

    pub(crate) fn count(&self, health: &Health) -> usize {
        self.warm.iter().filter(|(_, other)| other == health).count()
    }

    /// Moves the warm pods that `is_unwanted` picks.
    pub(crate) fn give_up(&mut self, is_unwanted: impl Fn(&Pod, &Health) -> bool) {
        self.unwanted.extend(self.warm.extract_if(.., |(pod, health)| is_unwanted(pod, health)).map(|(pod, _)| pod));
    }
}

/// The name of the Session that has the pod.
pub(crate) fn owner_of(pod: &Pod) -> Option<&str> {
    pod.owner_references().iter().find(|owner| owner.kind == "Session").map(|owner| owner.name.as_str())
}

pub(crate) fn is_ending(object: &impl ResourceExt) -> bool {
    object.meta().deletion_timestamp.is_some()
}

fn is_bound(pod: &Pod) -> bool {
    pod.labels().get(STATE_LABEL).is_some_and(|state| state == BOUND)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::fixtures::{after, claim, exited, names, object, pod, pods, ready};

    fn take<'a>(sessions: &'a [Session], pods: &'a [Pod], age: i64) -> Census<'a> {
        Census::take(&Vec::from_iter(sessions), &Vec::from_iter(pods), "new", &["a-new-going".into()], after(age))
    }

    #[test]
    fn a_claimed_pod_is_adopted_even_if_it_is_old_or_retiring() {
        let sessions = ["a-old-1", "a-new-going"].map(|pod| claim(json!({"pod": pod})));
        let pods = ["a-old-1", "a-old-2", "a-new-going"].map(|name| pod(name, "warm", ready()));
        let census = take(&sessions, &pods, 0);
        assert_eq!(names(census.adopt.iter().map(|(pod, _)| pod)), ["a-old-1", "a-new-going"]);
        assert_eq!((names(&census.unwanted), census.warm.len()), (vec!["a-old-2"], 0));
    }

    #[test]
    fn a_pod_that_has_served_never_goes_back_to_the_pool() {
        let sessions = [claim(json!({"pod": "a-new-1", "released": true}))];
        let pods = [pod("a-new-1", "warm", ready()), pod("a-new-2", "bound", ready())];
        let census = take(&sessions, &pods, 0);
        assert_eq!((names(&census.delete_pods), census.delete_sessions.len()), (vec!["a-new-1"], 1));
        assert_eq!((names(&census.pods_without_session), census.warm.len()), (vec!["a-new-2"], 0));
    }

    #[test]
    fn a_cache_that_lags_deletes_nothing() {
        let (sessions, pods) = ([claim(json!({"pod": "a-new-unseen"}))], [pod("a-new-1", "bound", ready())]);
        let census = take(&sessions, &pods, 0);
        assert!(census.delete_pods.is_empty() && census.delete_sessions.is_empty());
        assert_eq!((census.pods_without_session.len(), census.sessions_without_pod.len()), (1, 1));
    }

    #[test]
    fn a_second_session_can_neither_take_nor_release_a_pod() {
        let mut owned = [pod("a-new-1", "bound", ready())];
        owned[0].metadata.owner_references = object(json!([{"kind": "Session", "name": "first"}]));
        let sessions = [claim(json!({"pod": "a-new-1", "released": true}))];
        let census = take(&sessions, &owned, 0);
        assert!(census.delete_pods.is_empty() && census.adopt.is_empty());
    }

    #[test]
    fn a_warm_pod_that_fails_is_replaced_only_after_a_while() {
        let pods = pods(1, json!({"phase": "Failed"}));
        assert_eq!([take(&[], &pods, 20).unwanted.len(), take(&[], &pods, 40).unwanted.len()], [0, 1]);
    }

    #[test]
    fn a_pod_in_trouble_goes_at_once_if_a_later_one_has_come_up() {
        let mut pods = [pod("a-new-1", "warm", exited(1)), pod("a-new-2", "warm", ready())];
        assert!(take(&[], &pods, 5).unwanted.is_empty());
        pods[1].metadata.creation_timestamp = Some(ax_crds::whole_seconds(after(1)));
        assert_eq!(names(&take(&[], &pods, 5).unwanted), ["a-new-1"]);
    }

    #[test]
    fn a_session_with_a_prompt_asks_for_no_pod() {
        assert_eq!(take(&[claim(json!({})), claim(json!({"prompt": "hi"}))], &[], 0).pending, 1);
    }
}
