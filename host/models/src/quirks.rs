//! What a model needs in its requests beyond the usual. This differs from one model's release to the
//! next, so it is learnt from the model's first refusal, not guessed from its name.

use std::collections::HashMap;

use parking_lot::Mutex;

use crate::{CallError, ModelId};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Quirks {
    /// Newer OpenAI models take tools over Chat Completions only when told not to reason.
    pub(crate) tools_without_reasoning: bool,
    /// Newer Claude models refuse thinking whose conversation has changed since, unless told to drop it.
    pub(crate) binds_thinking: bool,
}

#[derive(Default)]
pub(crate) struct KnownQuirks(Mutex<HashMap<ModelId, Quirks>>);

impl KnownQuirks {
    pub(crate) fn of(&self, model: &ModelId) -> Quirks {
        self.0.lock().get(model).copied().unwrap_or_default()
    }

    /// Returns whether `error` names a quirk that the call, made with `tried`, did not allow for.
    pub(crate) fn learn(&self, model: &ModelId, tried: Quirks, error: &CallError) -> bool {
        let CallError::Rejected { detail, .. } = error else { return false };
        let named = Quirks {
            tools_without_reasoning: detail.contains("tools with reasoning_effort are not supported"),
            binds_thinking: detail.contains("prefix_mismatch_behavior"),
        };
        let mut all = self.0.lock();
        let known = all.entry(model.clone()).or_default();
        *known = known.with(named);
        tried.with(named) != tried
    }
}

impl Quirks {
    fn with(self, other: Self) -> Self {
        Self {
            tools_without_reasoning: self.tools_without_reasoning || other.tools_without_reasoning,
            binds_thinking: self.binds_thinking || other.binds_thinking,
        }
    }
}
