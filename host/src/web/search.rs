//! `web_search`

use ax_egress::search::Hit;
use ax_protocol::{Code, Failure, ToolOutput, tools::WebSearch};
use serde_json::json;

use super::Web;
use crate::{audit::deed, internal::LiveTurn};

const MAX_EXCERPT_CHARS: usize = 500;

impl Web {
    /// The query goes to the search service alone, which is trusted as a model's provider is, so nobody is asked.
    pub(crate) async fn search(&self, turn: &LiveTurn, call: WebSearch, room: usize) -> Result<ToolOutput, Failure> {
        let engine =
            self.engine.read().clone().ok_or_else(|| Code::Forbidden.because("no search service is set up"))?;
        let (guard, secrets) = (&self.guard, self.guard.secrets(turn).await);
        let query = secrets.redact(call.query);
        let detail = json!({"query": guard.for_record(turn, &query).await});
        guard.audit.record(deed(turn.actor.clone(), "web_search", "allowed", detail)).await?;
        let mut text = match engine.search(guard.models.http(), &query).await {
            Err(error) => return Ok(ToolOutput::error(format!("The search failed: {error}."))),
            Ok(hits) if hits.is_empty() => return Ok(ToolOutput::ok("Nothing was found.")),
            Ok(hits) => secrets.redact(hits.into_iter().map(described).collect::<Vec<_>>().join("\n\n")),
        };
        text.truncate(text.floor_char_boundary(room));
        Ok(ToolOutput::ok(guard.admit(turn, "web_search", &text).await?))
    }
}

fn described(Hit { title, url, content }: Hit) -> String {
    let [title, url, content] = [title, url, content].map(Option::unwrap_or_default);
    format!("{title:.MAX_EXCERPT_CHARS$}\n{url}\n{content:.MAX_EXCERPT_CHARS$}")
}
