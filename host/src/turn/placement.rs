//! Finds the conversation that a prompt belongs to, and records the start of the turn there.

use std::{sync::Arc, time::Duration};

use ax_protocol::{Code, Failure, Message, SessionId, TurnId, UserId};
use ax_store::{Begin, Begun, Inherited, Match, NewTurn, RunningTurn, Session, TurnRequest};

use super::{LEASE, Pipeline, Prompt, events, fingerprint};
use crate::{agents::Agent, internal::TurnToken, random};

/// Turns that a session may have running or queued.
const MAX_OPEN: u32 = 64;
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
    /// The owner's name for the session.
    pub(super) name: String,
    pub(super) agent: Arc<Agent>,
    owner: UserId,
    request: TurnRequest,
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
        let inherited = self.begun.running.as_ref().and_then(|inherited| inherited.fingerprint.clone());
        let start = inherited.unwrap_or_else(|| fingerprint::origin(&self.owner, &self.agent.id));
        let asked = self.request.messages.iter().fold(start, |before, message| fingerprint::after(&before, message));
        fingerprint::after_answer(&asked, answer)
    }
}

impl Pipeline {
    pub(super) async fn record(&self, token: &TurnToken, prompt: Prompt) -> Result<Placed, Failure> {
        let Prompt { permit, session, mut request } = prompt;
        let (owner, agent) = (permit.caller().user().clone(), permit.agent().clone());
        let id = random::id();
        let name = session.as_ref().map_or(&*id, SessionName::as_str).to_owned();
        let fresh = Session::new(SessionId::new(id), owner.clone(), name, agent.id.clone());
        if session.is_none()
            && let Some((found, shared)) = self.longest_match(&fresh, &request.messages).await?
        {
            request.messages.drain(..shared);
            if found.is_last
                && let Some(begun) = self.begin(token, &found.session, Some(found.number), &request).await?
            {
                return Ok(Placed { begun, name: found.session.name, agent, owner, request });
            }
            let fork = Session { title: found.session.title, ..fresh.clone() };
            self.store.fork_session(&found.session.id, found.number, &fork).await?;
        }
        let busy = || {
            Code::SessionBusy.because(format!("{MAX_OPEN} messages are already waiting in this session")).retry_after(5)
        };
        let begun = self.begin(token, &fresh, None, &request).await?.ok_or_else(busy)?;
        Ok(Placed { begun, name: fresh.name, agent, owner, request })
    }

    /// Returns once the session's earlier turns have ended.
    pub(super) async fn reach_the_front(&self, id: &TurnId, turn: &mut Placed) -> Result<Inherited, Failure> {
        if let Some(inherited) = &turn.begun.running {
            return Ok(inherited.clone());
        }
        let status = events::Event::status("queue", "waiting", "Waiting for the previous turn to end");
        self.bus.publish(&events::of_turn(id), &status).await;
        let mut freed = self.bus.subscribe(&events::session_free(&turn.begun.session)).await?;
        loop {
            if let Some(inherited) = self.store.promote_turn(id, &turn.begun.session).await? {
                return Ok(turn.begun.running.insert(inherited).clone());
            }
            if tokio::time::timeout(RECHECK, freed.next()).await.is_err() {
                self.end_abandoned().await?;
            }
        }
    }

    /// The stored turn whose conversation shares the most with `messages`, and how many of them that is.
    async fn longest_match(&self, like: &Session, messages: &[Message]) -> Result<Option<(Match, usize)>, Failure> {
        let (mut ends, mut prefixes) = (Vec::new(), Vec::new());
        let mut current = fingerprint::origin(&like.owner, &like.agent);
        for (position, message) in messages.iter().enumerate() {
            current = fingerprint::after(&current, message);
            if matches!(message, Message::Assistant { .. }) {
                ends.push(position + 1);
                prefixes.push(current.clone());
            }
        }
        let mut found = self.store.latest_match(&like.owner, &prefixes).await?;
        // A turn that died with its replica is no reason to fork.
        if found.as_ref().is_some_and(|found| !found.is_last) && self.end_abandoned().await? {
            found = self.store.latest_match(&like.owner, &prefixes).await?;
        }
        Ok(found.and_then(|found| {
            prefixes.iter().position(|prefix| *prefix == found.fingerprint).map(|at| (found, ends[at]))
        }))
    }

    async fn begin(
        &self,
        token: &TurnToken,
        session: &Session,
        after: Option<i64>,
        request: &TurnRequest,
    ) -> Result<Option<Begun>, Failure> {
        let turn = NewTurn {
            id: token.turn(),
            session,
            after,
            max_open: MAX_OPEN,
            token_hash: &token.hash(),
            lease: LEASE,
            request,
        };
        match self.store.begin_turn(turn).await? {
            Begin::Begun(begun) => Ok(Some(begun)),
            Begin::Busy => Ok(None),
            Begin::OtherAgent(other) => Err(Code::Conflict.because(format!(
                "the session `{}` belongs to the agent `{other}`; use another session for `{}`",
                session.name, session.agent
            ))),
        }
    }
}
