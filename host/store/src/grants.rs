//! Approvals that last: for a conversation, or for good.

use ax_protocol::{AgentId, SessionId, UserId};
use sha2::{Digest, Sha256};
use sqlx::AnyConnection;

use crate::{Approval, ApprovalKind, Result, Store, now, word};

/// One that holds for good.
#[derive(Debug)]
pub struct Grant {
    pub id: String,
    pub agent: AgentId,
    pub kind: ApprovalKind,
    pub subject: String,
    pub granted_by: UserId,
    pub created_at: i64,
}

impl Store {
    /// What has been granted for a domain or a tool, in this conversation or for good.
    pub async fn granted(&self, agent: &AgentId, session: &SessionId, subject: &str) -> Result<Vec<ApprovalKind>> {
        let query = sqlx::query_scalar::<_, String>(
            "SELECT kind FROM grants WHERE agent = $1 AND subject = $3 AND session_id = $2
             UNION ALL SELECT kind FROM grants WHERE agent = $1 AND subject = $3 AND session_id IS NULL",
        );
        let kinds = query.bind(agent.as_str()).bind(session.as_str()).bind(subject).fetch_all(&self.reader).await?;
        Ok(serde_json::from_value(kinds.into())?)
    }

    pub async fn lasting_grants(&self) -> Result<Vec<Grant>> {
        let query = sqlx::query_as::<_, (String, String, String, String, String, i64)>(
            "SELECT id, agent, kind, subject, granted_by, created_at FROM grants WHERE session_id IS NULL
             ORDER BY agent, subject, kind",
        );
        let grants =
            query.fetch_all(&self.reader).await?.into_iter().map(|(id, agent, kind, subject, by, created_at)| {
                let kind = serde_json::from_value(kind.into())?;
                Ok(Grant { id, agent: AgentId::new(agent), kind, subject, granted_by: UserId::new(by), created_at })
            });
        grants.collect()
    }

    pub async fn revoke_grant(&self, id: &str) -> Result<()> {
        Ok(sqlx::query("DELETE FROM grants WHERE id = $1").bind(id).execute(&self.writer).await.map(drop)?)
    }
}

pub(crate) async fn add(
    tx: &mut AnyConnection,
    asked: &Approval,
    session: Option<&SessionId>,
    by: &UserId,
) -> Result<()> {
    let what = serde_json::json!([asked.agent, session, asked.kind, asked.subject]).to_string();
    let query = sqlx::query(
        "INSERT INTO grants (id, agent, session_id, kind, subject, granted_by, created_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING",
    );
    let query = query.bind(hex::encode(&Sha256::digest(what)[..16])).bind(asked.agent.as_str());
    let query = query.bind(session.map(SessionId::to_string)).bind(word(asked.kind)).bind(&asked.subject);
    Ok(query.bind(by.as_str()).bind(now()).execute(tx).await.map(drop)?)
}
