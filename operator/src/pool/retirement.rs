//! Removes warm pods without taking one from under a turn.
//!
//! A host claims a pod without asking the operator. So the pod is first listed in the Agent's status, which stops
//! new claims, and is deleted only when the Session of an earlier one has had time to arrive.

use std::{collections::HashMap, time::Duration};

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use tokio::time::Instant;

use crate::census::Census;

const NOTICE: Duration = Duration::from_secs(3);
/// How long a pool stays too large, in case the demand comes back.
const SLACK: Duration = Duration::from_secs(5);
/// Keeps the status small.
const MAX_LISTED: usize = 100;

#[derive(Default)]
pub(super) struct Retirement {
    /// Since when the status has listed each pod.
    listed: HashMap<String, Instant>,
    too_large_since: Option<Instant>,
}

impl Retirement {
    /// Gives up the last `surplus` warm pods if the pool has long had too many. Returns the pods to list.
    pub(super) fn choose(&mut self, census: &mut Census<'_>, surplus: usize) -> Vec<String> {
        self.too_large_since = (surplus > 0).then(|| self.too_large_since.unwrap_or_else(Instant::now));
        if self.too_large_since.is_some_and(|since| since.elapsed() > SLACK) {
            let kept = census.warm.len() - surplus;
            census.unwanted.extend(census.warm.drain(kept..).map(|(pod, _)| pod));
        }
        let mut names: Vec<String> = census.unwanted.iter().map(|pod| pod.name_any()).collect();
        names.sort_by_key(|name| !self.listed.contains_key(name));
        names.truncate(MAX_LISTED);
        names.sort();
        names
    }

    /// The status now lists these pods and no others.
    pub(super) fn announced(&mut self, pods: &[String]) {
        let since = |pod: &String| (pod.clone(), self.listed.get(pod).copied().unwrap_or_else(Instant::now));
        self.listed = pods.iter().map(since).collect();
    }

    pub(super) fn due<'a>(&self, census: &Census<'a>) -> Vec<&'a Pod> {
        let is_due = |pod: &&Pod| self.listed.get(&pod.name_any()).is_some_and(|since| since.elapsed() > NOTICE);
        census.unwanted.iter().copied().filter(is_due).collect()
    }
}
