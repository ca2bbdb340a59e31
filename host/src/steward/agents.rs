//! The conditions of an Agent that only the host can know.

use ax_crds::{
    ConditionType::{CredentialsResolved, ModelsConfigured, Ready},
    Reason, Verdict,
};
use ax_kubernetes::Group;
use jiff::Timestamp;
use kube::ResourceExt;

use super::{Error, Steward, each};
use crate::agents::{Agent, Task};

impl Steward {
    pub(super) async fn tend_agents(&self) {
        each(self.agents.all().iter().map(|agent| self.tend_agent(agent)).collect()).await;
    }

    async fn tend_agent(&self, agent: &Agent) -> Result<(), Error> {
        let verdicts = [(ModelsConfigured, self.models_of(agent)), (CredentialsResolved, self.credentials_of(agent))];
        let before = agent.resource.status.as_ref().map(|status| status.conditions.clone()).unwrap_or_default();
        let conditions = before.next(verdicts, agent.resource.metadata.generation, Timestamp::now());
        if !before.include(&conditions) {
            self.cluster.apply_status(&agent.resource, serde_json::json!({"conditions": conditions})).await?;
        }
        Ok(())
    }

    fn models_of(&self, agent: &Agent) -> Verdict {
        let providers = self.pipeline.models.providers();
        if let Err(failure) = providers.usable(agent.chain(Task::Default)) {
            return self.provider_secret.explain(&failure.message);
        }
        let skipped = agent.models().filter_map(|model| providers.get(model).err());
        match skipped.map(|failure| failure.message).collect::<Vec<_>>().join("; ") {
            remedies if remedies.is_empty() => Reason::KeyPresent.holds("the host has a provider for each model"),
            remedies => Reason::KeyPresent.holds(format!("some models are passed over: {remedies}")),
        }
    }

    fn credentials_of(&self, agent: &Agent) -> Verdict {
        let group =
            Group { namespace: agent.resource.namespace().unwrap_or_default(), name: agent.resource.name_any() };
        let broken = self.credentials.of(&group).into_iter().find_map(|credential| {
            let ready = credential.status.as_ref()?.conditions.get(Ready).filter(Verdict::is_false)?;
            Some(ready.reason.fails(format!("SkillCredential {}: {}", credential.name_any(), ready.message)))
        });
        broken.unwrap_or_else(|| Reason::Resolved.holds("no SkillCredential of this Agent lacks its value"))
    }
}
