//! What an agent's admins have set up for its skills: one record, which the host reads and writes whole.

use ax_protocol::AgentId;

use crate::{Result, Sealed, Store, secrets};

impl Store {
    /// The revision and the record, unless the revision is still `known`. Before the first write it is 0.
    pub async fn setup(&self, agent: &AgentId, known: i64) -> Result<(i64, Option<String>)> {
        let query = sqlx::query_as::<_, (i64, String)>(
            "SELECT revision, CASE WHEN revision = $2 THEN '' ELSE body END FROM setups WHERE agent = $1",
        );
        let (revision, body) =
            query.bind(agent.as_str()).bind(known).fetch_optional(&self.reader).await?.unwrap_or_default();
        Ok((revision, (!body.is_empty()).then_some(body)))
    }

    /// Writes the record and the secrets, or nothing if the revision is no longer `read`.
    pub async fn change_setup(&self, agent: &AgentId, read: i64, body: &str, secrets: &[Sealed]) -> Result<bool> {
        let mut tx = self.writer.begin().await?;
        let query = sqlx::query(
            "INSERT INTO setups (agent, revision, body) VALUES ($1, $2 + 1, $3)
             ON CONFLICT (agent) DO UPDATE SET revision = $2 + 1, body = $3 WHERE setups.revision = $2",
        );
        if query.bind(agent.as_str()).bind(read).bind(body).execute(&mut *tx).await?.rows_affected() == 0 {
            return Ok(false);
        }
        for secret in secrets {
            secrets::put(secret).execute(&mut *tx).await?;
        }
        Ok(tx.commit().await.map(|()| true)?)
    }
}
