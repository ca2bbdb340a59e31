//! Lets a client that gave up waiting, and sent its request again, wait for the turn that it started.
//! Running a second turn would run its tools twice.

use std::sync::Arc;

use ax_protocol::{Code, Failure};
use ax_store::{Asked, TurnStatus};

use super::{Answer, Pipeline, Prompt, Started, events, fingerprint, transcript, updates};

impl Pipeline {
    /// The turn that was started with the same prompt, if it has not ended.
    pub(crate) async fn rejoin(self: &Arc<Self>, prompt: &Prompt) -> Result<Option<Started>, Failure> {
        let asked = self.store.last_asked(prompt.permit.caller().user(), &fingerprint::of_prompt(prompt)).await?;
        let Some(asked) = asked.filter(|asked| asked.is_open) else { return Ok(None) };
        let (id, session) = (asked.turn.clone(), Some(asked.session.name.clone()));
        let events = self.bus.subscribe(&events::of_turn(&id)).await?;
        let pipeline = self.clone();
        let outcome = tokio::spawn(async move { pipeline.outcome_of(&asked).await });
        Ok(Some(Started { id, session, updates: updates::follow(events, outcome) }))
    }

    async fn outcome_of(&self, asked: &Asked) -> Result<Answer, Failure> {
        let mut ended = self.bus.subscribe(&events::session_free(&asked.session.id)).await?;
        loop {
            let turn = self.store.turns(&asked.session.id, asked.number..asked.number + 1).await?.pop();
            let turn = turn.ok_or_else(|| Code::TurnCancelled.because("the session was deleted"))?;
            match turn.failure {
                Some(failure) => return Err(failure),
                None if turn.status == TurnStatus::Completed => return transcript::answer(&turn.journal),
                None => self.await_an_end(&mut ended).await?,
            }
        }
    }
}
