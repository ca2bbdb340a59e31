//! Gives claimed pods to their Sessions, and removes either once the other has gone.

use std::{collections::HashMap, time::Duration};

use ax_crds::Session;
use ax_kubernetes::took;
use k8s_openapi::api::core::v1::Pod;
use kube::{
    ResourceExt,
    api::{DeleteParams, Patch, PatchParams},
};
use tokio::time::Instant;

use super::{Error, Pool, during};
use crate::{
    census::{Census, is_ending, owner_of},
    pod,
};

/// How long the caches get to show a write before it is made again.
const LAG: Duration = Duration::from_secs(2);

/// What has just been done, and to which object.
#[derive(Default)]
pub(super) struct Settled(HashMap<(&'static str, String), Instant>);

impl Settled {
    pub(super) fn is_new(&mut self, action: &'static str, name: &str) -> bool {
        let now = Instant::now();
        let at = self.0.entry((action, name.to_owned())).or_insert(now);
        if now - *at > LAG {
            *at = now;
        }
        *at == now
    }
}

impl Pool {
    /// Returns whether the caches have yet to show the result.
    pub(super) async fn settle_claims(&mut self, census: &Census<'_>) -> Result<bool, Error> {
        let cluster = self.world.cluster.clone();
        let (pods, sessions) =
            (cluster.api::<Pod>(&self.group.namespace), cluster.api::<Session>(&self.group.namespace));
        self.settled.0.retain(|_, at| at.elapsed() < LAG);
        let mut adoptions = Ok(());
        for (pod, session) in census.adopt.iter().filter(|(pod, _)| self.settled.is_new("adopt", &pod.name_any())) {
            let adopted =
                pods.patch(&pod.name_any(), &PatchParams::default(), &Patch::Merge(pod::adoption(session))).await;
            adoptions = adoptions.and(took(adopted).map(drop));
        }
        let (mut dead_pods, mut dead_sessions) = (census.delete_pods.clone(), census.delete_sessions.clone());
        for pod in census.pods_without_session.iter().filter(|pod| self.settled.is_new("check", &pod.name_any())) {
            let session = match owner_of(pod) {
                Some(owner) => sessions.get_opt(owner).await.map_err(during("reading a Session"))?,
                None => None,
            };
            let claimed = session.filter(|session| !is_ending(session)).and_then(|session| session.spec.pod);
            dead_pods.extend(claimed.is_none_or(|claimed| claimed.0 != pod.name_any()).then_some(pod));
        }
        for session in census.sessions_without_pod.iter().filter(|it| self.settled.is_new("check", &it.name_any())) {
            let name = session.spec.pod.clone().unwrap_or_default().0;
            let pod = pods.get_metadata_opt(&name).await.map_err(during("reading a pod"))?;
            dead_sessions.extend(pod.is_none().then_some(session));
        }
        // Pods go first: one that was never adopted would otherwise look warm again.
        for pod in &dead_pods {
            self.delete_pod(pod).await?;
        }
        for session in dead_sessions.iter().filter(|session| self.settled.is_new("end", &session.name_any())) {
            let deleted = sessions.delete(&session.name_any(), &DeleteParams::default()).await;
            took(deleted).map_err(during("deleting a Session"))?;
        }
        adoptions.map(|()| !self.settled.0.is_empty()).map_err(during("adopting a pod"))
    }
}
