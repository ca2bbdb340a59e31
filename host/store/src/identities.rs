//! What an agent's prompt says of the agent, and of each user.

use ax_protocol::{AgentId, Identity, UserId};

use crate::{Result, Store};

pub struct Reading {
    pub oid: String,
    pub identity: Identity,
    /// Each skill's path, and its frontmatter or why it has none.
    pub skills: Vec<(String, Result<String, String>)>,
}

impl Store {
    /// The agent's repository as it was last read from git.
    pub async fn reading(&self, agent: &AgentId) -> Result<Option<Reading>> {
        let query = sqlx::query_as::<_, (String, String, String)>(
            "SELECT oid, files, skills FROM identities WHERE agent = $1 AND skills IS NOT NULL",
        );
        let Some((oid, files, skills)) = query.bind(agent.as_str()).fetch_optional(&self.reader).await? else {
            return Ok(None);
        };
        Ok(Some(Reading { oid, identity: serde_json::from_str(&files)?, skills: serde_json::from_str(&skills)? }))
    }

    pub async fn set_reading(&self, agent: &AgentId, Reading { oid, identity, skills }: &Reading) -> Result<()> {
        let query = sqlx::query(
            "INSERT INTO identities (agent, oid, files, skills) VALUES ($1, $2, $3, $4)
             ON CONFLICT (agent) DO UPDATE SET oid = $2, files = $3, skills = $4",
        );
        let query = query.bind(agent.as_str()).bind(oid).bind(serde_json::to_string(identity)?);
        Ok(query.bind(serde_json::to_string(skills)?).execute(&self.writer).await.map(drop)?)
    }

    /// Empty if there are none.
    pub async fn user_notes(&self, agent: &AgentId, user: &UserId) -> Result<String> {
        let query = sqlx::query_scalar("SELECT body FROM user_notes WHERE agent = $1 AND owner = $2");
        Ok(query.bind(agent.as_str()).bind(user.as_str()).fetch_optional(&self.reader).await?.unwrap_or_default())
    }

    pub async fn set_user_notes(&self, agent: &AgentId, user: &UserId, text: &str) -> Result<()> {
        let query = sqlx::query(
            "INSERT INTO user_notes (agent, owner, body) VALUES ($1, $2, $3)
             ON CONFLICT (agent, owner) DO UPDATE SET body = $3",
        );
        query.bind(agent.as_str()).bind(user.as_str()).bind(text).execute(&self.writer).await?;
        Ok(())
    }
}
