//! Resolves SkillCredentials, and reports whether each has a value.
//!
//! The host may get a Secret by its name, but not list or watch them. So it keeps no value, and reads each Secret
//! again from time to time.

use std::{collections::HashMap, time::Duration};

use ax_crds::{CREDENTIAL_LABEL, ConditionType::Ready, CredentialStatus, Reason, SkillCredential, Verdict};
use ax_kubernetes::Cluster;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Secret;
use kube::{ResourceExt, runtime::events::EventType};
use tokio::time::Instant;

use super::{Error, Steward, agent_id, each};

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
        let secret_version = resolved.as_ref().ok().and_then(ResourceExt::resource_version);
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

/// The credential's Secret, if it is meant for this and has the key. No message holds anything of its data.
async fn resolve(cluster: &Cluster, credential: &SkillCredential) -> kube::Result<Result<Secret, Verdict>> {
    let (name, key) = (&credential.spec.secret_key_ref.name.0, &credential.spec.secret_key_ref.key);
    let secret = match cluster.api::<Secret>(&credential.namespace().unwrap_or_default()).get_opt(name).await {
        Err(kube::Error::Api(status)) if status.code == 403 => {
            return Ok(Err(Reason::SecretUnreadable.fails(status.message)));
        }
        found => found?,
    };
    let has_value =
        |secret: &Secret| secret.data.as_ref().and_then(|data| data.get(key)).is_some_and(|it| !it.0.is_empty());
    Ok(match secret {
        None => Err(Reason::SecretNotFound.fails(format!("there is no Secret {name} in this namespace"))),
        Some(secret) if secret.labels().get(CREDENTIAL_LABEL).is_none_or(|value| value != "true") => {
            Err(Reason::SecretNotLabelled.fails(format!("the Secret {name} lacks the label {CREDENTIAL_LABEL}=true")))
        }
        Some(secret) if !has_value(&secret) => {
            Err(Reason::KeyNotFound.fails(format!("the Secret {name} has no value under the key {key}")))
        }
        Some(secret) => Ok(secret),
    })
}
