//! Makes a model's reply fit to be stored and shown.

use ax_guard::ReplyFilter;
use ax_protocol::{Block, Failure, Reply, Stop};
use serde_json::json;

use super::Guard;
use crate::{audit::deed, internal::LiveTurn};

const STOPPED: &str = "[ax] The reply was stopped, since it gave away a part of the system prompt.";

impl Guard {
    /// Changes the reply's text to what `filter` makes of it, which begins with all that has been streamed. A reply
    /// that has the canary ends there, and its tools don't run.
    pub(crate) async fn vet(&self, turn: &LiveTurn, mut filter: ReplyFilter, reply: &mut Reply) -> Result<(), Failure> {
        let (written, canary) = (reply.text(), &turn.guarded.canary_forms);
        let mut text = filter.apply(&written);
        let in_a_call = reply.calls().find(|call| canary.is_in(json!(call).to_string().as_bytes()));
        if filter.has_leaked() || in_a_call.is_some() {
            let detail = json!({"in": if filter.has_leaked() { "reply" } else { "tool arguments" }});
            self.audit.record(deed(turn.actor.clone(), "canary", "blocked", detail)).await?;
            self.condemn(turn).await?;
            text.extend([if text.is_empty() { "" } else { "\n\n" }, STOPPED]);
            (reply.blocks, reply.stop) = (vec![Block::Text(text)], Stop::Refusal);
        } else if text != written {
            self.audit.note(deed(turn.actor.clone(), "scan_outbound", "redacted", json!({})));
            let mut text = Some(text);
            reply.blocks.retain_mut(|block| match block {
                Block::Text(old) => text.take().map(|new| *old = new).is_some(),
                _ => true,
            });
        }
        Ok(())
    }
}
