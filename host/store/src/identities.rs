//! What an agent's prompt says of the agent, and of each user.

use ax_protocol::{AgentId, Identity, UserId};

use crate::{Result, Store};

impl Store {
    /// The files as they were last read from git, and the commit that they were read at.
    pub async fn identity(&self, agent: &AgentId) -> Result<Option<(String, Identity)>> {
        let query = sqlx::query_as::<_, (String, String)>("SELECT oid, files FROM identities WHERE agent = $1");
        let row = query.bind(agent.as_str()).fetch_optional(&self.reader).await?;
        row.map(|(oid, files)| Ok((oid, serde_json::from_str(&files)?))).transpose()
    }

    pub async fn set_identity(&self, agent: &AgentId, oid: &str, identity: &Identity) -> Result<()> {
        let query = sqlx::query(
            "INSERT INTO identities (agent, oid, files) VALUES ($1, $2, $3)
             ON CONFLICT (agent) DO UPDATE SET oid = $2, files = $3",
        );
        query.bind(agent.as_str()).bind(oid).bind(serde_json::to_string(identity)?).execute(&self.writer).await?;
        Ok(())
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
