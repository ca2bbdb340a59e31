//! The side of the replica that runs a turn: gets the turn to a pod, and notices if the pod is lost.

use std::time::Duration;

use async_trait::async_trait;
use ax_crds::{NETWORK_ISOLATED, READY};
use ax_git::{RepoId, ops::Head};
use ax_protocol::{AgentId, Code, Failure, SandboxId, SessionId, TurnId};
use tokio::time::{Instant, timeout};

use super::{Offer, Pods, claims::Demand, pool_changed, pool_subject, sandbox_changed, sandbox_subject};
use crate::{
    agents::Agent,
    bus::{Subscription, Topic},
    sandboxes::{Job, Sandboxes, announce_wait, lost, none_free},
};

/// How long an offer waits for its answer. With no pod listening, NATS says so at once.
const ANSWER_LIMIT: Duration = Duration::from_secs(2);
/// Offers are repeated as soon as a pod announces itself. This is for announcements that were lost.
const REPEAT: Duration = Duration::from_secs(1);
/// How often a running turn is offered to its pod again, which shows whether the pod is still there.
const CHECK: Duration = Duration::from_secs(5);
/// How long a bound pod is out of touch before the Kubernetes API is asked whether it still exists.
const SUSPICION: Duration = Duration::from_secs(10);

#[async_trait]
impl Sandboxes for Pods {
    async fn run(&self, job: Job<'_>) -> Failure {
        tokio::select! {
            biased;
            Err(failure) = self.hand_over_and_watch(&job) => failure,
            Err(failure) = self.ipc.brief(job.turn) => failure,
        }
    }

    async fn stop(&self, session: &SessionId, turn: &TurnId) {
        // If this is lost, the pod stops at its next call, which is refused.
        self.tell(session, &Offer::Stop { turn: turn.clone() }).await;
    }

    async fn save(&self, session: &SessionId) -> bool {
        self.tell(session, &Offer::Save).await
    }

    async fn discard(&self, session: &SessionId) -> Result<(), Failure> {
        let Some(binding) = self.ipc.store.binding_of(session).await? else { return Ok(()) };
        let is_owing = matches!(self.ipc.store.turn_to_save(&binding.sandbox, session).await?, Some((_, true)));
        if is_owing && !self.can_save(&binding.agent).await {
            let cause = "the session has files that are not in git yet; delete it once the git server is back";
            return Err(Code::Unavailable.because(cause));
        }
        self.release(&binding.sandbox).await
    }
}

impl Pods {
    /// Returns false if the session is known to have no pod.
    async fn tell(&self, session: &SessionId, offer: &Offer) -> bool {
        let binding = self.ipc.store.binding_of(session).await;
        if let Ok(Some(binding)) = &binding {
            self.ipc.bus.publish(&Topic::new(sandbox_subject(&binding.sandbox)), offer).await;
        }
        !matches!(binding, Ok(None))
    }

    /// A pod saves once more as it ends, for which it needs the git server.
    async fn can_save(&self, agent: &AgentId) -> bool {
        self.workspaces.git.run(&RepoId::of_agent(agent), Head).await.is_ok()
    }

    async fn make_room(&self, agent: &Agent) -> Result<(), Failure> {
        if self.can_save(&agent.id).await
            && let Some(idlest) =
                self.ipc.store.release_idlest(&agent.id, agent.resource.spec.sandbox.max_sessions).await?
        {
            self.released(idlest).await;
        }
        Ok(())
    }

    async fn hand_over_and_watch(&self, job: &Job<'_>) -> Result<std::convert::Infallible, Failure> {
        refuse_if_exposed(&job.turn.agent)?;
        let sandbox = match &job.sandbox {
            Some(sandbox) if self.deliver(job, sandbox).await? => sandbox.clone(),
            _ => self.claim(job).await?,
        };
        let mut changed = self.ipc.bus.subscribe(&sandbox_changed(&sandbox)).await?;
        loop {
            timeout(CHECK, changed.next()).await.ok();
            if self.is_released(&sandbox).await || !self.deliver(job, &sandbox).await? {
                return Err(lost());
            }
        }
    }

    /// Gets the turn to the session's own pod. Returns false if that is gone. A pod that is only out of
    /// touch keeps its session, since it may have files that are not saved.
    async fn deliver(&self, job: &Job<'_>, sandbox: &SandboxId) -> Result<bool, Failure> {
        let wait = Duration::from_secs(self.ipc.limits.sandbox_wait_sec);
        let (started, mut changed) = (Instant::now(), None);
        while self.offer(job, sandbox_subject(sandbox)).await.is_none() {
            if started.elapsed() > SUSPICION.min(wait) {
                self.release_if_unclaimed(sandbox).await;
            }
            if self.is_released(sandbox).await {
                return Ok(false);
            }
            if started.elapsed() > wait {
                let cause = format!("the session's pod {sandbox} does not answer; delete it to get a new one");
                return Err(none_free(wait, &cause));
            }
            match &mut changed {
                None => changed = self.ipc.bus.subscribe(&sandbox_changed(sandbox)).await.ok(),
                Some(changed) => drop(timeout(REPEAT, changed.next()).await),
            }
        }
        Ok(true)
    }

    /// Catches up on a Session that was deleted while no replica was watching.
    async fn release_if_unclaimed(&self, sandbox: &SandboxId) {
        if let Ok(Some(binding)) = self.ipc.store.binding(sandbox).await
            && self.claims.is_gone(&binding.claim).await
        {
            // If this fails, the next look tries again.
            self.release(sandbox).await.ok();
        }
    }

    /// Offers the turn to the agent's warm pods until one takes it. Warm and cold starts differ only in
    /// how long that is: while the offer stands, the operator counts it as demand.
    async fn claim(&self, job: &Job<'_>) -> Result<SandboxId, Failure> {
        let wait = Duration::from_secs(self.ipc.limits.sandbox_wait_sec);
        let started = Instant::now();
        let mut waiting: Option<(Demand, Subscription<()>)> = None;
        loop {
            let agent = self.agents.get(&job.turn.agent.id)?;
            refuse_if_exposed(&agent)?;
            let status = agent.resource.status.as_ref().filter(|status| !status.template_hash.is_empty());
            if let Some(status) = status
                && let Some(sandbox) = self.offer(job, pool_subject(&agent.id, &status.template_hash)).await
            {
                return Ok(sandbox);
            }
            // A pod may have taken an offer whose answer was lost.
            if let Some(binding) = self.ipc.store.binding_of(&job.turn.session).await?
                && self.deliver(job, &binding.sandbox).await?
            {
                return Ok(binding.sandbox);
            }
            if started.elapsed() > wait {
                return Err(none_free(wait, &why_not_ready(&agent)));
            }
            self.make_room(&agent).await?;
            match &mut waiting {
                Some((_, pool)) => drop(timeout(REPEAT, pool.next()).await),
                None => {
                    announce_wait(&self.ipc.bus, &job.turn.id).await;
                    let pool = self.ipc.bus.subscribe(&pool_changed(&agent.id)).await?;
                    waiting = Some((self.claims.demand(job.turn, self.ipc.store.clone()), pool));
                }
            }
        }
    }

    async fn offer(&self, job: &Job<'_>, subject: String) -> Option<SandboxId> {
        let offer = serde_json::to_vec(&Offer::Run { token: job.token.token().clone() }).ok()?;
        let answer = timeout(ANSWER_LIMIT, self.nats.request(subject, offer.into())).await.ok()?.ok()?;
        serde_json::from_slice(&answer.payload).ok()
    }

    /// A database that is away says nothing about the pod.
    pub(super) async fn is_released(&self, sandbox: &SandboxId) -> bool {
        self.ipc
            .store
            .binding(sandbox)
            .await
            .is_ok_and(|binding| binding.is_none_or(|binding| binding.session.is_none()))
    }
}

fn refuse_if_exposed(agent: &Agent) -> Result<(), Failure> {
    let isolation = agent.resource.status.as_ref().and_then(|status| status.condition(NETWORK_ISOLATED));
    match isolation.filter(|condition| condition.status == "False") {
        Some(condition) => {
            Err(Code::SandboxUnavailable.because(format!("the agent serves nothing: {}", condition.message)))
        }
        None => Ok(()),
    }
}

fn why_not_ready(agent: &Agent) -> String {
    match agent.resource.status.as_ref().and_then(|status| status.condition(READY)) {
        None => "the operator has not yet seen this Agent; check that it is running".into(),
        Some(ready) if ready.status == "True" => {
            format!("see `kubectl get agent {}` and spec.sandbox.maxSessions", agent.id)
        }
        Some(ready) => ready.message.clone(),
    }
}
