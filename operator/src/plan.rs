//! How many warm pods an Agent should have, and how many of them to ask for now.

use ax_crds::{Reason, Sandbox, Verdict};

use crate::{census::Census, health::Health};

/// The most pods that may be starting before any has come up, and while any is in trouble.
const FIRST_BATCH: usize = 4;
/// Each pod that is up makes room for two more, up to this many.
const LARGEST_BATCH: usize = 32;

#[derive(Debug, PartialEq)]
pub(crate) struct Plan {
    /// `sandbox.warm` and one for each waiting conversation, as far as `maxSessions` allows.
    pub(crate) wanted: usize,
    pub(crate) is_capped: bool,
    pub(crate) create: usize,
    /// Warm pods beyond those that are wanted.
    pub(crate) surplus: usize,
}

impl Plan {
    /// `unseen` pods have been asked for, and are not yet in the census.
    pub(crate) fn new(settings: &Sandbox, census: &Census<'_>, unseen: usize, isolation: &Verdict) -> Self {
        let demand = settings.warm as usize + census.pending;
        let room = (settings.max_sessions as usize).saturating_sub(census.bound.len());
        // Only a new pod can overturn a failed probe, and no conversation will ask for one.
        let least = usize::from(isolation.reason == Reason::PolicyNotEnforced);
        let (wanted, room) = (demand.min(room).max(least), room.saturating_sub(census.unwanted.len()).max(least));

        let (have, ready) = (census.warm.len() + unseen, census.count(&Health::Ready));
        let is_troubled = ready + census.count(&Health::Starting) < census.warm.len();
        let batch = match isolation.reason {
            Reason::EgressOpened => 0,
            _ if is_troubled => FIRST_BATCH,
            _ => (2 * (ready + census.bound_current)).clamp(FIRST_BATCH, LARGEST_BATCH),
        };
        Self {
            wanted,
            is_capped: wanted < demand,
            create: wanted.min(room).saturating_sub(have).min(batch.saturating_sub(have - ready)),
            surplus: census.warm.len().saturating_sub(wanted),
        }
    }
}

#[cfg(test)]
mod tests {
    use ax_crds::Session;
    use k8s_openapi::api::core::v1::Pod;
    use serde_json::{Value, json};

    use super::*;
    use crate::fixtures::{after, agent, claim, exited, pod, pods, ready, unschedulable};

    fn plan(sandbox: Value, sessions: &[Session], pods: &[Pod], unseen: usize) -> Plan {
        let census = Census::take(&Vec::from_iter(sessions), &Vec::from_iter(pods), "new", &[], after(0));
        Plan::new(&agent(sandbox).spec.sandbox, &census, unseen, &Reason::NotProbed.unknown(""))
    }

    #[test]
    fn waiting_sessions_add_pods_up_to_the_maximum() {
        let sessions = [vec![claim(json!({})); 5], vec![claim(json!({"pod": "a-new-b"}))]].concat();
        let pods = [pods(3, ready()), vec![pod("a-new-b", "bound", ready())]].concat();
        assert_eq!(plan(json!({"warm": 2}), &sessions, &pods, 0).create, 4);
        assert_eq!(plan(json!({"warm": 2, "maxSessions": 5}), &sessions, &pods, 0).create, 1);
        assert_eq!(plan(json!({"warm": 0}), &sessions[5..], &pods, 0).surplus, 3);
    }

    /// The cache shows each pod `lag` passes after it was created, by when it is ready.
    #[test]
    fn a_lagging_cache_causes_no_extra_create() {
        for lag in [1, 3, 10] {
            let mut created_by_pass = vec![0; lag];
            for pass in 0..150 {
                let (seen, created) = (created_by_pass[pass], created_by_pass[pass + lag - 1]);
                let create = plan(json!({"warm": 300, "maxSessions": 300}), &[], &pods(seen, ready()), created - seen);
                assert!(created - seen + create.create <= LARGEST_BATCH);
                created_by_pass.push(created + create.create);
            }
            assert_eq!(created_by_pass.last(), Some(&300));
        }
    }

    #[test]
    fn the_refill_holds_while_pods_are_unschedulable_or_crash() {
        let large = json!({"warm": 300, "maxSessions": 300});
        assert_eq!(plan(large.clone(), &[], &[], 0).create, FIRST_BATCH);
        assert_eq!(plan(large.clone(), &[], &pods(50, ready()), 0).create, LARGEST_BATCH);
        for trouble in [unschedulable(), exited(1)] {
            let with = |count| [pods(50, ready()), pods(count, trouble.clone())].concat();
            assert_eq!([1, 4].map(|count| plan(large.clone(), &[], &with(count), 0).create), [3, 0]);
        }
    }
}
