//! Finds the conversation that a prompt belongs to, and records the start of the turn there.

use std::{sync::Arc, time::Duration};

use ax_protocol::{Code, Failure, Message, SessionId, UserId};
use ax_store::{Begin, Begun, NewTurn, RunningTurn, Session, TurnRequest};
use tokio::sync::oneshot;

use super::{LEASE, Pipeline, Prompt, events, fingerprint, host_stopping, queue::Head};
use crate::{agents::Agent, internal::TurnToken, random};

/// How often a waiting turn looks for itself, in case the running one's replica has died.
const RECHECK: Duration = Duration::from_secs(2);

/// A user's own name for a conversation.
#[derive(Clone, Debug)]
pub(crate) struct SessionName(String);

impl SessionName {
    pub(crate) fn parse(name: &str) -> Result<Self, Failure> {
        let allowed = |c: char| c.is_ascii_alphanumeric() || "_.:@-".contains(c);
        if (1..=200).contains(&name.len()) && name.chars().all(allowed) {
            return Ok(Self(name.to_owned()));
        }
        Err(Code::InvalidRequest.because("session_id: must be 1 to 200 of the characters A-Z a-z 0-9 _ . : @ -"))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

/// A turn whose start is stored.
pub(super) struct Placed {
    pub(super) begun: Begun,
    pub(super) agent: Arc<Agent>,
    owner: UserId,
    request: TurnRequest,
    _head: Option<Head>,
}

impl Placed {
    pub(super) fn running(&self) -> RunningTurn {
        RunningTurn {
            session: self.begun.session.clone(),
            number: self.begun.number,
            owner: self.owner.clone(),
            agent: self.agent.id.clone(),
            request: self.request.clone(),
        }
    }

    pub(super) fn fingerprint_with(&self, answer: &str) -> String {
        let start = self.begun.fingerprint.clone().unwrap_or_else(|| fingerprint::origin(&self.owner, &self.agent.id));
        let asked = self.request.messages.iter().fold(start, |before, message| fingerprint::after(&before, message));
        fingerprint::after_answer(&asked, answer)
    }
}

impl Pipeline {
    /// Sends the session's name as soon as it is known, which for a named one is before any wait.
    pub(super) async fn record(
        &self,
        token: &TurnToken,
        prompt: Prompt,
        known: oneshot::Sender<String>,
    ) -> Result<Placed, Failure> {
        let Prompt { permit, session, mut request } = prompt;
        let (owner, agent) = (permit.caller().user().clone(), permit.agent().clone());
        let id = random::id();
        let name = session.as_ref().map_or(&*id, SessionName::as_str).to_owned();
        let fresh = Session::new(SessionId::new(id), owner.clone(), name, agent.id.clone());
        // A client that has left no longer needs the name.
        let (begun, head) = if session.is_some() {
            known.send(fresh.name.clone()).ok();
            let head = self.queues.wait(&owner, &fresh.name).await?;
            (self.begin_when_free(token, &fresh, &request).await?, Some(head))
        } else {
            let (begun, name) = self.begin_by_prefix(token, fresh, &mut request).await?;
            known.send(name).ok();
            (begun, None)
        };
        Ok(Placed { begun, agent, owner, request, _head: head })
    }

    async fn begin_when_free(
        &self,
        token: &TurnToken,
        session: &Session,
        request: &TurnRequest,
    ) -> Result<Begun, Failure> {
        let mut freed = None;
        loop {
            if self.abort.is_cancelled() {
                return Err(host_stopping());
            }
            let busy = match self.try_begin(token, session, None, request).await? {
                Ok(begun) => return Ok(begun),
                Err(busy) => busy,
            };
            match &mut freed {
                // The running turn may have ended just before this subscription, so look again at once.
                None => freed = Some(self.bus.subscribe(&events::session_free(&busy)).await?),
                Some(_) if self.end_abandoned().await? => {}
                Some(freed) => drop(tokio::time::timeout(RECHECK, freed.next()).await),
            }
        }
    }

    /// Continues the conversation that shares the most with the messages, or forks it where they differ.
    /// What is left in `request` is what the conversation does not yet have.
    async fn begin_by_prefix(
        &self,
        token: &TurnToken,
        fresh: Session,
        request: &mut TurnRequest,
    ) -> Result<(Begun, String), Failure> {
        let (mut ends, mut prefixes) = (Vec::new(), Vec::new());
        let mut current = fingerprint::origin(&fresh.owner, &fresh.agent);
        for (position, message) in request.messages.iter().enumerate() {
            current = fingerprint::after(&current, message);
            if matches!(message, Message::Assistant { .. }) {
                ends.push(position + 1);
                prefixes.push(current.clone());
            }
        }
        if let Some(found) = self.store.latest_match(&fresh.owner, &prefixes).await? {
            let shared = prefixes.iter().position(|prefix| *prefix == found.fingerprint).map_or(0, |at| ends[at]);
            request.messages.drain(..shared);
            if found.is_last
                && let Ok(begun) = self.try_begin(token, &found.session, Some(found.number), request).await?
            {
                return Ok((begun, found.session.name));
            }
            let fork = Session { title: found.session.title, ..fresh.clone() };
            self.store.fork_session(&found.session.id, found.number, &fork).await?;
        }
        Ok((self.begin_when_free(token, &fresh, request).await?, fresh.name))
    }

    /// The inner error is the session that was not free.
    async fn try_begin(
        &self,
        token: &TurnToken,
        session: &Session,
        after: Option<i64>,
        request: &TurnRequest,
    ) -> Result<Result<Begun, SessionId>, Failure> {
        let turn = NewTurn { id: token.turn(), session, after, token_hash: &token.hash(), lease: LEASE, request };
        match self.store.begin_turn(turn).await? {
            Begin::Begun(begun) => Ok(Ok(begun)),
            Begin::Busy(session) => Ok(Err(session)),
            Begin::OtherAgent(other) => Err(Code::Conflict.because(format!(
                "the session `{}` belongs to the agent `{other}`; use another session for `{}`",
                session.name, session.agent
            ))),
        }
    }
}
