//! What a [`Keeper`](crate::Keeper) and its host tell each other.

use ax_protocol::TurnId;
use serde::{Deserialize, Serialize};

use crate::git::{Message, Oid};

/// The most that one save may change under `.ax/`.
pub const MAX_EDIT_BYTES: u64 = 8 << 20;
pub const MAX_EDITS: usize = 1000;

/// Where `main` is in each of a sandbox's repositories.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Heads {
    pub workspace: Option<Oid>,
    pub agent: Option<Oid>,
}

/// The terms of a save. They come from the host, never from the agent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Terms {
    /// Whether a turn has ended whose files are not yet saved.
    pub due: bool,
    /// The turn that the save counts towards, unless the session has been deleted.
    pub turn: Option<TurnId>,
    pub message: Message,
    pub max_bytes: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub turn: Option<TurnId>,
    /// `None` if the save has failed.
    pub saved: Option<Saved>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Saved {
    /// Commits to the workspace that the host has not yet acknowledged, oldest first.
    pub commits: Vec<Oid>,
    /// For the user.
    pub notes: Vec<String>,
    /// Changes under `.ax/`, which only the host can commit.
    pub proposed: Option<Proposed>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Proposed {
    /// The commit of the agent's repository that the edits were made to.
    pub base: Option<Oid>,
    pub edits: Vec<Edit>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Edit {
    pub path: String,
    /// `None` deletes the file.
    pub content: Option<Content>,
    pub executable: bool,
}

/// A file's bytes. In JSON they are base64.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Content(pub Vec<u8>);

impl From<Content> for String {
    fn from(content: Content) -> Self {
        base64::Engine::encode(&base64::prelude::BASE64_STANDARD, content.0)
    }
}

impl TryFrom<String> for Content {
    type Error = base64::DecodeError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        base64::Engine::decode(&base64::prelude::BASE64_STANDARD, text).map(Self)
    }
}
