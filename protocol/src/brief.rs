//! What the system prompt is made from.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Brief {
    /// The Agent's `instructions`.
    pub instructions: String,
    /// The request's `system` and `developer` messages.
    pub client_instructions: String,
    pub identity: Identity,
    /// This user's USER.md.
    pub user_notes: String,
    /// Whether the user administers this agent.
    pub is_admin: bool,
    /// Whether all of the agent's users have the same files.
    pub shared_workspace: bool,
    /// The variables that hold a credential's placeholder, each with its domains.
    pub credentials: Vec<Offering>,
    pub skills: Vec<Offering>,
    /// The names of those that there is no room to describe.
    pub more_skills: String,
    /// The skills and servers that have tools.
    pub connectors: String,
    /// The skills that a user can call, each as `/name`.
    pub commands: String,
    /// The agents that can be handed a task.
    pub delegates: Vec<Offering>,
    /// Whether the message may be meant for someone else, as in a channel's thread.
    pub may_stay_silent: bool,
    /// The tokens that the prompt and the tools' definitions should fit in.
    pub budget: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Offering {
    pub name: String,
    pub description: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IdentityFile {
    /// Name and role.
    Identity,
    /// Values and voice.
    Soul,
    /// Rules.
    Agents,
    /// What to check at each heartbeat.
    Heartbeat,
    /// How to settle the first two with an admin.
    Bootstrap,
}

impl IdentityFile {
    pub const ALL: [Self; 5] = [Self::Identity, Self::Soul, Self::Agents, Self::Heartbeat, Self::Bootstrap];

    pub fn name(self) -> &'static str {
        match self {
            Self::Identity => "IDENTITY.md",
            Self::Soul => "SOUL.md",
            Self::Agents => "AGENTS.md",
            Self::Heartbeat => "HEARTBEAT.md",
            Self::Bootstrap => "BOOTSTRAP.md",
        }
    }

    /// Letter case does not matter.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|file| file.name().eq_ignore_ascii_case(name))
    }
}

/// The text of each identity file. A missing one is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Identity(std::collections::BTreeMap<String, String>);

impl Identity {
    pub fn get(&self, file: IdentityFile) -> &str {
        self.0.get(file.name()).map_or("", String::as_str)
    }

    pub fn set(&mut self, file: IdentityFile, text: String) {
        self.0.insert(file.name().to_owned(), text);
    }
}
