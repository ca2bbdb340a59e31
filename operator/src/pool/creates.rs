//! Creates pods, and counts each from before it is asked for until the cache shows it.

use std::{collections::HashMap, time::Duration};

use ax_crds::{Agent, Reason, Verdict};
use ax_kubernetes::Group;
use k8s_openapi::api::core::v1::Pod;
use kube::{ResourceExt, api::PostParams};
use tokio::time::Instant;

use super::{Error, during};
use crate::{controller::World, pod::Template};

/// A pod that the cache has not shown in this time may never have been made, or may be gone already.
const DOUBT: Duration = Duration::from_secs(5);
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Creates {
    /// By name, when each was last known or hoped to exist.
    unseen: HashMap<String, Instant>,
    refusal: Option<Refusal>,
}

struct Refusal {
    verdict: Verdict,
    template: String,
    pause: Duration,
    until: Instant,
}

impl Creates {
    /// How many pods exist, or may, besides those in `seen`.
    pub(super) async fn unseen(&mut self, world: &World, group: &Group, seen: &[&Pod]) -> Result<usize, Error> {
        for name in seen.iter().filter_map(|pod| pod.metadata.name.as_ref()) {
            self.unseen.remove(name);
        }
        let doubtful = self.unseen.iter().filter(|(_, at)| at.elapsed() > DOUBT).map(|(name, _)| name.clone());
        for name in doubtful.collect::<Vec<_>>() {
            let found = world.cluster.api::<Pod>(&group.namespace).get_metadata_opt(&name).await;
            match found.map_err(during("looking for a new pod"))? {
                Some(_) => self.unseen.insert(name, Instant::now()),
                None => self.unseen.remove(&name),
            };
        }
        Ok(self.unseen.len())
    }

    /// Why the API server has refused the last pod, if it has.
    pub(super) fn refusal(&self) -> Option<&Verdict> {
        self.refusal.as_ref().map(|refusal| &refusal.verdict)
    }

    /// Stops at the first refusal, and after one does nothing for a while.
    pub(super) async fn create(
        &mut self,
        world: &World,
        agent: &Agent,
        template: &Template,
        count: usize,
    ) -> Result<(), Error> {
        self.refusal.take_if(|refusal| refusal.template != template.hash);
        if self.refusal.as_ref().is_some_and(|refusal| Instant::now() < refusal.until) {
            return Ok(());
        }
        for _ in 0..count {
            let Err(verdict) = self.create_one(world, agent, template).await? else {
                self.refusal = None;
                continue;
            };
            let pause = self.refusal.as_ref().map_or(FIRST_PAUSE, |last| LONGEST_PAUSE.min(last.pause * 2));
            let (template, until) = (template.hash.clone(), Instant::now() + pause);
            self.refusal = Some(Refusal { verdict, template, pause, until });
            break;
        }
        Ok(())
    }

    async fn create_one(
        &mut self,
        world: &World,
        agent: &Agent,
        template: &Template,
    ) -> Result<Result<(), Verdict>, Error> {
        // The store remembers every name that was ever bound, so one must not come up twice.
        let suffix = hex::encode(rand::random::<[u8; 6]>());
        let pod = match template.warm_pod(agent, &suffix) {
            Ok(pod) => pod,
            Err(error) => return Ok(Err(refused(&format!("the chart's sandbox values are not valid: {error}")))),
        };
        let api = world.cluster.api::<Pod>(&agent.namespace().unwrap_or_default());
        self.unseen.insert(pod.name_any(), Instant::now());
        match api.create(&PostParams::default(), &pod).await {
            Ok(_) => {
                tracing::info!(pod = pod.name_any(), "created a pod");
                world.metrics.pods_created.inc();
                Ok(Ok(()))
            }
            // A timeout leaves it open whether the pod was made.
            Err(kube::Error::Api(status)) if status.code != 504 => {
                self.unseen.remove(&pod.name_any());
                // The pod's random name would change the status with each try.
                Ok(Err(refused(&status.message.replace(&suffix, "*"))))
            }
            Err(error) => Err(during("creating a pod")(error)),
        }
    }
}

pub(super) fn refused(cause: &str) -> Verdict {
    let reason = if cause.contains("exceeded quota") { Reason::QuotaExceeded } else { Reason::PodRefused };
    reason.fails(format!("a sandbox can't be created: {cause}"))
}
