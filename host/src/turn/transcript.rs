//! Two readings of stored turns: the answer that a client gets, and the history that a model gets.

use ax_protocol::{Block, Code, Failure, Message};
use ax_store::{Journal, TurnRecord, TurnRequest};

use super::Answer;

/// Between the texts of a turn's replies.
pub(crate) const SEPARATOR: &str = "\n\n";

/// All that the model has said in a turn, before and between its tool calls too.
pub(crate) fn text(journal: &Journal) -> String {
    let texts: Vec<String> = journal.replies().map(|reply| reply.text()).filter(|text| !text.is_empty()).collect();
    texts.join(SEPARATOR)
}

/// A sandbox's word that it has finished counts only if the journal agrees.
pub(super) fn answer(journal: &Journal) -> Result<Answer, Failure> {
    match journal.replies().next_back() {
        Some(last) if last.calls().next().is_none() => {
            Ok(Answer { text: text(journal), stop: last.stop, usage: journal.usage() })
        }
        _ => Err(Code::SandboxLost.because("the agent stopped before the model had answered")),
    }
}

/// The conversation up to and including the messages of `current`, the turn that follows `earlier`.
pub(crate) fn history(earlier: Vec<TurnRecord>, current: &TurnRequest) -> Vec<Message> {
    let shown = worth_showing(&earlier, current);
    let mut messages = Vec::new();
    for (turn, _) in earlier.into_iter().zip(shown).filter(|&(_, shown)| shown) {
        messages.extend(turn.request.messages);
        messages.extend(turn.journal.messages());
        if let Some(failure) = &turn.failure {
            let note = format!("[This turn ended before it was finished: {}]", failure.code);
            messages.push(Message::Assistant { model: None, blocks: vec![Block::Text(note)] });
        }
    }
    messages.extend_from_slice(&current.messages);
    messages
}

/// Leaves out turns that failed before the model replied, if the client then sent the same again, or if the
/// provider refused them. It would refuse every later turn too, and does not say which message is at
/// fault, so a refusal also takes out the unanswered turns just before it.
fn worth_showing<'a>(earlier: &'a [TurnRecord], current: &'a TurnRequest) -> Vec<bool> {
    let (mut next, mut refused) = (current, false);
    let is_shown = |turn: &'a TurnRecord| {
        let repeated = std::mem::replace(&mut next, &turn.request).messages.starts_with(&turn.request.messages);
        let unanswered = turn.failure.as_ref().filter(|_| turn.journal.replies().len() == 0);
        refused = unanswered.is_some_and(|failure| {
            refused || matches!(failure.code, Code::ProviderRejected | Code::ContextLengthExceeded)
        });
        unanswered.is_none() || !(refused || repeated)
    };
    let mut shown: Vec<bool> = earlier.iter().rev().map(is_shown).collect();
    shown.reverse();
    shown
}
