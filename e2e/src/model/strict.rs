//! The rules that real providers hold a conversation to, whatever its format.

use std::collections::HashSet;

#[derive(Default)]
pub(super) struct Conversation {
    pub(super) model: String,
    pub(super) system: String,
    pub(super) tools: Vec<String>,
    pub(super) entries: Vec<Entry>,
    /// The input tokens that the reply reports, apart from cached ones.
    pub(super) tokens: u64,
}

pub(super) enum Entry {
    /// The message's first text.
    User(String),
    /// Each call's id and name.
    Assistant {
        calls: Vec<(String, String)>,
    },
    Result {
        id: String,
        text: String,
    },
}

pub(super) fn ensure(holds: bool, cause: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(cause.to_owned()) }
}

fn is_name(name: &str) -> bool {
    (1..=64).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

pub(super) fn check(conversation: &Conversation) -> Result<(), String> {
    let Conversation { tools, entries, .. } = conversation;
    ensure(tools.iter().all(|name| is_name(name)), "tools: a name does not match ^[a-zA-Z0-9_-]{1,64}$")?;
    ensure(tools.iter().collect::<HashSet<_>>().len() == tools.len(), "tools: names must be unique")?;
    ensure(matches!(entries.first(), Some(Entry::User(_))), "messages: the first must be the user's")?;
    ensure(!matches!(entries.last(), Some(Entry::Assistant { .. })), "messages: the last must not be the assistant's")?;
    let (mut owed, mut seen) = (HashSet::new(), HashSet::new());
    for entry in entries {
        if let Entry::Result { id, .. } = entry {
            ensure(owed.remove(id), "a tool result has no call in the message before it")?;
            continue;
        }
        ensure(owed.is_empty(), "a tool call has no result immediately after it")?;
        let Entry::Assistant { calls } = entry else { continue };
        for (id, name) in calls {
            ensure(is_name(id) && is_name(name), "a tool call's id or name does not match ^[a-zA-Z0-9_-]+$")?;
            ensure(seen.insert(id), "tool call ids must be unique")?;
            owed.insert(id);
        }
    }
    Ok(())
}
