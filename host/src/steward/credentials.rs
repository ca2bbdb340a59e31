//! Reports whether each SkillCredential has a value.
//!
//! The host may get a Secret by its name, but not list or watch them. So it reads each again from time to time.

use std::{collections::HashMap, time::Duration};

use ax_crds::{ConditionType::Ready, CredentialStatus, Reason, SkillCredential};
use jiff::Timestamp;
use kube::{ResourceExt, runtime::events::EventType};
use tokio::time::Instant;

use super::{Error, Steward, agent_id, each};
use crate::credentials::resources::resolve;

const REREAD: Duration = Duration::from_secs(5);
/// With many credentials each is read less often, so that there is no more than one read in this time.
const PACE: Duration = Duration::from_millis(100);

/// When each credential was last resolved, by its uid and generation.
#[derive(Default)]
pub(super) struct Readings(HashMap<(Option<String>, Option<i64>), Instant>);

impl Steward {
    pub(super) async fn tend_credentials(&self, readings: &mut Readings) {
        let credentials = self.credentials.all();
        let period = REREAD.max(PACE * credentials.len() as u32);
        readings.0.retain(|_, at| at.elapsed() < period);
        let mut is_due = |credential: &SkillCredential| {
            let key = (credential.uid(), credential.metadata.generation);
            !readings.0.contains_key(&key) && readings.0.insert(key, Instant::now()).is_none()
        };
        let due = credentials.iter().filter(|credential| is_due(credential));
        each(due.map(|credential| self.tend_credential(credential)).collect()).await;
    }

    async fn tend_credential(&self, credential: &SkillCredential) -> Result<(), Error> {
        let agent = &credential.spec.agent;
        let resolved = match self.agents.get(&agent_id(&self.cluster, credential, agent)) {
            Ok(_) => resolve(&self.cluster, credential).await?,
            Err(_) => Err(Reason::AgentNotFound.fails(format!("there is no Agent {} in this namespace", agent.0))),
        };
        let secret_version = resolved.as_ref().ok().and_then(|(_, version)| version.clone());
        let ready = resolved.map_or_else(|cause| cause, |_| Reason::Resolved.holds("the Secret has the value"));
        let (before, generation) = (credential.status.clone().unwrap_or_default(), credential.metadata.generation);
        let conditions = before.conditions.next([(Ready, ready.clone())], generation, Timestamp::now());
        let status =
            CredentialStatus { observed_generation: generation.unwrap_or_default(), secret_version, conditions };
        if status == before || !self.cluster.set_status(credential, &status).await? {
            return Ok(());
        }
        if before.conditions.get(Ready).as_ref() != Some(&ready) {
            self.cluster.announce(credential, &ready).await;
        } else if before.secret_version != status.secret_version {
            let note = "the Secret has changed, and still has the key";
            self.cluster.event(credential, EventType::Normal, "Rotated", note).await;
        }
        Ok(())
    }
}
