//! Turn tokens, and what they stand for. All that the host believes about a sandbox's call comes from here.
//!
//! The store decides. A replica remembers its answer until the bus says that the turn has ended, and asks
//! again every few seconds in case that message was lost.

use std::{collections::HashMap, sync::Arc, time::Duration};

use ax_protocol::{Brief, Code, Failure, SandboxId, SessionId, Token, TurnId, UserId};
use ax_store::{RunningTurn, Store, Tenancy, TurnRequest};
use axum::body::{Body, HttpBody};
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::{
    sync::{OnceCell, OwnedSemaphorePermit, Semaphore},
    time::Instant,
};
use tokio_util::sync::CancellationToken;

use super::transcript::Transcript;
use crate::{
    Limits,
    agents::{Agent, Agents},
    auth,
    bus::Subscription,
    http, random,
};

const PREFIX: &str = "axt_";
const RECHECK: Duration = Duration::from_secs(3);

/// `axt_TURN_SECRET`. The store has only its hash.
pub(crate) struct TurnToken {
    turn: TurnId,
    token: Token,
}

impl TurnToken {
    pub(crate) fn new(turn: TurnId) -> Self {
        Self { token: Token::new(format!("{PREFIX}{turn}_{}", random::secret())), turn }
    }

    fn parse(token: &Token) -> Option<Self> {
        let (turn, _) = token.expose().strip_prefix(PREFIX)?.split_once('_')?;
        random::is_id(turn).then(|| Self { turn: TurnId::new(turn), token: token.clone() })
    }

    pub(crate) fn turn(&self) -> &TurnId {
        &self.turn
    }

    pub(crate) fn token(&self) -> &Token {
        &self.token
    }

    pub(crate) fn hash(&self) -> String {
        auth::hash(self.token.expose())
    }
}

/// A turn that is running, as of its token's last check.
pub(crate) struct LiveTurn {
    pub(crate) id: TurnId,
    pub(crate) session: SessionId,
    pub(crate) agent: Arc<Agent>,
    pub(crate) owner: UserId,
    pub(super) number: i64,
    pub(super) brief: OnceCell<Brief>,
    pub(super) request: TurnRequest,
    /// Held for the length of each IPC call, so that a retry waits for the call that it repeats.
    pub(super) transcript: tokio::sync::Mutex<Option<Transcript>>,
    token_hash: String,
    ended: CancellationToken,
    /// One permit for each byte of request body that the turn may have in this replica's memory.
    body_budget: Arc<Semaphore>,
}

impl LiveTurn {
    /// What `sandbox` is entrusted with if it takes this turn's session.
    pub(crate) fn tenancy(&self, sandbox: SandboxId) -> Tenancy {
        let (session, agent, owner) = (self.session.clone(), self.agent.id.clone(), self.owner.clone());
        Tenancy { sandbox, session, agent, workspace: self.agent.workspace_of(&owner).to_string(), owner }
    }

    /// Runs `work`, but drops it as soon as the turn ends.
    pub(super) async fn while_running<T>(&self, work: impl Future<Output = T>) -> Result<T, Failure> {
        self.ended.run_until_cancelled(work).await.ok_or_else(dead_token)
    }

    /// Reads the body of one of the turn's requests. The others wait if they would not fit beside it,
    /// until the permit is dropped.
    pub(super) async fn read_body(&self, body: Body, limit: usize) -> Result<(Bytes, OwnedSemaphorePermit), Failure> {
        let most = body.size_hint().upper().unwrap_or(u64::MAX).min(limit as u64) as u32;
        let read = async {
            let mut permit = self.body_budget.clone().acquire_many_owned(most).await.map_err(|_| dead_token())?;
            let bytes = http::read_body(body, limit).await?;
            let needed = permit.split(bytes.len()).unwrap_or(permit);
            Ok((bytes, needed))
        };
        self.while_running(read).await?
    }
}

/// Dropping it revokes the turn's token at this replica.
pub(crate) struct Admitted<'a> {
    live: &'a LiveTurns,
    pub(crate) turn: Arc<LiveTurn>,
}

impl Drop for Admitted<'_> {
    fn drop(&mut self) {
        self.live.revoke(&self.turn.id);
    }
}

struct Entry {
    ended: CancellationToken,
    /// `None` while the store is being asked, so that a revocation in that time is not missed.
    turn: Option<Arc<LiveTurn>>,
}

pub(crate) struct LiveTurns {
    store: Store,
    agents: Agents,
    limits: Limits,
    known: Arc<Mutex<HashMap<TurnId, Entry>>>,
}

impl LiveTurns {
    pub(crate) fn new(store: Store, agents: Agents, limits: Limits, mut ended: Subscription<TurnId>) -> Arc<Self> {
        let live = Arc::new(Self { store, agents, limits, known: Arc::default() });
        let revoker = live.clone();
        tokio::spawn(async move {
            loop {
                revoker.revoke(&ended.next().await);
            }
        });
        live
    }

    pub(crate) async fn authenticate(&self, token: Option<&Token>) -> Result<Arc<LiveTurn>, Failure> {
        let token = token.and_then(TurnToken::parse).ok_or_else(dead_token)?;
        let hash = token.hash();
        if let Some(turn) = self.known.lock().get(token.turn()).and_then(|entry| entry.turn.clone()) {
            return if turn.token_hash == hash { Ok(turn) } else { Err(dead_token()) };
        }
        let ended = self.watch(token.turn());
        let stored = self.store.running_turn(token.turn(), &hash).await?;
        let stored = stored.filter(|_| !ended.is_cancelled()).ok_or_else(dead_token)?;
        let agent = self.agents.get(&stored.agent)?;
        Ok(self.remember(&token, stored, agent, ended))
    }

    /// Takes a turn that this replica runs. The store need not be asked about it, and its lease is not
    /// held against it: it is alive for as long as the result is, even if the machine sleeps.
    pub(crate) fn admit(&self, token: &TurnToken, stored: RunningTurn, agent: Arc<Agent>) -> Admitted<'_> {
        let ended = CancellationToken::new();
        self.known.lock().insert(token.turn().clone(), Entry { ended: ended.clone(), turn: None });
        Admitted { live: self, turn: self.remember(token, stored, agent, ended) }
    }

    pub(crate) fn revoke(&self, turn: &TurnId) {
        if let Some(entry) = self.known.lock().remove(turn) {
            entry.ended.cancel();
        }
    }

    fn remember(
        &self,
        token: &TurnToken,
        stored: RunningTurn,
        agent: Arc<Agent>,
        ended: CancellationToken,
    ) -> Arc<LiveTurn> {
        let RunningTurn { session, number, owner, request, .. } = stored;
        let body_budget = Semaphore::new(2 * self.limits.max_body_bytes).into();
        let (id, token_hash) = (token.turn().clone(), token.hash());
        let turn = Arc::new(LiveTurn {
            id,
            session,
            agent,
            owner,
            number,
            brief: OnceCell::new(),
            request,
            transcript: None.into(),
            token_hash,
            ended,
            body_budget,
        });
        match self.known.lock().get_mut(token.turn()) {
            Some(entry) => entry.turn.get_or_insert(turn).clone(),
            None => turn,
        }
    }

    /// The signal of the turn's end. A new entry gets a task that removes it once the store says so.
    fn watch(&self, turn: &TurnId) -> CancellationToken {
        let mut known = self.known.lock();
        let entry = known.entry(turn.clone()).or_insert_with(|| {
            let ended = CancellationToken::new();
            let (store, known, turn) = (self.store.clone(), self.known.clone(), turn.clone());
            let signal = ended.clone();
            tokio::spawn(ended.clone().run_until_cancelled_owned(async move {
                until_stopped(&store, &turn).await;
                known.lock().remove(&turn);
                signal.cancel();
            }));
            Entry { ended, turn: None }
        });
        entry.ended.clone()
    }
}

/// A database that is away is given as long as a lease lasts.
async fn until_stopped(store: &Store, turn: &TurnId) {
    let mut confirmed = Instant::now();
    loop {
        tokio::time::sleep(RECHECK).await;
        match store.is_running(turn).await {
            Ok(true) => confirmed = Instant::now(),
            Err(_) if confirmed.elapsed() < crate::turn::LEASE => {}
            Ok(false) | Err(_) => return,
        }
    }
}

pub(super) fn dead_token() -> Failure {
    Code::InvalidApiKey.because("the token is not that of a running turn")
}
