//! An agent's skills. Nothing records that one is enabled: that follows, for each turn, from the commit, from what the
//! admins have approved and from the agent's credentials.

pub(crate) mod files;
mod prompt;
pub(crate) mod setup;
pub(crate) mod view;

use std::{collections::HashMap, sync::Arc};

use ax_protocol::{AgentId, Failure};
use ax_store::Store;
use parking_lot::Mutex;

pub(crate) use self::view::View;
use crate::{
    agents::Agent,
    credentials::{Held, Terms},
    guard::Guard,
    identity::Identities,
    internal::LiveTurn,
};

pub(crate) struct Skills {
    store: Store,
    identities: Arc<Identities>,
    guard: Arc<Guard>,
    /// Each stands for as long as all that it was made from does.
    views: Mutex<HashMap<AgentId, Arc<View>>>,
}

impl Skills {
    pub(crate) fn new(store: Store, identities: Arc<Identities>, guard: Arc<Guard>) -> Self {
        Self { store, identities, guard, views: Mutex::default() }
    }

    /// Read once for each turn.
    pub(crate) async fn of_turn<'a>(&self, turn: &'a LiveTurn) -> Result<&'a Arc<View>, Failure> {
        turn.skills.get_or_try_init(|| Box::pin(self.view(&turn.agent, self.guard.held(turn)))).await
    }

    /// `held` gives any user's credentials. Only the agent's own among them count.
    pub(crate) async fn view(
        &self,
        agent: &Arc<Agent>,
        held: impl Future<Output = Result<Held, Failure>>,
    ) -> Result<Arc<View>, Failure> {
        let known = self.views.lock().get(&agent.id).cloned();
        let setup = setup::read(&self.store, &agent.id, known.as_ref().map(|known| &known.setup));
        let (committed, setup, held) = tokio::try_join!(Box::pin(self.identities.of(&agent.id)), setup, held)?;
        let shared: Vec<Terms> = held.all().iter().map(|it| &it.terms).filter(|it| !it.is_own).cloned().collect();
        if let Some(known) = known.filter(|known| known.is_made_from(agent, &committed, &setup, &shared)) {
            return Ok(known);
        }
        let view = Arc::new(View::new(agent.clone(), committed, setup, shared));
        self.views.lock().insert(agent.id.clone(), view.clone());
        Ok(view)
    }
}
