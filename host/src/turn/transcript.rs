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
pub(crate) fn history(earlier: &[TurnRecord], current: &TurnRequest) -> Vec<Message> {
    let next_requests = earlier.iter().skip(1).map(|turn| &turn.request).chain([current]);
    let mut messages = Vec::new();
    for (turn, _) in earlier.iter().zip(next_requests).filter(|(turn, next)| !is_void(turn, next)) {
        messages.extend_from_slice(&turn.request.messages);
        messages.extend(turn.journal.messages());
        if let Some(failure) = &turn.failure {
            let note = format!("[This turn ended before it was finished: {}]", failure.code);
            messages.push(Message::Assistant { model: None, blocks: vec![Block::Text(note)] });
        }
    }
    messages.extend_from_slice(&current.messages);
    messages
}

/// Whether the model is better off not seeing a turn that it never replied to: the client sent the same
/// again, or the provider refused it, and would refuse every later turn that included it.
fn is_void(turn: &TurnRecord, next: &TurnRequest) -> bool {
    let Some(failure) = turn.failure.as_ref().filter(|_| turn.journal.replies().len() == 0) else { return false };
    matches!(failure.code, Code::ProviderRejected | Code::ContextLengthExceeded)
        || next.messages.starts_with(&turn.request.messages)
}
