//! Which pod serves which session. A pod is bound once in its life, and a session has one pod at a time.

use ax_protocol::{AgentId, SandboxId, SessionId, UserId};

use crate::{Result, Store, now};

#[derive(Clone, Debug, PartialEq)]
pub struct Binding {
    pub sandbox: SandboxId,
    pub agent: AgentId,
    /// The name of the Session object through which the operator learns of this binding.
    pub claim: String,
    /// `None` once the sandbox has been released.
    pub session: Option<SessionId>,
}

/// Whose files a sandbox has. It stays so after the sandbox is released, and after its session is deleted.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Tenancy {
    pub sandbox: SandboxId,
    pub session: SessionId,
    pub agent: AgentId,
    pub owner: UserId,
    /// The repository's name. It is fixed at the claim, so that a change of scope can't publish private files.
    pub workspace: String,
}

type Row = (String, String, String, Option<String>);

pub(crate) fn binding((sandbox, agent, claim, session): Row) -> Binding {
    Binding {
        sandbox: SandboxId::new(sandbox),
        agent: AgentId::new(agent),
        claim,
        session: session.map(SessionId::new),
    }
}

impl Store {
    /// A compare-and-swap: false when the sandbox has ever been bound, or the session has a sandbox.
    pub async fn bind_sandbox(&self, tenancy: &Tenancy, claim: &str) -> Result<bool> {
        let bound = sqlx::query(
            "INSERT INTO sandboxes (id, agent, claim, session_id, bound_at, served, owner, workspace)
             SELECT $1, agent, $3, id, $4, id, owner, $5 FROM sessions WHERE id = $2 ON CONFLICT DO NOTHING",
        )
        .bind(tenancy.sandbox.as_str())
        .bind(tenancy.session.as_str())
        .bind(claim)
        .bind(now())
        .bind(&tenancy.workspace)
        .execute(&self.writer)
        .await?;
        Ok(bound.rows_affected() > 0)
    }

    pub async fn binding(&self, sandbox: &SandboxId) -> Result<Option<Binding>> {
        let query = sqlx::query_as("SELECT id, agent, claim, session_id FROM sandboxes WHERE id = $1");
        Ok(query.bind(sandbox.as_str()).fetch_optional(&self.reader).await?.map(binding))
    }

    /// `None` for a sandbox that has never been bound.
    pub async fn tenancy(&self, sandbox: &SandboxId) -> Result<Option<Tenancy>> {
        let query = sqlx::query_as::<_, (String, String, String, String)>(
            "SELECT served, agent, owner, workspace FROM sandboxes WHERE id = $1 AND served IS NOT NULL",
        );
        let row = query.bind(sandbox.as_str()).fetch_optional(&self.reader).await?;
        Ok(row.map(|(session, agent, owner, workspace)| Tenancy {
            sandbox: sandbox.clone(),
            session: SessionId::new(session),
            agent: AgentId::new(agent),
            owner: UserId::new(owner),
            workspace,
        }))
    }

    pub async fn binding_of(&self, session: &SessionId) -> Result<Option<Binding>> {
        let query = sqlx::query_as("SELECT id, agent, claim, session_id FROM sandboxes WHERE session_id = $1");
        Ok(query.bind(session.as_str()).fetch_optional(&self.reader).await?.map(binding))
    }

    /// Returns the binding, unless the sandbox was not bound.
    pub async fn release_sandbox(&self, sandbox: &SandboxId) -> Result<Option<Binding>> {
        let query = sqlx::query_as(
            "UPDATE sandboxes SET session_id = NULL WHERE id = $1 AND session_id IS NOT NULL
             RETURNING id, agent, claim, session_id",
        );
        // On SQLite a statement commits only when it has run to its end, which `fetch_optional` does not wait for.
        Ok(query.bind(sandbox.as_str()).fetch_all(&self.writer).await?.pop().map(binding))
    }

    /// The sandbox that the session has, or had last.
    pub async fn last_sandbox(&self, session: &SessionId) -> Result<Option<SandboxId>> {
        let query = sqlx::query_scalar("SELECT id FROM sandboxes WHERE served = $1 ORDER BY bound_at DESC LIMIT 1");
        let found: Option<String> = query.bind(session.as_str()).fetch_optional(&self.reader).await?;
        Ok(found.map(SandboxId::new))
    }
}
