//! The operator's part of an Agent's status, and the Events that a change in it calls for.

use ax_crds::{
    Agent, AgentStatus,
    ConditionType::{self, ModelsConfigured, NetworkIsolated, PoolFull, Ready},
    Conditions, Reason, Verdict,
};
use jiff::Timestamp;

use crate::{census::Census, health::Health, plan::Plan};

pub(crate) struct Observation<'a> {
    pub(crate) agent: &'a Agent,
    pub(crate) census: &'a Census<'a>,
    pub(crate) plan: &'a Plan,
    pub(crate) template: &'a str,
    pub(crate) retiring: Vec<String>,
    pub(crate) isolation: Verdict,
    pub(crate) has_host: bool,
    /// Why the Agent's NetworkPolicy could not be applied, without which it gets no pod.
    pub(crate) no_policy: Option<Verdict>,
    /// Why the API server has refused a new pod, if it has.
    pub(crate) refusal: Option<&'a Verdict>,
}

impl Observation<'_> {
    /// Equal to `before` unless something has changed.
    pub(crate) fn status(self, before: &AgentStatus, now: Timestamp) -> AgentStatus {
        let generation = self.agent.metadata.generation;
        // The kubelet rewords an error with each attempt, and that is no news.
        let same_trouble = |old: &Verdict, new: &Verdict| {
            before.template_hash == self.template && old.reason == new.reason && new.reason == Reason::ImagePullFailed
        };
        let pool = self.pool();
        let pool = before.conditions.get(PoolFull).filter(|old| same_trouble(old, &pool)).unwrap_or(pool);
        let verdicts = [(Ready, self.readiness(&pool)), (NetworkIsolated, self.isolation), (PoolFull, pool)];
        AgentStatus {
            observed_generation: generation.unwrap_or_default(),
            template_hash: self.template.to_owned(),
            sandbox_hash: self.agent.spec.sandbox.hash(),
            warm: self.census.count(&Health::Ready) as u32,
            sessions: self.census.bound.len() as u32,
            pending: self.census.pending as u32,
            retiring: self.retiring,
            conditions: before.conditions.next(verdicts, generation, now),
        }
    }

    fn pool(&self) -> Verdict {
        let trouble = self.census.warm.iter().find_map(|(_, health)| match health {
            Health::Troubled(verdict) => Some(verdict),
            _ => None,
        });
        if let Some(cause) = &self.no_policy {
            cause.clone()
        } else if self.census.count(&Health::Ready) < self.plan.wanted {
            let exposure = Some(&self.isolation).filter(|isolation| isolation.is_false());
            let cause = exposure.or(trouble).or(self.refusal).cloned();
            cause.unwrap_or_else(|| Reason::Starting.fails("sandboxes are starting"))
        } else if self.plan.is_capped {
            let most = self.agent.spec.sandbox.max_sessions;
            Reason::AtMaxSessions.fails(format!("the agent has all the {most} sandboxes of spec.sandbox.maxSessions"))
        } else {
            Reason::Full.holds("the pool has every sandbox that it wants")
        }
    }

    /// Whether a new conversation would be answered.
    fn readiness(&self, pool: &Verdict) -> Verdict {
        let note = self.agent.spec.inactive_fields().map(|note| format!("; {note}")).unwrap_or_default();
        let models = self.agent.status.as_ref().and_then(|status| status.conditions.get(ModelsConfigured));
        let is_warm = self.census.count(&Health::Ready) > 0;
        match models {
            _ if self.isolation.is_false() => self.isolation.clone(),
            _ if !self.has_host => Reason::WaitingForHost.fails("no pod of ax-host is ready"),
            Some(models) if models.is_false() => models,
            _ if pool.reason.is_warning() && !is_warm => pool.clone(),
            None => Reason::WaitingForHost.fails("no host has seen this Agent; check that ax-host is running"),
            Some(_) if is_warm => Reason::SandboxWarm.holds(format!("a warm sandbox is waiting{note}")),
            Some(_) if self.agent.spec.sandbox.warm == 0 || !self.census.bound.is_empty() => {
                Reason::OnDemand.holds(format!("a new conversation waits for a sandbox{note}"))
            }
            Some(_) => Reason::Starting.fails("the first sandbox is starting"),
        }
    }
}

/// Trouble, its end, and an Agent becoming ready. The comings and goings of a busy pool are left out.
pub(crate) fn news(before: &Conditions, after: &Conditions) -> Vec<Verdict> {
    let changed = |kind: ConditionType| {
        let (old, new) = (before.get(kind), after.get(kind)?);
        let (old_reason, old_status) = old.map_or((Reason::Unknown, None), |old| (old.reason, old.status));
        let became_ready = kind == Ready && new.status == Some(true) && old_status != Some(true);
        let is_news = became_ready || new.reason.is_warning() || old_reason.is_warning();
        (new.reason != old_reason && is_news).then_some(new)
    };
    let mut news: Vec<Verdict> = [NetworkIsolated, Ready, PoolFull].into_iter().filter_map(changed).collect();
    news.dedup();
    news
}
