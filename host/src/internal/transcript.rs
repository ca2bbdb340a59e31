//! This replica's copy of a running turn's conversation. Steps never change once recorded, so the copy
//! can only be incomplete, and is read again when it lacks what an action needs.

use ax_protocol::Failure;
use ax_store::{Journal, Step, Store, TurnRecord};

use super::{LiveTurn, turns::dead_token};
use crate::context::Context;

/// The turns that are in the model's context. The last is the one that is running.
pub(super) struct Transcript(Vec<TurnRecord>);

impl Transcript {
    pub(super) async fn load<'a>(
        slot: &'a mut Option<Self>,
        store: &Store,
        turn: &LiveTurn,
    ) -> Result<&'a mut Self, Failure> {
        let transcript = match slot.take() {
            Some(transcript) => transcript,
            None => Self(store.turns_in_context(&turn.session, turn.number).await?),
        };
        if transcript.0.last().is_none_or(|last| last.id != turn.id) {
            return Err(dead_token());
        }
        Ok(slot.insert(transcript))
    }

    pub(super) fn journal(&self) -> &Journal {
        &self.0[self.0.len() - 1].journal
    }

    pub(super) fn context(&self) -> Context {
        Context::of(&self.0)
    }

    pub(super) async fn refresh(&mut self, store: &Store, turn: &LiveTurn) -> Result<(), Failure> {
        *self.journal_mut() = store.journal(&turn.id).await?;
        Ok(())
    }

    /// Returns false when the step's place was taken. The journal then has the step that took it.
    pub(super) async fn record(&mut self, store: &Store, turn: &LiveTurn, step: Step) -> Result<bool, Failure> {
        let recorded = store.record(&turn.id, &step).await?;
        if recorded {
            self.journal_mut().add(step);
        } else {
            self.refresh(store, turn).await?;
        }
        Ok(recorded)
    }

    fn journal_mut(&mut self) -> &mut Journal {
        let last = self.0.len() - 1;
        &mut self.0[last].journal
    }
}
