//! Holds each model call to its agent's budget.
//!
//! What a call will cost is known only afterwards. So while it runs it reserves as much as it could, and a call that
//! finds the rest of the budget reserved waits. Many calls at once can then overshoot no more than one.

use std::{collections::HashMap, sync::Arc};

use ax_protocol::{Code, Failure, Usage, UserId};
use ax_store::Actor;
use parking_lot::Mutex;
use serde_json::json;
use tokio::{sync::Notify, time::Instant};

use super::{Meter, Tab};
use crate::{agents::Agent, audit::deed};

const DAY_SECS: i64 = 24 * 60 * 60;
const FIELDS: [&str; 2] = ["tokensPerDay", "tokensPerUserPerDay"];

#[derive(Default)]
pub(super) struct Reservations {
    /// By agent and user.
    tokens: Mutex<HashMap<(String, String), u64>>,
    /// Held from reading what is left until reserving of it.
    admission: tokio::sync::Mutex<()>,
    released: Notify,
}

pub(super) struct Reservation {
    all: Arc<Reservations>,
    key: (String, String),
    tokens: u64,
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let mut tokens = self.all.tokens.lock();
        tokens.entry(self.key.clone()).and_modify(|sum| *sum -= self.tokens);
        tokens.retain(|_, sum| *sum > 0);
        self.all.released.notify_waiters();
    }
}

impl Meter {
    /// The only way to a [`Tab`], and so to a model call.
    pub(crate) async fn open(
        self: &Arc<Self>,
        agent: &Agent,
        actor: &Arc<Actor>,
        purpose: &'static str,
        prompt_tokens: usize,
    ) -> Result<Tab, Failure> {
        let tokens = prompt_tokens as u64 + u64::from(self.limits.max_output_tokens);
        let has_budget = agent.resource.spec.budget.is_some();
        let _reservation = if has_budget { Some(self.reserve(agent, actor, tokens).await?) } else { None };
        let (meter, actor, started) = (self.clone(), actor.clone(), Instant::now());
        Ok(Tab {
            meter,
            actor,
            purpose,
            started,
            model: String::new(),
            usage: Usage::default(),
            is_estimate: true,
            _reservation,
        })
    }

    /// The tokens that are left today, for all users and for this one. Fails if either has none.
    pub(crate) async fn left(&self, agent: &Agent, actor: &Arc<Actor>) -> Result<[u64; 2], Failure> {
        let Some(budget) = &agent.resource.spec.budget else { return Ok([u64::MAX; 2]) };
        self.settle().await?;
        let spent = self.store.spent_today(&agent.id, &UserId::new(&actor.user)).await?;
        let limits = [budget.tokens_per_day, budget.tokens_per_user_per_day].map(|limit| limit.unwrap_or(u64::MAX));
        let left = [0, 1].map(|at| limits[at].saturating_sub(spent[at]));
        let Some(at) = left.iter().position(|&tokens| tokens == 0) else { return Ok(left) };
        let (field, limit) = (FIELDS[at], limits[at]);
        self.audit.note(deed(actor.clone(), "budget", "refused", json!({field: limit, "spent": spent[at]})));
        let cause = format!("the budget of {limit} tokens (spec.budget.{field}) is used up until midnight UTC");
        let until_midnight = DAY_SECS - jiff::Timestamp::now().as_second().rem_euclid(DAY_SECS);
        Err(Code::BudgetExceeded.because(cause).retry_after(until_midnight.unsigned_abs()))
    }

    async fn reserve(&self, agent: &Agent, actor: &Arc<Actor>, tokens: u64) -> Result<Reservation, Failure> {
        let (all, key) = (&self.reservations, (actor.agent.clone(), actor.user.clone()));
        loop {
            let admission = all.admission.lock().await;
            let released = all.released.notified();
            // Read first, so that a call which ends in between counts twice rather than not at all.
            let reserved = {
                let tokens = all.tokens.lock();
                let of_the_agent = tokens.iter().filter(|((agent, _), _)| *agent == key.0).map(|(_, sum)| sum);
                [of_the_agent.sum(), tokens.get(&key).copied().unwrap_or_default()]
            };
            let left = self.left(agent, actor).await?;
            if reserved[0] < left[0] && reserved[1] < left[1] {
                *all.tokens.lock().entry(key.clone()).or_default() += tokens;
                return Ok(Reservation { all: all.clone(), key, tokens });
            }
            drop(admission);
            released.await;
        }
    }
}
