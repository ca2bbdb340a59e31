//! The Sessions of conversations: one for each that has or wants a sandbox and no others, each with its phase.

use std::{collections::HashMap, sync::Arc};

use ax_crds::{ConditionType, Reason, Session, SessionPhase, SessionStatus, Verdict, whole_seconds};
use ax_protocol::AgentId;
use ax_store::{Activity, Occupied};
use jiff::Timestamp;
use kube::ResourceExt;

use super::{Error, Steward, Usage, agent_id, each, sandbox_id};
use crate::sandboxes::cluster::{cause_of_wait, claims};

/// A Session stays Running for this long after a turn, so that a lively conversation causes no writes.
const QUIET_MS: i64 = 3000;
/// The time that the replica which bound a pod has to say so itself.
const HEAD_START_MS: i64 = 2000;

enum Need<'a> {
    Waiting,
    Bound(&'a Occupied),
}

impl Steward {
    pub(super) async fn tend_claims(&self, sessions: &[Arc<Session>], usage: &Usage) {
        let waiting =
            usage.waiting.iter().map(|(turn, agent)| ((agent.clone(), claims::name(agent, turn)), Need::Waiting));
        let bound =
            usage.occupied.iter().map(|it| ((it.binding.agent.clone(), it.binding.claim.clone()), Need::Bound(it)));
        let mut needs: HashMap<(AgentId, String), Need<'_>> = waiting.chain(bound).collect();
        let chores = sessions.iter().map(|session| {
            let agent = agent_id(&self.cluster, &**session, &session.spec.agent);
            self.tend_claim(session, needs.remove(&(agent.clone(), session.name_any())), agent)
        });
        each(chores.collect()).await;
        // A turn that waits asks for a pod itself, again and again.
        for need in needs.into_values() {
            if let Need::Bound(occupied) = need {
                self.report_if_late(occupied);
            }
        }
    }

    async fn tend_claim(&self, session: &Session, need: Option<Need<'_>>, agent: AgentId) -> Result<(), Error> {
        let status = match need {
            None => return self.remove_claim(session).await,
            Some(Need::Waiting) => {
                let Ok(agent) = self.agents.get(&agent) else { return Ok(()) };
                pending(session, cause_of_wait(&agent))
            }
            Some(Need::Bound(occupied)) if session.spec.pod.is_none() => {
                self.report_if_late(occupied);
                return Ok(());
            }
            Some(Need::Bound(occupied)) => bound(session, &occupied.activity),
        };
        self.update(session, status).await.map(drop)
    }

    /// If the pod has gone in the meantime, the operator deletes the Session again, which releases the binding.
    fn report_if_late(&self, occupied: &Occupied) {
        if Timestamp::now().as_millisecond() - occupied.bound_at > HEAD_START_MS {
            self.pods.claims.repeat(&occupied.binding);
        }
    }

    /// A Session whose pod has served is left to the operator, which deletes the pod first.
    async fn remove_claim(&self, session: &Session) -> Result<(), Error> {
        let binding = match sandbox_id(&self.cluster, session) {
            Some(sandbox) => self.store.binding(&sandbox).await?,
            None => None,
        };
        match binding.filter(|binding| binding.claim == session.name_any()) {
            Some(_) if session.spec.released => {}
            Some(binding) => self.pods.claims.repeat(&binding),
            None => drop(self.cluster.delete(session).await?),
        }
        Ok(())
    }

    /// Returns whether this has changed the status.
    pub(super) async fn update(&self, session: &Session, status: SessionStatus) -> Result<bool, Error> {
        Ok(session.status.as_ref() != Some(&status) && self.cluster.set_status(session, status).await?)
    }
}

/// A status in `phase`, with these conditions.
pub(super) fn status(
    session: &Session,
    phase: SessionPhase,
    verdicts: impl IntoIterator<Item = (ConditionType, Verdict)>,
) -> SessionStatus {
    let generation = session.metadata.generation;
    let before = session.status.as_ref().map(|status| status.conditions.clone()).unwrap_or_default();
    let conditions = before.next(verdicts, generation, Timestamp::now());
    SessionStatus { observed_generation: generation.unwrap_or_default(), phase, conditions, ..SessionStatus::default() }
}

pub(super) fn pending(session: &Session, cause: Verdict) -> SessionStatus {
    let message = Some(cause.message.clone());
    SessionStatus { message, ..status(session, SessionPhase::Pending, [(ConditionType::Ready, cause)]) }
}

pub(super) fn running(session: &Session, pod: Option<String>) -> SessionStatus {
    let ready = Reason::SandboxBound.holds("the conversation has a sandbox");
    SessionStatus { pod, ..status(session, SessionPhase::Running, [(ConditionType::Ready, ready)]) }
}

fn bound(session: &Session, activity: &Activity) -> SessionStatus {
    let running = running(session, session.spec.pod.clone().map(|pod| pod.0));
    match *activity {
        Activity::Idle { since, .. } | Activity::Parting { idle_since: since, .. }
            if Timestamp::now().as_millisecond() - since > QUIET_MS =>
        {
            let idle_since = Timestamp::from_millisecond(since).ok().map(whole_seconds);
            SessionStatus { phase: SessionPhase::Idle, idle_since, ..running }
        }
        _ => running,
    }
}
